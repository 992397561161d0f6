//! Reads the control plane's other components, the heartbeats, and the pods that workloads depend
//! on.

use std::collections::{BTreeMap, HashMap};
use std::net::SocketAddr;

use jiff::Timestamp;
use serde_json::Value;

use super::{Api, listing, parse};
use crate::config::Host;
use crate::observed::{Answer, Live, NoAnswer, Pod, Purpose, ServiceAddresses, Services, Workload};
use crate::remote::quote;
use crate::report::excerpt;

pub(super) const SYSTEM: &str = "kube-system";
pub(super) const DNS_LABEL: &str = "k8s-app=kube-dns";
/// How long a Lease lasts unless it says otherwise. A kubelet renews it four times as often.
const HEARTBEAT_SECONDS: i64 = 40;
/// Each is a client of its own on the master.
const KUBELETS_AT_ONCE: usize = 10;
/// Pods that fail mostly fail alike.
const MOST_EXPLAINED: usize = 3;

const POD_FIELDS: [&str; 8] = [
    ".metadata.name",
    ".metadata.uid",
    ".metadata.deletionTimestamp",
    ".spec.nodeName",
    ".status.podIP",
    ".status.phase",
    r#".status.conditions[?(@.type=="Ready")].status"#,
    ".status.containerStatuses[*].state.waiting.reason",
];

