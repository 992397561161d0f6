//! Opens a host's own firewall.

use std::time::Duration;

use super::{Remote, Target, quote};
use crate::observed::Openings;

impl Remote<'_> {
    /// Adds the rules that are missing, and takes back those of an earlier run that are no longer
    /// wanted.
    pub fn open_firewall(
        &self,
        target: &Target,
        openings: &Openings,
        deadline: Duration,
    ) -> Result<(), String> {
        let mut script =
            format!("preamble={}\n", quote(openings.preamble.as_deref().unwrap_or_default()));
        script += include_str!("firewall.sh");
        for rule in &openings.rules {
            script += &format!(
                "rule {} {} {}\n",
                quote(&rule.test),
                quote(&rule.open),
                quote(&rule.close)
            );
        }
        for rule in &openings.kept {
            script += &format!(
                "keep {} {} {}\n",
                quote(&rule.test),
                quote(&rule.open),
                quote(&rule.close)
            );
        }
        script += &format!("finish {} {}", openings.firewall.name(), openings.digest);
        self.run_to_success(target, &script, deadline)
    }
}
