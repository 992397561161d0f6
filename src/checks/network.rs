//! Can the hosts reach each other, and what they must fetch?

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::inquiry::ENDPOINT;
use super::{Check, FINE, Judgement, Site, Subject, problem, unknown, warning, when};
use crate::observed::{Outcome, Program, Socket, Stage};
use crate::report::{Finding, list};
use crate::variants::Callers;

pub(super) const CHECKS: &[Check] = &[
    Check::host("port-in-use", "the ports that the host will listen on are free", port_in_use),
    Check::site("port-blocked", "each port can be reached by the hosts that need it", port_blocked),
    Check::host("api-name", "the name of the API or its balancer resolves on the nodes", api_name),
    Check::host("api-address", "an address of yours for the API can be reached", api_address),
    Check::host("mirror", "the download mirror answers the host", mirror),
    Check::host(
        "runtime-mirror",
        "containerd's archive can be fetched, if the host needs it",
        runtime_mirror,
    ),
];

impl Subject<'_> {
    /// As in `port 6443/tcp (the API)`.
    fn port_name(&self, socket: Socket) -> String {
        let port = self.needs.ports.iter().find(|port| port.socket() == socket);
        let at = port.and_then(|port| self.needs.access_address_of(port));
        let at = at.map(|address| format!(" at {address}")).unwrap_or_default();
        format!("port {socket} ({}){at}", port.map_or("", |port| port.purpose))
    }
}

fn port_in_use(_: &Site, subject: &Subject) -> Judgement {
    if subject.is_ours {
        return FINE;
    }
    let (free, taken) = (&subject.inspection.free_sockets, &subject.inspection.taken_sockets);
    let in_use = taken.iter().map(|socket| {
        let fix =
            format!("stop the program that has it; `ss -lntup sport = :{}` names it", socket.port);
        problem(subject.is_untouched(), format!("{} is in use", subject.port_name(*socket)), fix)
    });
    Some(
        in_use
            .chain((free.len() + taken.len() < subject.needs.ports.len()).then(unknown))
            .collect(),
    )
}

fn port_blocked(site: &Site) -> Vec<Finding> {
    let mut failed = IndexMap::<_, Vec<&str>>::new();
    for caller in &site.subjects {
        for (call, outcome) in caller
            .inspection
            .calls
            .iter()
            .filter(|(_, outcome)| *outcome != Some(Outcome::Answered))
        {
            failed
                .entry((call.to.as_str(), call.socket, *outcome))
                .or_default()
                .push(caller.label());
        }
    }
    let servers: HashMap<_, _> =
        site.subjects.iter().map(|subject| (subject.label(), subject)).collect();
    let (mut findings, mut behind_firewall) = (Vec::new(), HashSet::new());
    let mut untested: HashSet<_> = site
        .joining()
        .filter(|subject| site.subjects.len() > 1 && is_untestable(subject))
        .map(Subject::label)
        .collect();
    for ((to, socket, outcome), callers) in failed {
        let Some(server) =
            servers.get(to).filter(|server| !server.inspection.taken_sockets.contains(&socket))
        else {
            continue;
        };
        if outcome.is_some()
            && let Some(firewall) = server.managed_firewall()
        {
            let message =
                format!("ports behind {} can be tested only once it is opened", firewall.name());
            if behind_firewall.insert(to) {
                findings.push(Finding { message, ..unknown() }.on(to));
            }
            continue;
        }
        match outcome.and_then(|outcome| blockage(server, socket, outcome, &callers)) {
            Some(finding) => findings.push(finding.on(to)),
            None if outcome.is_none() => untested.extend(callers),
            None => untested.extend([to]),
        }
    }
    let untested = site.subjects.iter().filter(|subject| untested.contains(subject.label()));
    findings.extend(untested.map(|subject| unknown().on(subject.label())));
    findings
}

/// Why a pod network of tunnels would not work on these hosts, if that has shown. A host's own
/// firewall is no reason, since it can be opened.
pub(crate) fn tunnel_obstacle(site: &Site) -> Option<String> {
    let firewalled: HashSet<_> = site
        .subjects
        .iter()
        .filter(|subject| subject.facts.firewall.is_some())
        .map(Subject::label)
        .collect();
    site.subjects.iter().find_map(|subject| {
        let (socket, host) = (subject.needs.tunnel()?.socket(), subject.label());
        if subject.inspection.modules.get("vxlan") == Some(&false) {
            return Some(format!("the kernel of {host} lacks vxlan"));
        }
        if subject.inspection.taken_sockets.contains(&socket) {
            return Some(format!("port {socket} is in use on {host}"));
        }
        let (blocked, _) = subject.inspection.calls.iter().find(|(call, outcome)| {
            call.socket == socket
                && outcome.is_some_and(|outcome| outcome != Outcome::Answered)
                && !firewalled.contains(call.to.as_str())
        })?;
        Some(format!("port {socket} does not pass from {host} to {}", blocked.to))
    })
}

