//! kubeadm's documents: ours, with the user's settings merged over them.

use indexmap::IndexSet;
use serde_json::{Value as Json, json};

use super::HostBlueprint;
use super::variables::{INIT, JOIN, KUBE_PROXY, KUBEADM, KUBELET, REPOSITORY, UPGRADE};
use crate::config::names::Checked;
use crate::config::{Cluster, Endpoint, Taint};
use crate::variants::MASTER_TAINT;
use crate::variants::kubernetes::tree::{extended, merged, take, text_of, texts};

pub(in crate::variants::kubernetes) const KUBEADM_API: &str = "kubeadm.k8s.io/v1beta4";
pub(super) const KUBELET_API: &str = "kubelet.config.k8s.io/v1beta1";
pub(super) const PROXY_API: &str = "kubeproxy.config.k8s.io/v1alpha1";
pub(in crate::variants::kubernetes) const CRI_SOCKET: &str =
    "unix:///run/containerd/containerd.sock";

impl HostBlueprint<'_> {
    pub fn cluster_config(self) -> Checked<Json> {
        let shared = self.shared;
        let derived = json!({
            "apiVersion": KUBEADM_API,
            "kind": "ClusterConfiguration",
            "kubernetesVersion": shared.version(),
            "controlPlaneEndpoint": shared.endpoint()?,
        });
        let usual = json!({
            "imageRepository": self.text(REPOSITORY)?,
            "networking": {"podSubnet": shared.pod_cidr()?, "serviceSubnet": shared.service_cidr()?},
            "apiServer": {"certSANs": self.own_certificate_names()?},
        });
        // A pasted copy says the same, but perhaps in a spelling that a script would not know.
        let whole = extended(merged(derived.clone(), usual), self.map(KUBEADM)?);
        Ok(merged(whole, derived))
    }

    /// Without those in `kubeadm_cluster_config`.
    pub fn own_certificate_names(self) -> Checked<Vec<String>> {
        Ok(match self.part("kube_cert_sans", &[])? {
            Json::Null => Vec::from_iter(certificate_names(self.shared.cluster)),
            own => texts(&own).map(str::to_owned).collect(),
        })
    }

    /// One of a component's `extraArgs`. The last of that name counts, as on its command line.
    pub fn flag(self, component: &[&str], name: &str) -> Option<String> {
        let flags = self.known(KUBEADM, &[component, &["extraArgs"]].concat());
        Some(text_of(&flags.as_array()?.iter().rfind(|flag| flag["name"] == name)?["value"]))
    }

    /// For a cluster that runs with `stored`. What only an upgrade or a move changes stays as it is,
    /// and its certificates keep every name but the `dropped` ones.
    pub fn running_config(self, stored: &Json, dropped: &[&str]) -> Checked<Json> {
        let wanted = self.cluster_config()?;
        if !self.host.is_master() {
            return Ok(merged(
                stored.clone(),
                json!({"imageRepository": wanted["imageRepository"]}),
            ));
        }
        let kept = texts(&stored["apiServer"]["certSANs"]).filter(|name| !dropped.contains(name));
        let names: IndexSet<&str> = kept.chain(texts(&wanted["apiServer"]["certSANs"])).collect();
        let fixed = json!({
            "kubernetesVersion": stored["kubernetesVersion"],
            "controlPlaneEndpoint": stored["controlPlaneEndpoint"].as_str().unwrap_or_default(),
            "certificatesDir": stored["certificatesDir"],
            "networking": stored["networking"],
            "apiServer": {"certSANs": names},
        });
        Ok(merged(wanted, fixed))
    }

    /// Who the host is, for a phase of `kubeadm init`.
    pub fn identity(self) -> Checked<Json> {
        Ok(json!({
            "apiVersion": KUBEADM_API,
            "kind": "InitConfiguration",
            "nodeRegistration": self.registration()?,
            "localAPIEndpoint": self.own_api()?,
        }))
    }

    pub fn init_config(self) -> Checked<Json> {
        let usual = merged(self.identity()?, json!({"bootstrapTokens": [{"ttl": "1m"}]}));
        Ok(extended(usual, self.map(INIT)?))
    }

    pub fn running_init_config(self) -> Checked<Json> {
        let patches = self.part(INIT, &["patches"])?;
        let own = if patches.is_null() { json!({}) } else { json!({"patches": patches}) };
        Ok(merged(self.identity()?, own))
    }

    /// `discovery` is the path of a kubeconfig with the token. Only a master uses the key.
    pub fn join_config(self, discovery: &str, certificate_key: &str) -> Checked<Json> {
        let usual = json!({
            "apiVersion": KUBEADM_API,
            "kind": "JoinConfiguration",
            "nodeRegistration": self.registration()?,
            "discovery": {"file": {"kubeConfigPath": discovery}},
        });
        let mut config = extended(usual, self.map(JOIN)?);
        if !self.host.is_master() {
            take(&mut config, &["controlPlane"]);
            return Ok(config);
        }
        let own = json!({"localAPIEndpoint": self.own_api()?, "certificateKey": certificate_key});
        Ok(merged(config, json!({"controlPlane": own})))
    }

    pub fn upgrade_config(self) -> Checked<Json> {
        let waiver = json!({"ignorePreflightErrors": self.waived_checks()?});
        let usual = json!({
            "apiVersion": KUBEADM_API,
            "kind": "UpgradeConfiguration",
            "apply": waiver,
            "node": waiver,
        });
        Ok(extended(usual, self.map(UPGRADE)?))
    }

    /// With the settings of its pool.
    pub fn own_kubelet_config(self) -> Checked<Json> {
        self.map(KUBELET).map(kubelet_document)
    }

    pub fn shared_kubelet_config(self) -> Checked<Json> {
        self.shared.kubelet().map(kubelet_document)
    }

    pub fn proxy_config(self) -> Checked<Json> {
        let head = json!({"apiVersion": PROXY_API, "kind": "KubeProxyConfiguration"});
        Ok(merged(head, self.map(KUBE_PROXY)?))
    }

    pub fn etcd_folder(self) -> Checked<String> {
        let own = self.part(KUBEADM, &["etcd", "local", "dataDir"])?;
        Ok(own.as_str().unwrap_or("/var/lib/etcd").to_owned())
    }

    pub fn image_repository(self) -> Checked<String> {
        match self.part(KUBEADM, &["imageRepository"])? {
            Json::String(own) => Ok(own),
            _ => self.text(REPOSITORY),
        }
    }

    fn registration(self) -> Checked<Json> {
        let mut registration = json!({
            "name": self.name()?,
            "ignorePreflightErrors": self.waived_checks()?,
            "criSocket": CRI_SOCKET,
            "kubeletExtraArgs": [{"name": "node-ip", "value": self.address()?}],
        });
        let taints = self.taints();
        if !taints.is_empty() {
            registration["taints"] = json!(taints);
        }
        Ok(registration)
    }

    /// For the node to register with, so that no pod gets there first.
    fn taints(self) -> Vec<Json> {
        let mut taints = self.shared.cluster.taints_of(self.host).unwrap_or_default();
        // kubeadm adds this one only where it is given none.
        if self.host.is_master()
            && !taints.is_empty()
            && let Ok(taint) = Taint::parse(MASTER_TAINT)
            && taints.iter().all(|own| own.identity() != taint.identity())
        {
            taints.push(taint);
        }
        let as_map = |own: Taint| json!({"key": own.key, "value": own.value, "effect": own.effect});
        taints.into_iter().map(as_map).collect()
    }

    /// A kubelet that is told to accept cgroup v1 would still be stopped by kubeadm's own check.
    fn waived_checks(self) -> Checked<Vec<&'static str>> {
        Ok(Vec::from_iter(self.accepts_cgroup_v1()?.then_some("SystemVerification")))
    }

    fn own_api(self) -> Checked<Json> {
        Ok(json!({"advertiseAddress": self.address()?, "bindPort": self.shared.api_port()?}))
    }
}

fn kubelet_document(settings: Json) -> Json {
    merged(json!({"apiVersion": KUBELET_API, "kind": "KubeletConfiguration"}), settings)
}

/// Every name that a client may reach the API by.
pub(in crate::variants::kubernetes) fn certificate_names(cluster: &Cluster) -> IndexSet<String> {
    // Behind local balancers no master is the front, and each has its own names anyway.
    let front = cluster.endpoint().filter(|_| !cluster.has_local_balancers());
    let names = front.into_iter().flat_map(Endpoint::machine_names);
    let names = names.filter(|name| !name.contains('_')).map(str::to_ascii_lowercase);
    names.chain(cluster.virtual_ip().map(|address| address.to_string())).collect()
}
