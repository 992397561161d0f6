//! Can Ansible get in, become root, and run?

use super::{Check, FINE, Judgement, Site, Subject};
use crate::observed::Program;
use crate::report::{Finding, Severity};

pub(super) const CHECKS: &[Check] = &[
    Check::host("sudo", "the login is root, or has sudo and any password that it needs", sudo),
    Check::host("python", "Python is installed, and recent enough", python),
];

/// From each of these versions of ansible-core on, the oldest Python that its modules run under.
const PYTHON_FOR_ANSIBLE: [((u32, u32), (u32, u32)); 3] =
    [((2, 20), (3, 9)), ((2, 18), (3, 8)), ((2, 17), (3, 7))];

impl Site<'_> {
    /// Whether a host's Python is so old that it matters which Ansible runs.
    pub fn has_old_python(&self) -> bool {
        let is_old = |python| matches!(python, Some(Program::Version(major, minor)) if (major, minor) < PYTHON_FOR_ANSIBLE[0].1);
        self.joining().any(|subject| is_old(subject.inspection.python))
    }
}

/// The hosts that gave no answer. A peer that is down holds nothing up.
pub(super) fn failures(site: &Site) -> impl Iterator<Item = Finding> {
    site.failures.iter().map(|(host, is_joining, failure)| Finding {
        severity: if *is_joining { Severity::Error } else { Severity::Warning },
        ..failure.finding(host.connect_to())
    })
}

fn sudo(_: &Site, subject: &Subject) -> Judgement {
    Some(Vec::from_iter(subject.facts.root_finding()))
}

fn python(site: &Site, subject: &Subject) -> Judgement {
    let need = subject.needs.python;
    let fix = "install python3, or name an interpreter as `ansible_python_interpreter`";
    let Program::Version(major, minor) = subject.inspection.python? else {
        return Some(vec![need.missed("Python, which Ansible needs, is not found", fix)]);
    };
    if (major, minor) < need.value {
        return Some(vec![need.missed(
            format!("Python is {major}.{minor}, and {}.{} is needed", need.value.0, need.value.1),
            fix,
        )]);
    }
    let Some(ansible) = site.ansible else { return FINE };
    match PYTHON_FOR_ANSIBLE.iter().find(|(first, _)| ansible.release() >= *first) {
        Some((_, oldest)) if (major, minor) < *oldest => Some(vec![need.missed(
            format!(
                "Python is {major}.{minor}, and Ansible {ansible} needs {}.{}",
                oldest.0, oldest.1
            ),
            "install a newer one there, or name an older Ansible with --ansible-playbook",
        )]),
        _ => FINE,
    }
}
