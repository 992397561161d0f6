//! The wizard, and the questions of other commands. They return a config or hosts, and never
//! install.

mod draft;
mod edit_hosts;
mod facts;
mod host_list;
mod new_hosts;
mod old_drafts;
mod question;
mod questions;
mod review;
mod situation;
mod wizard;

pub(crate) use draft::forget as forget_draft;
pub(crate) use facts::correct_facts;
pub(crate) use new_hosts::ask_new_hosts;
pub(crate) use review::Ending;
pub(crate) use wizard::Wizard;

use crate::ui::Ui;

/// Shows lines set in from the questions, with a blank one above and below.
fn show(ui: &Ui, text: &str) {
    ui.say("");
    for line in text.lines() {
        ui.say(&format!("  {line}"));
    }
    ui.say("");
}
