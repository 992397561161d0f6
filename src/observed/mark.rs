//! The file that says which cluster a host belongs to, and how far ooinstall has got with it.

use std::fmt;

const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mark {
    /// The cluster's id. A new cluster has none until its first master is made.
    pub cluster: Option<String>,
    pub name: Option<String>,
    pub stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// An install or a join has begun.
    Joining,
    /// The playbooks of an install have ended, and its verification has not.
    Unverified,
    Member,
    /// An uninstall has passed its guards and begun.
    Uninstalling,
}

impl Stage {
    const ALL: [Self; 4] = [Self::Joining, Self::Unverified, Self::Member, Self::Uninstalling];

    pub fn is_unfinished(self) -> bool {
        matches!(self, Self::Joining | Self::Unverified)
    }

    fn word(self) -> &'static str {
        match self {
            Self::Joining => "joining",
            Self::Unverified => "unverified",
            Self::Member => "member",
            Self::Uninstalling => "uninstalling",
        }
    }
}

impl Mark {
    /// Later formats only add keys and stages. A stage that is not known allows nothing special.
    pub fn parse<'a>(lines: impl Iterator<Item = &'a str> + Clone) -> Option<Self> {
        let value =
            |key: &str| lines.clone().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
        let is_plain = |text: &&str| {
            (1..=64).contains(&text.len())
                && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        value("format")?;
        Some(Self {
            cluster: value("cluster").filter(is_plain).map(str::to_owned),
            name: value("name").filter(is_plain).map(str::to_owned),
            stage: Stage::ALL
                .into_iter()
                .find(|stage| Some(stage.word()) == value("stage"))
                .unwrap_or(Stage::Member),
        })
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (cluster, name) =
            (self.cluster.as_deref().unwrap_or_default(), self.name.as_deref().unwrap_or_default());
        write!(f, "format={FORMAT}\ncluster={cluster}\nname={name}\nstage={}\n", self.stage.word())
    }
}
