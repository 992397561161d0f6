//! Opens a host's own firewall.

use std::time::Duration;

use super::{Privilege, Remote, Target, quote};
use crate::report::excerpt;
use crate::variants::{Firewall, Rule};

/// Everything about one host's rules.
pub(crate) struct Openings {
    pub firewall: Firewall,
    pub preamble: Option<String>,
    pub rules: Vec<Rule>,
    /// Not to be added, and not to be taken back if an earlier run added them.
    pub kept: Vec<Rule>,
    pub digest: String,
}

impl Remote<'_> {
    /// Adds the rules that are missing, and takes back those of an earlier run that are no longer wanted.
    pub fn open_firewall(&self, target: &Target, openings: &Openings, deadline: Duration) -> Result<(), String> {
        let mut script = format!("preamble={}\n", quote(openings.preamble.as_deref().unwrap_or_default()));
        script += include_str!("firewall.sh");
        for rule in &openings.rules {
            script += &format!("rule {} {} {}\n", quote(&rule.test), quote(&rule.open), quote(&rule.close));
        }
        for rule in &openings.kept {
            script += &format!("keep {} {} {}\n", quote(&rule.test), quote(&rule.open), quote(&rule.close));
        }
        script += &format!("finish {} {}", openings.firewall.name(), openings.digest);
        let reply = self.run(target, &script, Privilege::Root, deadline).map_err(|failure| failure.to_string())?;
        if reply.is_success { Ok(()) } else { Err(excerpt(reply.errors.trim(), 600)) }
    }
}
