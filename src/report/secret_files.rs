//! Tells from a file's name and contents whether it holds a key or another secret in the clear.

use std::path::Path;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::secrets::pattern;
use super::{Secrecy, Secrets};

/// A larger file would take too long to search.
const MOST_BYTES: usize = 1 << 20;
/// The one table that a control plane reads is its list of tokens.
const SECRET_ENDINGS: [&str; 3] = ["key", "csv", "env"];

/// What is no secret, however it looks or is named.
static HARMLESS: LazyLock<[Regex; 6]> = LazyLock::new(|| {
    [
        r"-----BEGIN (?:CERTIFICATE|PUBLIC KEY)-----[\w\s+/=\\]*-----END [A-Z ]*-----",
        r"(?:certificate-authority-data|caBundle): *\S+|\bssh-\w+ AAAA\S+",
        r"(?i:sha\d+|checksum|digest)\W+[[:xdigit:]]+",
        r#"(?:[\w.-]+: *!vault\s*[|>"]?-?\s*)?\$ANSIBLE_VAULT;[\w.;]+(?:(?:\s+|\\n)[[:xdigit:]]{2,}\b)*"#,
        // A value that is all Jinja only says where the secret is.
        r#"[\w.-]+ *[:=] *["']*\{\{[^\n]*?\}\}["']*"#,
        r#"(?i)[\w.-]+"? *[:=] *"?(?:true|false|yes|no|null)\b"#,
    ]
    .map(pattern)
});
static SECRET_SHAPE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\bkind"?: *"?Secret\b|\b[[:xdigit:]]{32,}\b"#));
/// As Kubernetes and kubeadm write a variable or an option.
static NAMED_VALUE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\bname"?: *["']?([\w.-]+)["']?,?\s+"?value"?:"#));
/// A key whose value starts on the next line, and the first word there.
static BLOCK: LazyLock<Regex> = LazyLock::new(|| pattern(r"([\w.-]+): *\r?\n[\s-]*([\w.-]+)"));

/// In doubt it says yes: a file that git ignores is soon missed, and a committed key is not.
pub(crate) fn holds_secret(path: &Path, contents: &[u8]) -> bool {
    if contents.len() > MOST_BYTES {
        return true;
    }
    let Ok(text) = str::from_utf8(contents) else { return true };
    let mut text = text.to_owned();
    for harmless in HARMLESS.iter() {
        text = harmless.replace_all(&text, "").into_owned();
    }
    match text.split_whitespace().count() {
        0 => false,
        // A bare password or key.
        1 => !text.trim().ends_with([':', '-', '}']),
        _ => has_secret_name(path) || has_secret_inside(&text),
    }
}

fn has_secret_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let ending = name.rsplit('.').next().unwrap_or_default();
    // These have keys, which say more than the file's name.
    if ["yml", "yaml", "json"].contains(&ending) {
        return false;
    }
    SECRET_ENDINGS.contains(&ending) || Secrecy::of(&name) == Secrecy::Secret
}

fn has_secret_inside(text: &str) -> bool {
    let opens_secret = |key: &str, first_inside: &str| {
        Secrecy::of(key) == Secrecy::Secret
            && !key.ends_with("Ref")
            && Secrecy::of(first_inside) != Secrecy::Description
    };
    SECRET_SHAPE.is_match(text)
        || NAMED_VALUE.captures_iter(text).any(|found| Secrecy::of(&found[1]).hides_text())
        || BLOCK.captures_iter(text).any(|found| opens_secret(&found[1], &found[2]))
        || Secrets::default().scrub(text) != text
}

#[cfg(test)]
mod tests {
    use super::*;

    const CERTIFICATE: &str = "-----BEGIN CERTIFICATE-----\nMIIBdzCCAR2gAwIBAgIBADAKBggqhkjOPQQDAjAj\n-----END CERTIFICATE-----\n";

    #[test]
    fn keys_tokens_and_passwords_are_secret() {
        let bundle = format!("{CERTIFICATE}-----BEGIN EC PRIVATE KEY-----\nabc\n");
        for (name, text) in [
            (
                "enc.yml",
                "providers:\n- aescbc:\n    keys:\n    - name: a\n      secret: c2VjcmV0\n",
            ),
            ("both.pem", &bundle),
            ("users.csv", "opensesame,alice,1\nsimsalabim,bob,2\n"),
            ("htpasswd", "alice:$apr1$a\nbob:$apr1$b\n"),
            ("plain", "opensesame\n"),
            ("hook.conf", "users:\n- name: a\n  user:\n    client-key-data: abc\n"),
            ("app.yml", "kind: Secret\ndata: {a: b}\n"),
            ("app.yml", "env:\n- name: DB_PASSWORD\n  value: abc\n"),
            ("all.yml", "passwords:\n  alice: abc\n"),
            ("all.yml", "password: |\n  abc\n"),
            ("all.yml", "a: '{{ b }}'\npassword: abc\n"),
            ("all.yml", "proxy_http: http://me:abc@proxy.example.com\n"),
            ("a.toml", "key = \"0123456789abcdef0123456789abcdef\"\n"),
            ("hosts", "[nodes]\nw1 a='{{ b }}' ansible_become_password=abc\n"),
        ] {
            assert!(holds_secret(Path::new(name), text.as_bytes()), "{text}");
        }
        assert!(holds_secret(Path::new("seed"), &[0xff, 0x20, 0xfe]));
    }

    #[test]
    fn what_a_team_commits_is_not() {
        let cipher = "6162636465666768616263646566676861626364";
        let (whole, value) = (
            format!("$ANSIBLE_VAULT;1.1;AES256\n{cipher}\n{cipher}\n"),
            format!("a: 1\ntoken: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  {cipher}\nb: 2\n"),
        );
        let image = format!("image: web@sha256:{cipher}\nautomountServiceAccountToken: false\n");
        for (name, text) in [
            ("ca.crt", CERTIFICATE),
            ("audit.yml", "kind: Policy\nrules:\n- level: None\n  resources: [secrets]\n"),
            ("tokens.csv", &whole),
            ("all.yml", &value),
            ("all.yml", "---\nansible_become_password: \"{{ vault_sudo }}\"\n"),
            ("app.yml", &image),
            ("app.yml", "secretKeyRef:\n  key: a\n  name: b\nsecret:\n  secretName: b\n"),
            ("empty", ""),
        ] {
            assert!(!holds_secret(Path::new(name), text.as_bytes()), "{text}");
        }
    }
}
