//! The v2 format as a JSON Schema, for editors. `validate` knows far more.

use serde_json::{Map, Value, json};

use super::model::{FORMAT, NAME_RULE};
use super::{BACKUP_RECIPIENTS, Fact, OPTIONS, Role, settings};

/// `built_in` describes the variables of the `kubernetes` variant.
pub(crate) fn schema(variants: &[&str], built_in: &Map<String, Value>) -> Value {
    let variables = json!({"properties": built_in});
    // Names ignore case, and custom roles exist, so the known names are only offered.
    let one_of = |known: &[&str]| json!({"anyOf": [{"enum": known}, {"type": "string"}]});
    let text = |about: &str| json!({"type": ["string", "null"], "description": about});
    let flag = |about: &str| json!({"type": ["boolean", "string", "null"], "description": about});
    let roles = Role::BUILT_IN;
    let role = one_of(&roles.iter().map(Role::name).collect::<Vec<_>>());

    let mut host = object(json!({
        "connect_to": {
            "type": "string",
            "description": "The name or address that SSH reaches; may be a range, as in web[1:3]",
        },
        "roles": {"anyOf": [role, {"type": "array", "items": role}]},
        "schedulable": flag("Whether ordinary pods may run here"),
        "preconfigured": flag("A load balancer that exists already, and is never contacted"),
        "containerized": flag("OpenShift up to 3.10: install as containers rather than RPMs"),
        "node_taints": {"description": "A list such as [\"gpu=true:NoSchedule\"]; also on a role"},
        "node_labels": {
            "type": ["object", "string", "null"],
            "additionalProperties": {"type": ["string", "number", "boolean", "null"]},
        },
    }));
    host.extend(Fact::ALL.map(|fact| (fact.key().to_owned(), text("Found over SSH when omitted"))));

    let mut deployment = object(json!({
        "hosts": {
            "type": "array",
            "minItems": 1,
            "items": {"type": "object", "required": ["connect_to"], "properties": host},
        },
        BACKUP_RECIPIENTS: {
            "type": ["array", "string", "null"],
            "description": "Public keys of age, to which every backup is encrypted",
            "items": {"type": "string"},
        },
        "roles": {
            "type": ["object", "null"],
            "description": "Variables for each role; declares custom roles",
            "additionalProperties": {"type": ["object", "null"]},
        },
    }));
    deployment.extend(settings::ALL.map(|setting| (setting.key.to_owned(), text(setting.about))));

    let mut top = object(json!({
        "version": {"const": FORMAT},
        "name": {
            "description": format!(
                "The cluster's name: its kubeconfig context, what `uninstall` asks you to type, and its inventory, \
                 NAME.hosts. It takes effect only if it is {NAME_RULE}"
            ),
        },
        "variant": one_of(variants),
        "variant_version": {"type": ["string", "number"], "description": "The release to install"},
        "deployment": {
            "type": "object",
            "description": "Any other key here is an Ansible variable",
            "required": ["hosts"],
            "properties": deployment,
        },
    }));
    top.extend(OPTIONS.map(|key| (key.to_owned(), json!({"type": "string"}))));
    let variables_here = json!({"$ref": "#/definitions/variables"});
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "ooinstall config",
        "type": "object",
        "required": ["version", "variant", "deployment"],
        "properties": top,
        "definitions": {"variables": variables},
        "if": {"properties": {"variant": {"const": "kubernetes"}}},
        "then": {"properties": {"deployment": {"allOf": [variables_here, {"properties": {
            "hosts": {"items": variables_here},
            "roles": {"additionalProperties": variables_here},
        }}]}}},
    })
}

fn object(value: Value) -> Map<String, Value> {
    value.as_object().cloned().unwrap_or_default()
}
