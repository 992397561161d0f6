//! Files to and from a host, as root. A large one is never whole in memory.

use std::io::{self, Read};
use std::time::Duration;

use super::{Channel, Privilege, Remote, Target, quote};
use crate::variants::HostFile;

/// A file on its way from a host.
pub(crate) struct Incoming {
    pub size: u64,
    /// When it was last changed, in seconds since 1970.
    pub changed_at: i64,
    left: u64,
    channel: Box<dyn Channel>,
}

impl Remote<'_> {
    /// Those that exist of the files whose paths a script prints.
    pub fn fetch_files(&self, target: &Target, script: &str) -> Result<Vec<HostFile>, String> {
        let script =
            format!("paths=$(\n{script}\n) || exit\nprintf '%s\\n' \"$paths\" | give_files");
        Ok(self.parcels(target, &script, Duration::from_secs(120))?.files())
    }

    /// `script` leaves the file open as descriptor 3, and prints nothing.
    pub fn download(
        &self,
        target: &Target,
        script: &str,
        patience: Duration,
    ) -> Result<Incoming, String> {
        let script = format!("{script}\nstat -Lc '%20s %20Y' /dev/fd/3 && cat <&3");
        let mut channel = self.open(target, &script, patience)?;
        let mut head = [0; 42];
        if let Err(error) = channel.read_exact(&mut head) {
            return Err(explain(channel.as_mut(), &error));
        }
        let head = String::from_utf8_lossy(&head);
        let mut numbers = head.split_whitespace();
        match (numbers.next().map(str::parse), numbers.next().map(str::parse)) {
            (Some(Ok(size)), Some(Ok(changed_at))) => {
                Ok(Incoming { size, changed_at, left: size, channel })
            }
            _ => Err("the host did not say the file's size".into()),
        }
    }

    /// Only root can read it there.
    pub fn upload(
        &self,
        target: &Target,
        contents: &mut dyn Read,
        path: &str,
        patience: Duration,
    ) -> Result<(), String> {
        let script =
            format!(r#"path={}; umask 077; mkdir -p "${{path%/*}}" && cat >"$path""#, quote(path));
        let mut channel = self.open(target, &script, patience)?;
        match io::copy(contents, &mut channel) {
            Ok(_) => channel.finish(),
            Err(error) => Err(explain(channel.as_mut(), &error)),
        }
    }

    fn open(
        &self,
        target: &Target,
        script: &str,
        patience: Duration,
    ) -> Result<Box<dyn Channel>, String> {
        let shell = self.shell(target, Privilege::Root);
        self.transport.open(target, &shell, script, patience).map_err(|why| why.to_string())
    }
}

/// It ends only once the whole file has come.
impl Read for Incoming {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.left == 0 || buffer.is_empty() {
            return Ok(0);
        }
        let length = (&mut self.channel).take(self.left).read(buffer)?;
        if length == 0 {
            let cut = io::Error::new(io::ErrorKind::UnexpectedEof, "the transfer was cut short");
            return Err(io::Error::other(explain(self.channel.as_mut(), &cut)));
        }
        self.left -= length as u64;
        Ok(length)
    }
}

/// A script that has ended says best why.
fn explain(channel: &mut dyn Channel, error: &io::Error) -> String {
    use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
    let has_ended = matches!(error.kind(), UnexpectedEof | BrokenPipe | ConnectionReset);
    if has_ended && let Err(why) = channel.finish() { why } else { error.to_string() }
}
