//! Keeps passwords and tokens out of messages and logs.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::fmt::Write;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, MatchKind};
use regex_lite::{Captures, Regex};

use super::Secrecy;

/// Shorter values would blank out ordinary words.
const SHORTEST: usize = 4;
const QUOTES: [char; 2] = ['"', '\''];

static URL_PASSWORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(://[^/\s:@]*:|[pP]roxy\w*[:=] *\W?[^/\s:@]+:)([^\s/][^\s]*)(@)"));
static AGE_SECRET: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)(AGE-SECRET-KEY-)([\w-]+)()"));
/// An IPv6 address, or a name that may hold ranges.
static HOST_WORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"[[:xdigit:]]*(?::[[:xdigit:]]*){2,}|(?:[\w.-]|\[\w+:\w+(?::\d+)?\])+")
});
static RANGE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[(\w+):[\w:]+\]"));

pub(super) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}

pub(crate) fn has_age_secret(text: &str) -> bool {
    text.contains("AGE-SECRET-KEY-") || text.contains("age-secret-key-1")
}

/// The secret values seen so far, and the names of hosts, which must stay readable.
#[derive(Clone, Debug, Default)]
pub(crate) struct Secrets {
    known: BTreeSet<String>,
    /// In lower case.
    host_names: HashSet<String>,
    finder: OnceLock<Option<AhoCorasick>>,
    has_any_in_clear: bool,
}

impl Secrets {
    pub fn add(&mut self, secret: &str) {
        self.finder.take();
        // Jinja only says where a secret is.
        self.has_any_in_clear |= !secret.is_empty() && !secret.contains("{{");
        for line in secret.lines().map(str::trim) {
            // A server that refuses `Bearer abc` may repeat only the second word.
            let credentials =
                ["Bearer ", "Basic "].iter().find_map(|scheme| line.strip_prefix(scheme));
            for part in [line].into_iter().chain(credentials).filter(|part| part.len() >= SHORTEST)
            {
                self.known.extend(spellings(part));
            }
        }
    }

    /// Adds the secrets inside a text: a URL's password, or `token: x` in an embedded file.
    pub fn add_within(&mut self, text: &str) {
        self.has_any_in_clear |= text.contains("PRIVATE KEY-----");
        for line in text.lines() {
            if line.contains('@') {
                for found in URL_PASSWORD.captures_iter(line) {
                    self.add(&found[2]);
                }
            }
            for place in assigned_secrets(line) {
                let value = line[place].trim().trim_matches(QUOTES);
                if !["true", "false"].iter().any(|flag| value.eq_ignore_ascii_case(flag)) {
                    self.add(value);
                }
            }
        }
    }

    /// Also one that is too short to be masked.
    pub fn has_any_in_clear(&self) -> bool {
        self.has_any_in_clear
    }

    /// Keeps a host's name readable, even if it holds a secret: a plan must say whom it removes.
    pub fn spare_host(&mut self, name: &str) {
        let name = name.trim_end_matches('.').to_ascii_lowercase();
        // Its node often goes by the first part alone.
        if let Some((short, _)) = name.split_once('.') {
            self.host_names.insert(short.to_owned());
        }
        self.host_names.insert(name);
    }

    pub fn extend(&mut self, other: Self) {
        self.finder.take();
        self.has_any_in_clear |= other.has_any_in_clear;
        self.known.extend(other.known);
        self.host_names.extend(other.host_names);
    }

    /// Blanks out known secrets, URL passwords and age's keys, byte for byte so that columns hold.
    pub fn mask<'a>(&self, original: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(original);
        let finder = self.finder.get_or_init(|| {
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&self.known).ok()
        });
        let mut hosts = None;
        for found in finder.iter().flat_map(|finder| finder.find_iter(original)) {
            let hosts = hosts.get_or_insert_with(|| self.hosts_in(original));
            let nearest = hosts.get(hosts.partition_point(|host| host.end < found.end()));
            if nearest.is_none_or(|host| host.start > found.start()) {
                blank(text.to_mut(), found.range());
            }
        }
        if text.contains('@') {
            text = URL_PASSWORD.replace_all(&text, blank_middle).into_owned().into();
        }
        if has_age_secret(&text) {
            text = AGE_SECRET.replace_all(&text, blank_middle).into_owned().into();
        }
        text
    }

    /// Masks a line of a file that may not have parsed, so its secrets are known only by their
    /// keys.
    pub(super) fn mask_source(&self, line: &str) -> String {
        let mut line = self.mask(line).into_owned();
        for place in assigned_secrets(&line) {
            blank(&mut line, place);
        }
        line
    }

    /// Where a text names hosts, in order. In `password: work1` that is no host.
    fn hosts_in(&self, text: &str) -> Vec<Range<usize>> {
        let is_host = |word: &str| {
            let first_of_range = RANGE.replace_all(word.trim_end_matches('.'), "$1");
            self.host_names.contains(&first_of_range.to_ascii_lowercase())
        };
        let is_assigned = |start: usize| {
            let before = text[..start].trim_end_matches([' ', '"', '\'', '\\']);
            before.strip_suffix([':', '=']).is_some_and(ends_in_secret_key)
        };
        let hosts = HOST_WORD
            .find_iter(text)
            .filter(|word| is_host(word.as_str()) && !is_assigned(word.start()));
        hosts.map(|word| word.range()).collect()
    }
}

