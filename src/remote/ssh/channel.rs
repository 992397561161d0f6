//! A script on a host, with bytes streaming to or from it.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use super::{Ssh, failure};
use crate::observed::{Failure, FailureKind, Reach};
use crate::remote::process::{Output, Session, Stopped};
use crate::remote::script::Frame;
use crate::remote::{Channel, Shell, Target};
use crate::report::excerpt;
use crate::ui::interrupt;

/// Far more than any login prints.
const MAX_NOISE: usize = 4 << 20;
const TICK: Duration = Duration::from_millis(100);

pub(super) struct SshChannel {
    stream: BufReader<UnixStream>,
    /// A file, since nobody reads it until the end.
    errors: File,
    frame: Frame,
    patience: Duration,
    session: Session,
}

impl SshChannel {
    pub fn start(
        ssh: &Ssh,
        target: &Target,
        shell: &Shell,
        script: &str,
        patience: Duration,
    ) -> Reach<Self> {
        let (frame, mut command) = (Frame::new()?, ssh.command(target, &[], &shell.program)?);
        let input = shell.opening.clone() + &frame.before_stream(script);
        let patience = patience + ssh.settings.connect_timeout;
        let start = move || {
            let ((ours, theirs), errors) = (UnixStream::pair()?, tempfile::tempfile()?);
            ours.set_read_timeout(Some(TICK))?;
            ours.set_write_timeout(Some(TICK))?;
            command
                .stdin(OwnedFd::from(theirs.try_clone()?))
                .stdout(OwnedFd::from(theirs))
                .stderr(errors.try_clone()?);
            let (stream, session) =
                (BufReader::with_capacity(256 << 10, ours), Session::start(&mut command)?);
            io::Result::Ok(Self { stream, errors, frame, patience, session })
        };
        let mut channel = start().map_err(|error| failure::of_stop(Stopped::CannotRun(error)))?;
        // The shell reads ahead, so nothing more may be sent until the script has begun.
        match channel.write_all(input.as_bytes()).and_then(|()| channel.skip_noise()) {
            Ok(()) => Ok(channel),
            Err(error) => Err(match channel.end() {
                Ok(output) => failure::of_ssh(&output),
                Err(_) => Failure::new(FailureKind::Other, error.to_string()),
            }),
        }
    }

    fn skip_noise(&mut self) -> io::Result<()> {
        let (start, mut seen) = (self.frame.start(), Vec::new());
        while !seen.ends_with(start.as_bytes()) {
            if seen.len() > MAX_NOISE {
                return Err(io::Error::other("the login prints without end"));
            }
            let mut byte = [0];
            self.read_exact(&mut byte)?;
            seen.extend(byte);
        }
        Ok(())
    }

    fn end(&mut self) -> io::Result<Output> {
        let _ = self.stream.get_ref().shutdown(Shutdown::Write);
        let status = self.patiently(|channel| match channel.session.0.try_wait()? {
            Some(status) => Ok(status),
            None => {
                // Whatever it still prints must not hold it up.
                if !matches!(channel.stream.read(&mut [0; 4096]), Ok(1..)) {
                    std::thread::sleep(Duration::from_millis(2));
                }
                Err(ErrorKind::WouldBlock.into())
            }
        })?;
        let mut stderr = Vec::new();
        self.errors.rewind()?;
        (&self.errors).take(MAX_NOISE as u64).read_to_end(&mut stderr)?;
        let stderr = String::from_utf8_lossy(&stderr).into_owned();
        Ok(Output { status, stdout: String::new(), stderr })
    }

    fn patiently<T>(
        &mut self,
        mut attempt: impl FnMut(&mut Self) -> io::Result<T>,
    ) -> io::Result<T> {
        let started = Instant::now();
        loop {
            interrupt::check().map_err(io::Error::other)?;
            match attempt(self) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                result => return result,
            }
            if started.elapsed() > self.patience {
                return Err(io::Error::new(ErrorKind::TimedOut, "the transfer has stalled"));
            }
        }
    }
}

impl Read for SshChannel {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.patiently(|channel| channel.stream.read(buffer))
    }
}

impl Write for SshChannel {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.patiently(|channel| channel.stream.get_mut().write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Channel for SshChannel {
    fn finish(&mut self) -> Result<(), String> {
        let output = self.end().map_err(|error| error.to_string())?;
        if output.status.success() {
            return Ok(());
        }
        match output.stderr.split_once(&self.frame.start()).map(|(_, errors)| errors.trim()) {
            None | Some("") => Err("the connection was lost".into()),
            Some(errors) => Err(excerpt(errors, 2000)),
        }
    }
}

impl Drop for SshChannel {
    fn drop(&mut self) {
        // A shared connection holds the other end, and outlives the process.
        let _ = self.stream.get_ref().shutdown(Shutdown::Both);
    }
}
