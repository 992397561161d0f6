//! Writes a backup in one pass.

use std::io::{self, BufWriter, Read, Write};

use super::fingerprint::{Fingerprint, Fingerprinter};
use super::{FORMAT, ListedFile, MANIFEST, MANIFEST_SUM, Manifest, Origin, sum_line};

pub(crate) struct Packer<W: Write> {
    builder: tar::Builder<BufWriter<W>>,
    origin: Origin,
    files: Vec<ListedFile>,
}

impl<W: Write> Packer<W> {
    pub fn new(out: W, origin: Origin) -> Self {
        let builder = tar::Builder::new(BufWriter::with_capacity(256 << 10, out));
        Self { builder, origin, files: Vec::new() }
    }

    pub fn add(&mut self, path: &str, mode: u32, contents: &[u8]) -> io::Result<()> {
        self.add_stream(path, mode, contents.len() as u64, contents).map(drop)
    }

    pub fn add_stream(
        &mut self,
        path: &str,
        mode: u32,
        size: u64,
        contents: impl Read,
    ) -> io::Result<Fingerprint> {
        let mut reader = Fingerprinter::new(contents, size);
        self.append(path, size, &mut reader)?;
        let found = reader.finish();
        if found.length != size {
            return Err(io::Error::other(format!("{path} was cut short")));
        }
        let (path, mode, sha256) = (path.to_owned(), format!("{mode:04o}"), found.sha256.clone());
        self.files.push(ListedFile { path, mode, size, sha256 });
        Ok(found)
    }

    /// Without this, the archive has no manifest, and nothing takes it for a backup.
    pub fn finish(mut self) -> io::Result<()> {
        let manifest = Manifest {
            format: FORMAT,
            written_by: env!("CARGO_PKG_VERSION").into(),
            origin: self.origin.clone(),
            files: std::mem::take(&mut self.files),
        };
        let manifest = serde_json::to_string_pretty(&manifest)? + "\n";
        for (path, text) in [(MANIFEST, &manifest), (MANIFEST_SUM, &sum_line(manifest.as_bytes()))]
        {
            self.append(path, text.len() as u64, text.as_bytes())?;
        }
        self.builder.into_inner()?.flush()
    }

    /// Whoever unpacks it gets private files; a file's own mode is in the manifest.
    fn append(&mut self, path: &str, size: u64, contents: impl Read) -> io::Result<()> {
        let time = self.origin.taken_at.as_second().try_into().unwrap_or(0);
        self.builder.append_data(&mut private_header(size, time), path, contents)
    }
}

/// For a file that only its owner can read. `time` is in seconds since 1970.
pub(crate) fn private_header(size: u64, time: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(tar::EntryType::Regular);
    header.set_size(size);
    header.set_mode(0o600);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(time);
    header
}
