//! Drives the binary through a real pseudo-terminal of 80 by 24.
//!
//! An answer names its question by a part of its text, and is sent only once that question is open.

use std::io::{ErrorKind, Write};
use std::num::NonZeroU16;
use std::process::Command;
use std::time::{Duration, Instant};

use expectrl::process::unix::WaitStatus;
use expectrl::session::OsSession;

pub const ENTER: &str = "\r";
pub const ESC: &str = "\x1b";
pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";
pub const CTRL_C: &str = "\x03";

/// Only a test that is failing waits this long.
const PATIENCE: Duration = Duration::from_secs(90);
/// The emulated screen is tall, so that nothing scrolls out of it.
const ROWS: NonZeroU16 = NonZeroU16::new(1500).unwrap();
const COLUMNS: NonZeroU16 = NonZeroU16::new(80).unwrap();

pub struct Terminal {
    session: OsSession,
    emulator: vt100::Parser,
    output: Vec<u8>,
    /// How much output there was when keys were last sent.
    sent_at: usize,
    has_ended: bool,
    /// How many questions have been answered.
    pub answers: usize,
}

impl Terminal {
    /// Starts a command of a `Sandbox`. `TERM` is xterm unless the command sets it.
    pub fn start(command: &Command) -> Self {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", r#"stty sane rows 24 cols 80 && exec "$@""#, "sh"]);
        shell.arg(command.get_program()).args(command.get_args()).env_clear().env("TERM", "xterm");
        shell.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell.current_dir(command.get_current_dir().unwrap());
        Self {
            session: OsSession::spawn(shell).unwrap(),
            emulator: vt100::Parser::new(ROWS, COLUMNS, 0),
            output: Vec::new(),
            sent_at: 0,
            has_ended: false,
            answers: 0,
        }
    }

    /// Waits until this question is open.
    #[track_caller]
    pub fn asks(&mut self, question: &str) -> &mut Self {
        self.wait(&format!("the question `{question}`"), |terminal| {
            let open = terminal.open_question()?;
            assert!(
                open.contains(question),
                "expected `{question}`, but it asks:\n{}",
                terminal.screen()
            );
            Some(())
        });
        self
    }

    /// Types `text` and Enter. An empty text takes the default, in a menu too.
    #[track_caller]
    pub fn answer(&mut self, question: &str, text: &str) -> &mut Self {
        self.asks(question).answers += 1;
        self.send(&format!("{text}{ENTER}"))
    }

    /// Picks the item of a menu that holds `item`.
    #[track_caller]
    pub fn choose(&mut self, question: &str, item: &str) -> &mut Self {
        self.asks(question);
        let keys = self.wait(&format!("the item `{item}`"), |terminal| {
            let screen = terminal.screen();
            let rows: Vec<&str> =
                screen.lines().rev().take_while(|row| !row.starts_with("? ")).collect();
            let active = rows.iter().position(|row| row.starts_with("> "))?;
            let wanted = rows.iter().rposition(|row| row.contains(item))?;
            Some(if wanted > active { UP } else { DOWN }.repeat(wanted.abs_diff(active)))
        });
        self.answer(question, &keys)
    }

    /// Takes the default of every question before this one.
    #[track_caller]
    pub fn defaults_until(&mut self, question: &str) -> &mut Self {
        for _ in 0..40 {
            if self
                .wait(&format!("the question `{question}`"), Self::open_question)
                .contains(question)
            {
                return self;
            }
            self.answer("", "");
        }
        panic!("`{question}` is never asked:\n{}", self.screen());
    }

    /// Sends keys at once, whatever is on the screen.
    pub fn send(&mut self, keys: &str) -> &mut Self {
        self.sent_at = self.output.len();
        self.session.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Waits until the screen holds `text`, wherever its lines break.
    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        self.wait(&format!("`{text}`"), |terminal| {
            one_line(&terminal.screen()).contains(&one_line(text)).then_some(())
        });
        self
    }

    /// Waits for the end, and checks that the terminal was left as it was found.
    #[track_caller]
    pub fn exits(&mut self, code: i32) -> &mut Self {
        self.wait("the end", |terminal| terminal.has_ended.then_some(()));
        let process = self.session.get_process();
        assert_eq!(
            process.wait().unwrap(),
            WaitStatus::Exited(process.pid(), code),
            "{}",
            self.screen()
        );
        let screen = self.emulator.screen();
        assert!(process.get_echo().unwrap(), "echo is left off");
        assert!(
            !screen.hide_cursor() && !screen.bracketed_paste(),
            "the terminal is left in a prompt's mode"
        );
        self
    }

    /// All that a user could see or scroll back to.
    pub fn screen(&self) -> String {
        self.emulator.screen().contents()
    }

    /// Every byte written, with its escape sequences.
    pub fn raw_output(&self) -> String {
        String::from_utf8_lossy(&self.output).into_owned()
    }

    /// The text of a question that was shown after the last keys, and now waits.
    fn open_question(&self) -> Option<String> {
        let fresh = String::from_utf8_lossy(&self.output[self.sent_at..]);
        let fresh = format!("\n{}", console::strip_ansi_codes(&fresh).replace('\r', "\n"));
        let (question, _) = fresh.rsplit_once("\n? ")?.1.split_once("\n> ")?;
        Some(one_line(question))
    }

    #[track_caller]
    fn wait<T>(&mut self, what: &str, found: impl Fn(&Self) -> Option<T>) -> T {
        let start = Instant::now();
        loop {
            if let Some(found) = found(self) {
                return found;
            }
            while !self.read() {
                assert!(
                    !self.has_ended && start.elapsed() < PATIENCE,
                    "{what} never came:\n{}",
                    self.screen()
                );
                std::thread::sleep(Duration::from_millis(5));
            }
            assert!(start.elapsed() < PATIENCE, "{what} never came:\n{}", self.screen());
        }
    }

    /// Returns whether there was any news.
    fn read(&mut self) -> bool {
        let mut buffer = [0; 16384];
        match self.session.try_read(&mut buffer) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => false,
            Ok(0) | Err(_) => !std::mem::replace(&mut self.has_ended, true),
            Ok(length) => {
                self.emulator.process(&buffer[..length]);
                self.output.extend(&buffer[..length]);
                true
            }
        }
    }
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
