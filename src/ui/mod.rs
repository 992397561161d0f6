//! The terminal's one owner. Results go to stdout; questions, progress and findings to stderr.
//!
//! Everything said passes through here, so secrets are masked and escape sequences disarmed once.

pub(crate) mod ask;
pub(crate) mod interrupt;
mod progress;
mod result;
mod suggest;

use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard};

use anyhow::{Context, Result};
use console::Style;
use indicatif::ProgressBar;

use crate::report::{self, Finding, Screen, Secrets, Source, printable};

pub(crate) use progress::Progress;
use result::JsonResult;

type Stream = Mutex<Box<dyn Write + Send>>;

pub(crate) struct Ui {
    pub is_unattended: bool,
    is_debugging: bool,
    secrets: RwLock<Secrets>,
    /// The bar that is being drawn, which other output must step around.
    bar: Mutex<Option<ProgressBar>>,
    /// Set while a result is expected as JSON.
    result: Mutex<Option<JsonResult>>,
    suggested_options: String,
    stdout: Stream,
    /// False where a test keeps the output.
    has_real_stdout: bool,
    stderr: Stream,
}

impl Ui {
    pub fn new(is_unattended: bool, is_debugging: bool) -> Self {
        let ui = Self::on(std::io::stdout(), std::io::stderr(), is_unattended, is_debugging);
        Self { has_real_stdout: true, ..ui }
    }

    pub fn on(
        stdout: impl Write + Send + 'static,
        stderr: impl Write + Send + 'static,
        is_unattended: bool,
        is_debugging: bool,
    ) -> Self {
        let (stdout, stderr): (Stream, Stream) =
            (Mutex::new(Box::new(stdout)), Mutex::new(Box::new(stderr)));
        Self {
            is_unattended,
            is_debugging,
            secrets: RwLock::default(),
            bar: Mutex::default(),
            result: Mutex::default(),
            suggested_options: String::new(),
            stdout,
            has_real_stdout: false,
            stderr,
        }
    }

    /// From now on, these are masked in all that is said or logged.
    pub fn hide(&self, secrets: Secrets) {
        self.secrets.write().unwrap_or_else(PoisonError::into_inner).extend(secrets);
    }

    /// Text with its secrets masked and its escape sequences disarmed.
    pub fn clean(&self, text: &str) -> String {
        printable(&self.secrets().mask(text))
    }

    /// Like `clean`, for a log: it also blanks whatever looks like a secret.
    pub fn scrub(&self, text: &str) -> String {
        printable(&self.secrets().scrub(text))
    }

