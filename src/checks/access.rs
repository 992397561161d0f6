//! Can Ansible get in, become root, and run?

use super::{Check, FINE, Site, Subject, Verdict, problem, when};
use crate::observed::Program;
use crate::report::{Finding, Severity};

pub(super) const CHECKS: &[Check] = &[
    Check::host("sudo", "the login is root, or has sudo without a password", sudo),
    Check::host("python", "Python is installed, and recent enough", python),
];

/// With one of these, Ansible may become root where we cannot.
const OWN_WAY_TO_ROOT: [&str; 4] =
    ["ansible_become_password", "ansible_become_pass", "ansible_sudo_pass", "ansible_become_method"];

/// The hosts that gave no answer. A peer that is down holds nothing up.
pub(super) fn failures(site: &Site) -> impl Iterator<Item = Finding> {
    site.failures.iter().map(|(host, is_joining, failure)| Finding {
        severity: if *is_joining { Severity::Error } else { Severity::Warning },
        ..failure.finding(host.connect_to())
    })
}

fn sudo(site: &Site, subject: &Subject) -> Verdict {
    when(!subject.facts.can_become_root, || {
        let said = subject.facts.sudo_refusal.as_ref().map(|said| format!(": {said}")).unwrap_or_default();
        problem(
            site.cluster.any_var(subject.host, &OWN_WAY_TO_ROOT).is_none(),
            format!("the login cannot become root{said}"),
            "log in as root, or install sudo and put `USER ALL=(ALL) NOPASSWD: ALL` in /etc/sudoers.d",
        )
    })
}

fn python(_: &Site, subject: &Subject) -> Verdict {
    let need = subject.needs.python;
    let message = match subject.inspection.python? {
        Program::Absent => "Python, which Ansible needs, is not found".to_owned(),
        Program::Version(major, minor) if (major, minor) < need.value => {
            format!("Python is {major}.{minor}, and {}.{} is needed", need.value.0, need.value.1)
        }
        Program::Version(..) => return FINE,
    };
    Some(vec![need.missed(message, "install python3, or name an interpreter as `ansible_python_interpreter`")])
}
