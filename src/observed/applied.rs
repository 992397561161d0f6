//! The settings that are in effect on a host, in its own word.

use serde::{Deserialize, Serialize};

use crate::variants::Settings;

const FORMAT: u32 = 1;

/// The content of a file in `/etc/ooinstall`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Applied {
    format: u32,
    /// A change was cut short, or the host joined while some were pending, so anything may differ.
    #[serde(default)]
    pub is_in_doubt: bool,
    pub settings: Settings,
}

/// The two lists that a host may keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SettingsScope {
    Host,
    /// Those that the cluster itself keeps. Each master has the list.
    Shared,
}

impl Applied {
    pub fn new(settings: Settings, is_in_doubt: bool) -> Self {
        Self { format: FORMAT, is_in_doubt, settings }
    }

    /// One that is damaged, or in a newer format, leaves everything in doubt.
    pub fn parse(line: &str) -> Self {
        let read = serde_json::from_str::<Self>(line).ok();
        read.filter(|read| read.format == FORMAT).unwrap_or(Self::new(Settings::new(), true))
    }

    pub fn to_line(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

impl SettingsScope {
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Host => "settings",
            Self::Shared => "shared-settings",
        }
    }
}
