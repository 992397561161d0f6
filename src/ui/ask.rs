//! Questions at the terminal.

use std::io::{ErrorKind, IsTerminal};

use anyhow::{Result, bail};
use rustix::termios::{QueueSelector, tcflush};

use super::Ui;
use super::interrupt::{self, Interrupted};
use crate::report::Finding;

impl Ui {
    /// Whether a question could be asked and answered.
    pub fn is_interactive(&self) -> bool {
        !self.is_unattended && std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
    }

    /// Refuses a command that will ask questions, unless there is a terminal or `-u`.
    pub fn require_terminal_or_unattended(&self) -> Result<()> {
        if !self.is_unattended && !self.is_interactive() {
            bail!(
                Finding::error("no-terminal", "this command asks questions, and there is no terminal")
                    .fix("run it in a terminal, or pass -u (--unattended)")
            );
        }
        Ok(())
    }

    /// A yes-or-no question. Text that was typed or pasted before it appeared never answers it.
    pub fn confirm(&self, question: &str, default: bool) -> Result<bool> {
        interrupt::remember_terminal();
        tcflush(std::io::stdin(), QueueSelector::IFlush)?;
        match dialoguer::Confirm::new()
            .with_prompt(self.clean(question))
            .default(default)
            .wait_for_newline(true)
            .interact()
        {
            Err(dialoguer::Error::IO(error)) if error.kind() == ErrorKind::Interrupted => Err(Interrupted.into()),
            answer => Ok(answer?),
        }
    }
}
