//! Opens a backup, and checks all of it first. Nothing is ever unpacked by its own path.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde::Deserialize;

use super::decrypt::{Identities, decrypted, is_encrypted_file};
use super::fingerprint::{Fingerprint, Fingerprinter};
use super::{
    CONFIG, Contents, ETCD_SNAPSHOT, FORMAT, HOST_FOLDER, MANIFEST, MANIFEST_SUM, Manifest, Origin,
    RECORD, SHIPPED_FOLDER, SQLITE_DATABASE, sum_line,
};
use crate::config::names::Checked;
use crate::config::save;
use crate::report::{Finding, excerpt};
use crate::variants::HostFile;

/// For all entries but the database together.
const MAX_SMALL_BYTES: u64 = 256 << 20;
const BLOCK: u64 = 512;

#[derive(Debug)]
pub(crate) struct Backup {
    pub origin: Origin,
    pub is_encrypted: bool,
    /// A snapshot alone has none.
    pub config: Option<Vec<u8>>,
    /// Still encoded.
    pub record: Option<Vec<u8>>,
    /// By their paths from the config's folder.
    pub shipped: Vec<(String, Vec<u8>)>,
    pub host_files: Vec<HostFile>,
    /// `None` for a cluster whose data is not in etcd.
    pub snapshot: Option<Database>,
}

/// A part of a file that stays open.
#[derive(Debug)]
pub(crate) struct Database {
    file: File,
    start: u64,
    pub fingerprint: Fingerprint,
}

struct Unpacked {
    start: u64,
    fingerprint: Fingerprint,
    /// Empty for the database.
    contents: Vec<u8>,
}

/// What every format's manifest has.
#[derive(Deserialize)]
struct Stamped {
    format: u64,
    #[serde(default)]
    written_by: String,
}

impl Backup {
    pub fn open(path: &Path, identities: &Identities) -> Checked<Self> {
        Self::read(path, identities).map_err(|mut refusal| {
            refusal.message = format!("{} {}", path.display(), refusal.message);
            refusal
        })
    }

    fn read(path: &Path, identities: &Identities) -> Checked<Self> {
        let unreadable =
            |why: io::Error| Finding::error("no-backup", format!("cannot be read: {why}"));
        if !path.metadata().map_err(unreadable)?.is_file() {
            let finding = Finding::error("no-backup", "is not a file");
            let fix = "it is read twice, so download it into a file first";
            return Err(Box::new(finding.fix(fix)));
        }
        let file = File::open(path).map_err(unreadable)?;
        let is_encrypted = is_encrypted_file(&file);
        let file = if is_encrypted { decrypted(file, identities)? } else { file };
        let mut members = members(&file)?;
        let manifest = take_manifest(&mut members)?;
        let mut backup = Self {
            origin: manifest.origin,
            is_encrypted,
            config: None,
            record: None,
            shipped: Vec::new(),
            host_files: Vec::new(),
            snapshot: None,
        };
        for listed in manifest.files {
            let path = listed.path;
            let Unpacked { start, fingerprint, contents } = members
                .remove(&path)
                .ok_or_else(|| damaged(&format!("it lacks {}", shown(&path))))?;
            if fingerprint.sha256 != listed.sha256
                || path == ETCD_SNAPSHOT && !fingerprint.is_sealed
            {
                return Err(damaged(&format!("{} does not match its checksum", shown(&path))));
            }
            match path.split_once('/') {
                _ if path == CONFIG => backup.config = Some(contents),
                _ if path == RECORD => backup.record = Some(contents),
                _ if path == ETCD_SNAPSHOT => {
                    let file = file.try_clone().map_err(unreadable)?;
                    backup.snapshot = Some(Database { file, start, fingerprint });
                }
                Some((SHIPPED_FOLDER, rest)) => backup.shipped.push((rest.to_owned(), contents)),
                Some((HOST_FOLDER, rest)) => {
                    let mode =
                        u32::from_str_radix(&listed.mode, 8).map_or(0o600, |mode| mode & 0o777);
                    backup.host_files.push(HostFile { path: format!("/{rest}"), mode, contents });
                }
                _ => {}
            }
        }
        match members.keys().next() {
            Some(extra) => Err(damaged(&format!("its manifest does not list {}", shown(extra)))),
            None => Ok(backup),
        }
    }
}

impl Database {
    /// Copies it into `file`, which is empty.
    pub fn keep(contents: impl Read, size: u64, mut file: File) -> io::Result<Self> {
        let mut reader = Fingerprinter::new(contents, size);
        io::copy(&mut reader, &mut file)?;
        file.flush()?;
        Ok(Self { file, start: 0, fingerprint: reader.finish() })
    }

    /// `None` if it is not laid out as etcd's is known to be.
    pub fn contents(&self) -> Option<Contents> {
        Contents::read(&|offset, length| {
            if offset.checked_add(length as u64)? > self.fingerprint.length {
                return None;
            }
            let mut bytes = vec![0; length];
            self.file.read_exact_at(&mut bytes, self.start + offset).ok()?;
            Some(bytes)
        })
    }