impl Api<'_> {
    /// A master whose API server was ready.
    pub fn lead(&self, live: &Live) -> Answer<&Host> {
        let is_ready =
            |master: &&Host| live.masters.get(master.connect_to()).is_some_and(Result::is_ok);
        self.cluster.masters().find(is_ready).ok_or_else(super::no_lead)
    }

    pub fn services(&self, live: &Live) -> Services {
        let (components, (missed_heartbeats, workloads)) = self.remote.both(
            || self.components(),
            || {
                if !self.access.shows_workloads {
                    return (Ok(HashMap::new()), Ok(Vec::new()));
                }
                self.remote.both(
                    || self.missed_heartbeats(self.lead(live)?),
                    || self.workloads(self.lead(live)?),
                )
            },
        );
        Services { components, missed_heartbeats, workloads }
    }

    /// Each master's own, by its `connect_to` and their names.
    fn components(&self) -> Vec<(String, &'static str, Answer<()>)> {
        let masters = self.cluster.masters();
        let asked: Vec<_> = masters
            .flat_map(|master| self.access.components.iter().map(move |one| (master, one)))
            .collect();
        self.remote.in_parallel(&asked, |(master, component)| {
            (
                master.connect_to().to_owned(),
                component.name,
                self.ask(master, &component.health).map(drop),
            )
        })
    }

    /// Fetches the last words of some pods that are not ready.
    pub fn explain<'p>(
        &self,
        lead: &Host,
        namespace: &str,
        pods: impl IntoIterator<Item = &'p mut Pod>,
    ) {
        for pod in pods.into_iter().filter(|pod| !pod.is_ready).take(MOST_EXPLAINED) {
            let (client, name) =
                (format!("$client --request-timeout 5s -n {}", quote(namespace)), quote(&pod.name));
            let warnings = format!("--field-selector type=Warning,involvedObject.name={name}");
            let script = format!(
                "{client} logs --all-containers --tail 3 {name} | grep . || \
                 {client} get events {warnings} -o 'jsonpath={{.items[-1:].message}}'"
            );
            let said = self.ask(lead, &script).unwrap_or_default();
            pod.last_words =
                said.lines().take(6).map(|line| excerpt(line, 300)).collect::<Vec<_>>().join("\n");
        }
    }

    pub fn service_addresses(&self, lead: &Host) -> Answer<ServiceAddresses> {
        let fields = [".spec.clusterIP", ".spec.ports[0].port"];
        let first = |services: String| -> Answer<Option<SocketAddr>> {
            let listed = self.ask(lead, &listing(&services, &fields))?;
            Ok(parse::rows(&listed)
                .find_map(|[ip, port]| Some(SocketAddr::new(ip.parse().ok()?, port.parse().ok()?))))
        };
        let of_api = || first("services -n default -l component=apiserver".into());
        let (api, dns) = if self.access.has_dns_in_api {
            let api = of_api();
            (api.clone(), api)
        } else {
            self.remote.both(of_api, || first(format!("services -n {SYSTEM} -l {DNS_LABEL}")))
        };
        let (api, dns) = (api?.ok_or("the API has no Service")?, dns?);
        Ok(ServiceAddresses { api, dns: dns.map(|dns| dns.ip()) })
    }

    /// Has the API server call each node's kubelet, as it does for `kubectl logs` and `exec`.
    pub fn call_kubelets(&self, lead: &Host, nodes: &[&str]) -> Vec<Answer<()>> {
        let call = r#"call() {
            said=$($client --request-timeout 8s get --raw "/api/v1/nodes/$1/proxy/healthz" 2>&1) && said=
            printf '%s\t%s\n' "$1" "$(echo "$said" | tail -n 1)"
        }"#;
        let call_some = |some: &[&str]| {
            let calls: String =
                some.iter().map(|node| format!("call {} &\n", quote(node))).collect();
            let listed = self.ask(lead, &format!("{call}\n{calls}wait"));
            let answer = |node: &&str| match parse::rows(listed.as_ref().map_err(Clone::clone)?)
                .find(|[name, _]| name == node)
            {
                Some([_, ""]) => Ok(()),
                Some([_, said]) => Err(excerpt(said, 300).into()),
                None => Err(NoAnswer::CouldNotAsk("the client printed nothing".into())),
            };
            some.iter().map(answer).collect::<Vec<_>>()
        };
        nodes.chunks(KUBELETS_AT_ONCE).flat_map(call_some).collect()
    }

    pub(super) fn pods(&self, lead: &Host, namespace: &str, selector: &str) -> Answer<Vec<Pod>> {
        Ok(pods(&self.ask(lead, &pod_listing(namespace, selector))?))
    }

    fn missed_heartbeats(&self, lead: &Host) -> Answer<HashMap<String, i64>> {
        let list = if self.access.has_leases {
            let fields = [
                ".metadata.name",
                ".spec.leaseDurationSeconds",
                ".metadata.managedFields[*].time",
                ".spec.renewTime",
            ];
            listing("leases -n kube-node-lease", &fields)
        } else {
            listing(
                "nodes",
                &[
                    ".metadata.name",
                    r#""""#,
                    r#""""#,
                    r#".status.conditions[?(@.type=="Ready")].lastHeartbeatTime"#,
                ],
            )
        };
        missed_heartbeats(&self.ask(lead, &format!("date +%s\n{list}"))?)
    }

    fn workloads(&self, lead: &Host) -> Answer<Vec<Workload>> {
        let dns = Workload {
            purpose: Purpose::Dns,
            namespace: SYSTEM.into(),
            name: "DNS".into(),
            unstarted: 0,
            pods: Vec::new(),
        };
        let mut workloads = vec![(dns, DNS_LABEL.to_owned())];
        workloads.extend(daemon_sets(
            &self.ask(lead, "$client get daemonsets --all-namespaces -o json")?,
        )?);
        let with_pods = |(workload, selector): (Workload, String)| {
            let listed = self.ask(lead, &pod_listing(&workload.namespace, &selector))?;
            Ok(Workload { pods: living_pods(&listed), ..workload })
        };
        workloads.into_iter().map(with_pods).collect()
    }
}

pub(super) fn pod_listing(namespace: &str, selector: &str) -> String {
    listing(&format!("pods -n {} -l {}", quote(namespace), quote(selector)), &POD_FIELDS)
}

/// Without those that have ended, as at a node's shutdown: others have taken their place.
pub(super) fn living_pods(listing: &str) -> Vec<Pod> {
    pods(listing).into_iter().filter(|pod| !pod.has_ended).collect()
}

fn pods(listing: &str) -> Vec<Pod> {
    let pod = |[name, uid, deleted, node, address, phase, ready, waiting]: [&str; 8]| {
        deleted.is_empty().then(|| Pod {
            name: name.to_owned(),
            uid: uid.to_owned(),
            node: node.to_owned(),
            address: address.parse().ok(),
            is_ready: ready == "True",
            has_ended: ["Failed", "Succeeded"].contains(&phase),
            state: waiting.split_whitespace().next().unwrap_or(phase).to_owned(),
            last_words: String::new(),
        })
    };
    parse::rows(listing).filter_map(pod).collect()
}

