//! The config on disk, and the paths that hang off it.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::read::{self, ConfigFormat};
use super::{Config, edit, save};
use crate::report::{Finding, Source, Span};

pub(crate) const MAX_BYTES: u64 = 32 << 20;

#[derive(Clone, Debug)]
pub(crate) struct ConfigFile {
    pub path: PathBuf,
    pub source: Source,
    pub config: Config,
    /// What reading found; `validate` finds the rest.
    pub findings: Vec<Finding>,
    /// False when the file could not be taken apart, so `config` says nothing about it.
    pub is_whole: bool,
    format: ConfigFormat,
    /// As last read or written, to notice a change by someone else. `None` if there is no file.
    checksum: Option<u32>,
    has_bom: bool,
    /// The format on disk, if this holds edits that are not saved yet.
    unsaved_over: Option<ConfigFormat>,
}

pub(crate) enum Saved {
    Unchanged,
    Written,
    /// From an older format, of which this backup was kept.
    Converted(PathBuf),
}

impl ConfigFile {
    pub fn open(path: &Path) -> Result<Self> {
        let file = Self::open_or_empty(path)?;
        if !file.exists() {
            let fix = "name the config with -c, make one with `ooinstall init`, or convert an inventory with \
                       `ooinstall import FILE`";
            bail!(
                Finding::error("no-config", format!("no such file: {}", path.display())).fix(fix)
            );
        }
        Ok(file)
    }

    /// A missing file gives an empty config, which [`ConfigFile::save`] can then create.
    pub fn open_or_empty(path: &Path) -> Result<Self> {
        let bytes = read_bytes(path)?;
        let raw = bytes.as_deref().unwrap_or_default();
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(raw);
        let mut file = Self::from_text(path, text.into_owned());
        if is_malformed {
            let at = file.source.text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
            file.findings = vec![
                Finding::error("encoding", "this is not UTF-8 text")
                    .at(Span::new(at, 3))
                    .fix("save the file as UTF-8"),
            ];
            file.is_whole = false;
        }
        Ok(Self {
            checksum: bytes.as_deref().map(crc32fast::hash),
            has_bom: encoding_rs::Encoding::for_bom(raw).is_some(),
            ..file
        })
    }

    pub fn from_text(path: &Path, text: String) -> Self {
        let read::ConfigReading { mut config, format, findings, is_whole } = read::read(&text);
        config.folder = path.with_file_name("");
        let source = Source::new(path.display().to_string(), text);
        Self {
            path: path.to_owned(),
            source,
            config,
            findings,
            is_whole,
            format,
            checksum: None,
            has_bom: false,
            unsaved_over: None,
        }
    }

    pub fn exists(&self) -> bool {
        self.checksum.is_some()
    }

    /// The file as it would be with `wanted` in it: comments, order and line ends kept. Nothing is
    /// written until [`ConfigFile::save`].
    pub fn edited(&self, wanted: &Config) -> Result<Self> {
        if edit::is_same(&self.config, wanted) && self.exists() {
            return Ok(self.clone());
        }
        let text = if self.format == ConfigFormat::V2 {
            edit::apply(&self.source.text, &self.config, wanted)
        } else {
            edit::rewrite(&self.source.text, wanted)
        };
        let text = text.map_err(|error| self.refusal(&error))?;
        let unsaved_over = self.unsaved_over.or(Some(self.format));
        Ok(Self {
            checksum: self.checksum,
            has_bom: self.has_bom,
            unsaved_over,
            ..Self::from_text(&self.path, text)
        })
    }

    fn refusal(&self, cause: &anyhow::Error) -> Finding {
        let path = self.path.display();
        let (message, advice) =
            match cause.downcast_ref::<Finding>().and_then(|limit| limit.fix.as_deref()) {
                Some(advice) => (format!("cannot edit {path}: {cause}"), advice),
                None => (
                    format!("cannot edit {path} without harming it: {cause}"),
                    "make this change by hand",
                ),
            };
        Finding::error("cannot-edit", message).fix(format!("the file is unchanged; {advice}"))
    }

    /// Makes the file hold `wanted`, if it does not already.
    pub fn save(&mut self, wanted: &Config) -> Result<Saved> {
        let mut edited = self.edited(wanted)?;
        let Some(format) = edited.unsaved_over.take() else { return Ok(Saved::Unchanged) };
        if read_bytes(&self.path)?.as_deref().map(crc32fast::hash) != self.checksum {
            let finding = Finding::error(
                "config-changed",
                format!("{} was changed by someone else during this run", self.path.display()),
            );
            bail!(finding.fix("it was left as they saved it; run the command again"));
        }
        let backup = (format != ConfigFormat::V2).then(|| save::back_up(&self.path)).transpose()?;
        let bytes = format!("{}{}", if self.has_bom { "\u{feff}" } else { "" }, edited.source.text)
            .into_bytes();
        save::rewrite(&self.path, &bytes)?;
        edited.checksum = Some(crc32fast::hash(&bytes));
        *self = edited;
        Ok(backup.map_or(Saved::Written, Saved::Converted))
    }

    /// A path that a top-level key names; a relative one starts at the config's folder.
    pub fn path_option(&self, key: &str) -> Option<PathBuf> {
        self.config.option(key).map(|path| self.resolve(path))
    }

    pub fn resolve(&self, path: &str) -> PathBuf {
        self.config.resolve(path)
    }

    /// The inventory's place, if the config names one.
    pub fn named_inventory_path(&self) -> Option<PathBuf> {
        self.path_option("ansible_inventory_path").or_else(|| {
            Some(self.path_option("ansible_inventory_directory")?.join(self.inventory_name()))
        })
    }

    pub fn inventory_path(&self) -> PathBuf {
        self.named_inventory_path().unwrap_or_else(|| self.resolve(&self.inventory_name()))
    }

    fn inventory_name(&self) -> String {
        self.config.name().map_or("hosts".into(), |name| format!("{name}.hosts"))
    }

    /// The private folder for this config's logs and run state. It may not exist yet.
    pub fn state_dir(&self) -> PathBuf {
        self.resolve(".ooinstall").join(self.path.file_name().unwrap_or_default())
    }

    /// Call it before writing there: it also keeps the folder out of git.
    pub fn make_state_dir(&self) -> Result<()> {
        let folder = self.state_dir();
        save::create_state_dir(&folder)
            .with_context(|| format!("cannot write to {}", folder.display()))
    }
}

fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        result => result.with_context(|| format!("cannot read {}", path.display()))?,
    };
    if bytes.len() as u64 > MAX_BYTES {
        bail!(
            Finding::error(
                "limit",
                format!("{} is too large: the limit is 32 MiB", path.display())
            )
            .fix("check that this is the config; ranges make long host lists short")
        );
    }
    Ok(Some(bytes))
}
