//! Blanks what looks like a secret in a log, where the secrets themselves are not known.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use super::Secrets;
use super::secrets::pattern;

const BLANK: &str = "[removed]";

/// What each has in its first group stays.
static SHAPES: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----).*?(?:-----END [A-Z ]*-----|\z)",
        // A JSON web token, kubeadm's bootstrap token, and k3s's.
        r"()(?:eyJ[\w-]{8,}\.[\w.-]+|\b[a-z0-9]{6}\.[a-z0-9]{16}\b|K10[0-9a-f]{64}::\S+)",
        r"(?i)(\b(?:bearer|basic) )[\w.~+/=-]{8,}",
        r"(?i)(--[\w-]*(?:token|password|secret|certificate-key) )[^\s-]\S*",
        // As in a line of JSON inside another.
        r#"(?i)((?:password|passwd|token|secret|apikey|api_key)\\+": ?\\+")[^"\\]+"#,
    ]
    .map(pattern)
});
static LONG_WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z0-9+/]{22,}={0,2}"));

impl Secrets {
    pub fn scrub(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for shape in SHAPES.iter() {
            text = shape.replace_all(&text, format!("${{1}}{BLANK}")).into_owned();
        }
        let keep_or_blank = |found: &Captures| {
            if is_random(&found[0]) { BLANK.to_owned() } else { found[0].to_owned() }
        };
        let text = LONG_WORD.replace_all(&text, keep_or_blank);
        text.split('\n').map(|line| self.mask_source(line)).collect::<Vec<_>>().join("\n")
    }
}

/// Base64 changes between upper case, lower case and digits far more often than a name or a path.
/// Hexadecimal is spared, since containers and images go by it.
fn is_random(word: &str) -> bool {
    let kind = |byte: &u8| (byte.is_ascii_uppercase(), byte.is_ascii_lowercase());
    let changes =
        word.as_bytes().windows(2).filter(|pair| kind(&pair[0]) != kind(&pair[1])).count();
    let capitals = word.bytes().filter(u8::is_ascii_uppercase).count();
    word.ends_with('=') && word.len().is_multiple_of(4) && capitals * 6 > word.len()
        || changes * 3 > word.len() && capitals * 5 > word.len()
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn keys_tokens_and_passwords_go() {
        let mut secrets = Secrets::default();
        secrets.add("from the config");
        for (line, secret) in [
            ("it said from the config", "from the config"),
            ("-----BEGIN EC PRIVATE KEY-----\nshort\n-----END EC PRIVATE KEY-----", "short"),
            ("-----BEGIN PRIVATE KEY-----\ncut", "cut"),
            ("jwt eyJhbGciOiJSUzI1.eyJzdWIi.c2ln end", "c2ln"),
            ("join abcdef.0123456789abcdef", "0123456789abcdef"),
            ("Authorization header Bearer opensesame", "opensesame"),
            ("    - --oidc-client-secret=hunter22", "hunter22"),
            ("run --token hunter22 --v 2", "hunter22"),
            (r#"{"msg":"{\"password\":\"hunter22\"}"}"#, "hunter22"),
            ("pull https://me:hunter22@registry.example.com/v2", "hunter22"),
        ] {
            assert!(!secrets.scrub(line).contains(secret), "{}", secrets.scrub(line));
        }
    }

    #[test]
    fn what_a_reader_needs_stays() {
        for line in [
            "failed to load /var/lib/kubelet/pki/kubelet-client-current.pem: NetworkPluginNotReady",
            "containerID=\"5f2b0c1d9e8a7b6c5d4e3f2a1b0c9d8e7f6a5b4c3d2e1f0a9b8c7d6e5f4a3b2c\"",
            "--token-auth-file=/etc/kubernetes/tokens.csv ValidatingAdmissionPolicyBinding",
            "Get \"https://192.0.2.1:6443/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/w1\"",
        ] {
            assert_eq!(Secrets::default().scrub(line), line);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn a_random_key_goes(key in any::<[u8; 32]>()) {
            let key = BASE64_STANDARD.encode(key);
            let left = Secrets::default().scrub(&format!("cannot use {key} here"));
            prop_assert_eq!(left, "cannot use [removed] here");
        }
    }
}
