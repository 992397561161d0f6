//! What the scripts of backup, restore and diagnose do on a simulated machine.

use std::io::{self, Cursor, Read, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use super::scripts::{Call, Printed};
use super::setup::install_of;
use super::world::{EtcdMember, Install, Machine, World, parcel};
use crate::remote::Channel;
use crate::variants::ScriptName;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recovery {
    pub last_backup: Option<String>,
    pub is_restoring: bool,
    pub is_stopped: bool,
    /// What it is once it has been rebuilt and started.
    pub to_be: Option<Install>,
    /// Its API server has the flag for `KEY_FILE`.
    pub encrypts: bool,
    pub key_file: Option<String>,
    /// Those beside its snapshots, each with its path.
    pub key_notes: Vec<(String, String)>,
    /// Each time that its files have been read, it gets the last of these.
    pub coming_key_files: Vec<String>,
    /// The manifests that a rebuild takes over do not work on it; the config's do.
    pub rejects_copied_manifests: bool,
    has_copied_manifests: bool,
    pub has_failed: bool,
    /// A snapshot's checksum, and the members that it was unpacked for.
    staged: Option<(String, String)>,
    /// Likewise, once that is its data.
    data: Option<(String, String)>,
}

const KEY_FILE: &str = "/srv/keys/enc.yml";
const API_MANIFEST: &str = "/etc/kubernetes/manifests/kube-apiserver.yaml";

struct Finished(Cursor<Vec<u8>>);

/// A download gets a snapshot; an upload is swallowed.
pub fn open(world: &mut World, machine: &Machine, script: &str) -> Box<dyn Channel> {
    let mut bytes = Vec::new();
    if script.contains("/dev/fd/3") {
        let cluster = machine.cluster().unwrap();
        let body = format!("{:512}", world.snapshots.len());
        let file = [body.as_bytes(), &Sha256::digest(&body)].concat();
        let sum = hex::encode(Sha256::digest(&file));
        world.snapshots.push((sum, cluster, world.clusters[cluster].clone()));
        bytes = [format!("{:20} {:20}\n", file.len(), 1_700_000_000).into_bytes(), file].concat();
    }
    Box::new(Finished(Cursor::new(bytes)))
}

/// `None` for any other command.
pub fn answer(
    world: &mut World,
    machine: &Machine,
    script: &str,
) -> Option<Result<String, String>> {
    let (name, has) = (machine.name.as_str(), |words: &str| script.contains(words));
    Some(Ok(if has("# Looks for the causes") {
        machine.symptoms.iter().map(|(name, text)| parcel(name, text)).collect()
    } else if let Some(rest) = script.strip_prefix("key_note=") {
        let [note, path] = &Vec::from_iter(shlex::Shlex::new(rest).take(2))[..] else { panic!() };
        let path = path.trim_start_matches("path=").to_owned();
        world.machine_mut(name).recovery.key_notes.push((path, note.clone()));
        String::new()
    } else if has("| give_files") && has("db.keys") {
        let notes = machine.recovery.key_notes.iter().filter(|(path, _)| has(path));
        notes.take(1).map(|(path, note)| parcel(&format!("file 600 {path}"), note)).collect()
    } else if has("| give_files") {
        let own = &mut world.machine_mut(name).recovery;
        own.key_file = own.coming_key_files.pop().or(own.key_file.take());
        files(machine)
            .iter()
            .map(|(path, text)| parcel(&format!("file 600 {path}"), text))
            .collect()
    } else if let Some(rest) = script.strip_prefix("backup=") {
        world.machine_mut(name).recovery.last_backup = shlex::Shlex::new(rest).next();
        String::new()
    } else {
        return None;
    }))
}

/// A master's keys and settings.
fn files(machine: &Machine) -> Vec<(String, String)> {
    let own = &machine.recovery;
    let install = machine.install.as_ref().or(own.to_be.as_ref()).unwrap();
    let mut flags = format!(
        "--advertise-address={}, --cluster-cidr=10.244.0.0/16, --service-cluster-ip-range=10.96.0.0/12",
        machine.address
    );
    if own.encrypts {
        flags += &format!(", --encryption-provider-config={KEY_FILE}");
    }
    let manifest = format!(
        "spec: {{containers: [{{image: 'pod:v{}', command: [{flags}]}}]}}",
        install.version
    );
    let mut files = vec![("/etc/kubernetes/pki/ca.key".to_owned(), install.cluster.to_string())];
    for pod in ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"] {
        files.push((format!("/etc/kubernetes/manifests/{pod}.yaml"), manifest.clone()));
    }
    files.extend(own.key_file.clone().map(|text| (KEY_FILE.to_owned(), text)));
    let lists = machine.lists.iter();
    files.extend(lists.map(|(name, list)| (format!("/etc/ooinstall/{name}"), list.clone())));
    files
}

pub fn sees_api(call: &Call) -> bool {
    let install = call.machine.install.as_ref();
    install.is_some_and(|own| call.world.reached_from(call.machine, &own.endpoint).is_some())
}

