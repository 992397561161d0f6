//! Would the playbooks break something that the host already runs?

use super::{Check, FINE, Judgement, Site, Subject, error, problem, when};
use crate::report::list;

pub(super) const CHECKS: &[Check] = &[
    Check::host("haproxy-in-use", "the balancer's HAProxy serves nothing else", haproxy),
    Check::host("containerd-config", "no setting of containerd would be lost", containerd),
];

fn haproxy(_: &Site, subject: &Subject) -> Judgement {
    if !subject.needs.takes_over_haproxy {
        return FINE;
    }
    let haproxy = subject.inspection.haproxy.as_ref()?;
    when(!haproxy.frontends.is_empty(), || {
        problem(
            haproxy.is_in_use,
            format!(
                "HAProxy is set up to serve {}, and its config would be replaced",
                list(&haproxy.frontends)
            ),
            "add the control-plane hosts to it yourself and mark the host `preconfigured: true`, or use another host. \
             `--skip-check haproxy-in-use` replaces the config until an uninstall",
        )
    })
}

fn containerd(_: &Site, subject: &Subject) -> Judgement {
    let Some(carried_over) = &subject.needs.takes_over_containerd else { return FINE };
    let own = subject.inspection.containerd_settings.as_ref()?;
    let lost: Vec<&String> = own.iter().filter(|key| !carried_over.contains(key)).collect();
    when(!lost.is_empty(), || {
        error(
            format!(
                "/etc/containerd/config.toml would be replaced, and it has its own {}",
                list(lost)
            ),
            "copy these settings into `containerd_config`, on this host or under `deployment`. \
             `--skip-check containerd-config` drops them until an uninstall",
        )
    })
}
