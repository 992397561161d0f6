//! The text of each script. Bash acts on a host; what it is to write comes from `render`.

use crate::variants::{Parcels, ScriptName};

pub(super) const DETECT: &str = include_str!("detect.sh");
pub(super) const SNAPSHOT: &str = include_str!("snapshot.sh");
pub(super) const POD_NETWORK: &str = include_str!("pod-network");
pub(super) const BACKUP_FILES: &str =
    concat!(include_str!("../../named-files.sh"), include_str!("recovery/backup-files.sh"));
/// For `sh`. Preflight runs it too.
pub(crate) const RESOLVER: &str = include_str!("lib-resolver.sh");

const DOWNLOADER: &str = concat!(
    "DOWNLOADER=$(cat <<'PYTHON'\n",
    include_str!("download.py"),
    "PYTHON\n)\n",
    include_str!("lib-download.sh")
);
const FENCE: &str = concat!(
    "FENCE_PROGRAM=$(cat <<'PYTHON'\n",
    include_str!("fence.py"),
    "PYTHON\n)\n",
    include_str!("lib-fence.sh")
);

/// These files, one after the other.
macro_rules! files {
    ($($file:literal),*) => {
        concat!($(include_str!(concat!($file, ".sh"))),*)
    };
}

/// Likewise, each in a shell of its own, so that one may end early.
macro_rules! parts {
    ($($file:literal),*) => {
        concat!($("(\n", files!($file), ")\n"),*)
    };
}

const BASE: &str = files!("lib", "lib-change", "lib-control-plane");
const PACKAGES: &str = files!("lib-packages", "lib-haproxy");
const RUNTIME: &str =
    files!("lib-packages", "lib-forwarding", "lib-inotify", "lib-apparmor", "lib-runtime");
const KUBELET: &str = files!("lib-forwarding", "lib-resolver", "lib-kubelet");
const UPKEEP: &str = files!("maintenance/lib", "maintenance/lib-etcd");
const RESTORE: &str = files!("lib-configmap", "maintenance/lib-etcd", "recovery/lib");

/// Images come while HAProxy and the kubelet are installed. A failure waits for them, since they
/// hold the host's lock.
const PREPARE: &str = concat!(
    files!("lib-haproxy", "lib-files", "lib-images"),
    "list_images\n",
    parts!("system", "files", "runtime"),
    "pull_images &\ntrap 'wait; rm -rf \"$TMP\"' EXIT\nif $HAS_LOCAL_BALANCER; then\n",
    parts!("local-balancer"),
    "fi\n",
    parts!("kubelet"),
    "wait $!\n"
);

