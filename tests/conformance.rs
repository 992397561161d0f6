//! Every case in `fixtures/cases`, judged by what the real Ansible reads back.

mod common;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use common::{CONFIG, Outcome, Sandbox};
use regex_lite::RegexBuilder;
use serde_json::{Map, Value};

const ROLE_GROUPS: [&str; 9] =
    ["masters", "nodes", "etcd", "lb", "nfs", "kube_control_plane", "kube_node", "server", "agent"];
/// The playbooks treat the first host of these specially.
const ORDERED_GROUPS: [&str; 4] = ["masters", "etcd", "kube_control_plane", "server"];

macro_rules! cases {
    ($($test:ident: $prefix:literal),*) => {
        $(#[test]
        fn $test() {
            check_all($prefix);
        })*
    };
}

cases!(recorded_from_the_original: "recorded-", quirks_of_real_configs: "quirk-", rules: "rule-", kubespray: "kubespray-", k3s: "k3s-", imports: "import-");

fn check_all(prefix: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/cases");
    let cases = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap())
        .filter(|entry| entry.file_name().to_str().unwrap().starts_with(prefix));
    assert_ne!(cases.map(|case| check(&case.path())).count(), 0);
}

fn check(case: &Path) {
    println!("{}", case.display());
    let sandbox = Sandbox::new();
    for file in fs::read_dir(case).unwrap().map(Result::unwrap) {
        sandbox.write(file.file_name().to_str().unwrap(), fs::read(file.path()).unwrap());
    }
    let expected: Value = serde_json::from_str(&sandbox.read("expected.json")).unwrap();
    let run =
        |args: &[&str]| {
            Outcome::of(sandbox.command(args).envs(
                entries(&expected["env"]).map(|(name, value)| (name, value.as_str().unwrap())),
            ))
        };

    let source = ["import.ini", "import.yml"].into_iter().find(|name| sandbox.path(name).exists());
    let mut steps =
        Vec::from_iter(source.map(|source| {
            run(&[vec!["import", source], texts(&expected["import_args"])].concat())
        }));
    if steps.iter().all(|step| step.code == Some(0)) {
        let before = sandbox.read(CONFIG);
        steps.push(run(&["inventory"]));
        assert_eq!(sandbox.read(CONFIG), before);
    }
    let said: String = steps.iter().map(|step| step.stderr.as_str()).collect();
    for pattern in texts(&expected["says"]) {
        assert!(
            RegexBuilder::new(pattern).case_insensitive(true).build().unwrap().is_match(&said),
            "/{pattern}/ in {said}"
        );
    }
    let last = steps.pop().unwrap();
    if expected["refused"] == true {
        return assert_eq!(last.exits(1).stdout, "");
    }
    sandbox.write("generated", last.success().stdout);
    let listing = sandbox.ansible_reads("generated");
    check_groups(&listing, &expected);
    check_variables(&listing, &expected);

    let summary = run(&["summary", "--format", "json"]).success().json();
    for (name, facts) in entries(&expected["summary"]) {
        let host = summary["hosts"]
            .as_array()
            .unwrap()
            .iter()
            .find(|host| host["connect_to"] == name)
            .unwrap();
        entries(facts).for_each(|(fact, value)| assert_eq!(&host[fact], value, "{name}: {fact}"));
    }
}

fn check_groups(listing: &Value, expected: &Value) {
    for group in ROLE_GROUPS.into_iter().chain(entries(&expected["groups"]).map(|(group, _)| group))
    {
        let (mut found, mut wanted) = (members(listing, group), texts(&expected["groups"][group]));
        if !ORDERED_GROUPS.contains(&group) {
            found.sort_unstable();
            wanted.sort_unstable();
        }
        assert_eq!(found, wanted, "group {group}");
    }
    for (parent, children) in entries(&expected["children"]) {
        assert!(
            BTreeSet::from_iter(texts(children))
                .is_subset(&BTreeSet::from_iter(texts(&listing[parent]["children"]))),
            "children of {parent}"
        );
    }
    texts(&expected["left_out"])
        .iter()
        .for_each(|host| assert!(!members(listing, "all").contains(host), "{host} is listed"));
}

fn check_variables(listing: &Value, expected: &Value) {
    let hosts = &listing["_meta"]["hostvars"];
    for (host, variables) in entries(&expected["hostvars"]) {
        let found = canonical(&hosts[host]);
        canonical(variables)
            .iter()
            .for_each(|(name, value)| assert_eq!(found.get(name), Some(value), "{host}: {name}"));
    }
    for name in texts(&expected["unset"]) {
        entries(hosts)
            .for_each(|(host, variables)| assert_eq!(variables.get(name), None, "{host}: {name}"));
    }
}

/// Ansible reads either spelling of these.
fn canonical(variables: &Value) -> Map<String, Value> {
    let respell = |name: &str| {
        if ["ansible_ssh_user", "ansible_ssh_host", "ansible_ssh_port"].contains(&name) {
            name.replace("_ssh", "")
        } else {
            name.to_owned()
        }
    };
    entries(variables).map(|(name, value)| (respell(name), value.clone())).collect()
}

fn members<'a>(listing: &'a Value, group: &str) -> Vec<&'a str> {
    let inherited =
        texts(&listing[group]["children"]).into_iter().flat_map(|child| members(listing, child));
    indexmap::IndexSet::<_>::from_iter(texts(&listing[group]["hosts"]).into_iter().chain(inherited))
        .into_iter()
        .collect()
}

fn entries(map: &Value) -> impl Iterator<Item = (&str, &Value)> {
    map.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().map(|item| item.as_str().unwrap()).collect()
}
