//! A `sh` script for a host, and how its output is picked out of a login's noise.

use super::random_hex;
use crate::observed::{Failure, FailureKind, Reach};

/// What a login shell's `PATH` often lacks.
pub(super) const PATH: &str = "PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin LC_ALL=C; export PATH LC_ALL";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Privilege {
    /// As the user who logs in.
    Login,
    /// As root, through `sudo` if need be.
    Root,
}

/// What a script printed, and how it ended. Nothing that the login or sudo printed is in it.
#[derive(Clone, Debug)]
pub(crate) struct Reply {
    pub is_success: bool,
    pub text: String,
    /// Its stderr, which is never data.
    pub errors: String,
}

/// Random marks around a script's output.
pub(super) struct Frame(pub String);

impl Frame {
    pub fn new() -> Reach<Self> {
        random_hex(8).map(Self).map_err(|error| Failure::new(FailureKind::Other, error.to_string()))
    }

    pub fn around(&self, script: &str) -> String {
        let marker = &self.0;
        format!(
            "{PATH}\nprintf '\\n{marker}<'; printf '\\n{marker}<' >&2\n(\n{script}\n) </dev/null\nprintf '>{marker}%s\\n' $?\n"
        )
    }

    /// Only the first mark: all that follows it, both ways, is the script's.
    pub fn before_stream(&self, script: &str) -> String {
        let start = self.start();
        format!("{{\n{PATH}\nprintf '{start}'; printf '{start}' >&2\n(\n{script}\n)\nexit\n}}\n")
    }

    pub fn start(&self) -> String {
        format!("{}<", self.0)
    }

    /// `None` if the script did not run to its end.
    pub fn reply(&self, stdout: &str, stderr: &str) -> Option<Reply> {
        let (start, end) = (self.start(), format!(">{}", self.0));
        let (text, status) = stdout.split_once(&start)?.1.split_once(&end)?;
        let errors = stderr.split_once(&start).map_or("", |(_, errors)| errors);
        Some(Reply {
            is_success: status.starts_with('0'),
            text: text.to_owned(),
            errors: errors.to_owned(),
        })
    }
}

/// A word for `sh`, whatever it holds.
pub(crate) fn quote(word: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(word).map(String::from).unwrap_or_default()
}
