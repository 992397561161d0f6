//! Keeps passwords and tokens out of messages and logs.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, MatchKind};
use regex_lite::{Captures, Regex};

const SECRET_WORDS: [&str; 12] = [
    "password",
    "passwd",
    "_pass",
    "secret",
    "token",
    "credential",
    "api_key",
    "apikey",
    "access_key",
    "private_key",
    "certificate_key",
    "registry_auth",
];

/// Shorter values would blank out ordinary words.
const SHORTEST: usize = 4;

static URL_PASSWORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(://[^/\s:@]*:|[pP]roxy\w*[:=] *\W?[^/\s:@]+:)([^\s/][^\s]*)(@)"));
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let words = SECRET_WORDS.join("|");
    pattern(&format!(r#"(?i)((?:{words})\w*["']?(?:: +|=))("[^"]*"?|'[^']*'?|[^,}}]+)()"#))
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}

/// The secret values seen so far.
#[derive(Clone, Debug, Default)]
pub(crate) struct Secrets {
    known: BTreeSet<String>,
    finder: OnceLock<Option<AhoCorasick>>,
}

impl Secrets {
    pub fn is_secret_name(name: &str) -> bool {
        let name = name.to_ascii_lowercase();
        SECRET_WORDS.iter().any(|word| name.contains(word)) && !name.ends_with("_file")
    }

    pub fn add(&mut self, secret: &str) {
        self.finder.take();
        for line in secret.lines().map(str::trim).filter(|line| line.len() >= SHORTEST) {
            self.known.insert(line.to_owned());
            // Ansible prints values as JSON.
            self.known.insert(line.replace('\\', "\\\\").replace('"', "\\\""));
        }
    }

    /// Adds the secrets inside a text: a URL's password, or `token: x` in an embedded file.
    pub fn add_within(&mut self, text: &str) {
        if !text.contains("://") && !Self::is_secret_name(text) {
            return;
        }
        for line in text.lines() {
            for found in URL_PASSWORD.captures_iter(line).chain(ASSIGNMENT.captures_iter(line)) {
                self.add(found[2].trim_matches(['"', '\'']));
            }
        }
    }

    pub fn extend(&mut self, other: Self) {
        self.finder.take();
        self.known.extend(other.known);
    }

    /// Blanks out known secrets and URL passwords, byte for byte so that columns still hold.
    pub fn mask<'a>(&self, original: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(original);
        let finder = self
            .finder
            .get_or_init(|| AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&self.known).ok());
        for found in finder.iter().flat_map(|finder| finder.find_iter(original)) {
            text.to_mut().replace_range(found.range(), &"*".repeat(found.len()));
        }
        if text.contains('@') {
            text = URL_PASSWORD.replace_all(&text, blank_middle).into_owned().into();
        }
        text
    }

    /// Masks a line of a file that may not have parsed, so its secrets are known only by their keys.
    pub(super) fn mask_source(&self, line: &str) -> String {
        let line = self.mask(line);
        if Self::is_secret_name(&line) {
            ASSIGNMENT.replace_all(&line, blank_middle).into_owned()
        } else {
            line.into_owned()
        }
    }
}

fn blank_middle(found: &Captures) -> String {
    format!("{}{}{}", &found[1], "*".repeat(found[2].len()), &found[3])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masking_keeps_the_length() {
        let mut secrets = Secrets::default();
        secrets.add("sésame");
        assert_eq!(secrets.mask("a sésame http://u:p@ss@h/"), "a ******* http://u:****@h/");
        assert_eq!(secrets.mask("proxy_http: me:word@h:3128"), "proxy_http: me:****@h:3128");
        assert_eq!(secrets.mask_source("{token: abc, ip: x}"), "{token: ***, ip: x}");
    }
}
