//! What each of the built-in variant's scripts does on a simulated machine. Like the real ones,
//! they know only their inputs and files.

use serde_json::Value as Json;

use super::world::{Machine, World};
use super::{adoption, etcd_lead, maintenance, members, recovery, setup};
use crate::variants::{Input, Script, ScriptName};

/// What a script prints, or why it fails.
pub type Printed = Result<String, String>;

/// One run of a script.
pub struct Call<'a> {
    pub world: &'a mut World,
    /// As it was before.
    pub machine: &'a Machine,
    script: &'a Script,
}

pub fn run(world: &mut World, machine: &Machine, script: &Script) -> Printed {
    use ScriptName::*;
    if let Some(answer) = machine.faulty_answer(&format!("{:?}", script.name)) {
        return answer;
    }
    let mut call = Call { world, machine, script };
    let call = &mut call;
    let yes_if = |is_so: bool| Ok(if is_so { "yes" } else { "no" }.to_owned());
    let printed = match script.name {
        Admit => setup::admit(call),
        Prepare => setup::prepare(call),
        Init => setup::init(call),
        IssueTicket => call.cluster().map(|cluster| format!("token {cluster}")),
        Join => setup::join(call),
        Register => setup::register(call),
        ListPodRanges => setup::list_pod_ranges(call),
        Route => setup::route(call),
        Balance => setup::balance(call),
        BalanceLocally => setup::balance_locally(call),
        PlaceVirtualIp => setup::place_virtual_ip(call),
        ReadClusterConfig => setup::read_cluster_config(call),
        PointKubelet => setup::point(call, !call.is("MASTER")),
        PointAdmin => setup::point(call, true),
        LeaveEtcd => setup::leave_etcd(call),
        Uninstall => setup::uninstall(call),
        Upgrade => setup::upgrade(call),
        ReadFiles => setup::read_files(call),
        ChangeSettings => setup::change_settings(call),
        StoreSettings => setup::store_settings(call),
        NoteStoredSettings => setup::note_stored_settings(call),
        ApplyAddon => setup::apply_addon(call),
        RemoveAddon => setup::remove_addon(call),

        Renew => maintenance::renew(call),
        ProveCertificates => call.cluster().map(|_| "2030-01-01 00:00 UTC".into()),
        IsKubeletExpiring => yes_if(machine.has_expired_kubelet),
        RequestCertificate | SignCertificate => Ok("pem".into()),
        InstallCertificate => maintenance::certify(call),
        RebootMaster => Ok(maintenance::reboot(call.world, machine)),
        ReplaceEtcd => maintenance::replace_etcd(call),
        IsEtcdLeader => yes_if(call.world.leads(machine)),
        PauseApi => etcd_lead::pause(call, true),
        MoveEtcdLead => etcd_lead::hand_over(call),
        ResumeApi => etcd_lead::pause(call, false),
        InstallFence => members::install_fence(call),
        NoteRestore => members::note_restore(call),
        StopLeftOut => members::stop_left_out(call),
        PointBalancer => members::point_balancer(call),
        RaiseEtcdQuota => members::raise_quota(call),
        ClearEtcdAlarm => members::clear_alarm(call),

        SeesApi => yes_if(recovery::sees_api(call)),
        RecognisesSnapshot => yes_if(true),
        HasFailedRestore => yes_if(machine.recovery.has_failed),
        LeaveRestoreConfig => recovery::leave_config(call),
        Rebuild => recovery::rebuild(call),
        ReceiveSnapshot => Ok(format!("/stage\n{}={}\n", call.text("NODE_NAME"), machine.address)),
        StageSnapshot => recovery::stage(call),
        StopControlPlane => recovery::stop(call),
        SwapData => recovery::swap(call),
        StartControlPlane => recovery::start(call),
        AwaitRestoredApi => recovery::await_api(call),
        ReconcileNodes => recovery::reconcile(call),
        FinishRestore => recovery::finish(call),

        ReadForeignCluster => adoption::read_cluster(call),
        ReadForeignHost => Ok(adoption::read_host()),
        TakeOver => adoption::take_over(call),

        // These need the API, and change nothing that the world has.
        RevokeTickets | AdmitToFlannel | StoreClusterConfig | PointCluster => {
            call.cluster().map(|_| String::new())
        }
        Download | PullImages | CheckSettings | SetUpRuntime | ReplaceKubelet | AwaitUpgraded
        | AddCertificateNames | ListCertificateNames | FetchEtcd => Ok(String::new()),
    }?;
    for file in &script.files {
        world.files.insert((machine.name.clone(), file.path.clone()), format!("{}\n", file.text));
    }
    Ok(printed)
}

impl<'a> Call<'a> {
    pub fn text(&self, name: &str) -> &'a str {
        let Input::Text(text) = self.input(name) else { panic!("{name} is a list") };
        text
    }

    pub fn list(&self, name: &str) -> &'a [String] {
        let Input::List(items) = self.input(name) else { panic!("{name} is no list") };
        items
    }

    pub fn is(&self, name: &str) -> bool {
        self.text(name).parse().unwrap()
    }

    /// The first of kubeadm's documents.
    pub fn document(&self) -> Json {
        serde_json::from_str(self.text("KUBEADM_CONFIG").lines().nth(1).unwrap()).unwrap()
    }

    pub fn file(&self, path: &str) -> Option<&'a str> {
        self.script.files.iter().find(|file| file.path == path).map(|file| file.text.as_str())
    }

    pub fn own(&mut self) -> &mut Machine {
        self.world.machine_mut(&self.machine.name)
    }

    /// The one whose API this machine serves.
    pub fn cluster(&self) -> Result<usize, String> {
        self.world.served_by(self.machine).ok_or("its API does not answer".into())
    }

    /// Notes an effect on this machine.
    pub fn did(&mut self, verb: &str) -> Printed {
        self.world.did(format!("{verb} {}", self.machine.name));
        Ok(String::new())
    }

    fn input(&self, name: &str) -> &'a Input {
        let found = self.script.inputs.iter().rfind(|(own, _)| *own == name);
        &found.unwrap_or_else(|| panic!("{:?} has no {name}", self.script.name)).1
    }
}
