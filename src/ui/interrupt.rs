//! Ctrl-C and termination signals. They end the program at once, unless something must be tidied.

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};

pub(crate) const EXIT_CODE: u8 = 130;

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
static DEFERRALS: AtomicUsize = AtomicUsize::new(0);
static TERMINAL: OnceLock<Termios> = OnceLock::new();

/// The error that an interrupted command ends with.
#[derive(Debug)]
pub(crate) struct Interrupted;

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

pub(crate) fn install_handler() {
    // This fails only if a program that embeds us has a handler of its own, which then decides.
    let _ = ctrlc::set_handler(|| {
        let is_repeated = IS_INTERRUPTED.swap(true, Ordering::SeqCst);
        if is_repeated || DEFERRALS.load(Ordering::SeqCst) == 0 {
            restore_terminal();
            std::process::exit(EXIT_CODE.into());
        }
    });
}

/// Notes the terminal's settings before a prompt changes them.
pub(crate) fn remember_terminal() {
    if let Ok(settings) = tcgetattr(std::io::stdin()) {
        TERMINAL.get_or_init(|| settings);
    }
}

pub(crate) fn restore_terminal() {
    if let Some(settings) = TERMINAL.get() {
        let _ = tcsetattr(std::io::stdin(), OptionalActions::Now, settings);
        if super::Ui::can_redraw() {
            let _ = console::Term::stderr().show_cursor();
        }
    }
}

/// While this lives, a first signal only makes [`check`] fail.
pub(crate) struct Deferral(());

pub(crate) fn defer() -> Deferral {
    DEFERRALS.fetch_add(1, Ordering::SeqCst);
    Deferral(())
}

impl Drop for Deferral {
    fn drop(&mut self) {
        DEFERRALS.fetch_sub(1, Ordering::SeqCst);
    }
}

pub(crate) fn check() -> Result<(), Interrupted> {
    if IS_INTERRUPTED.load(Ordering::SeqCst) { Err(Interrupted) } else { Ok(()) }
}

/// The pause between two polls of a condition.
pub(crate) fn pause(length: Duration) -> Result<(), Interrupted> {
    let start = Instant::now();
    while start.elapsed() < length {
        check()?;
        std::thread::sleep(Duration::from_millis(50));
    }
    check()
}