/// Whether it has no Python to call with, or has a port that nobody was asked to call. A running
/// cluster's tunnels are for `status` to test.
fn is_untestable(subject: &Subject) -> bool {
    let mut public = subject.needs.ports.iter().filter(|port| port.callers != Callers::Nobody);
    !matches!(subject.inspection.python, Some(Program::Version(..)))
        || public.any(|port| {
            !subject.can_be_called() || port.is_udp && subject.is_ours && !subject.is_installed
        })
}

/// `None` if the call may have failed only because nothing was listening.
fn blockage(
    server: &Subject,
    socket: Socket,
    outcome: Outcome,
    callers: &[&str],
) -> Option<Finding> {
    let was_listening = server.inspection.free_sockets.contains(&socket);
    let (port, callers) = (server.port_name(socket), list(callers));
    let how = match outcome {
        Outcome::Refused if !server.is_joining => {
            let message = format!("{port} refuses {callers}");
            return Some(warning(
                message,
                "check that the service runs there, and that no firewall rejects the port",
            ));
        }
        Outcome::Refused if was_listening => "refused",
        Outcome::TimedOut if was_listening || !socket.is_udp => "no answer",
        Outcome::Unreachable => "no route, or rejected",
        _ => return None,
    };
    let fix = if server.needs.opens_firewall {
        format!(
            "the playbooks open the host's own firewall; allow {socket} in any other between the hosts"
        )
    } else {
        format!(
            "allow {socket} in the firewalls of the host and the network, and check that `ip` is the right address"
        )
    };
    Some(problem(
        !server.needs.opens_firewall,
        format!("{port} cannot be reached from {callers}: {how}"),
        fix,
    ))
}

fn api_name(site: &Site, subject: &Subject) -> Judgement {
    if !site.is_node(subject) {
        return FINE;
    }
    let Some(name) = &site.api_name else { return FINE };
    let addresses = subject.inspection.resolved.get(name)?;
    let is_front = site.cluster.api_front().is_some_and(|front| front.index == subject.host.index);
    when(addresses.iter().all(|address| address.is_loopback() && !is_front), || {
        let how = if addresses.is_empty() { "does not resolve" } else { "resolves to loopback" };
        problem(
            !subject.needs.maps_api_name,
            format!("the API's name, `{name}`, {how}"),
            "add it to DNS, or to /etc/hosts on every node",
        )
    })
}

/// A refusal shows that something has the address, such as a balancer with no server behind it yet.
fn api_address(site: &Site, subject: &Subject) -> Judgement {
    let calls = &subject.inspection.calls;
    let Some((call, outcome)) = calls.iter().find(|(call, _)| call.to == ENDPOINT) else {
        return FINE;
    };
    when(matches!((*outcome)?, Outcome::Unreachable | Outcome::TimedOut), || {
        // An install that is resumed may be about to bring the address up.
        let is_finished = |other: &Subject| !other.facts.stage().is_some_and(Stage::is_unfinished);
        let is_running = site.subjects.iter().any(|other| other.is_installed && is_finished(other));
        let message = format!("the API's address, {}, does not answer", call.address);
        let fix = if is_running {
            "bring up its balancer or virtual address, and allow the API's port to it"
        } else {
            "the playbooks wait for it without end, unless it comes up with the first control-plane host, as kube-vip's does"
        };
        problem(is_running, message, fix)
    })
}

fn mirror(site: &Site, subject: &Subject) -> Judgement {
    let Some((need, url)) = subject.needs.download.as_ref().zip(site.download_url(subject)) else {
        return FINE;
    };
    let mirror = site
        .cluster
        .rules()
        .variable_for("mirror")
        .map(|key| format!("; a mirror is named by `{key}` under `deployment`"));
    let proxy = if subject.needs.downloads_without_proxy {
        ". The playbooks fetch this without `proxy_https`, so put `https_proxy` in the host's /etc/environment"
    } else {
        " (`proxy_https`)"
    };
    let fix = format!(
        "check the version, and the host's DNS, route, CA certificates and proxy{proxy}{}",
        mirror.unwrap_or_default()
    );
    let why = subject.inspection.download.as_ref()?.as_ref().err();
    Some(Vec::from_iter(why.map(|why| need.missed(format!("cannot fetch {url}: {why}"), fix))))
}

fn runtime_mirror(site: &Site, subject: &Subject) -> Judgement {
    let Some(url) = site.runtime_url(subject) else { return FINE };
    let is_certain = subject.needs.replaces_runtime;
    let keeps_its_own = match subject.inspection.runtime? {
        Program::Absent => false,
        Program::Version(major, _) => major >= 2 || !site.owns_runtime(subject),
    };
    if keeps_its_own && !is_certain {
        return FINE;
    }
    let Err(why) = subject.inspection.runtime_download.as_ref()? else { return FINE };
    let unless =
        if is_certain { "" } else { "; that matters unless the distribution has containerd 2" };
    let fix = "name mirrors as `containerd_release_url`, `runc_release_url` and `cni_release_url` under `deployment`";
    Some(vec![problem(is_certain, format!("cannot fetch {url}: {why}{unless}"), fix)])
}
