//! Opens a backup that is encrypted in age's format.

use std::fs::File;
use std::io::{self, ErrorKind, Seek};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use age::armor::ArmoredReader;
use age::{DecryptError, Decryptor, Identity, IdentityFile};

use super::read::damaged;
use crate::config::names::Checked;
use crate::report::{Finding, has_age_secret};

/// How age's binary form begins, and its text form.
const BEGINNINGS: [&[u8; 19]; 2] = [b"age-encryption.org/", b"-----BEGIN AGE ENCR"];

/// The secret keys that may open a backup.
pub(crate) struct Identities(Vec<Box<dyn Identity + Send + Sync>>);

impl Identities {
    /// Each is read once, so it may be a pipe.
    pub fn read(paths: &[PathBuf]) -> Checked<Self> {
        let mut identities = Vec::new();
        for path in paths {
            identities.extend(identities_in(path)?);
        }
        Ok(Self(identities))
    }
}

fn identities_in(path: &Path) -> Checked<Vec<Box<dyn Identity + Send + Sync>>> {
    let refusal = |message: String, fix: &str| Finding::error("bad-identity", message).fix(fix);
    let usual = "name the file that `age-keygen -o` wrote";
    if has_age_secret(&path.to_string_lossy()) {
        return Err(Box::new(refusal("--identity takes a file, not the key itself".into(), usual)));
    }
    let shown = path.display();
    let bytes =
        std::fs::read(path).map_err(|why| refusal(format!("cannot read {shown}: {why}"), usual))?;
    if is_encrypted(&bytes) {
        let fix = "pass it through age: --identity <(age -d FILE)";
        return Err(Box::new(refusal(format!("{shown} is itself encrypted"), fix)));
    }
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let mut identities = Vec::new();
    for (line, number) in text.lines().zip(1..) {
        let file = IdentityFile::from_buffer(line.trim().as_bytes()).ok();
        let Some(found) = file.and_then(|file| file.into_identities().ok()) else {
            let message = format!("line {number} of {shown} is not a secret key of age's own");
            let fix =
                format!("{usual}. With an SSH key or a plugin, decrypt the backup by `age -d`");
            return Err(Box::new(refusal(message, &fix)));
        };
        identities.extend(found);
    }
    if identities.is_empty() {
        return Err(Box::new(refusal(format!("{shown} has no key"), usual)));
    }
    Ok(identities)
}

fn is_encrypted(start: &[u8]) -> bool {
    BEGINNINGS.iter().any(|beginning| start.starts_with(*beginning))
}

pub(super) fn is_encrypted_file(file: &File) -> bool {
    let mut start = [0; BEGINNINGS[0].len()];
    file.read_exact_at(&mut start, 0).is_ok() && is_encrypted(&start)
}

/// The plain copy has no name, so it ends with this process.
pub(super) fn decrypted(file: File, identities: &Identities) -> Checked<File> {
    let decryptor = Decryptor::new_buffered(ArmoredReader::new(file)).map_err(unopened)?;
    if decryptor.is_scrypt() {
        return Err(locked("is encrypted with a passphrase", "decrypt it by `age -d` first"));
    }
    if identities.0.is_empty() {
        return Err(locked("is encrypted", "pass --identity with the file of your secret key"));
    }
    let keys = identities.0.iter().map(|identity| identity.as_ref() as &dyn Identity);
    let mut plain = decryptor.decrypt(keys).map_err(unopened)?;
    let mut copy = tempfile::tempfile().map_err(not_copied)?;
    io::copy(&mut plain, &mut copy).and_then(|_| copy.rewind()).map_err(not_copied)?;
    Ok(copy)
}

fn locked(why: &str, fix: &str) -> Box<Finding> {
    Box::new(Finding::error("encrypted-backup", why).fix(fix))
}

fn unopened(why: DecryptError) -> Box<Finding> {
    match why {
        DecryptError::NoMatchingKeys => locked(
            "is not encrypted to any of these keys",
            "use the secret key of one of the `backup_recipients` that the config had at the time",
        ),
        DecryptError::UnknownFormat => {
            locked("is in an unknown version of age's format", "decrypt it by `age -d` first")
        }
        _ => damaged("its encryption's header is cut short or garbled"),
    }
}

fn not_copied(why: io::Error) -> Box<Finding> {
    if matches!(why.kind(), ErrorKind::InvalidData | ErrorKind::UnexpectedEof) {
        return damaged("it is cut short or garbled");
    }
    let message = format!("cannot be decrypted into {}: {why}", std::env::temp_dir().display());
    let fix = "set TMPDIR to a folder with room for the whole backup";
    Box::new(Finding::error("no-backup", message).fix(fix))
}
