//! The terminal's input, held for the length of one question.

use std::io::{self, ErrorKind, stdin};
use std::time::Duration;

use anyhow::Result;
use console::{Key, Term};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{OptionalActions, QueueSelector, Termios, tcflush, tcgetattr, tcsetattr};

use crate::ui::Ui;
use crate::ui::interrupt::{self, Deferral, Interrupted};

/// Keys that follow each other faster than this were pasted.
const PASTE_GAP: Timespec = Timespec { tv_sec: 0, tv_nsec: 40_000_000 };
const NO_WAIT: Timespec = Timespec { tv_sec: 0, tv_nsec: 0 };

pub(super) const MARK_PASTES: &str = "\x1b[?2004h";
const STOP_MARKING_PASTES: &str = "\x1b[?2004l";

pub(super) enum Keystroke {
    Key(Key),
    PasteStart,
    PasteEnd,
}

/// While this lives, keys arrive one by one and without echo. Dropping it restores the terminal.
pub(super) struct Keyboard {
    before: Termios,
    _deferral: Deferral,
}

impl Keyboard {
    /// Discards what was typed or pasted ahead, however long it is.
    pub fn take() -> Result<Self> {
        interrupt::remember_terminal();
        let keyboard = Self { before: tcgetattr(stdin())?, _deferral: interrupt::defer() };
        let mut raw = keyboard.before.clone();
        raw.make_raw();
        raw.output_modes = keyboard.before.output_modes;
        tcsetattr(stdin(), OptionalActions::Now, &raw)?;
        while keyboard.is_mid_paste() {
            tcflush(stdin(), QueueSelector::IFlush)?;
            interrupt::check()?;
        }
        interrupt::check()?;
        Ok(keyboard)
    }

    pub fn read(&self) -> Result<Keystroke> {
        let mut sequence = match self.key()? {
            Key::UnknownEscSeq(start) if start.len() > 1 => String::from_iter(start),
            key => return Ok(Keystroke::Key(key)),
        };
        // `console` gives up on a sequence after three characters.
        while sequence.ends_with(|last: char| last.is_ascii_digit() || last == ';') {
            let Key::Char(next) = self.key()? else { break };
            sequence.push(next);
        }
        Ok(match sequence.as_str() {
            "[200~" => Keystroke::PasteStart,
            "[201~" => Keystroke::PasteEnd,
            _ => Keystroke::Key(Key::Unknown),
        })
    }

    pub fn has_more(&self) -> bool {
        has_input_within(&NO_WAIT)
    }

    pub fn is_mid_paste(&self) -> bool {
        has_input_within(&PASTE_GAP)
    }

    fn key(&self) -> Result<Key> {
        interrupt::check()?;
        match Term::stderr().read_key_raw().map_err(reading_error)? {
            Key::CtrlC => Err(Interrupted.into()),
            key => Ok(key),
        }
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        let _ = tcsetattr(stdin(), OptionalActions::Now, &self.before);
        if Ui::can_redraw() {
            let _ = Term::stderr()
                .write_str(STOP_MARKING_PASTES)
                .and_then(|()| Term::stderr().show_cursor());
        }
    }
}

pub(super) fn reading_error(error: io::Error) -> anyhow::Error {
    if error.kind() != ErrorKind::Interrupted {
        return anyhow::Error::new(error).context("cannot read from the terminal");
    }
    // A signal is on its way to the handler, which must find it still deferred.
    let _ = interrupt::pause(Duration::from_secs(1));
    Interrupted.into()
}

fn has_input_within(time: &Timespec) -> bool {
    let stdin = stdin();
    let mut watched = [PollFd::new(&stdin, PollFlags::IN)];
    poll(&mut watched, Some(time)).is_ok() && watched[0].revents() == PollFlags::IN
}
