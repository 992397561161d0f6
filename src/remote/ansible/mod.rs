//! Finding a suitable Ansible, and running playbooks with it.

mod evaluate;
mod events;
pub(crate) mod locate;
mod run;

pub(crate) use evaluate::{Evaluator, VARIABLE_FOLDERS};
pub(crate) use run::{Ansible, Invocation};

/// Ansible refuses to start in a locale that is not UTF-8, or not installed.
pub(super) const LOCALE: (&str, &str) =
    ("LC_ALL", if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" });