impl ScriptName {
    /// For `bash`.
    pub fn text(self) -> String {
        let pieces: &[&str] = match self {
            Self::Admit => &[BASE, PACKAGES, DOWNLOADER, parts!("inspect", "download", "check")],
            Self::Download => &[BASE, PACKAGES, DOWNLOADER, parts!("download", "check")],
            Self::Prepare => &[BASE, RUNTIME, KUBELET, PREPARE],
            Self::PullImages => &[BASE, files!("lib-images"), "pull_images\n"],
            Self::Init => &[BASE, files!("lib-etcd-disk", "init")],
            Self::IssueTicket => &[BASE, files!("ticket")],
            Self::Join => &[BASE, files!("lib-etcd-disk", "join")],
            Self::RevokeTickets => &[BASE, files!("revoke")],
            Self::Register => &[BASE, files!("register")],
            Self::InstallFence => &[BASE, FENCE, "install_fence\n"],
            Self::ListPodRanges => &[BASE, files!("ranges")],
            Self::Route => &[BASE, files!("network")],
            Self::AdmitToFlannel => &[BASE, files!("lib-flannel"), "admit_nodes_to_flannel\n"],
            Self::Balance => &[BASE, PACKAGES, files!("balancer")],
            Self::BalanceLocally => &[BASE, PACKAGES, files!("local-balancer")],
            Self::PlaceVirtualIp => &[BASE, PACKAGES, files!("virtual-ip")],
            Self::ReadClusterConfig => &[BASE, "retry 60 recorded_config\n"],
            Self::StoreClusterConfig => &[BASE, files!("cluster-config")],
            Self::AddCertificateNames => &[BASE, files!("lib-certificate", "names-certificate")],
            Self::PointKubelet => &[BASE, files!("endpoint-kubelet")],
            Self::PointCluster => &[BASE, files!("lib-configmap", "endpoint-cluster")],
            Self::PointAdmin => &[BASE, files!("endpoint-admin")],
            Self::LeaveEtcd => &[BASE, files!("leave-etcd")],
            Self::Uninstall => {
                &[BASE, PACKAGES, parts!("uninstall-pods", "uninstall-network", "uninstall")]
            }
            Self::SetUpRuntime => &[BASE, RUNTIME, files!("runtime")],
            Self::Upgrade => &[BASE, files!("upgrade")],
            Self::ReplaceKubelet => &[BASE, KUBELET, files!("kubelet")],
            Self::AwaitUpgraded => &[BASE, files!("settle")],
            Self::ReadFiles => &[Parcels::FUNCTIONS, files!("read-files")],
            Self::CheckSettings => &[BASE, files!("check")],
            Self::ChangeSettings => {
                &[BASE, KUBELET, files!("lib-files", "lib-runtime", "lib-certificate", "settings")]
            }
            Self::StoreSettings => &[BASE, files!("lib-configmap", "settings-shared")],
            Self::NoteStoredSettings => &[BASE, "conclude shared-settings\n"],
            Self::ApplyAddon => {
                &[BASE, DOWNLOADER, files!("lib-addon", "lib-workloads", "lib-flannel", "addon")]
            }
            Self::RemoveAddon => &[BASE, DOWNLOADER, files!("lib-addon", "addon-remove")],

            Self::Renew => &[BASE, UPKEEP, files!("maintenance/renew")],
            Self::ProveCertificates => &[BASE, UPKEEP, files!("maintenance/prove")],
            Self::IsKubeletExpiring => &[files!("maintenance/kubelet-expiring")],
            Self::RequestCertificate => &[BASE, UPKEEP, files!("maintenance/kubelet-request")],
            Self::SignCertificate => &[BASE, UPKEEP, files!("maintenance/kubelet-sign")],
            Self::InstallCertificate => &[BASE, UPKEEP, files!("maintenance/kubelet-install")],
            Self::RebootMaster => &[BASE, UPKEEP, files!("maintenance/reboot")],
            Self::FetchEtcd => &[BASE, UPKEEP, files!("maintenance/etcd-fetch")],
            Self::ReplaceEtcd => &[BASE, UPKEEP, files!("maintenance/etcd")],
            Self::IsEtcdLeader => &[BASE, UPKEEP, files!("maintenance/etcd-leads")],
            Self::PauseApi => &[BASE, UPKEEP, files!("maintenance/pause-api")],
            Self::MoveEtcdLead => &[BASE, files!("maintenance/move-lead")],
            Self::ResumeApi => &["systemctl stop ooinstall-api-pause\n"],
            Self::RaiseEtcdQuota => &[BASE, UPKEEP, files!("maintenance/raise-quota")],
            Self::ClearEtcdAlarm => &[BASE, UPKEEP, files!("maintenance/disarm")],

            Self::SeesApi => &[files!("recovery/sees-api")],
            Self::RecognisesSnapshot => &[files!("recovery/recognises")],
            Self::HasFailedRestore => &[files!("recovery/has-failed")],
            Self::ListCertificateNames => &[BASE, files!("certificate-names")],
            Self::LeaveRestoreConfig => &[BASE, files!("restore-config")],
            Self::Rebuild => &[BASE, RESTORE, files!("recovery/rebuild")],
            Self::ReceiveSnapshot => &[BASE, RESTORE, files!("recovery/receive")],
            Self::StageSnapshot => &[BASE, RESTORE, files!("recovery/stage")],
            Self::StopControlPlane => &[BASE, RESTORE, files!("recovery/stop")],
            Self::SwapData => &[BASE, RESTORE, files!("recovery/swap")],
            Self::NoteRestore => &[BASE, FENCE, files!("maintenance/note-restore")],
            Self::StopLeftOut => &[BASE, FENCE, files!("maintenance/stop-left-out")],
            Self::PointBalancer => &[BASE, PACKAGES, files!("maintenance/point-balancer")],
            Self::StartControlPlane => &[BASE, RESTORE, files!("recovery/start")],
            Self::AwaitRestoredApi => &[BASE, RESTORE, files!("recovery/await-api")],
            Self::ReconcileNodes => &[BASE, RESTORE, files!("recovery/reconcile")],
            Self::FinishRestore => &[BASE, RESTORE, files!("recovery/finish")],

            Self::ReadForeignCluster => &[Parcels::FUNCTIONS, files!("adoption/read-cluster")],
            Self::ReadForeignHost => {
                &[Parcels::FUNCTIONS, files!("../../named-files", "adoption/read-host")]
            }
            Self::TakeOver => &[BASE, files!("adoption/take-over")],
        };
        pieces.concat()
    }

    /// What a host is doing while a task waits for this.
    pub fn activity(self) -> &'static str {
        match self {
            Self::Admit | Self::Download => "downloading the programs",
            Self::Prepare => "installing packages, containerd, images and the kubelet",
            Self::PullImages => "pulling images",
            Self::Init => "creating the cluster",
            Self::IssueTicket => "issuing a join token",
            Self::Join => "joining the cluster",
            Self::RevokeTickets => "revoking the join tokens",
            Self::Register => "checking its node",
            Self::InstallFence => "installing the fence",
            Self::ListPodRanges => "reading the nodes' pod ranges",
            Self::Route | Self::AdmitToFlannel => "setting up the pod network",
            Self::Balance | Self::BalanceLocally => "configuring HAProxy",
            Self::PlaceVirtualIp => "configuring keepalived",
            Self::ReadClusterConfig | Self::ReadFiles => "reading the settings in effect",
            Self::StoreClusterConfig | Self::StoreSettings | Self::NoteStoredSettings => {
                "storing the settings"
            }
            Self::AddCertificateNames | Self::ListCertificateNames => {
                "adding names to the API's certificate"
            }
            Self::PointKubelet | Self::PointCluster | Self::PointAdmin => {
                "moving to the API's new address"
            }
            Self::LeaveEtcd => "removing the etcd member",
            Self::Uninstall => "uninstalling",
            Self::SetUpRuntime => "configuring containerd",
            Self::Upgrade => "upgrading with kubeadm",
            Self::ReplaceKubelet => "replacing the kubelet",
            Self::AwaitUpgraded => "waiting for its API server",
            Self::CheckSettings => "having kubeadm check the settings",
            Self::ChangeSettings => "changing the settings",
            Self::ApplyAddon => "applying the add-on",
            Self::RemoveAddon => "removing the add-on",
            _ => "working",
        }
    }

    /// Whether a task runs it even after another script has failed.
    pub fn cleans_up(self) -> bool {
        matches!(self, Self::RevokeTickets | Self::Uninstall)
    }
}
