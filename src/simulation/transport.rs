//! Answers ooinstall's scripts as the world's machines would. A script that it does not know is a
//! panic.

use std::fmt::Write;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Result;

use super::world::{LOOPBACK, Machine, World};
use super::{client, maintenance, members, reads, recovery, scripts, upstream};
use crate::observed::{Failure, FailureKind, Reach};
use crate::remote::ansible::{Ansible, Invocation};
use crate::remote::{
    Answers, Channel, Dialogue, HostLock, LockAnswer, Reply, Shell, Target, Transport, Way,
};
use crate::variants::Script;

const NO_ROOT: &str = "sudo: a password is required";

#[derive(Clone)]
pub struct Simulated(pub Arc<Mutex<World>>);

impl Simulated {
    pub fn world(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    fn find(&self, target: &Target) -> Reach<Machine> {
        let Ok(Way::Ssh { address, .. }) = &target.way else {
            panic!("{target:?} is not reached by SSH")
        };
        self.world().reach(address).cloned().ok_or_else(silence)
    }
}

impl Transport for Simulated {
    fn run(
        &self,
        target: &Target,
        _shell: &Shell,
        script: &str,
        _deadline: Duration,
    ) -> Reach<Reply> {
        let machine = self.find(target)?;
        Ok(reply(answer(&mut self.world(), &machine, script)))
    }

    fn run_script(
        &self,
        target: &Target,
        _shell: &Shell,
        script: &Script,
        _deadline: Duration,
    ) -> Reach<Reply> {
        let machine = self.find(target)?;
        if !machine.gives_root {
            return Ok(reply(Err(NO_ROOT.into())));
        }
        Ok(reply(scripts::run(&mut self.world(), &machine, script)))
    }

    fn converse(&self, target: &Target, _shell: &Shell) -> Reach<Box<dyn Dialogue>> {
        Ok(Box::new(Agent(self.find(target)?)))
    }

    fn open(
        &self,
        target: &Target,
        _shell: &Shell,
        script: &str,
        _patience: Duration,
    ) -> Reach<Box<dyn Channel>> {
        let machine = self.find(target)?;
        Ok(recovery::open(&mut self.world(), &machine, script))
    }

    fn lock(&self, target: &Target, _shell: &Shell, holder: &str) -> Result<LockAnswer> {
        let Ok(machine) = self.find(target) else { return Ok(LockAnswer::Unavailable) };
        if let Some(other) = machine.lock {
            return Ok(LockAnswer::HeldBy(other));
        }
        let mut world = self.world();
        world.machine_mut(&machine.name).lock = Some(holder.to_owned());
        world.visits.push(format!("lock {}", machine.name));
        Ok(LockAnswer::Taken(Box::new(SimulatedLock {
            on: self.clone(),
            machine: machine.name,
            holder: holder.to_owned(),
        })))
    }

    fn play(&self, _ansible: &Ansible, invocation: &Invocation) -> Result<usize> {
        (invocation.may_go_on)()?;
        let mut world = self.world();
        let before = world.effects.len();
        upstream::play(&mut world, invocation)?;
        Ok(world.effects.len() - before)
    }

    fn trust_new_keys(&self, _targets: &[&Target]) -> Result<bool> {
        Ok(false)
    }
}

struct SimulatedLock {
    on: Simulated,
    machine: String,
    holder: String,
}

impl HostLock for SimulatedLock {
    fn is_held(&self) -> bool {
        let world = self.on.world();
        world
            .reach(&world.machine(&self.machine).address)
            .is_some_and(|machine| machine.lock.as_ref() == Some(&self.holder))
    }
}

impl Drop for SimulatedLock {
    fn drop(&mut self) {
        self.on.world().machine_mut(&self.machine).lock.take_if(|holder| *holder == self.holder);
    }
}

/// Every test packet passes, but for the machine's fault. Preflight's deeper questions stay open.
struct Agent(Machine);

impl Dialogue for Agent {
    fn ask(
        &mut self,
        questions: &[String],
        _wrap: &dyn Fn(&[String]) -> String,
        _deadline: Duration,
    ) -> Answers {
        let answer = |question: &String| {
            if let Some(answer) = self.0.faulty_answer(question) {
                return Some((question.clone(), answer.ok()?));
            }
            let answer = match question.split(' ').next()? {
                "python" | "pod" | "ready" | "delete" => "yes",
                "listen" | "connect" | "echo" | "full_size" | "resolve" | "reverse" => "passed",
                _ => return None,
            };
            Some((question.clone(), answer.to_owned()))
        };
        questions.iter().filter_map(answer).collect()
    }

