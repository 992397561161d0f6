//! Will each host's container runtime be able to pull images?

use super::{Check, Judgement, Site, Subject, error, problem, unknown};
use crate::observed::PullOutcome;
use crate::report::Finding;
use crate::variants::{Login, Pull};

pub(super) const CHECKS: &[Check] = &[
    Check::host("registry-ca", "each registry's `ca` is a file of certificates", authorities),
    Check::host(
        "registry",
        "each registry is trusted and takes its login, and the cluster's has its images",
        handshakes,
    ),
];

fn authorities(site: &Site, subject: &Subject) -> Judgement {
    let mut findings = Vec::new();
    for pull in site.pulls(subject).iter().filter(|pull| !pull.authorities.is_empty()) {
        let why = match subject.inspection.pulls.get(&pull.registry)? {
            PullOutcome::NoCa(path) => {
                format!("is not on the control machine, and the host has no {path}")
            }
            PullOutcome::BadCa(path) => format!("is {path}, which holds no certificate"),
            _ => continue,
        };
        findings.push(error(
            format!("the `ca` of the registry {} {why}", pull.registry),
            "put the authority's certificate, in PEM form, beside the config, and name that file as `ca`",
        ));
    }
    Some(findings)
}

fn handshakes(site: &Site, subject: &Subject) -> Judgement {
    let judge = |pull: &Pull| match subject.inspection.pulls.get(&pull.registry) {
        Some(outcome) => handshake(pull, outcome),
        None => Some(untried(pull)),
    };
    Some(site.pulls(subject).iter().filter_map(judge).collect())
}

fn handshake(pull: &Pull, outcome: &PullOutcome) -> Option<Finding> {
    let registry = &pull.registry;
    let login = pull.handshake.as_ref().map(|handshake| &handshake.login);
    let (message, fix) = match (outcome, login) {
        (PullOutcome::Passed | PullOutcome::NoCa(_) | PullOutcome::BadCa(_), _) => return None,
        (PullOutcome::Untried, _) | (PullOutcome::WantsLogin, Some(Login::Unread)) => {
            return Some(untried(pull));
        }
        // Its public images may be all that is wanted of it, or pods bring their own login.
        (PullOutcome::WantsLogin, _) if pull.images.is_empty() => return None,
        (PullOutcome::UnknownAuthority, _) => (
            format!("the certificate of the registry {registry} is from an unknown authority"),
            "put that authority's certificate beside the config, and name the file as the registry's `ca` in \
             `containerd_registries`",
        ),
        (PullOutcome::Refused, _) => (
            format!("the registry {registry} refuses its `username` and `password`"),
            "correct them in `containerd_registries`; if they are right, check that this user may pull these images",
        ),
        (PullOutcome::WantsLogin, _) => (
            format!("the registry {registry} wants a login"),
            "give it a `username` and a `password` in `containerd_registries`, or check `kube_image_repository`",
        ),
        (PullOutcome::NoImage(image), _) => (
            format!("the registry {registry} has no {image}"),
            "check `kube_image_repository` and the version; the registry must hold all that `kubeadm config images \
             list` prints",
        ),
        (PullOutcome::Failed(why), _) => (
            format!("cannot pull from the registry {registry}: {why}"),
            "check the host's DNS, route and proxy (`proxy_https`), and the registry's `url` in \
             `containerd_registries`; a mirror is named by `kube_image_repository`",
        ),
    };
    // The cluster starts without the other registries.
    Some(problem(!pull.images.is_empty(), message, fix))
}

fn untried(pull: &Pull) -> Finding {
    Finding { message: format!("could not try a pull from {}", pull.registry), ..unknown() }
}
