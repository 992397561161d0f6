//! What kubeadm keeps in the cluster, less its own defaults.

use ipnet::IpNet;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::{Answered, cannot_adopt};
use crate::config::{Config, Host, Role, Value, Version, names, settings};
use crate::variants::kubernetes::blueprint::default_of;
use crate::variants::kubernetes::blueprint::variables::LOCAL_BALANCER_PORT;
use crate::variants::kubernetes::blueprint::variables::{KUBE_PROXY, KUBEADM, KUBELET};
use crate::variants::kubernetes::tree::{below, beyond, from_yaml, take};
use crate::variants::{Description, Parcels};

const USUAL_PORT: u16 = 6443;

pub(super) struct Stored {
    cluster: Json,
    kubelet: Json,
    proxy: Json,
    /// One for each kind.
    defaults: Vec<Json>,
}

impl Stored {
    pub fn read(parcels: &Parcels) -> Self {
        let defaults = parcels.text("defaults");
        let documents = serde_yaml::Deserializer::from_str(&defaults);
        Self {
            cluster: from_yaml(&parcels.text("cluster")),
            kubelet: from_yaml(&parcels.text("kubelet")),
            proxy: from_yaml(&parcels.text("proxy")),
            defaults: documents.map_while(|document| Json::deserialize(document).ok()).collect(),
        }
    }

    pub fn version(&self) -> Option<Version> {
        Version::parse(self.cluster["kubernetesVersion"].as_str()?)
    }

    pub fn describe(&self, hosts: &mut [Answered], found: &mut Description) {
        self.refuse_other_layouts(found);
        let mut cluster = self.cluster.clone();
        for key in ["kubernetesVersion", "controlPlaneEndpoint"] {
            take(&mut cluster, &[key]);
        }
        let config = &mut found.config;
        let name = self.cluster["clusterName"].as_str().unwrap_or_default();
        if name != "kubernetes" && Config::check_name(name).is_ok() {
            config.top.set(Config::NAME, name);
        }
        if let Some(Json::String(repository)) = take(&mut cluster, &["imageRepository"])
            && repository != default_of("kube_image_repository")
        {
            config.vars.set("kube_image_repository", repository);
        }
        let mut unusual_ranges = Vec::new();
        for (own, key) in
            [("podSubnet", settings::POD_CIDR), ("serviceSubnet", settings::SERVICE_CIDR)]
        {
            let ranges = take(&mut cluster, &["networking", own]).unwrap_or_default();
            let ranges = ranges.as_str().unwrap_or_default();
            let first = ranges.split(',').next().unwrap_or_default();
            if !first.is_empty() {
                config.vars.set(key, first);
            }
            // None, where the add-on hands out addresses; or two, of both families.
            if first != ranges || ranges.is_empty() {
                unusual_ranges.push((own, json!(ranges)));
            }
        }
        let mut cluster = self.beyond_defaults(&cluster).unwrap_or(json!({}));
        for (key, ranges) in unusual_ranges {
            *below(below(&mut cluster, "networking"), key) = ranges;
        }
        let mut proxy = self.proxy.clone();
        take(&mut proxy, &["clusterCIDR"]);
        let own = [
            (KUBEADM, Some(cluster).filter(|cluster| *cluster != json!({}))),
            (KUBELET, self.beyond_defaults(&self.without_derived(&self.kubelet))),
            (KUBE_PROXY, self.beyond_defaults(&proxy)),
        ];
        for (variable, tree) in own {
            if let Some(tree) = tree {
                config.vars.set(variable, Value::from_json(&tree));
            }
        }
        for (host, own) in hosts {
            let kubelet = self.without_derived(&from_yaml(&own.text("kubelet")));
            if let Some(tree) = beyond(&kubelet, &self.kubelet) {
                host.vars.set(KUBELET, Value::from_json(&tree));
            }
        }
    }

