//! Child processes with deadlines, bounded output, and nothing left running.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::ui::interrupt;

/// A list of 50,000 nodes fits, packed.
const MAX_OUTPUT: usize = 32 << 20;
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

#[derive(Debug)]
pub(crate) struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Debug)]
pub(crate) enum Stopped {
    CannotRun(io::Error),
    TimedOut,
    TooMuchOutput,
    Interrupted,
}

impl From<Stopped> for anyhow::Error {
    fn from(stopped: Stopped) -> Self {
        match stopped {
            Stopped::CannotRun(error) => error.into(),
            Stopped::TimedOut => anyhow::anyhow!("it did not finish in time"),
            Stopped::TooMuchOutput => anyhow::anyhow!("it printed without end"),
            Stopped::Interrupted => interrupt::Interrupted.into(),
        }
    }
}

/// A child in a session of its own: it cannot prompt on our terminal, and when this is dropped
/// before it has ended, it is killed with all that it started.
pub(crate) struct Session(pub Child);

impl Session {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let detach = || {
            rustix::process::setsid()?;
            // If we are killed outright, the child must not go on changing hosts.
            #[cfg(target_os = "linux")]
            rustix::process::set_parent_process_death_signal(Some(Signal::TERM))?;
            Ok(())
        };
        // SAFETY: both are bare system calls, which is what is allowed between fork and exec.
        unsafe { command.pre_exec(detach) }.spawn().map(Self)
    }

    /// For a child that must outlive the thread that starts it, and that ends with its input
    /// anyway.
    pub fn start_lasting(command: &mut Command) -> io::Result<Self> {
        // SAFETY: as above.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) }.spawn().map(Self)
    }

    pub fn signal(&self, signal: Signal) {
        let _ = kill_process_group(Pid::from_child(&self.0), signal);
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            self.signal(Signal::KILL);
            let _ = self.0.wait();
        }
    }
}

/// Runs a command to its end, with `input` on its stdin.
pub(crate) fn run(
    command: &mut Command,
    input: &[u8],
    deadline: Duration,
) -> Result<Output, Stopped> {
    let mut child = Piped::start(command, Session::start)?;
    let output = child.exchange(Feed { rest: input, is_all: true }, deadline, |_| false)?;
    output.ok_or(Stopped::TimedOut)
}

/// A child with pipes on its three streams.
pub(super) struct Piped {
    // Declared first, so that it sees the end of its input before it is killed.
    stdin: Option<File>,
    stdout: Collector,
    stderr: Collector,
    session: Session,
}

impl Piped {
    pub fn start(
        command: &mut Command,
        start: fn(&mut Command) -> io::Result<Session>,
    ) -> Result<Self, Stopped> {
        interrupt::check().map_err(|_| Stopped::Interrupted)?;
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut session = start(command).map_err(Stopped::CannotRun)?;
        Ok(Self {
            stdin: unblocked(session.0.stdin.take())?,
            stdout: Collector { pipe: unblocked(session.0.stdout.take())?, bytes: Vec::new() },
            stderr: Collector { pipe: unblocked(session.0.stderr.take())?, bytes: Vec::new() },
            session,
        })
    }

    /// Kills the child alone, and leaves what it has started.
    pub fn kill_only_child(&mut self) {
        self.stdin = None;
        let _ = self.session.0.kill();
        let _ = self.session.0.wait();
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.session.0.try_wait(), Ok(None))
    }

    /// Sends `input`, and reads until `has_enough` says so; it may take bytes out of what has been
    /// printed. Returns the child's output if it has ended instead.
    pub fn say(
        &mut self,
        input: &str,
        deadline: Duration,
        has_enough: impl FnMut(&mut Vec<u8>) -> bool,
    ) -> Result<Option<Output>, Stopped> {
        self.exchange(Feed { rest: input.as_bytes(), is_all: false }, deadline, has_enough)
    }

    fn exchange(
        &mut self,
        mut feed: Feed,
        deadline: Duration,
        mut has_enough: impl FnMut(&mut Vec<u8>) -> bool,
    ) -> Result<Option<Output>, Stopped> {
        let started = Instant::now();
        loop {
            interrupt::check().map_err(|_| Stopped::Interrupted)?;
            // Asked first, so that all it wrote is read below. A lasting ssh connection may hold
            // the pipes open, so their end cannot be waited for.
            let status = self.session.0.try_wait().map_err(Stopped::CannotRun)?;
            feed.write(&mut self.stdin);
            self.stdout.read()?;
            self.stderr.read()?;
            if has_enough(&mut self.stdout.bytes) {
                return Ok(None);
            }
            if let Some(status) = status {
                let (stdout, stderr) = (self.stdout.text(), self.stderr.text());
                return Ok(Some(Output { status, stdout, stderr }));
            }
            if started.elapsed() > deadline {
                return Err(Stopped::TimedOut);
            }
            self.await_pipes(!feed.rest.is_empty());
        }
    }

    fn await_pipes(&self, has_input: bool) {
        let pipes = [
            (self.stdin.as_ref().filter(|_| has_input), PollFlags::OUT),
            (self.stdout.pipe.as_ref(), PollFlags::IN),
            (self.stderr.pipe.as_ref(), PollFlags::IN),
        ];
        let mut waiting: Vec<_> =
            pipes.into_iter().filter_map(|(pipe, flags)| Some(PollFd::new(pipe?, flags))).collect();
        // With its stdout closed, the child is about to end.
        let tick =
            if self.stdout.pipe.is_some() { TICK } else { Timespec { tv_nsec: 2_000_000, ..TICK } };
        let _ = poll(&mut waiting, Some(&tick));
    }
}

fn unblocked(pipe: Option<impl Into<OwnedFd>>) -> Result<Option<File>, Stopped> {
    let pipe = pipe.map(|pipe| File::from(pipe.into()));
    pipe.iter()
        .try_for_each(|pipe| rustix::io::ioctl_fionbio(pipe, true))
        .map_err(|error| Stopped::CannotRun(error.into()))?;
    Ok(pipe)
}

struct Feed<'a> {
    rest: &'a [u8],
    /// The pipe is closed after it.
    is_all: bool,
}

impl Feed<'_> {
    fn write(&mut self, pipe: &mut Option<File>) {
        match pipe.as_mut().map(|pipe| pipe.write(self.rest)) {
            Some(Ok(written)) => self.rest = &self.rest[written..],
            Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => {}
            _ => *pipe = None,
        }
        if self.is_all && self.rest.is_empty() {
            *pipe = None;
        }
    }
}

struct Collector {
    pipe: Option<File>,
    bytes: Vec<u8>,
}

impl Collector {
    fn read(&mut self) -> Result<(), Stopped> {
        let room = (MAX_OUTPUT + 1 - self.bytes.len()) as u64;
        match self.pipe.as_mut().map(|pipe| pipe.take(room).read_to_end(&mut self.bytes)) {
            Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => {}
            _ => self.pipe = None,
        }
        if self.bytes.len() > MAX_OUTPUT { Err(Stopped::TooMuchOutput) } else { Ok(()) }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}

/// The command as it could be typed into a shell.
pub(crate) fn spelled(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    words.map(|word| super::quote(&word.to_string_lossy())).collect::<Vec<_>>().join(" ")
}
