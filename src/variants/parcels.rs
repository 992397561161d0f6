//! Several named outputs from one script, each of which may hold any bytes.

use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;

/// In the order given.
#[derive(Default)]
pub(crate) struct Parcels(IndexMap<String, Vec<u8>>);

/// A file on a host, as `give_files` sends it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct HostFile {
    pub path: String,
    pub mode: u32,
    pub contents: Vec<u8>,
}

impl Parcels {
    /// The `sh` functions that a script sends them with.
    pub const FUNCTIONS: &str = include_str!("parcels.sh");

    /// Other lines are passed over.
    pub fn parse(text: &str) -> Self {
        let parcel = |line: &str| {
            let (contents, name) = line.strip_prefix("parcel ")?.split_once(' ')?;
            Some((name.to_owned(), BASE64_STANDARD.decode(contents).ok()?))
        };
        Self(text.lines().filter_map(parcel).collect())
    }

    /// Empty for one that was not given.
    pub fn text(&self, name: &str) -> String {
        self.0.get(name).map(|bytes| lossy(bytes)).unwrap_or_default()
    }

    /// Those named `KIND NAME`, by that name.
    pub fn of_kind<'s>(&'s self, kind: &'s str) -> impl Iterator<Item = (&'s str, String)> {
        self.bytes_of_kind(kind).map(|(name, bytes)| (name, lossy(bytes)))
    }

    pub fn files(&self) -> Vec<HostFile> {
        let file = |(name, contents): (&str, &Vec<u8>)| {
            let (mode, path) = name.split_once(' ')?;
            let mode = u32::from_str_radix(mode, 8).ok()?;
            Some(HostFile { path: path.to_owned(), mode, contents: contents.clone() })
        };
        self.bytes_of_kind("file").filter_map(file).collect()
    }

    fn bytes_of_kind<'s>(&'s self, kind: &'s str) -> impl Iterator<Item = (&'s str, &'s Vec<u8>)> {
        self.0.iter().filter_map(move |(name, bytes)| {
            Some((name.strip_prefix(kind)?.strip_prefix(' ')?, bytes))
        })
    }
}

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;
    use std::process::Command;

    use super::*;

    #[test]
    fn files_arrive_whole_with_their_modes_and_a_missing_one_is_left_out() {
        let folder = tempfile::tempdir().unwrap();
        let (path, bytes) = (folder.path().join("it's a key"), Vec::from_iter(0..=255));
        std::fs::write(&path, &bytes).unwrap();
        std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o640)).unwrap();
        let script = format!(
            "{}echo noise; give empty true; printf '%s\\n' \"$0\" /no/such | give_files",
            Parcels::FUNCTIONS
        );
        let output = Command::new("sh").args(["-c", &script]).arg(&path).output().unwrap();
        let parcels = Parcels::parse(&lossy(&output.stdout));
        let [file] = &parcels.files()[..] else { panic!("{output:?}") };
        assert_eq!((file.path.as_str(), file.mode), (path.to_str().unwrap(), 0o640));
        assert_eq!(file.contents, bytes);
        assert!(output.status.success() && parcels.0.contains_key("empty"));
    }
}
