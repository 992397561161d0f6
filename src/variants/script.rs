//! What the built-in variant sends to a host: a script by its name, with its inputs and files.

/// Each has its text in `kubernetes/host`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ScriptName {
    /// Refuses a host that cannot be installed, and then does as `Download`. Prints `member` if the
    /// host is in a cluster.
    Admit,
    /// Fetches and verifies the programs, and has kubeadm check the settings. It installs nothing.
    Download,
    Prepare,
    PullImages,
    Init,
    /// Prints a token and the cluster's authority.
    IssueTicket,
    Join,
    RevokeTickets,
    /// For a member whose node may have been deleted.
    Register,
    InstallFence,
    /// Prints each node's name, pod range and address.
    ListPodRanges,
    Route,
    AdmitToFlannel,
    Balance,
    BalanceLocally,
    PlaceVirtualIp,
    /// Prints kubeadm's `ClusterConfiguration`.
    ReadClusterConfig,
    StoreClusterConfig,
    AddCertificateNames,
    PointKubelet,
    PointCluster,
    PointAdmin,
    LeaveEtcd,
    Uninstall,
    SetUpRuntime,
    Upgrade,
    ReplaceKubelet,
    AwaitUpgraded,
    /// Gives those of `$PATHS` that exist, as parcels.
    ReadFiles,
    CheckSettings,
    ChangeSettings,
    StoreSettings,
    NoteStoredSettings,
    ApplyAddon,
    RemoveAddon,

    /// Renews a master's certificates, and restarts what holds one. It stops no etcd member.
    Renew,
    /// Fails unless a master serves the certificates that it has, and prints when they end.
    ProveCertificates,
    /// Prints `yes` if the kubelet's certificate has expired, or soon will.
    IsKubeletExpiring,
    /// Prints the kubelet's request for a certificate.
    RequestCertificate,
    /// On a master: prints the certificate for `$REQUEST`, if that is the node `$REQUESTER`'s.
    SignCertificate,
    /// Restarts the kubelet with `$CERTIFICATE`.
    InstallCertificate,
    /// Reboots one master of several, without failing a request.
    RebootMaster,
    /// Downloads `$ETCD_VERSION`, changing nothing that runs.
    FetchEtcd,
    /// Restarts a master's etcd as `$ETCD_VERSION`, or leaves it as it was.
    ReplaceEtcd,
    /// Prints `yes` if a master's etcd leads.
    IsEtcdLeader,
    /// For a few seconds at most.
    PauseApi,
    /// On the leader: hands the lead to the member whose decimal id is `$SUCCESSOR`.
    MoveEtcdLead,
    ResumeApi,
    /// Restarts a master's etcd with the quota `$QUOTA`.
    RaiseEtcdQuota,
    ClearEtcdAlarm,

    /// Prints `yes` if this node reaches an API server.
    SeesApi,
    /// Prints `yes` if the snapshot `$SNAPSHOT` is of this master's cluster.
    RecognisesSnapshot,
    /// Prints `yes` if an earlier attempt made a master of this machine, which did not come up.
    HasFailedRestore,
    ListCertificateNames,
    LeaveRestoreConfig,
    /// Makes a stopped master of a prepared machine, with `$FILES`: lines of a mode, base64 and a
    /// path. A manifest that is not among them is made from the config.
    Rebuild,
    /// Fails unless the master could take a snapshot of `$SIZE` bytes. Prints where that is to be
    /// put, and then its etcd member as `NAME=URL`.
    ReceiveSnapshot,
    /// Turns that snapshot into the data of one of `$MEMBERS`, beside the present data.
    StageSnapshot,
    /// So that not even a reboot starts it.
    StopControlPlane,
    /// Puts the staged data in place, and prints the snapshot that undoes the restore, or an empty
    /// line; and then each folder in which former data is kept.
    SwapData,
    /// Gives a master its fence, and notes that its data has just been restored.
    NoteRestore,
    /// Stops a master that the cluster has gone on without.
    StopLeftOut,
    /// Has a balancer send to `$SERVERS`. `$IS_LOCAL` says which kind it is.
    PointBalancer,
    StartControlPlane,
    AwaitRestoredApi,
    /// On one master: corrects what the restored data says of the hosts.
    ReconcileNodes,
    /// Ends what `detect` reports as `restoring`.
    FinishRestore,

    /// These two give parcels, and change nothing: on one master, and on each host.
    ReadForeignCluster,
    ReadForeignHost,
    /// Makes a host ours, and restarts nothing. `$RUNTIME_IS_READ` says whether the config has all
    /// of its container runtime's settings.
    TakeOver,
}

/// It may hold secrets.
#[derive(Clone, Debug)]
pub(crate) struct Script {
    pub name: ScriptName,
    /// Its shell variables.
    pub inputs: Vec<(&'static str, Input)>,
    pub files: Vec<RenderedFile>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Input {
    Text(String),
    List(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RenderedFile {
    pub path: String,
    /// A host adds a line's end.
    pub text: String,
    /// Only root may read it.
    pub is_secret: bool,
}

impl Script {
    pub fn new(name: ScriptName) -> Self {
        Self { name, inputs: Vec::new(), files: Vec::new() }
    }

    /// A flag becomes `true` or `false`, which the script runs.
    #[must_use]
    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.inputs.push((name, Input::Text(value.to_string())));
        self
    }

    #[must_use]
    pub fn with_list(
        mut self,
        name: &'static str,
        items: impl IntoIterator<Item = impl ToString>,
    ) -> Self {
        let items = items.into_iter().map(|item| item.to_string());
        self.inputs.push((name, Input::List(items.collect())));
        self
    }

    #[must_use]
    pub fn with_files(mut self, files: impl IntoIterator<Item = RenderedFile>) -> Self {
        self.files.extend(files);
        self
    }

    /// The lines of a script's output that are meant for the user.
    pub fn notices_in(output: &str) -> impl Iterator<Item = &str> {
        output.lines().filter_map(|line| line.strip_prefix("ooinstall notice: "))
    }

    /// Those that say what it has changed. The rest is data, and may be secret.
    pub fn changes_in(output: &str) -> impl Iterator<Item = &str> {
        output.lines().filter(|line| line.starts_with("changed: "))
    }

    /// With what every script knows of its host.
    #[must_use]
    pub fn on_node(self, name: &str, address: &str, api_port: u16) -> Self {
        let api = format!("https://{}:{api_port}", crate::config::names::in_url(address));
        self.with("NODE_NAME", name).with("NODE_IP", address).with("OWN_API", api)
    }
}

impl RenderedFile {
    pub fn public(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into(), is_secret: false }
    }

    pub fn secret(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self { is_secret: true, ..Self::public(path, text) }
    }
}
