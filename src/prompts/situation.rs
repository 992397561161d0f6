//! What a question may know: the answers so far, and what follows from them.

use std::collections::HashMap;
use std::rc::Rc;

use crate::config::names::Checked;
use crate::config::{Cluster, Config, ConfigFile, Host, Rules};
use crate::observed::Survey;
use crate::report::Finding;
use crate::variants::{Registry, Resolved, Variant};

/// Errors that a later question settles.
const SETTLED_LATER: [&str; 4] = ["no-hosts", "no-master", NO_BALANCER, NETWORK_OVERLAP];
pub(super) const NO_BALANCER: &str = "no-balancer";
pub(super) const NETWORK_OVERLAP: &str = "network-overlap";

pub(super) struct Situation<'a> {
    pub variants: &'a Registry,
    /// As it was before the first question.
    pub file: &'a ConfigFile,
    pub config: Config,
    pub cluster: Cluster,
    /// `None` until both the variant and its version are usable.
    pub variant: Option<&'a dyn Variant>,
    pub findings: Vec<Finding>,
    pub survey: Rc<Survey>,
    /// A flag states a fact, where a typed answer may also correct an earlier one.
    pub is_from_flags: bool,
}

impl<'a> Situation<'a> {
    pub fn new(variants: &'a Registry, file: &'a ConfigFile, config: Config) -> Self {
        let Resolved { variant, cluster, findings } = variants.resolve(config.clone());
        Self {
            variants,
            file,
            config,
            cluster,
            variant,
            findings,
            survey: Rc::default(),
            is_from_flags: false,
        }
    }

    pub fn with(&self, config: Config) -> Self {
        Self { survey: Rc::clone(&self.survey), ..Self::new(self.variants, self.file, config) }
    }

    pub fn rules(&self) -> Option<&Rules> {
        self.variant.map(|_| self.cluster.rules())
    }

    /// `Some` if the variant's profile lists this optional question.
    pub fn offers(&self, key: &str) -> Option<()> {
        (self.variant?.profile().questions.contains(&key)
            && !self.rules()?.unused_questions.contains(&key))
        .then_some(())
    }

    pub fn says_master(&self) -> bool {
        self.cluster.rules().says_master
    }

    pub fn hosts_where(&self, test: impl Fn(&Host) -> bool) -> Vec<&Host> {
        self.cluster.hosts().iter().filter(|host| test(host)).collect()
    }

    pub fn has_finding(&self, id: &str) -> bool {
        self.findings.iter().any(|finding| finding.id == id)
    }
}

/// Refuses a change by the first error that it brings. So a prompt applies validation's own rules.
pub(super) fn refuse_new_errors(before: &[Finding], after: &[Finding]) -> Checked<()> {
    // Counted, since findings without subjects differ only in their number.
    let mut known = HashMap::<_, usize>::new();
    for error in before.iter().filter(|finding| finding.is_error()) {
        *known.entry((error.id, &error.subjects)).or_default() += 1;
    }
    for error in
        after.iter().filter(|finding| finding.is_error() && !SETTLED_LATER.contains(&finding.id))
    {
        match known.get_mut(&(error.id, &error.subjects)) {
            Some(left) if *left > 0 => *left -= 1,
            _ => return Err(Box::new(error.clone())),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_new_by_its_id_and_subject_and_not_by_its_words() {
        let error = |subject: &str, words: &str| Finding::error("no-role", words).about(subject);
        let before = [error("a", "some words")];
        assert!(refuse_new_errors(&before, &[error("a", "other words")]).is_ok());
        assert!(refuse_new_errors(&before, &[error("b", "some words")]).is_err());
        assert!(
            refuse_new_errors(&before, &[error("a", "some words"), error("a", "some words")])
                .is_err()
        );
    }
}
