//! Reads the control plane's other components, the heartbeats, and the pods that workloads depend
//! on.

use std::collections::{BTreeMap, HashMap};
use std::net::SocketAddr;

use serde_json::Value;

use super::get::{Query, in_url, items};
use super::{Api, all_nodes, objects, parse};
use crate::config::Host;
use crate::observed::{Answer, Live, NoAnswer, Pod, Purpose, ServiceAddresses, Services, Workload};
use crate::remote::quote;
use crate::report::excerpt;

pub(super) const SYSTEM: &str = "kube-system";
pub(super) const DNS_LABEL: &str = "k8s-app=kube-dns";
/// Each is a client of its own on the master.
const KUBELETS_AT_ONCE: usize = 10;
/// Pods that fail mostly fail alike.
const MOST_EXPLAINED: usize = 3;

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
                match self.lead(live) {
                    Ok(lead) => self.heartbeats_and_workloads(lead),
                    Err(why) => (Err(why.clone()), Err(why)),
                }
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
        let first = |list| -> Answer<Option<SocketAddr>> {
            Ok(items::<Value>(list)?.iter().find_map(address_of_service))
        };
        let of_api = Query::list("services", "default", "component=apiserver");
        let [api, dns] = self.get(lead, [of_api, Query::list("services", SYSTEM, DNS_LABEL)]);
        let api = first(api)?.ok_or("the API has no Service")?;
        let dns = if self.access.has_dns_in_api { Some(api) } else { first(dns)? };
        Ok(ServiceAddresses { api, dns: dns.map(|dns| dns.ip()) })
    }

    /// Has the API server call each node's kubelet, as it does for `kubectl logs` and `exec`.
    pub fn call_kubelets(&self, lead: &Host, nodes: &[&str]) -> Vec<Answer<()>> {
        // One after another is quickest while all answer, and slowest if many are silent.
        let query = |node: &&str| Query {
            path: format!("/api/v1/nodes/{}/proxy/healthz", in_url(node)),
            // The client is too slow to start for that.
            command: "false".into(),
        };
        let all_answer = |some: &[&str]| {
            let queries: Vec<Query> = some.iter().map(query).collect();
            self.get_within(lead, &self.own_server(), &queries, 2).iter().all(Result::is_ok)
        };
        let call_some = |some: &[&str]| {
            if self.access.admits_curl && all_answer(some) {
                vec![Ok(()); some.len()]
            } else {
                self.call_at_once(lead, some)
            }
        };
        nodes.chunks(KUBELETS_AT_ONCE).flat_map(call_some).collect()
    }

    fn call_at_once(&self, lead: &Host, nodes: &[&str]) -> Vec<Answer<()>> {
        let call = r#"call() {
            said=$($client --request-timeout 8s get --raw "/api/v1/nodes/$1/proxy/healthz" 2>&1) && said=
            printf '%s\t%s\n' "$1" "$(echo "$said" | tail -n 1)"
        }"#;
        let calls: String = nodes.iter().map(|node| format!("call {} &\n", quote(node))).collect();
        let listed = self.ask(lead, &format!("{call}\n{calls}wait"));
        let answer = |node: &&str| {
            let mut rows = parse::rows(listed.as_ref().map_err(Clone::clone)?);
            match rows.find(|[name, _]| name == node) {
                Some([_, ""]) => Ok(()),
                Some([_, said]) => Err(excerpt(said, 300).into()),
                None => Err(NoAnswer::CouldNotAsk("the client printed nothing".into())),
            }
        };
        nodes.iter().map(answer).collect()
    }

    fn heartbeats_and_workloads(
        &self,
        lead: &Host,
    ) -> (Answer<HashMap<String, i64>>, Answer<Vec<Workload>>) {
        let now = self.ask(lead, "date +%s").and_then(|now| {
            now.trim().parse().map_err(|_| "the control-plane host did not tell the time".into())
        });
        let mut leases = Query::list("leases", "kube-node-lease", "");
        leases.command += " --show-managed-fields";
        let heartbeats = if self.access.has_leases { leases } else { all_nodes() };
        let [heartbeats, sets] = self.get(lead, [heartbeats, Query::list("daemonsets", "", "")]);
        (
            now.and_then(|now| objects::missed_heartbeats(heartbeats, now)),
            self.workloads(lead, sets),
        )
    }

    fn workloads(&self, lead: &Host, sets: Answer<String>) -> Answer<Vec<Workload>> {
        let dns = Workload {
            purpose: Purpose::Dns,
            namespace: SYSTEM.into(),
            name: "DNS".into(),
            unstarted: 0,
            pods: Vec::new(),
        };
        let mut workloads = vec![(dns, DNS_LABEL.to_owned())];
        workloads.extend(daemon_sets(&items(sets)?));
        let queries: Vec<Query> = workloads
            .iter()
            .map(|(workload, selector)| Query::list("pods", &workload.namespace, selector))
            .collect();
        let lists = self.get_from(lead, &self.own_server(), &queries);
        let with_pods =
            |((workload, _), list)| Ok(Workload { pods: objects::living_pods(list)?, ..workload });
        workloads.into_iter().zip(lists).map(with_pods).collect()
    }
}

fn address_of_service(service: &Value) -> Option<SocketAddr> {
    let port = service["spec"]["ports"][0]["port"].as_u64()?.try_into().ok()?;
    Some(SocketAddr::new(service["spec"]["clusterIP"].as_str()?.parse().ok()?, port))
}

/// kube-proxy and the network add-on, each with the selector of its pods.
fn daemon_sets(sets: &[Value]) -> Vec<(Workload, String)> {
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
    sets.iter().filter_map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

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
        let found = daemon_sets(&items);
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
