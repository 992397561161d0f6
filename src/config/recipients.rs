//! The keys to which backups are encrypted.

use age::{Encryptor, Recipient, pq, x25519};

use super::names::{Checked, refuse};
use super::{Cluster, Level, Value, Written};
use crate::report::{Finding, closest, excerpt, has_age_secret};

pub(crate) const BACKUP_RECIPIENTS: &str = "backup_recipients";

const BAD_RECIPIENT: &str = "bad-recipient";
const PUBLIC_KEY: &str = "age1";
const HOW: &str =
    "use the public key that `age-keygen -o backup.key` prints, which starts with `age1`";

impl Cluster {
    /// For one backup. `None` if the config names no key.
    pub(crate) fn backup_encryptor(&self) -> Checked<Option<Encryptor>> {
        let written = self.written();
        let own = written.iter().find(|written| written.name == BACKUP_RECIPIENTS);
        own.map_or(Ok(None), encryptor)
    }
}

/// These slips are errors, since each would leave a backup in the clear.
pub(super) fn validate(cluster: &Cluster, findings: &mut Vec<Finding>) {
    for written in cluster.written() {
        let finding = if written.name != BACKUP_RECIPIENTS {
            meant_as_recipients(&written)
        } else if written.level != Level::Deployment {
            Some(misplaced_recipients().at(written.span(&[])))
        } else {
            encryptor(&written).err().map(|finding| *finding)
        };
        findings.extend(finding);
    }
}

pub(crate) fn misplaced_recipients() -> Finding {
    Finding::error("misplaced-key", format!("`{BACKUP_RECIPIENTS}` would have no effect here"))
        .fix("put it directly under the config's `deployment`")
}

fn meant_as_recipients(written: &Written) -> Option<Finding> {
    let is_key = |value: &Value| value.as_str().is_some_and(|text| text.starts_with(PUBLIC_KEY));
    if !written.value.any(&is_key) {
        return None;
    }
    if written.value.any(&|part| part.as_str() == Some(BACKUP_RECIPIENTS)) {
        return Some(misplaced_recipients().at(written.span(&[BACKUP_RECIPIENTS.into()])));
    }
    let meant = closest(written.name, [BACKUP_RECIPIENTS])?;
    let finding = Finding::error("mistyped-key", format!("unknown key `{}`", written.name));
    Some(finding.at(written.span(&[])).fix(format!("did you mean `{meant}`?")))
}

fn encryptor(written: &Written) -> Checked<Option<Encryptor>> {
    let items = match written.value {
        Value::List(items) => items.as_slice(),
        single => std::slice::from_ref(single),
    };
    let mut recipients = Vec::new();
    for (position, item) in items.iter().enumerate() {
        let span = written.span(&[position.to_string()]);
        recipients.extend(recipients_in(item).map_err(|finding| finding.at(span))?);
    }
    if recipients.is_empty() {
        return Ok(None);
    }
    let Ok(encryptor) = Encryptor::with_recipients(recipients.iter().map(Box::as_ref)) else {
        let message = "age cannot mix post-quantum keys with others";
        let finding = Finding::error(BAD_RECIPIENT, message).at(written.span(&[]));
        return Err(Box::new(
            finding.fix("list only keys that start with `age1pq1`, or none of them"),
        ));
    };
    Ok(Some(encryptor))
}

/// One text may be a whole file of recipients, with its comments, or a list as sops takes it.
fn recipients_in(item: &Value) -> Checked<Vec<Box<dyn Recipient>>> {
    if *item == Value::Null {
        let finding = Finding::error(BAD_RECIPIENT, "a key is missing here");
        return Err(Box::new(finding.fix(format!("{HOW}; or write `[]` for no encryption"))));
    }
    let Some(text) = item.as_str() else {
        let message =
            format!("`{BACKUP_RECIPIENTS}` takes plain public keys, with no Jinja or vault");
        return Err(Box::new(Finding::error(BAD_RECIPIENT, message).fix(HOW)));
    };
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words = lines.flat_map(|line| line.split([',', ' ', '\t']));
    let recipients: Vec<_> = words.filter(|word| !word.is_empty()).map(recipient).collect();
    if recipients.is_empty() {
        return refuse(BAD_RECIPIENT, text, "has no key", HOW);
    }
    recipients.into_iter().collect()
}

fn recipient(word: &str) -> Checked<Box<dyn Recipient>> {
    if has_age_secret(word) {
        let message = "this is a secret key, and the config goes into the cluster and every backup";
        let fix = "use its public key, from `age-keygen -y FILE`. If the config was shared, make a new key";
        return Err(Box::new(Finding::error(BAD_RECIPIENT, message).fix(fix)));
    }
    // A key of zeros passes its checksum, and the library panics at it.
    if word.contains("qqqqqqqqqqqqqqqq") {
        return refuse(BAD_RECIPIENT, word, "is a blank, and no real key", HOW);
    }
    #[expect(deprecated, reason = "most keys that people have are of this kind")]
    if let Ok(key) = word.parse::<x25519::Recipient>() {
        return Ok(Box::new(key));
    }
    if let Ok(key) = word.parse::<pq::Recipient>() {
        return Ok(Box::new(key));
    }
    let why = if word.starts_with(PUBLIC_KEY) {
        "is cut short or mistyped, or needs a plugin"
    } else {
        "is not a public key of age's own"
    };
    refuse(BAD_RECIPIENT, &excerpt(word, 70), why, HOW)
}
