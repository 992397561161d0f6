//! Tells from a key's name whether its value is a secret, in any case and spelling.

/// These count anywhere in a name, and across its words: `API-KEY`, `identitytoken`.
const SECRET_PARTS: [&str; 15] = [
    "password",
    "passwd",
    "passphrase",
    "passcode",
    "secret",
    "token",
    "credential",
    "apikey",
    "accesskey",
    "authkey",
    "privatekey",
    "certificatekey",
    "encryptionkey",
    "keydata",
    "registryauth",
];
/// These count only as whole words, or else `bypass` would.
const SECRET_WORDS: [&str; 3] = ["pass", "pwd", "psk"];
/// A name that ends in one of these holds a secret, or else a section of ordinary settings.
const SECRET_OR_SECTION: [&str; 3] = ["auth", "authorization", "cookie"];
/// A name that ends in one of these only tells of a secret: `token_ttl`, `secretName`.
const DESCRIPTIONS: [&str; 16] = [
    "name",
    "names",
    "namespace",
    "file",
    "filename",
    "path",
    "dir",
    "directory",
    "ttl",
    "timeout",
    "seconds",
    "duration",
    "expiration",
    "length",
    "type",
    "enabled",
];

/// What a key's name says of its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Secrecy {
    /// A secret, and so is all inside it.
    Secret,
    /// A secret unless it is a map, like the kubelet's `authorization: {mode: Webhook}`.
    SecretUnlessMap,
    /// No secret, even inside one.
    Description,
    /// A secret only inside one.
    Unknown,
}

impl Secrecy {
    pub fn of(name: &str) -> Self {
        let words = words(name);
        let (joined, last) = (words.concat(), words.last().map_or("", String::as_str));
        let ends_in_secret = |text: &str| SECRET_PARTS.iter().any(|part| text.ends_with(part));
        let is_described_by = |ending: &&str| {
            last == *ending || joined.strip_suffix(ending).is_some_and(ends_in_secret)
        };
        if DESCRIPTIONS.iter().any(is_described_by) {
            Self::Description
        } else if SECRET_PARTS.iter().any(|part| joined.contains(part))
            || words.iter().any(|word| SECRET_WORDS.contains(&word.as_str()))
        {
            Self::Secret
        } else if SECRET_OR_SECTION.iter().any(|ending| last.ends_with(ending)) {
            Self::SecretUnlessMap
        } else {
            Self::Unknown
        }
    }

    /// Whether a single value under this name is a secret.
    pub fn hides_text(self) -> bool {
        matches!(self, Self::Secret | Self::SecretUnlessMap)
    }
}

/// The words of `snake_case`, `kebab-case` or `camelCase`, in lower case and without their digits.
fn words(name: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut previous = ' ';
    for c in name.chars() {
        if c.is_ascii_alphabetic() {
            let starts_word = !previous.is_ascii_alphabetic()
                || previous.is_ascii_lowercase() && c.is_ascii_uppercase();
            match words.last_mut() {
                Some(word) if !starts_word => word.push(c.to_ascii_lowercase()),
                _ => words.push(c.to_ascii_lowercase().into()),
            }
        }
        previous = c;
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_spelling_do_not_matter() {
        let secret = "certificateKey certificate_key API-KEY X-Api-Key auth Authorization Proxy-Authorization \
                      identitytoken ansible_become_pass dbPass DB_PASS2 client-key-data htpasswd_users secretKey";
        for name in secret.split(' ') {
            assert!(Secrecy::of(name).hides_text(), "{name}");
        }
        let ordinary = "image_pull_secret_name secretName SECRETNAME vault_password_file tokenFile private_key_path \
                        tokenTTL token-ttl authorization-mode author bypass ssl_passthrough key";
        for name in ordinary.split(' ') {
            assert!(!Secrecy::of(name).hides_text(), "{name}");
        }
    }
}
