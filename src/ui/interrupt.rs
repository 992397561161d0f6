//! Ctrl-C and termination signals. They end the program at once, unless something must be tidied.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

pub(crate) const EXIT_CODE: u8 = 130;

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
static DEFERRALS: AtomicUsize = AtomicUsize::new(0);
static PRIVATE_PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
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
    let mut wanted = vec![SIGINT, SIGTERM];
    // `nohup` has told us to ignore it.
    if !is_ignored(SIGHUP) {
        wanted.push(SIGHUP);
    }
    // Without a handler a signal still ends the program, only untidily.
    let Ok(mut signals) = Signals::new(wanted) else { return };
    std::thread::spawn(move || {
        for _ in signals.forever() {
            let is_repeated = IS_INTERRUPTED.swap(true, Ordering::SeqCst);
            if is_repeated || DEFERRALS.load(Ordering::SeqCst) == 0 {
                exit_at_once();
            }
        }
    });
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only reads.
    unsafe {
        let mut present: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut present) == 0
            && present.sa_sigaction == libc::SIG_IGN
    }
}

fn exit_at_once() -> ! {
    for path in private_paths().iter() {
        delete(path);
    }
    restore_terminal();
    std::process::exit(EXIT_CODE.into())
}

/// A file or folder with secrets in it. It is deleted when this is dropped, and also when a signal
/// ends the program at once.
pub(crate) struct TempSecretPath(PathBuf);

impl TempSecretPath {
    pub fn at(path: PathBuf) -> Self {
        private_paths().push(path.clone());
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for TempSecretPath {
    fn drop(&mut self) {
        delete(&self.0);
        private_paths().retain(|path| *path != self.0);
    }
}

fn private_paths() -> MutexGuard<'static, Vec<PathBuf>> {
    PRIVATE_PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn delete(path: &Path) {
    let _ = if path.is_dir() { std::fs::remove_dir_all(path) } else { std::fs::remove_file(path) };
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
