//! Finding a suitable Ansible, and running playbooks with it.

pub(super) mod echo;
mod evaluate;
mod events;
pub(crate) mod locate;
mod run;

pub(crate) use evaluate::{EvaluationReply, EvaluationRequest, Evaluator};
pub(crate) use run::{Ansible, Invocation};

/// The folders beside an inventory that Ansible takes more variables from.
pub(crate) const VARIABLE_FOLDERS: [&str; 2] = ["group_vars", "host_vars"];

/// Ansible refuses to start in a locale that is not UTF-8, or not installed.
pub(super) const LOCALE: (&str, &str) =
    ("LC_ALL", if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" });