    /// Several may read at once.
    pub fn reader(&self) -> impl Read + '_ {
        let rest = FileFrom { file: &self.file, position: self.start };
        BufReader::with_capacity(256 << 10, rest.take(self.fingerprint.length))
    }
}

struct FileFrom<'a> {
    file: &'a File,
    position: u64,
}

impl Read for FileFrom<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read_at(buffer, self.position)?;
        self.position += length as u64;
        Ok(length)
    }
}

fn members(file: &File) -> Checked<BTreeMap<String, Unpacked>> {
    let mut archive = tar::Archive::new(BufReader::with_capacity(256 << 10, file));
    let (mut members, mut room, mut end) = (BTreeMap::new(), MAX_SMALL_BYTES, 0);
    // The library's own words would quote whatever the file holds.
    let broken = |is_first: bool| {
        if is_first { not_a_backup() } else { damaged("it is cut short or garbled") }
    };
    for entry in archive.entries().map_err(|_| not_a_backup())? {
        let entry = entry.map_err(|_| broken(end == 0))?;
        let (start, size) = (entry.raw_file_position(), entry.size());
        end = start.saturating_add(size);
        let Some(path) = safe_path(&entry)? else { continue };
        let mut reader = Fingerprinter::new(entry, size);
        let mut contents = Vec::new();
        if [ETCD_SNAPSHOT, SQLITE_DATABASE].contains(&path.as_str()) {
            io::copy(&mut reader, &mut io::sink()).map_err(|_| broken(false))?;
        } else {
            room = room
                .checked_sub(size)
                .ok_or_else(|| damaged(&format!("{} is too large", shown(&path))))?;
            reader.read_to_end(&mut contents).map_err(|_| broken(false))?;
        }
        let member = Unpacked { start, fingerprint: reader.finish(), contents };
        if members.insert(path.clone(), member).is_some() {
            return Err(damaged(&format!("it has {} twice", shown(&path))));
        }
    }
    if end == 0 {
        return Err(not_a_backup());
    }
    // An archive ends with two empty blocks.
    let whole_length = end.div_ceil(BLOCK).saturating_add(2).saturating_mul(BLOCK);
    if !file.metadata().is_ok_and(|file| file.len() >= whole_length) {
        return Err(damaged("it is cut short"));
    }
    Ok(members)
}

/// `None` for a folder, as an archive that was packed again has.
fn safe_path(entry: &tar::Entry<impl Read>) -> Checked<Option<String>> {
    let (kind, bytes) = (entry.header().entry_type(), entry.path_bytes());
    let path = String::from_utf8_lossy(&bytes);
    let why = if !save::stays_inside(Path::new(&*path)) || path.contains("//") {
        "which would land outside its folder"
    } else if path.contains(char::is_control) {
        "whose name has a control character"
    } else if kind.is_dir() {
        return Ok(None);
    } else if kind.is_file() {
        return Ok(Some(path.trim_start_matches("./").to_owned()));
    } else {
        "which is a link or a device"
    };
    let finding = Finding::error("unsafe-backup", format!("has the entry {}, {why}", shown(&path)));
    Err(Box::new(finding.fix("ooinstall writes no such entry; use another copy")))
}

fn take_manifest(members: &mut BTreeMap<String, Unpacked>) -> Checked<Manifest> {
    let Some(Unpacked { contents, .. }) = members.remove(MANIFEST) else {
        let has_ours = members.contains_key(CONFIG);
        return Err(if has_ours { damaged("it ends before its manifest") } else { not_a_backup() });
    };
    if let Ok(stamp) = serde_json::from_slice::<Stamped>(&contents)
        && stamp.format > FORMAT
    {
        let message =
            format!("is in a newer format, written by ooinstall {}", shown(&stamp.written_by));
        let finding = Finding::error("newer-backup", message);
        return Err(Box::new(
            finding.fix("restore it with that version of ooinstall, or a later one"),
        ));
    }
    if members.remove(MANIFEST_SUM).is_none_or(|sum| sum.contents != sum_line(&contents).as_bytes())
    {
        return Err(damaged("its manifest does not match its checksum"));
    }
    serde_json::from_slice(&contents)
        .map_err(|why| damaged(&format!("its manifest cannot be read: {why}")))
}

fn shown(text: &str) -> String {
    excerpt(text, 120)
}

pub(super) fn damaged(why: &str) -> Box<Finding> {
    let finding = Finding::error("damaged-backup", format!("is damaged: {why}"));
    Box::new(finding.fix("use another copy, or an earlier backup"))
}

fn not_a_backup() -> Box<Finding> {
    let finding = Finding::error("no-backup", "is not a backup of ooinstall's");
    Box::new(finding.fix(
        "decompress or decrypt it first. A bare etcd snapshot is restored from a control-plane host, as HOST:PATH",
    ))
}