/// After the master's clock, a row for each node. The API server's time stamp counts where there is
/// one, since the node's own clock may be off.
fn missed_heartbeats(text: &str) -> Answer<HashMap<String, i64>> {
    let now: i64 = text
        .lines()
        .next()
        .and_then(|now| now.parse().ok())
        .ok_or("the control-plane host did not tell the time")?;
    let latest =
        |times: &str| times.split(' ').filter_map(|time| time.parse::<Timestamp>().ok()).max();
    let missed = |[node, lasts, by_server, by_node]: [&str; 4]| {
        let age = now.saturating_sub(latest(by_server).or(latest(by_node))?.as_second());
        (age > lasts.parse().unwrap_or(HEARTBEAT_SECONDS)).then(|| (node.to_owned(), age))
    };
    Ok(parse::rows(text).filter_map(missed).collect())
}

/// kube-proxy and the network add-on, each with the selector of its pods.
fn daemon_sets(json: &str) -> Answer<Vec<(Workload, String)>> {
    let list: Value = serde_json::from_str(json).map_err(|_| parse::complaint(json))?;
    let read = |set: &Value| {
        let labels: BTreeMap<String, String> =
            serde_json::from_value(set["spec"]["selector"]["matchLabels"].clone()).ok()?;
        let pod = &set["spec"]["template"]["spec"];
        let mounts_cni = pod["volumes"].as_array().into_iter().flatten().any(|volume| {
            volume["hostPath"]["path"]
                .as_str()
                .is_some_and(|path| path.contains("/cni/net.d") || path.contains("/cni/bin"))
        });
        let purpose = if labels.get("k8s-app").is_some_and(|app| app == "kube-proxy") {
            Purpose::Proxy
        } else if mounts_cni && pod["hostNetwork"] == true {
            Purpose::Network
        } else {
            return None;
        };
        let number = |field: &str| set["status"][field].as_u64().unwrap_or(0) as usize;
        let workload = Workload {
            purpose,
            namespace: set["metadata"]["namespace"].as_str()?.to_owned(),
            name: set["metadata"]["name"].as_str()?.to_owned(),
            unstarted: number("desiredNumberScheduled")
                .saturating_sub(number("currentNumberScheduled")),
            pods: Vec::new(),
        };
        Some((
            workload,
            labels
                .iter()
                .map(|(key, value)| format!("{key}={value}"))
                .collect::<Vec<_>>()
                .join(","),
        ))
    };
    Ok(list["items"].as_array().into_iter().flatten().filter_map(read).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heartbeat_is_judged_by_the_servers_clock_and_the_leases_length() {
        let text = "100\n\
            fresh\t40\t1970-01-01T00:00:05Z 1970-01-01T00:01:35Z\t1970-01-01T00:00:00.000000Z\n\
            ahead\t40\t1970-01-01T00:00:10Z\t1970-01-01T00:05:00.000000Z\n\
            slow\t240\t1970-01-01T00:00:10Z\t1970-01-01T00:00:10.000000Z\n\
            old\t\t\t1970-01-01T00:00:50Z\n";
        assert_eq!(
            missed_heartbeats(text).unwrap(),
            [("ahead".to_owned(), 90), ("old".to_owned(), 50)].into()
        );
    }

    #[test]
    fn an_add_on_is_known_by_what_it_mounts() {
        let set = |name: &str, path: &str| {
            let pod =
                serde_json::json!({"hostNetwork": true, "volumes": [{"hostPath": {"path": path}}]});
            serde_json::json!({
                "metadata": {"name": name, "namespace": "net"},
                "spec": {"selector": {"matchLabels": {"k8s-app": name}}, "template": {"spec": pod}},
                "status": {"desiredNumberScheduled": 3, "currentNumberScheduled": 2},
            })
        };
        let items = [
            set("kube-proxy", "/lib/modules"),
            set("exporter", "/proc"),
            set("overlay", "/etc/cni/net.d"),
        ];
        let found = daemon_sets(&serde_json::json!({"items": items}).to_string()).unwrap();
        let found: Vec<_> = found
            .iter()
            .map(|(one, selector)| (one.purpose, one.unstarted, selector.as_str()))
            .collect();
        assert_eq!(
            found,
            [(Purpose::Proxy, 1, "k8s-app=kube-proxy"), (Purpose::Network, 1, "k8s-app=overlay")]
        );
    }
}