    fn failure(&self) -> Failure {
        silence()
    }
}

fn reply(printed: scripts::Printed) -> Reply {
    match printed {
        Ok(text) => Reply { is_success: true, text, errors: String::new() },
        Err(errors) => Reply { is_success: false, text: String::new(), errors },
    }
}

fn silence() -> Failure {
    Failure::new(FailureKind::Timeout, "")
}

fn answer(world: &mut World, machine: &Machine, script: &str) -> Result<String, String> {
    if script.contains("echo @uname") {
        world.visits.push(format!("survey {}", machine.name));
        return Ok(survey(world, machine, script));
    }
    if !machine.gives_root {
        return Err(NO_ROOT.into());
    }
    if let Some(packed) = reads::answer(world, machine, script) {
        return Ok(packed);
    }
    if let Some(output) = machine.faulty_answer(script) {
        return output;
    }
    if script.starts_with("printf %s 'exit 0'") {
        return Ok(String::new());
    }
    if script.starts_with("exposed=") {
        let verb = if script.contains("chmod go-rwx") { "make private" } else { "hide" };
        world.visits.push(format!("{verb} {} after {}", machine.name, world.effects.len()));
        return Ok(String::new());
    }
    if script.starts_with("mark=") || script.starts_with("rm -f /etc/ooinstall/cluster") {
        let mark = script.strip_prefix("mark=").map(|rest| shlex::Shlex::new(rest).next().unwrap());
        if mark.is_none() {
            world.machine_mut(&machine.name).lists.clear();
        }
        world.machine_mut(&machine.name).mark = mark;
        world.did(format!("mark {}", machine.name));
        return Ok(String::new());
    }
    if let Some(rest) = script.strip_prefix("applied=") {
        let words: Vec<String> = shlex::Shlex::new(rest).take(2).collect();
        let suffix = if script.contains("\nmv ") { "" } else { ".next" };
        let name = format!("{}{suffix}", words[1].trim_start_matches("name="));
        world.machine_mut(&machine.name).lists.insert(name, words[0].clone());
        world.did(format!("mark {}", machine.name));
        return Ok(String::new());
    }
    if let Some(output) = recovery::answer(world, machine, script) {
        return output;
    }
    if let Some(output) = maintenance::answer(world, machine, script) {
        return output;
    }
    let after_setup = script.split_once("\nclient=").and_then(|(_, rest)| rest.split_once('\n'));
    client::answer(
        world,
        machine,
        after_setup.unwrap_or_else(|| panic!("unknown script: {script}")).1,
    )
}

fn survey(world: &World, machine: &Machine, script: &str) -> String {
    let Machine { name, address, uname, .. } = machine;
    let (id, boot) = (crc32fast::hash(name.as_bytes()), machine.boot_id());
    let mut text = format!(
        "@uname\n{uname} 6.1.0 x86_64\n@fqdn\n{uname}\n@uid\n0\n@cpus\n4\n@files\n/etc/os-release:ID=debian\n\
         /etc/os-release:VERSION_ID=12\n/etc/machine-id:{id:032x}\n/proc/sys/kernel/random/boot_id:{boot}\n\
         /proc/meminfo:MemTotal: 8000000 kB\n/proc/meminfo:SwapTotal: 0 kB\n/sys/class/net/eth0/mtu:1500\n\
         /sys/class/net/eth1/mtu:1500\n\
         @addresses\n2: eth0 inet {address}/24\n"
    );
    if let Some((address, _)) = &machine.virtual_ip
        && world.holds_virtual_ip(machine)
    {
        writeln!(text, "2: eth0 inet {address}/32").unwrap();
    }
    if let Some(address) = machine.second_address {
        writeln!(text, "3: eth1 inet {address}/24").unwrap();
    }
    text += "@routes4\ndefault via 192.0.2.254 dev eth0\n";
    for (range, via) in &machine.routes {
        writeln!(text, "{range} via {via} dev eth0").unwrap();
    }
    text += "\n@end\n";
    if !machine.gives_root {
        return text;
    }
    // The part for root has a frame of its own, whose mark stands before a `<`.
    let is_mark = |word: &&str| word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let frame = script
        .match_indices('<')
        .filter_map(|(at, _)| script.get(at.checked_sub(16)?..at))
        .find(is_mark)
        .unwrap();
    let peers: String =
        machine.routes.iter().map(|(range, via)| format!("{range} {via}\n")).collect();
    let mark = machine.mark.as_deref().unwrap_or_default();
    let lists: String =
        machine.lists.iter().map(|(name, list)| format!("@{name}\n{list}\n")).collect();
    let backup = machine.recovery.last_backup.as_deref().unwrap_or_default();
    format!(
        "{text}{frame}<@root\n@last-backup\n{backup}\n{lists}@pod_peers\n{peers}@mark\n{mark}@product kubernetes\n{}>{frame}0\n",
        detect(world, machine)
    )
}

fn detect(world: &World, machine: &Machine) -> String {
    if machine.is_foreign {
        return "foreign=yes\n".into();
    }
    if !machine.has_traces {
        return String::new();
    }
    let mut lines = vec!["traces=yes".to_owned()];
    lines.extend(machine.recovery.is_restoring.then(|| "restoring=yes".into()));
    lines.extend(machine.backends.iter().map(|backend| format!("backend={backend}:6443")));
    if let Some(install) = &machine.install {
        lines.push(format!(
            "installed=yes\ncluster={} 1107\nversion={}",
            4000 + machine.member.authority.unwrap_or(install.cluster),
            install.version
        ));
        lines.extend(machine.edited_file.map(|path| format!("edited={path}")));
        lines.extend(machine.runtime_archives.map(|pins| format!("runtime_archives={pins}")));
        let etcd = machine.etcd_version.as_deref().unwrap_or("3.6.11");
        lines.extend(install.is_master.then(|| format!("etcd_version={etcd}-0")));
        lines.extend(machine.is_upgrading.then(|| "upgrading=yes".into()));
        lines.push("dns_domain=cluster.local".into());
        let network = world.files.get(&(machine.name.clone(), "/var/lib/ooinstall/network".into()));
        let has_tunnel = network.is_some_and(|text| text.contains("network=vxlan"));
        lines.push(match machine.network_manifest {
            None if has_tunnel => "network=vxlan\nnetwork_tuning=4789/".into(),
            None => "network=bridge\nnetwork_tuning=4789/".into(),
            Some("") => "network=manifest".into(),
            Some(checksum) => format!("network=manifest\nnetwork_manifest={checksum}"),
        });
        lines.extend(machine.pod_clients.iter().map(|ranges| format!("pod_clients={ranges}")));
        if install.is_master {
            let port = if install.endpoint == LOOPBACK { 7443 } else { 6443 };
            lines.push(format!("endpoint=https://{}:{port}", install.endpoint));
        }
        if let Some(backends) = &machine.local_backends {
            let serves = world.reached_from(machine, LOOPBACK).is_some();
            lines.push(format!("local_balancer={}", if serves { "serves" } else { "fails" }));
            lines.extend(backends.iter().map(|backend| format!("local_backend={backend}:6443")));
        }
        if let Some((address, masters)) = &machine.virtual_ip {
            lines.push(format!("virtual_ip={address}\nvirtual_ip_kept=yes"));
            lines.extend(masters.iter().map(|master| format!("virtual_ip_master={master}")));
            if world.machines.iter().any(|other| world.holds_virtual_ip(other)) {
                lines.push("virtual_ip_serves=yes".into());
            }
        }
        if machine.knows_itself {
            lines.push(format!("node={}", install.node));
        }
        if machine.knows_itself && install.is_master {
            lines.push(format!(
                "member_name={}\nmember_url=https://{}:2380",
                install.node, machine.address
            ));
        }
    }
    lines.extend(members::detect(machine));
    lines.join("\n") + "\n"
}