    /// Writes a result exactly as given. A reader that has gone away is no failure.
    pub fn out(&self, text: &str) -> Result<()> {
        let mut stdout = self.stdout.lock().unwrap_or_else(PoisonError::into_inner);
        match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            result => result.context("cannot write the output"),
        }
    }

    /// Hands stdout to `fill`, for a result that is no text. Here a reader that has gone away is
    /// a failure.
    pub fn out_stream(
        &self,
        fill: impl FnOnce(&mut dyn Write) -> std::io::Result<()>,
    ) -> Result<()> {
        let mut stdout = self.stdout.lock().unwrap_or_else(PoisonError::into_inner);
        fill(&mut *stdout).and_then(|()| stdout.flush()).context("cannot write the output")
    }

    /// The file that the shell sends results to, where the system tells.
    pub fn stdout_file(&self) -> Option<std::path::PathBuf> {
        let path = std::fs::read_link("/proc/self/fd/1").ok()?;
        (self.has_real_stdout && path.is_file()).then_some(path)
    }

    pub fn out_json(&self, value: &impl serde::Serialize) -> Result<()> {
        self.out(&(serde_json::to_string_pretty(value)? + "\n"))
    }

    pub fn say(&self, text: &str) {
        self.say_in(&Style::new(), text);
    }

    pub fn heading(&self, text: &str) {
        self.say_in(&Style::new().bold(), &format!("\n{text}"));
    }

    pub fn success(&self, text: &str) {
        self.say_in(&Style::new().green().bold(), text);
    }

    pub fn say_in(&self, style: &Style, text: &str) {
        let (text, screen) = (self.clean(&self.with_options(text)), Self::screen());
        let wrap = |line: &str| {
            screen.wrap(line, "", &" ".repeat(line.len() - line.trim_start().len() + 2))
        };
        let lines: Vec<String> = text.split('\n').map(wrap).collect();
        self.write_line(&style.clone().for_stderr().apply_to(lines.join("\n")).to_string());
    }

    /// Says it only under `-d`.
    pub fn debug(&self, text: impl FnOnce() -> String) {
        if self.is_debugging {
            self.say_in(&Style::new().dim(), &format!("debug: {}", text()));
        }
    }

    /// Shows findings; `source` is the file that their positions point into.
    pub fn findings(&self, findings: &[Finding], source: &Source) {
        self.add_to_result(findings, source);
        let (secrets, screen) = (self.secrets(), Self::screen());
        for batch in findings.chunks(200) {
            let rendered: Vec<String> = batch
                .iter()
                .map(|finding| {
                    report::render(&self.completed(finding), source, &secrets, screen) + "\n"
                })
                .collect();
            self.write_line(&rendered.join("\n"));
        }
    }

    /// Shows a finding that points into no file.
    pub fn finding(&self, finding: Finding) {
        self.findings(&[finding], &Source::default());
    }

    pub fn findings_as_json(&self, findings: &[Finding], source: &Source) -> serde_json::Value {
        findings.iter().map(|finding| self.finding_as_json(finding, source)).collect()
    }

    fn finding_as_json(&self, finding: &Finding, source: &Source) -> serde_json::Value {
        report::to_json(&self.completed(finding), source, &self.secrets())
    }

    fn completed(&self, finding: &Finding) -> Finding {
        let fix = finding.fix.as_deref().map(|fix| self.with_options(fix));
        Finding { message: self.with_options(&finding.message), fix, ..finding.clone() }
    }

    /// Whether stderr is a terminal that can redraw a line.
    pub fn can_redraw() -> bool {
        std::io::stderr().is_terminal()
            && std::env::var_os("TERM").is_some_and(|term| term != "dumb")
    }

    fn screen() -> Screen {
        let width = console::Term::stderr().size_checked().map(|(_, columns)| usize::from(columns));
        Screen { has_colour: console::colors_enabled_stderr(), width }
    }

    fn write_line(&self, line: &str) {
        let write = || {
            // With no terminal left to complain to, a run goes on.
            let _ = self
                .stderr
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .write_all(format!("{line}\n").as_bytes());
        };
        match &*self.bar.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }

    fn secrets(&self) -> RwLockReadGuard<'_, Secrets> {
        self.secrets.read().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Rows with their columns aligned, for a terminal or a file.
pub(crate) fn table(rows: &[Vec<String>]) -> String {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let width = |column| {
        rows.iter()
            .filter_map(|row: &Vec<String>| row.get(column))
            .map(|cell: &String| console::measure_text_width(cell))
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> = (0..columns).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<_> = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| console::pad_str(cell, *width, console::Alignment::Left, None))
            .collect();
        format!("{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

/// As `2026-01-02 03:04 UTC, 5 min 00 s ago`.
pub(crate) fn moment(at: jiff::Timestamp) -> String {
    let age = jiff::Timestamp::now().duration_since(at).try_into().unwrap_or_default();
    format!("{}, {} ago", at.strftime("%F %R UTC"), duration(age))
}

/// `8 s`, `2 min 05 s`, `1 h 12 min`, `3 days`.
pub(crate) fn duration(elapsed: std::time::Duration) -> String {
    match elapsed.as_secs() {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3600 => format!("{} min {:02} s", seconds / 60, seconds % 60),
        seconds @ 172_800.. => format!("{} days", seconds / 86_400),
        seconds => format!("{} h {:02} min", seconds / 3600, seconds / 60 % 60),
    }
}
