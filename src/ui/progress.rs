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
