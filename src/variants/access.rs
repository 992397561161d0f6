//! How to ask a running cluster, with only SSH to reach it by.
//!
//! Every command here is `sh`, and runs as root on a master or an etcd member.

/// Marks a dedicated node with `schedulable: false`, for playbooks that can taint but not cordon.
pub(crate) const UNSCHEDULABLE_TAINT: &str = "ooinstall.io/unschedulable=true:NoSchedule";

pub(crate) const MASTER_TAINT: &str = "node-role.kubernetes.io/control-plane:NoSchedule";

/// The way to a cluster's API. Start from [`Access::new`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Access {
    /// The client program, such as `kubectl` or `k3s kubectl`.
    pub client: String,
    /// The administrator's kubeconfig on a master.
    pub kubeconfig: String,
    /// The client's flags for checking a server's certificate whatever address it is reached by.
    pub any_address_flags: &'static str,
    /// A command that succeeds if the API server at `$server` is ready; `$client` is set too.
    pub health: &'static str,
    /// The client's words for draining a node.
    pub drain: &'static str,
    /// What precedes `cordon` and `uncordon`.
    pub admin: &'static str,
    /// The taint that keeps pods off a master; without one, masters are cordoned.
    pub master_taint: Option<&'static str>,
    /// The certificates on a master whose expiry `status` shows, as shell patterns.
    pub certificates: &'static str,
    /// The way to etcd. Without it, no plan may touch an etcd member.
    pub etcd: Option<EtcdAccess>,
    /// Nodes stay NotReady until the user adds a pod network, so that is no failure.
    pub awaits_pod_network: bool,
    /// The client's flag that names a kubeconfig.
    pub(crate) kubeconfig_flag: &'static str,
    /// Reads may go by curl, with the certificate in `kubeconfig`.
    pub(crate) admits_curl: bool,
    /// The API servers' own port, if it may differ from `Cluster::api_port`.
    pub(crate) own_port: Option<u16>,
    /// What must run on each master beside the API server.
    pub(crate) components: Vec<Component>,
    /// The client and the API are recent enough to show heartbeats and workloads, and to make test
    /// pods.
    pub(crate) shows_workloads: bool,
    /// Kubelets report through Leases; before Kubernetes 1.14, through their nodes.
    pub(crate) has_leases: bool,
    /// The playbooks deploy DNS pods, so their absence is a fault.
    pub(crate) has_dns: bool,
    /// Those are kubeadm's CoreDNS, which ooinstall keeps on several nodes.
    pub(crate) places_dns: bool,
    /// The API's own Service answers for DNS too.
    pub(crate) has_dns_in_api: bool,
    /// One whose pods may run on every node.
    pub(crate) test_namespace: Option<&'static str>,
}

#[derive(Clone, Debug)]
pub(crate) struct Component {
    pub name: &'static str,
    /// A command that succeeds if it is healthy on this master.
    pub health: String,
}

impl Component {
    /// The scheduler and the controller manager, on their usual ports unless a static pod names
    /// another.
    pub fn usual() -> Vec<Self> {
        let of = |name, manifest: &str, usual: u16| {
            let named = format!(
                "sed -n 's/.*--secure-port=//p' /etc/kubernetes/manifests/{manifest}.yaml 2>/dev/null"
            );
            Self::on_port(name, &format!("$({named} | grep . || echo {usual})"))
        };
        vec![
            of("scheduler", "kube-scheduler", 10259),
            of("controller manager", "kube-controller-manager", 10257),
        ]
    }

    /// One that answers `/healthz` to anyone, on loopback or on the host's own address.
    pub fn on_port(name: &'static str, port: &str) -> Self {
        let curl = "curl -gksS --fail --noproxy '*' --max-time 5 -o /dev/null";
        let health = format!(
            r#"port={port}; {curl} "https://127.0.0.1:$port/healthz" || {curl} "https://$address:$port/healthz" 2>/dev/null"#
        );
        Self { name, health }
    }
}

impl Access {
    /// A current Kubernetes, asked through `client`.
    pub fn new(client: &str, kubeconfig: &str) -> Self {
        Self {
            client: client.to_owned(),
            kubeconfig: kubeconfig.to_owned(),
            any_address_flags: "--tls-server-name kubernetes",
            health: r#"$client --server "$server" get --raw /readyz"#,
            drain: "drain --ignore-daemonsets --delete-emptydir-data",
            admin: "",
            master_taint: Some(MASTER_TAINT),
            certificates: "",
            etcd: None,
            awaits_pod_network: false,
            kubeconfig_flag: "--kubeconfig",
            admits_curl: false,
            own_port: None,
            components: Vec::new(),
            shows_workloads: true,
            has_leases: true,
            has_dns: false,
            places_dns: false,
            has_dns_in_api: false,
            test_namespace: Some("kube-system"),
        }
    }

    /// The client's words for `cordon`, `uncordon` or a drain.
    pub(crate) fn admin_words(&self, verb: &str) -> String {
        format!("{} {verb}", self.admin).trim().to_owned()
    }

    /// `evicts_bare_pods` also deletes pods that nothing would start again.
    pub(crate) fn drain_words(
        &self,
        timeout: std::time::Duration,
        evicts_bare_pods: bool,
    ) -> String {
        let force = if evicts_bare_pods { " --force" } else { "" };
        format!("{}{force} --timeout={}s", self.admin_words(self.drain), timeout.as_secs())
    }
}

/// Commands for an etcd member, on which `$address` is the host's own, ready for a URL.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EtcdAccess {
    /// Prints the members as the peer port's `/members` does.
    pub members: String,
    /// Prints this member's `/health`.
    pub health: String,
    /// Likewise, as if it had no alarm.
    pub(crate) health_despite_alarm: String,
    /// Saves a snapshot as the file `$snapshot`, in a folder that exists. It runs in a subshell.
    pub snapshot: String,
}

impl EtcdAccess {
    pub(super) const WITHOUT_ALARMS: &str = "?exclude=NOSPACE&exclude=CORRUPT";

    /// An etcd on the usual ports, whose client and peer ports both accept this certificate.
    pub fn new(ca: &str, certificate: &str, key: &str, snapshot: &str) -> Self {
        let curl = Self::curl(ca, certificate, key);
        Self {
            members: format!(r#"{curl} -g "https://$address:2380/members""#),
            health: format!(r#"{curl} -g "https://$address:2379/health""#),
            health_despite_alarm: format!(
                r#"{curl} -g "https://$address:2379/health{}""#,
                Self::WITHOUT_ALARMS
            ),
            snapshot: snapshot.to_owned(),
        }
    }

    /// The command that asks either port, less its URL.
    pub(super) fn curl(ca: &str, certificate: &str, key: &str) -> String {
        // The peer port offers HTTP/2 and then fails at it. A curl too old for the flag has no
        // HTTP/2.
        let protocol = "$(curl --http1.1 --version >/dev/null 2>&1 && echo --http1.1)";
        format!(
            "curl -sS {protocol} --noproxy '*' --max-time 5 --cacert {ca} --cert {certificate} --key {key}"
        )
    }
}