    /// Makes the config's address of the API the cluster's, and returns the balancer if it has one.
    pub fn front(&self, hosts: &[Answered], found: &mut Description) -> Option<Host> {
        let masters: Vec<&Answered> = hosts.iter().filter(|(host, _)| host.is_master()).collect();
        let ports: Vec<u16> = masters
            .iter()
            .map(|(_, own)| own.text("port").trim().parse().unwrap_or(USUAL_PORT))
            .collect();
        let port = *ports.first()?;
        if port != USUAL_PORT {
            found.config.vars.set("kube_api_port", i64::from(port));
        }
        let (name, front_port) =
            match names::destination(self.cluster["controlPlaneEndpoint"].as_str()?) {
                Ok((name, front_port)) => (name, front_port.unwrap_or(port)),
                Err(_) => return None,
            };
        let has_our_network = masters.iter().any(|(_, own)| !own.text("network").is_empty());
        if name == "127.0.0.1" && has_our_network {
            found.config.vars.set(LOCAL_BALANCER_PORT, i64::from(front_port));
            return None;
        }
        if ports.iter().any(|own| *own != front_port) {
            let message = format!(
                "the API is reached at {name}:{front_port}, but a control-plane host serves it on another port"
            );
            found.refusals.push(cannot_adopt(
                message,
                "ooinstall knows one port for both; make them the same",
            ));
        }
        match &masters[..] {
            [(only, _)] if only.ip() == Some(&name) => None,
            _ if hosts
                .iter()
                .any(|(host, _)| host.own_names().any(|own| own.eq_ignore_ascii_case(&name))) =>
            {
                found.config.vars.set("kube_api_host", Value::from(name));
                None
            }
            _ => {
                found.left_alone.push(format!(
                    "the balancer or address {name}, which you must tell of new control-plane hosts"
                ));
                let mut balancer = Host::new(name, [Role::Balancer]);
                balancer.preconfigured = true;
                Some(balancer)
            }
        }
    }

    fn refuse_other_layouts(&self, found: &mut Description) {
        if !self.cluster["etcd"]["external"].is_null() {
            let fix = "ooinstall runs etcd only on the control plane";
            found.refusals.push(cannot_adopt("its etcd is outside the cluster", fix));
        }
        if self.cluster["certificatesDir"] != "/etc/kubernetes/pki" {
            let message = format!("its certificates are in {}", self.cluster["certificatesDir"]);
            found
                .refusals
                .push(cannot_adopt(message, "ooinstall looks only in /etc/kubernetes/pki"));
        }
        if self.defaults.len() < 3 {
            found.refusals.push(cannot_adopt(
                "`kubeadm config print init-defaults` fails on this host",
                "mend that first",
            ));
        }
    }

    fn beyond_defaults(&self, own: &Json) -> Option<Json> {
        let defaults = self.defaults.iter().find(|defaults| defaults["kind"] == own["kind"]);
        beyond(own, defaults.unwrap_or(&Json::Null))
    }

    /// Without what kubeadm works out for each cluster or host.
    fn without_derived(&self, kubelet: &Json) -> Json {
        let mut kubelet = kubelet.clone();
        let services = self.cluster["networking"]["serviceSubnet"].as_str().unwrap_or_default();
        let services = services.split(',').next().and_then(|range| range.parse::<IpNet>().ok());
        let usual_dns = services.and_then(tenth);
        let derived = [
            ("clusterDNS", json!([usual_dns])),
            ("clusterDomain", self.cluster["networking"]["dnsDomain"].clone()),
            ("resolvConf", json!("/run/systemd/resolve/resolv.conf")),
            ("containerRuntimeEndpoint", kubelet["containerRuntimeEndpoint"].clone()),
        ];
        for (key, usual) in derived {
            if kubelet[key] == usual {
                take(&mut kubelet, &[key]);
            }
        }
        kubelet
    }
}

/// Where kubeadm puts DNS. An IPv6 range counts its own address among its hosts.
fn tenth(range: IpNet) -> Option<String> {
    let address = range.hosts().filter(|address| *address != range.network()).nth(9)?;
    Some(address.to_string())
}
