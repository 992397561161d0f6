//! A session that stays open on a host, and answers questions one line each.

use std::collections::HashMap;
use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::time::{Duration, Instant};

use super::{Ssh, failure};
use crate::observed::{Failure, FailureKind, Reach};
use crate::remote::process::{Session, Stopped};
use crate::remote::{Answers, Dialogue, Shell, Target, random_hex};
use crate::ui::interrupt;

/// Far more than any answers; the rest is a login's noise.
const MAX_OUTPUT: usize = 4 << 20;
const TICK: Duration = Duration::from_millis(100);

pub(super) struct OpenShell {
    stream: UnixStream,
    /// Starts each answer, which tells it from noise.
    marker: String,
    asked: usize,
    unread: Vec<u8>,
    /// Why no more can be asked.
    ended: Option<Failure>,
    _session: Session,
}

impl OpenShell {
    pub fn start(ssh: &Ssh, target: &Target, shell: &Shell) -> Reach<Self> {
        let marker =
            random_hex(8).map_err(|error| Failure::new(FailureKind::Other, error.to_string()))?;
        let mut command = ssh.command(target, &[], &shell.program)?;
        let start = || {
            let (mut ours, theirs) = UnixStream::pair()?;
            ours.write_all(shell.opening.as_bytes())?;
            ours.set_read_timeout(Some(TICK))?;
            ours.set_write_timeout(Some(ssh.settings.connect_timeout))?;
            command
                .stdin(OwnedFd::from(theirs.try_clone()?))
                .stdout(OwnedFd::from(theirs))
                .stderr(Stdio::null());
            io::Result::Ok((ours, Session::start_lasting(&mut command)?))
        };
        let (stream, session) =
            { start }().map_err(|error| failure::of_stop(Stopped::CannotRun(error)))?;
        Ok(Self { stream, marker, asked: 0, unread: Vec::new(), ended: None, _session: session })
    }

    fn receive(&mut self, received: &mut usize) -> Reach<()> {
        interrupt::check().map_err(|_| failure::of_stop(Stopped::Interrupted))?;
        let mut chunk = [0; 16 << 10];
        let length = match self.stream.read(&mut chunk) {
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                0
            }
            Ok(0) | Err(_) => return Err(closed()),
            Ok(length) => length,
        };
        *received += length;
        self.unread.extend(&chunk[..length]);
        if *received > MAX_OUTPUT { Err(failure::of_stop(Stopped::TooMuchOutput)) } else { Ok(()) }
    }
}

impl Dialogue for OpenShell {
    fn ask(
        &mut self,
        questions: &[String],
        wrap: &dyn Fn(&[String]) -> String,
        deadline: Duration,
    ) -> Answers {
        let tags = (self.asked..).map(|number| format!("{}-{number}", self.marker));
        let lines: Vec<String> =
            tags.clone().zip(questions).map(|(tag, text)| format!("{tag} {text}\n")).collect();
        let mut open: HashMap<String, &String> = tags.zip(questions).collect();
        self.asked += questions.len();
        if self.ended.is_none() && self.stream.write_all(wrap(&lines).as_bytes()).is_err() {
            self.ended = Some(closed());
        }
        let (started, mut received, mut answers) = (Instant::now(), 0, Answers::new());
        while !open.is_empty() && self.ended.is_none() && started.elapsed() < deadline {
            self.ended = self.receive(&mut received).err();
            let whole =
                self.unread.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
            for (tag, text) in String::from_utf8_lossy(&self.unread[..whole])
                .lines()
                .filter_map(|l| l.split_once(' '))
            {
                if let Some(question) = open.remove(tag)
                    && !text.is_empty()
                {
                    answers.insert(question.clone(), text.to_owned());
                }
            }
            self.unread.drain(..whole);
        }
        answers
    }

    fn failure(&self) -> Failure {
        self.ended.clone().unwrap_or_else(|| failure::of_stop(Stopped::TimedOut))
    }
}

impl Drop for OpenShell {
    fn drop(&mut self) {
        let _ = self.stream.shutdown(Shutdown::Both);
    }
}

fn closed() -> Failure {
    Failure::new(FailureKind::Other, "the host closed the connection")
}