/// Where a line of YAML, JSON, TOML or options gives a value to a secret's key.
fn assigned_secrets(line: &str) -> Vec<Range<usize>> {
    let mut places: Vec<Range<usize>> = Vec::new();
    for (at, sign) in line.match_indices([':', '=']) {
        if places.last().is_some_and(|last| at < last.end) {
            continue;
        }
        let (before, after) = (&line[..at], &line[at + 1..]);
        let is_assignment = sign == "=" || after.starts_with(' ') || before.ends_with(QUOTES);
        if !is_assignment || !ends_in_secret_key(before) {
            continue;
        }
        let value = after.trim_start();
        let length = match value.chars().next() {
            // The keys of a map speak for themselves.
            Some('{') if Secrecy::of(last_key(before)) == Secrecy::SecretUnlessMap => continue,
            Some(quote @ ('"' | '\'')) => value[1..].find(quote).map(|inside| inside + 2),
            _ => value.find([',', '}']),
        };
        let start = line.len() - value.len();
        places.push(start..start + length.unwrap_or(value.len()));
    }
    places
}

fn ends_in_secret_key(text: &str) -> bool {
    Secrecy::of(last_key(text)).hides_text()
}

fn last_key(text: &str) -> &str {
    let text = text.trim_end_matches([' ', '"', '\'', '\\']);
    text.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c))
        .next()
        .unwrap_or_default()
}

/// A playbook may write a value as JSON and quote it for the shell, and Ansible prints that as
/// JSON.
fn spellings(secret: &str) -> Vec<String> {
    let for_shell = |text: &str| text.replace('\'', r#"'"'"'"#);
    let mut spellings = vec![secret.to_owned()];
    for respell in [in_json, in_ascii, for_shell, in_json, in_ascii] {
        spellings.extend(spellings.iter().map(|text| respell(text)).collect::<Vec<_>>());
        spellings.sort();
        spellings.dedup();
    }
    spellings
}

fn in_json(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', r#"\""#).replace('\t', r"\t")
}

fn in_ascii(text: &str) -> String {
    let mut ascii = String::new();
    for unit in text.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => ascii.push(byte.into()),
            _ => {
                let _ = write!(ascii, "\\u{unit:04x}");
            }
        }
    }
    ascii
}

fn blank(text: &mut String, place: Range<usize>) {
    let stars = "*".repeat(place.len());
    text.replace_range(place, &stars);
}

fn blank_middle(found: &Captures) -> String {
    format!("{}{}{}", &found[1], "*".repeat(found[2].len()), &found[3])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn masking_keeps_the_length() {
        let mut secrets = Secrets::default();
        secrets.add("sésame");
        assert_eq!(secrets.mask("a sésame http://u:p@ss@h/"), "a ******* http://u:****@h/");
        assert_eq!(secrets.mask("proxy_http: me:word@h:3128"), "proxy_http: me:****@h:3128");
        assert_eq!(secrets.mask_source("{token: abc, ip: x}"), "{token: ***, ip: x}");
        assert_eq!(
            secrets.mask_source("{API-KEY: abc, secretName: x}"),
            "{API-KEY: ***, secretName: x}"
        );
    }

    #[test]
    fn an_escaped_secret_is_masked_too() {
        let mut secrets = Secrets::default();
        secrets.add(r#"é"it's"#);
        for printed in [r#"é\"it's"#, r#"\u00e9\"it's"#, r#"é\\\"it'\"'\"'s"#] {
            assert_eq!(secrets.mask(printed), "*".repeat(printed.len()));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(2_000))]

        #[test]
        fn any_line_keeps_its_length(line in r#"(token|auth|work1|é|[:= '"{},.@\[\]\\]|://){0,12}"#) {
            let mut secrets = Secrets::default();
            secrets.spare_host("work1");
            secrets.add_within(&line);
            prop_assert_eq!(secrets.mask_source(&line).len(), line.len());
        }
    }
}
