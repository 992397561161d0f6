//! Reads CoreDNS, and says where it is to run.

use serde_json::{Value, json};

use super::get::{Query, items};
use super::services::{DNS_LABEL, SYSTEM};
use super::{Api, objects};
use crate::config::Host;
use crate::observed::{Answer, Dns, DnsPlacement, Pod};
use crate::remote::quote;

/// On the pods' template, so that it goes with the placement when kubeadm replaces that.
const SPREAD: &str = "ooinstall.io/spread";
const CLIENT: &str = "$client -n kube-system";

impl Api<'_> {
    pub fn dns(&self, lead: &Host) -> Answer<Option<Dns>> {
        if !self.access.places_dns {
            return Ok(None);
        }
        let list = |resource| Query::list(resource, SYSTEM, DNS_LABEL);
        let [deployments, services, pods] =
            self.get(lead, ["deployments", "services", "pods"].map(list));
        Ok(dns(&items(deployments)?, &items(services)?, objects::living_pods(pods)?))
    }

    pub fn place_dns(&self, lead: &Host, dns: &Dns, placement: DnsPlacement) -> Answer<()> {
        let mut patch = placement_patch(placement);
        if dns.has_slow_probe {
            // A new pod serves as soon as it can, and one that fails still has 30 seconds.
            let probe = json!({"periodSeconds": 1, "failureThreshold": 30});
            patch["spec"]["template"]["spec"]["containers"] =
                json!([{"name": "coredns", "readinessProbe": probe}]);
        }
        self.patch(lead, "deployment coredns", &patch)
    }

    /// The pods of a node with its own DNS pod then need no other host. Releases before 1.34 refuse.
    pub fn prefer_own_dns(&self, lead: &Host) -> Answer<()> {
        let patch = json!({"spec": {"trafficDistribution": "PreferSameNode"}});
        self.patch(lead, "service kube-dns", &patch)
    }

    pub fn delete_dns_pod(&self, lead: &Host, name: &str) -> Answer<()> {
        let script =
            format!("{CLIENT} delete pod --ignore-not-found --wait=false -- {}", quote(name));
        self.ask(lead, &script).map(drop)
    }

    fn patch(&self, lead: &Host, object: &str, patch: &Value) -> Answer<()> {
        let script = format!("{CLIENT} patch {object} -p {}", quote(&patch.to_string()));
        self.ask(lead, &script).map(drop)
    }
}

/// A pod that finds no node of its own waits for one, so a node that comes back gets it back.
fn placement_patch(placement: DnsPlacement) -> Value {
    let apart = json!([{
        "topologyKey": "kubernetes.io/hostname",
        "maxSkew": 1,
        "minDomains": placement.spread,
        "whenUnsatisfiable": "DoNotSchedule",
        "nodeTaintsPolicy": "Honor",
        "labelSelector": {"matchLabels": {"k8s-app": "kube-dns"}},
        "matchLabelKeys": ["pod-template-hash"],
    }]);
    let is_worker =
        json!({"key": "node-role.kubernetes.io/control-plane", "operator": "DoesNotExist"});
    let on_workers = json!({"preferredDuringSchedulingIgnoredDuringExecution": [
        {"weight": 100, "preference": {"matchExpressions": [is_worker]}},
    ]});
    json!({"spec": {"replicas": placement.replicas, "template": {
        "metadata": {"annotations": {SPREAD: placement.spread.to_string()}},
        "spec": {"topologySpreadConstraints": apart, "affinity": {"nodeAffinity": on_workers}},
    }}})
}

fn dns(deployments: &[Value], services: &[Value], pods: Vec<Pod>) -> Option<Dns> {
    let deployment = deployments.iter().find(|item| item["metadata"]["name"] == "coredns")?;
    let service = services.iter().find(|item| item["metadata"]["name"] == "kube-dns");
    let number = |value: &Value| value.as_u64().unwrap_or(0) as usize;

    let template = &deployment["spec"]["template"];
    let spread = template["metadata"]["annotations"][SPREAD].as_str();
    let spread = spread.and_then(|text| text.parse().ok());
    let replicas = number(&deployment["spec"]["replicas"]);
    let status = &deployment["status"];
    let container = &template["spec"]["containers"][0];
    let probe = &container["readinessProbe"];
    Some(Dns {
        has_slow_probe: container["name"] == "coredns"
            && probe["periodSeconds"] == 10
            && probe["failureThreshold"] == 3,
        replicas,
        spread,
        is_placed_by_user: replicas < 2 || has_own_placement(&template["spec"], spread.is_some()),
        is_rolling_out: status["observedGeneration"] != deployment["metadata"]["generation"]
            || number(&status["updatedReplicas"]) < number(&status["replicas"]),
        takes_any_pod: service
            .is_some_and(|service| service["spec"]["trafficDistribution"].is_null()),
        pods,
    })
}

/// Beyond kubeadm's wish for Linux and for pods apart.
fn has_own_placement(pod: &Value, is_spread_by_us: bool) -> bool {
    let affinity = &pod["affinity"];
    let mut selectors = pod["nodeSelector"].as_object().into_iter().flatten();
    let has_one_like_ours =
        !pod["topologySpreadConstraints"].is_null() || !affinity["nodeAffinity"].is_null();
    let requires =
        |kind: &str| !affinity[kind]["requiredDuringSchedulingIgnoredDuringExecution"].is_null();
    selectors.any(|(label, _)| label != "kubernetes.io/os")
        || !pod["nodeName"].is_null()
        || ["nodeAffinity", "podAffinity", "podAntiAffinity"].into_iter().any(requires)
        || has_one_like_ours && !is_spread_by_us
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(spec: &Value) -> Dns {
        let deployment = json!({"metadata": {"name": "coredns"}, "spec": spec});
        dns(&[deployment], &[], Vec::new()).unwrap()
    }

    #[test]
    fn our_own_placement_is_read_back_as_ours() {
        let dns = read(&placement_patch(DnsPlacement { replicas: 5, spread: 3 })["spec"]);
        assert_eq!((dns.replicas, dns.spread, dns.is_placed_by_user), (5, Some(3), false));
    }

    #[test]
    fn a_placement_that_is_not_kubeadms_is_the_users() {
        let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": [{}]});
        let preferred = json!({"preferredDuringSchedulingIgnoredDuringExecution": [{}]});
        for (replicas, pod, is_users) in [
            (2, json!({"nodeSelector": {"kubernetes.io/os": "linux"}}), false),
            (2, json!({"affinity": {"podAntiAffinity": preferred}}), false),
            (1, json!({}), true),
            (2, json!({"nodeSelector": {"pool": "system"}}), true),
            (2, json!({"affinity": {"podAntiAffinity": required}}), true),
            (2, json!({"affinity": {"nodeAffinity": preferred}}), true),
            (2, json!({"topologySpreadConstraints": [{}]}), true),
        ] {
            let dns = read(&json!({"replicas": replicas, "template": {"spec": pod}}));
            assert_eq!(dns.is_placed_by_user, is_users, "{replicas} {pod}");
        }
    }
}
