//! The scripts that keep former masters out of the cluster, and that clear etcd's alarms.

use crate::config::{Cluster, Value};
use crate::variants::MemberScripts;

macro_rules! with_fence {
    ($file:literal) => {
        concat!(
            "read -r -d '' FENCE_PROGRAM <<'PYTHON' || true\n",
            include_str!("../../../../playbooks/roles/kubernetes/files/fence.py"),
            "PYTHON\n",
            with_libraries!("../../../../playbooks/roles/kubernetes/files/lib-fence.sh", $file)
        )
    };
}

pub(super) const SCRIPTS: MemberScripts = MemberScripts {
    install_fence: with_fence!("../../../../playbooks/roles/kubernetes/files/fence.sh"),
    note_restore: with_fence!("note-restore.sh"),
    stop_left_out: with_fence!("stop-left-out.sh"),
    point_balancer: with_libraries!(
        "../../../../playbooks/roles/kubernetes/files/lib-haproxy.sh",
        "point-balancer.sh"
    ),
    wanted_quota,
    raise_quota: with_libraries!("lib-etcd.sh", "raise-quota.sh"),
    disarm: with_libraries!("lib-etcd.sh", "disarm.sh"),
};

/// The last of that name counts, as on etcd's command line.
fn wanted_quota(cluster: &Cluster) -> Option<u64> {
    let settings = cluster.vars().get("kubeadm_cluster_config")?;
    let Value::List(flags) = settings.get("etcd")?.get("local")?.get("extraArgs")? else {
        return None;
    };
    let is_quota =
        |flag: &&Value| flag.get("name").and_then(Value::as_str) == Some("quota-backend-bytes");
    flags.iter().rfind(is_quota)?.get("value")?.as_str()?.parse().ok()
}
