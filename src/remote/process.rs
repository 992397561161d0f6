//! Child processes with deadlines, bounded output, and nothing left running.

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
    interrupt::check().map_err(|_| Stopped::Interrupted)?;
    let started = Instant::now();
    let mut session =
        Session::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))
            .map_err(Stopped::CannotRun)?;
    let mut stdin = Feed { pipe: unblocked(session.0.stdin.take())?, rest: input };
    let mut stdout = Collector { pipe: unblocked(session.0.stdout.take())?, bytes: Vec::new() };
    let mut stderr = Collector { pipe: unblocked(session.0.stderr.take())?, bytes: Vec::new() };
    loop {
        // Asked first, so that all it wrote is read below. A lasting ssh connection may hold the
        // pipes open, so their end cannot be waited for.
        let status = session.0.try_wait().map_err(Stopped::CannotRun)?;
        stdin.write();
        stdout.read()?;
        stderr.read()?;
        if let Some(status) = status {
            return Ok(Output { status, stdout: stdout.text(), stderr: stderr.text() });
        }
        interrupt::check().map_err(|_| Stopped::Interrupted)?;
        if started.elapsed() > deadline {
            return Err(Stopped::TimedOut);
        }
        let pipes = [
            (&stdin.pipe, PollFlags::OUT),
            (&stdout.pipe, PollFlags::IN),
            (&stderr.pipe, PollFlags::IN),
        ];
        let mut waiting: Vec<_> = pipes
            .iter()
            .filter_map(|(pipe, flags)| Some(PollFd::new(pipe.as_ref()?, *flags)))
            .collect();
        // With its stdout closed, the child is about to end.
        let tick =
            if stdout.pipe.is_some() { TICK } else { Timespec { tv_nsec: 2_000_000, ..TICK } };
        let _ = poll(&mut waiting, Some(&tick));
    }
}

fn unblocked(pipe: Option<impl Into<OwnedFd>>) -> Result<Option<std::fs::File>, Stopped> {
    let pipe = pipe.map(|pipe| std::fs::File::from(pipe.into()));
    pipe.iter()
        .try_for_each(|pipe| rustix::io::ioctl_fionbio(pipe, true))
        .map_err(|error| Stopped::CannotRun(error.into()))?;
    Ok(pipe)
}

struct Feed<'a> {
    pipe: Option<std::fs::File>,
    rest: &'a [u8],
}

impl Feed<'_> {
    fn write(&mut self) {
        match self.pipe.as_mut().map(|pipe| pipe.write(self.rest)) {
            Some(Ok(written)) if written < self.rest.len() => self.rest = &self.rest[written..],
            Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => {}
            _ => self.pipe = None,
        }
    }
}

struct Collector {
    pipe: Option<std::fs::File>,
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
