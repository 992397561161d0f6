//! Findings: what is wrong, where, and what to try. Nothing here prints.

mod render;
mod scrub;
mod secret_files;
mod secret_names;
mod secrets;
mod source;

use std::fmt;

use serde::Serialize;

pub(crate) use render::{Screen, render, to_json};
pub(crate) use secret_files::holds_secret;
pub(crate) use secret_names::Secrecy;
pub(crate) use secrets::{Secrets, has_age_secret};
pub(crate) use source::Source;
pub use source::Span;

/// Something wrong with, or worth knowing about, a config or a cluster.
///
/// It is also an error type: return one to refuse with a stable id and a fix.
#[derive(Clone, Debug)]
pub struct Finding {
    pub(crate) id: &'static str,
    pub(crate) severity: Severity,
    pub(crate) message: String,
    pub(crate) fix: Option<String>,
    pub(crate) span: Span,
    /// The other half of a conflict, such as the first of two equal names.
    pub(crate) first_seen: Span,
    pub(crate) hosts: Vec<String>,
    /// Boxed, to keep a `Result` with a finding small.
    pub(crate) subjects: Box<Subjects>,
}

/// The keys, names or values at fault. They tell a finding from others of its id, and are not
/// shown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Subjects(Vec<String>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Severity {
    Error,
    Warning,
    /// A check that could not run.
    Unknown,
    Note,
}

impl Finding {
    /// A finding that stops the command. `id` is stable, in kebab case.
    pub fn error(id: &'static str, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, id, message)
    }

    /// A finding that is legal but will hurt.
    pub fn warning(id: &'static str, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, id, message)
    }

    /// Adds what the user should try.
    #[must_use]
    pub fn fix(mut self, fix: impl Into<String>) -> Self {
        self.fix = Some(fix.into());
        self
    }

    pub(crate) fn note(id: &'static str, message: impl Into<String>) -> Self {
        Self::new(Severity::Note, id, message)
    }

    pub(crate) fn new(severity: Severity, id: &'static str, message: impl Into<String>) -> Self {
        Self {
            id,
            severity,
            message: message.into(),
            fix: None,
            span: Span::NOWHERE,
            first_seen: Span::NOWHERE,
            hosts: Vec::new(),
            subjects: Box::default(),
        }
    }

    /// Points it at a place in the config.
    #[must_use]
    pub fn at(mut self, span: Span) -> Self {
        self.span = span;
        self
    }

    pub(crate) fn first_seen(mut self, span: Span) -> Self {
        self.first_seen = span;
        self
    }

    pub(crate) fn on(mut self, host: impl Into<String>) -> Self {
        self.hosts.push(host.into());
        self
    }

    pub(crate) fn about(mut self, subject: impl ToString) -> Self {
        self.subjects.0.push(subject.to_string());
        self
    }

    pub(crate) fn is_about(&self, subject: &str) -> bool {
        self.subjects.0.iter().any(|own| own == subject)
    }

    pub(crate) fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Finding {}

/// Joins findings that differ only in their hosts, keeping the order of first appearance.
pub(crate) fn merge_hosts(findings: impl IntoIterator<Item = Finding>) -> Vec<Finding> {
    let mut merged = indexmap::IndexMap::<_, Finding>::new();
    for finding in findings {
        match merged.entry((finding.id, finding.severity, finding.message.clone())) {
            indexmap::map::Entry::Occupied(mut same) => same.get_mut().hosts.extend(finding.hosts),
            indexmap::map::Entry::Vacant(slot) => {
                slot.insert(finding);
            }
        }
    }
    merged.into_values().collect()
}

/// The candidate that `typed` is most likely a slip for, if any is close.
pub(crate) fn closest<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let typed = typed.to_lowercase().replace('-', "_");
    let slips = |candidate: &str| match candidate.len() {
        0..=3 => 0,
        4..=8 => 1,
        _ => 2,
    };
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(typed.len()) <= slips(candidate))
        .map(|candidate| (strsim::osa_distance(&typed, &candidate.replace('-', "_")), candidate))
        .filter(|(distance, candidate)| *distance <= slips(candidate))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// "did you mean" when a candidate is close, and otherwise the choices.
pub(crate) fn suggest(typed: &str, candidates: &[&str]) -> String {
    match closest(typed, candidates.iter().copied()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("choose from: {}", list(candidates)),
    }
}

/// `1 host`, `2 hosts`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Names for a sentence; a long list is cut short.
pub(crate) fn list(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let names: Vec<_> = names.into_iter().collect();
    list_of_total(names.len(), names)
}

/// Likewise, reading no more of `names` than it shows.
pub(crate) fn list_of_total(
    total: usize,
    names: impl IntoIterator<Item = impl AsRef<str>>,
) -> String {
    const SHOWN: usize = 12;
    let shown: Vec<String> =
        names.into_iter().take(SHOWN).map(|name| name.as_ref().to_owned()).collect();
    match total.saturating_sub(shown.len()) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The start of a text that may be of any length, for quoting in a message.
pub(crate) fn excerpt(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// Foreign text with everything that a terminal would act on made visible.
pub(crate) fn printable(text: &str) -> String {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' | '\t' => shown.push(c),
            '\r' => {}
            c if c.is_control() || reorders(c) => shown.extend(c.escape_unicode()),
            c => shown.push(c),
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_matched_and_another_word_is_not() {
        let known = ["variant_version", "roles", "ip"];
        assert_eq!(closest("varient_version", known), Some("variant_version"));
        assert_eq!(closest("Role", known), Some("roles"));
        assert_eq!(closest("id", known), None);
    }

    #[test]
    fn escapes_never_reach_a_terminal() {
        assert_eq!(printable("a\x1b[2Jb\r\n"), "a\\u{1b}[2Jb\n");
    }
}