pub fn leave_config(call: &mut Call) -> Printed {
    let to_be = install_of(call, usize::MAX, &call.document()["controlPlaneEndpoint"]);
    call.own().recovery.is_restoring = true;
    call.own().recovery.to_be = Some(to_be);
    Ok(String::new())
}

pub fn rebuild(call: &mut Call) -> Printed {
    let lines = call.text("FILES");
    let own = &mut call.own().recovery;
    let file = |path: &str| {
        let line = lines.lines().find(|line| line.ends_with(path))?;
        String::from_utf8(BASE64_STANDARD.decode(line.split([':', ' ']).nth(2)?).ok()?).ok()
    };
    own.to_be.as_mut().unwrap().cluster = file("/ca.key").unwrap().parse().unwrap();
    own.has_copied_manifests = file(API_MANIFEST).is_some();
    own.encrypts = file(API_MANIFEST).is_some_and(|manifest| manifest.contains(KEY_FILE));
    own.key_file = file(KEY_FILE).or(own.key_file.take());
    call.did("rebuild")
}

pub fn stage(call: &mut Call) -> Printed {
    call.own().recovery.staged = Some((call.text("SHA256").into(), call.text("MEMBERS").into()));
    call.did("stage")
}

pub fn stop(call: &mut Call) -> Printed {
    call.own().recovery.is_stopped = true;
    call.own().recovery.is_restoring = true;
    call.did("stop")
}

pub fn await_api(call: &mut Call) -> Printed {
    let machine = call.machine;
    let has_bad_setting = |word| machine.lists.values().any(|list| list.contains(word));
    let is_copy_rejected =
        machine.recovery.has_copied_manifests && machine.recovery.rejects_copied_manifests;
    if is_copy_rejected || machine.breaks_on.is_some_and(has_bad_setting) {
        let own = call.own();
        own.recovery.has_failed = true;
        own.recovery.to_be = own.install.take();
        return Err("kube-apiserver did not come up".into());
    }
    let cluster = call.cluster()?;
    // The alarm comes back with the data.
    let clears_alarm =
        ScriptName::AwaitRestoredApi.text().contains("\nmake_restored_etcd_writable\n");
    call.world.clusters[cluster].is_full &= !clears_alarm;
    Ok(String::new())
}

pub fn finish(call: &mut Call) -> Printed {
    call.own().recovery.is_restoring = false;
    call.own().recovery.has_failed = false;
    Ok(String::new())
}

pub fn swap(call: &mut Call) -> Printed {
    let machine = call.machine;
    let world = &mut *call.world;
    let (sum, members) = machine.recovery.staged.clone().unwrap();
    let (_, cluster, mut kube) =
        world.snapshots.iter().find(|(own, _, _)| *own == sum).unwrap().clone();
    if world.running_members(cluster) > 0 {
        world.harms.push(format!("{} got other data while etcd ran", machine.name));
    }
    let member = |(place, member): (usize, &str)| {
        let (name, address) = member.split_once('=').unwrap();
        EtcdMember { id: 0xb0 + place as u64, name: name.into(), address: address.into() }
    };
    kube.members = members.split(',').enumerate().map(member).collect();
    world.clusters[cluster] = kube;
    let own = &mut world.machine_mut(&machine.name).recovery;
    own.data = own.staged.take();
    call.did("swap")?;
    Ok(if machine.install.is_some() { "/before-restore-1/member/snap/db\n" } else { "\n" }.into())
}

pub fn start(call: &mut Call) -> Printed {
    let machine = call.machine;
    let world = &mut *call.world;
    let (_, members) = machine.recovery.data.as_ref().unwrap();
    let differs = |other: &Machine| {
        members.split(',').any(|member| member.ends_with(&format!("={}", other.address)))
            && (other.recovery.data != machine.recovery.data || other.recovery.staged.is_some())
    };
    if world.machines.iter().any(differs) {
        world.harms.push(format!("{} started before all had the same data", machine.name));
    }
    let machine = world.machine_mut(&machine.name);
    machine.recovery.is_stopped = false;
    machine.install = machine.recovery.to_be.take().or(machine.install.take());
    call.did("start")
}

pub fn reconcile(call: &mut Call) -> Printed {
    let present: Vec<Vec<&str>> =
        call.list("NODES").iter().map(|line| line.split(' ').collect()).collect();
    let gone = call.list("GONE");
    let world = &mut *call.world;
    let nodes = &mut world.clusters[call.machine.cluster().unwrap()].nodes;
    nodes.retain(|node| !gone.contains(&node.name));
    nodes.retain(|node| {
        !node.name.starts_with('m') || present.iter().any(|line| line[0] == node.name)
    });
    for line in present {
        world.register(line[0]);
        if !line[2].is_empty() {
            world.node(line[0]).pod_range = line[2].into();
        }
    }
    call.did("reconcile")
}

impl Read for Finished {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Write for Finished {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Channel for Finished {
    fn finish(&mut self) -> Result<(), String> {
        Ok(())
    }
}
