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

    /// For a shell that stays open. The script's errors follow its output on the same stream, so that
    /// one last mark ends both.
    pub fn joined(&self, script: &str) -> String {
        let marker = &self.0;
        format!(
            "asked() (\n{PATH}\n{script}\n)\nprintf '\\n{marker}<'\n\
             {{ asked_errors=$(asked 2>&1 >&3 3>&- </dev/null); }} 3>&1\n\
             printf '>{marker}%s\\n%s{marker}.' $? \"$asked_errors\"\n"
        )
    }

    /// Empties `printed`, if it has the whole reply to [`Self::joined`].
    pub fn take_joined_reply(&self, printed: &mut Vec<u8>) -> Option<Reply> {
        let last = format!("{}.", self.0);
        // What the login has left running may print after it.
        let tail = &printed[printed.len().saturating_sub(64 << 10)..];
        if !String::from_utf8_lossy(tail).contains(&last) {
            return None;
        }
        let text = String::from_utf8_lossy(&std::mem::take(printed)).into_owned();
        let (_, ending) = text.split_once(&format!(">{}", self.0))?;
        let errors = ending.split_once('\n')?.1.split_once(&last)?.0.to_owned();
        Some(Reply { errors, ..self.reply(&text, "")? })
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

#[cfg(test)]
mod tests {
    use std::process::Command;
    use std::time::Duration;

    use super::*;
    use crate::remote::process::{Piped, Session};

    #[test]
    fn scripts_that_share_a_shell_share_nothing_else() {
        for program in ["sh", "bash"] {
            let mut shell = Piped::start(&mut Command::new(program), Session::start).unwrap();
            let mut ask = |script: &str| {
                let (frame, mut reply) = (Frame::new().unwrap(), None);
                let input = format!("echo noise; {}", frame.joined(script));
                let ended = shell.say(&input, Duration::from_secs(60), |printed| {
                    reply = frame.take_joined_reply(printed);
                    reply.is_some()
                });
                assert!(ended.unwrap().is_none());
                reply.map(|reply| (reply.is_success, reply.text, reply.errors)).unwrap()
            };
            let first = ask("kept=1; cd /usr; cat; trap 'echo last' EXIT; echo why >&2; exit 3");
            assert_eq!(first, (false, "last\n".into(), "why".into()));
            let second = ask(r#"[ "$PWD" != /usr ] && printf "<$kept>""#);
            assert_eq!(second, (true, "<>".into(), String::new()));
            assert_eq!(ask("head -c 1000000 /dev/zero").1.len(), 1_000_000);
        }
    }
}
