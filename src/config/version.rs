//! Release numbers, compared as numbers: 3.10 comes after 3.9.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: Option<u32>,
}

impl Version {
    /// Reads `3.10`, `1.34.3` or `v1.31.12+k3s1`; what follows a `+` or `-` is dropped.
    pub fn parse(text: &str) -> Option<Self> {
        let numbers = text.trim().trim_start_matches(['v', 'V']).split(['+', '-']).next()?;
        let mut parts = numbers.split('.').map(str::parse::<u32>);
        let (major, minor) = (parts.next()?.ok()?, parts.next()?.ok()?);
        Some(Self { major, minor, patch: parts.next().transpose().ok()? })
    }

    /// The 3 of `v1.31.12+k3s3`.
    pub fn build(text: &str) -> Option<u32> {
        text.split_once('+')?.1.rsplit(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    }

    /// The release without its patch level.
    pub fn release(self) -> (u32, u32) {
        (self.major, self.minor)
    }

    /// Whether `actual` is this version; one without a patch level stands for all of them.
    pub fn covers(self, actual: Self) -> bool {
        self.release() == actual.release()
            && self.patch.is_none_or(|patch| actual.patch == Some(patch))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)?;
        self.patch.map_or(Ok(()), |patch| write!(f, ".{patch}"))
    }
}
