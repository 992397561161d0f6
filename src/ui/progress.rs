//! A line that redraws itself on a terminal, and is silent elsewhere.

use std::sync::PoisonError;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::Ui;

pub(crate) struct Progress<'a> {
    ui: &'a Ui,
    bar: ProgressBar,
    /// Another has the line, so this one is never drawn.
    is_inner: bool,
}

impl Ui {
    /// A bar that counts to `total`, or without one, a spinner with the time elapsed.
    pub fn progress(&self, label: &str, total: Option<usize>) -> Progress<'_> {
        let template = if total.is_some() {
            "{msg} [{bar:24}] {pos}/{len}"
        } else {
            "{spinner:.cyan} {elapsed_precise} {wide_msg}"
        };
        self.progress_in(template, label, total)
    }

    /// A spinner for [`Progress::set_rows`].
    pub fn progress_with_rows(&self) -> Progress<'_> {
        self.progress_in("{spinner:.cyan} {elapsed_precise} {msg}", "", None)
    }

    fn progress_in(&self, template: &str, label: &str, total: Option<usize>) -> Progress<'_> {
        let is_inner = self.bar.lock().unwrap_or_else(PoisonError::into_inner).is_some();
        let is_drawn = Self::can_redraw() && !is_inner;
        let bar = if is_drawn {
            ProgressBar::new(total.unwrap_or(0) as u64)
        } else {
            ProgressBar::hidden()
        };
        if let Ok(style) = ProgressStyle::with_template(template) {
            bar.set_style(style.progress_chars("=> ").tick_chars("|/-\\ "));
        }
        let progress = Progress { ui: self, bar, is_inner };
        progress.set_label(label);
        if is_drawn {
            progress.bar.enable_steady_tick(Duration::from_millis(150));
        }
        if !is_inner {
            *self.bar.lock().unwrap_or_else(PoisonError::into_inner) = Some(progress.bar.clone());
        }
        progress
    }
}

impl Progress<'_> {
    pub fn advance(&self) {
        self.bar.inc(1);
    }

    /// Like `set_label`, but without a terminal each new label is said as a line.
    pub fn announce(&self, label: &str) {
        let before = self.bar.message();
        self.set_label(label);
        if !Ui::can_redraw() && self.bar.message() != before {
            self.ui.say(&format!("  {label}"));
        }
    }

    /// Each on a line of its own, cut to the terminal's width.
    pub fn set_rows(&self, rows: &[String]) {
        const INDENT: &str = "           ";
        let width = usize::from(console::Term::stderr().size().1).saturating_sub(INDENT.len() + 1);
        let fitted =
            |row: &String| console::truncate_str(&self.ui.clean(row), width, "...").into_owned();
        self.bar.set_message(Vec::from_iter(rows.iter().map(fitted)).join(&format!("\n{INDENT}")));
    }

    pub fn set_label(&self, label: &str) {
        self.bar.set_message(self.ui.clean(label).replace(['\n', '\t'], " "));
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
        if !self.is_inner {
            *self.ui.bar.lock().unwrap_or_else(PoisonError::into_inner) = None;
        }
    }
}
