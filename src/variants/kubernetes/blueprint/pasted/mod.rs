//! Settings that are pasted from kubeadm's, the kubelet's or containerd's own files. One that says
//! what ooinstall derives is accepted. One that says otherwise would be obeyed by a host and not by
//! the plan, so it is refused.

mod containerd;
mod control_plane;
mod nodes;

use super::kubeadm::{KUBEADM_API, KUBELET_API, PROXY_API};
use super::variables::{CONTAINERD, INIT, JOIN, KUBE_PROXY, KUBEADM, KUBELET, UPGRADE};
use super::{Blueprint, HostBlueprint};
use crate::config::{Cluster, Level, Value, Written};
use crate::report::{Finding, excerpt};

const SECOND_SOURCE: &str = "second-source";
/// Two settings that must agree. A running cluster can change neither.
pub(crate) const MISMATCH: &str = "mismatched-settings";

/// Each variable, with the head of its document.
const DOCUMENTS: [(&str, &str, &str); 6] = [
    (KUBEADM, KUBEADM_API, "ClusterConfiguration"),
    (INIT, KUBEADM_API, "InitConfiguration"),
    (JOIN, KUBEADM_API, "JoinConfiguration"),
    (UPGRADE, KUBEADM_API, "UpgradeConfiguration"),
    (KUBELET, KUBELET_API, "KubeletConfiguration"),
    (KUBE_PROXY, PROXY_API, "KubeProxyConfiguration"),
];

/// One variable at one level, and what is wrong with it.
struct Pasted<'a> {
    shared: Blueprint<'a>,
    written: &'a Written<'a>,
    findings: Vec<Finding>,
}

pub(super) fn findings(cluster: &Cluster) -> Vec<Finding> {
    let all = cluster.written();
    let mut findings = Vec::new();
    for written in &all {
        let mut pasted = Pasted { shared: Blueprint::of(cluster), written, findings: Vec::new() };
        pasted.check_head();
        match written.name {
            KUBEADM => control_plane::check(&mut pasted),
            INIT | JOIN => nodes::check_registration(&mut pasted),
            KUBELET => nodes::check_kubelet(&mut pasted),
            KUBE_PROXY => nodes::check_proxy(&mut pasted),
            CONTAINERD => containerd::check(&mut pasted),
            _ => nodes::check_derived_variable(&mut pasted),
        }
        findings.append(&mut pasted.findings);
    }
    findings.extend(containerd::merged_findings(cluster, &all));
    findings
}

impl<'a> Pasted<'a> {
    /// What these keys and list positions lead to, unless only Ansible can read it.
    fn get(&self, path: &[&str]) -> Option<&'a Value> {
        let step = |value: &'a Value, key: &&str| match value {
            Value::List(items) => items.get(key.parse::<usize>().ok()?),
            map => map.get(key),
        };
        let value = path.iter().try_fold(self.written.value, step)?;
        (*value != Value::Null && !value.is_left_to_ansible()).then_some(value)
    }

    fn text(&self, path: &[&str]) -> Option<&'a str> {
        self.get(path)?.as_str()
    }

    /// Each entry of a list of flags: its position, its name, and its value if that is plain.
    fn flags(&self, path: &[&str]) -> Vec<(String, &'a str, Option<&'a str>)> {
        let Some(Value::List(entries)) = self.get(path) else { return Vec::new() };
        let flag = |(at, entry): (usize, &'a Value)| {
            let value = entry.get("value").and_then(Value::as_str);
            Some((at.to_string(), entry.get("name")?.as_str()?, value))
        };
        entries.iter().enumerate().filter_map(flag).collect()
    }

    /// The nodes that this level speaks for.
    fn hosts(&self) -> Vec<HostBlueprint<'a>> {
        let cluster = self.shared.cluster;
        let mut hosts = Vec::from_iter(cluster.hosts());
        hosts.retain(|host| host.has_kubelet(cluster.topology()));
        match &self.written.level {
            Level::Deployment => {}
            Level::Role(role) => hosts.retain(|host| host.has(role)),
            Level::Host(span) => hosts.retain(|host| {
                host.span("") == *span
                    && host.vars.get(self.written.name) == Some(self.written.value)
            }),
        }
        hosts.into_iter().map(|host| self.shared.host(host)).collect()
    }

    /// Refuses a text here that is not `ours`. `source` completes "comes from".
    fn require(&mut self, path: &[&str], ours: &str, source: &str) {
        if self.text(path).is_some_and(|own| own != ours) {
            self.refuse_value(path, source);
        }
    }

    fn refuse_value(&mut self, path: &[&str], source: &str) {
        let own = self.text(path).map(|own| format!(" is `{}`, but that", excerpt(own, 60)));
        let what = format!("{} comes from {source}", own.unwrap_or_default());
        self.report(SECOND_SOURCE, path, what.trim_start(), "remove it here");
    }

    /// `what` follows the setting's name.
    fn report(&mut self, id: &'static str, path: &[&str], what: &str, fix: impl Into<String>) {
        let mut name = self.written.name.to_owned();
        for (depth, key) in path.iter().enumerate() {
            // A flag goes by its name.
            let flag = self.get(&path[..=depth]).and_then(|entry| entry.get("name")?.as_str());
            name += &format!(".{}", flag.filter(|_| key.parse::<usize>().is_ok()).unwrap_or(key));
        }
        let name = excerpt(&name, 140);
        let span = self.written.span(&Vec::from_iter(path.iter().map(|key| (*key).to_owned())));
        let finding = Finding::error(id, format!("`{name}` {what}"));
        self.findings.push(finding.about(name).at(span).fix(fix));
    }

    fn check_head(&mut self) {
        let own = DOCUMENTS.iter().find(|(name, ..)| *name == self.written.name);
        let Some((_, version, kind)) = own else { return };
        if self.text(&["apiVersion"]).is_some_and(|own| own != *version) {
            let what = format!("must be {version}, which is what ooinstall writes");
            self.report("api-version", &["apiVersion"], &what, "remove it");
        }
        let Some(pasted) = self.text(&["kind"]).filter(|own| own != kind) else { return };
        let fix = match DOCUMENTS.iter().find(|(.., kind)| *kind == pasted) {
            Some((name, ..)) => format!("those settings go under `{name}`"),
            None => "remove it".to_owned(),
        };
        self.report("api-version", &["kind"], &format!("must be {kind}"), fix);
    }
}
