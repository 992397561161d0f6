//! The variants on offer, and the step from a config to a checked cluster.

use super::Variant;
use crate::config::{self, Cluster, Config, Rules};
use crate::report::{Finding, excerpt, suggest};

pub(crate) struct Registry(Vec<Box<dyn Variant>>);

/// A config with its variant applied. It is fit for use only if no finding is an error.
pub(crate) struct Resolved<'a> {
    pub variant: Option<&'a dyn Variant>,
    pub cluster: Cluster,
    pub findings: Vec<Finding>,
}

impl Registry {
    pub fn new(extra: Vec<Box<dyn Variant>>) -> Self {
        Self(super::built_in().into_iter().chain(extra).collect())
    }

    pub fn all(&self) -> impl DoubleEndedIterator<Item = &dyn Variant> {
        self.0.iter().map(Box::as_ref)
    }

    /// A program's own variant replaces a built-in one of the same name.
    pub fn find(&self, name: &str) -> Result<&dyn Variant, Box<Finding>> {
        self.all()
            .rfind(|variant| variant.profile().name.eq_ignore_ascii_case(name.trim()))
            .ok_or_else(|| {
                let message = if name.is_empty() {
                    "the config names no `variant`".into()
                } else {
                    format!("unknown variant `{}`", excerpt(name, 60))
                };
                let names: Vec<_> = self.all().map(|variant| variant.profile().name).collect();
                Box::new(
                    Finding::error("unknown-variant", message)
                        .about(name)
                        .fix(suggest(name, &names)),
                )
            })
    }

    /// Applies the variant and validates. A bad variant or version hides no other finding.
    pub fn resolve(&self, config: Config) -> Resolved<'_> {
        let mut findings = Vec::new();
        let variant = match self.find(config.variant.as_deref().unwrap_or_default()) {
            Ok(variant) => Some(variant),
            Err(finding) => {
                findings.push(finding.at(config.span("variant")));
                None
            }
        };
        let rules = variant.and_then(|variant| rules_of(variant, &config, &mut findings));
        let variant = if rules.is_some() { variant } else { None };
        let cluster = Cluster::new(config, rules.unwrap_or_else(|| Rules::new("")));
        findings.extend(config::validate(&cluster));
        if let Some(variant) = variant
            && cluster.topology().masters > 0
        {
            findings.extend(variant.validate(&cluster));
        }
        Resolved { variant, cluster, findings }
    }
}

fn rules_of(variant: &dyn Variant, config: &Config, findings: &mut Vec<Finding>) -> Option<Rules> {
    let profile = variant.profile();
    let version = config.variant_version.as_deref().unwrap_or_else(|| {
        let default = profile.default_version();
        findings.push(Finding::note(
            "assumed-version",
            format!("no `variant_version` is set, so {} {default} is assumed", profile.name),
        ));
        default
    });
    let refusal = |error| {
        let finding = Finding::error(
            "bad-version",
            format!("`{}` is not a version of {}: {error}", excerpt(version, 40), profile.name),
        );
        findings.push(
            finding
                .about(version)
                .at(config.span("variant_version"))
                .fix(format!("the default is {}", profile.default_version())),
        );
    };
    variant.rules(version, &config.vars).map_err(refusal).ok()
}
