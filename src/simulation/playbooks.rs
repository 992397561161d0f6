//! What the built-in playbooks do to the world. Like the real ones, they know only their inventory.

use anyhow::{Context, Result, bail, ensure};

use super::inventory::Hosts;
use super::world::{Install, Kube, LOOPBACK, Machine, World};
use crate::config::Value;
use crate::remote::ansible::Invocation;

struct Play<'a> {
    world: &'a mut World,
    hosts: Hosts,
    limit: &'a [String],
    lead: &'a str,
}

pub fn play(world: &mut World, invocation: &Invocation) -> Result<()> {
    let playbook = invocation.playbook;
    let variable = |name| playbook.vars.get(name).and_then(|value| value.as_str()).unwrap();
    let words = |name| match playbook.vars.get(name) {
        Some(Value::List(words)) => {
            words.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("+")
        }
        other => panic!("{name} is {other:?}"),
    };
    let hosts = Hosts::read(&std::fs::read_to_string(invocation.inventory).unwrap());
    for host in playbook.limit.iter().map(String::as_str).chain([variable("kube_lead")]) {
        assert!(
            hosts.own.contains_key(host),
            "{host} is not in the inventory of {}",
            playbook.file
        );
    }
    let mut play = Play { world, hosts, limit: &playbook.limit, lead: variable("kube_lead") };
    for host in play.targets(&["masters", "nodes", "lb"]) {
        let answer = play.machine(&host).ok().and_then(|own| own.faulty_answer(&playbook.file));
        if let Some(Err(why)) = answer {
            bail!("{host}: {why}");
        }
    }
    match playbook.file.as_str() {
        "install.yml" => play.install(),
        "restore-prepare.yml" => play.prepare_masters(),
        "network.yml" => play.route(),
        "balancer.yml" => play.balance(),
        "local-balancer.yml" => play.balance_locally(),
        "virtual-ip.yml" => play.place_virtual_ip(),
        "endpoint.yml" => play.move_endpoint(),
        "leave-etcd.yml" => {
            play.leave_etcd(u64::from_str_radix(variable("kube_leaving_member"), 16).unwrap())
        }
        "uninstall.yml" => play.uninstall(),
        "upgrade-prepare.yml" | "settings-check.yml" => play.reach_all(),
        "upgrade.yml" => play.upgrade(),
        "settings.yml" => play.change_settings("settings", &words("kube_parts")),
        "settings-shared.yml" => play.change_settings("shared-settings", &words("kube_parts")),
        "addon.yml" => {
            let name = variable("kube_addon_name");
            let inventory: serde_yaml::Value =
                serde_yaml::from_slice(&std::fs::read(invocation.inventory).unwrap()).unwrap();
            let source = &inventory["cluster"]["vars"]["kube_addon_sources"][name];
            let namespace = source["namespace"].as_str().unwrap();
            let note = [variable("kube_addon_shown"), variable("kube_addon_digest"), namespace];
            play.apply_addon(name, note.map(str::to_owned))
        }
        "addon-remove.yml" => play.remove_addon(variable("kube_addon_name")),
        other => panic!("unknown playbook {other}"),
    }
}

impl Play<'_> {
    fn targets(&self, groups: &[&str]) -> Vec<String> {
        let is_in = |host: &String, group: &&str| {
            self.hosts.groups.get(*group).is_some_and(|members| members.contains(host))
        };
        let is_target = |host: &&String| {
            groups.iter().any(|group| is_in(host, group))
                && (self.limit.is_empty() || self.limit.contains(host))
        };
        self.hosts.own.keys().filter(is_target).cloned().collect()
    }

    fn machine(&self, host: &str) -> Result<Machine> {
        let address = self.hosts.own[host].get("ansible_host").map_or(host, String::as_str);
        self.world
            .reach(address)
            .filter(|machine| machine.gives_root)
            .cloned()
            .with_context(|| format!("{host} is unreachable"))
    }

    fn reach_all(&self) -> Result<()> {
        self.targets(&["masters", "nodes"]).iter().try_for_each(|host| self.machine(host).map(drop))
    }

    fn variable(&self, host: &str, name: &str) -> Result<String> {
        self.hosts.own[host]
            .get(name)
            .or(self.hosts.shared.get(name))
            .cloned()
            .with_context(|| format!("{host} has no {name}"))
    }

    fn cluster(&self) -> Result<usize> {
        self.world.served_by(&self.machine(self.lead)?).context("the lead's API does not answer")
    }

    /// One with `broken` in its name or version never comes up.
    fn apply_addon(&mut self, name: &str, mut note: [String; 3]) -> Result<()> {
        let (cluster, [shown, digest, _]) = (self.cluster()?, &mut note);
        let is_broken = shown.contains("broken");
        if is_broken {
            digest.clear();
        }
        self.world.clusters[cluster].addons.insert(name.to_owned(), note);
        self.world.did(format!("addon {name}"));
        ensure!(!is_broken, "{name} is not ready");
        Ok(())
    }

    fn remove_addon(&mut self, name: &str) -> Result<()> {
        let cluster = self.cluster()?;
        self.world.clusters[cluster].addons.shift_remove(name).unwrap();
        self.world.did(format!("remove-addon {name}"));
        Ok(())
    }

    fn install(&mut self) -> Result<()> {
        let mut hosts = self.targets(&["masters", "nodes"]);
        for host in &hosts {
            ensure!(
                !self.machine(host)?.is_foreign,
                "{host} belongs to a cluster that ooinstall did not install"
            );
        }
        self.balance()?;
        let masters = self.targets(&["masters"]);
        hosts.sort_by_key(|host| (host != self.lead, !masters.contains(host)));
        for host in &hosts {
            let machine = self.machine(host)?;
            if !machine.has_traces {
                self.world.machine_mut(&machine.name).has_traces = true;
                self.world.did(format!("prepare {}", machine.name));
            }
        }
        if self.has_local_balancers() {
            self.balance_locally()?;
        }
        for host in &hosts {
            self.join(host, masters.contains(host))?;
        }
        self.route()
    }

    fn prepare_masters(&mut self) -> Result<()> {
        for host in self.targets(&["masters"]) {
            let to_be = Install {
                cluster: usize::MAX,
                node: self.variable(&host, "kube_node_name")?,
                is_master: true,
                version: self.variable(&host, "kube_version")?,
                endpoint: self.variable(&host, "kube_api_host")?,
            };
            let name = self.machine(&host)?.name;
            let machine = self.world.machine_mut(&name);
            (machine.has_traces, machine.recovery.is_restoring) = (true, true);
            machine.recovery.to_be = Some(to_be);
            self.world.did(format!("prepare {name}"));
        }
        if self.has_local_balancers() { self.balance_locally() } else { Ok(()) }
    }

    fn join(&mut self, host: &str, is_master: bool) -> Result<()> {
        let machine = self.machine(host)?;
        if machine.install.is_some() {
            self.world.register(&machine.name);
            return Ok(());
        }
        let cluster = if host == self.lead { self.world.clusters.len() } else { self.cluster()? };
        if host == self.lead {
            self.world.clusters.push(Kube::default());
        }
        let (node, members) =
            (self.variable(host, "kube_node_name")?, self.world.clusters[cluster].members.len());
        if self.world.clusters[cluster].nodes.iter().any(|present| present.name == node) {
            self.world
                .harms
                .push(format!("{} joined under the name of another node, {node}", machine.name));
        }
        if is_master && self.world.running_members(cluster) < members {
            self.world.harms.push(format!("{} joined etcd while a member was down", machine.name));
        }
        let (version, endpoint) =
            (self.variable(host, "kube_version")?, self.variable(host, "kube_api_host")?);
        self.world.join(&machine.name, Install { cluster, node, is_master, version, endpoint });
        self.world.did(format!("join {}", machine.name));
        Ok(())
    }

    fn route(&mut self) -> Result<()> {
        for host in self.targets(&["masters", "nodes"]) {
            let (cluster, machine) = (self.cluster()?, self.machine(&host)?);
            let install = machine.install.as_ref().with_context(|| format!("{host} is no node"))?;
            ensure!(
                self.world.clusters[cluster].nodes.iter().any(|node| node.name == install.node),
                "{host} has no pod range"
            );
            let clients = Some(self.variable(&host, "kube_pod_clients").unwrap_or_default());
            if machine.routes != self.world.wanted_routes(&machine)
                || machine.pod_clients != clients
            {
                self.world.machine_mut(&machine.name).pod_clients = clients;
                self.world.route(&machine.name);
                self.world.did(format!("route {}", machine.name));
            }
        }
        Ok(())
    }

    fn balance(&mut self) -> Result<()> {
        for host in self.targets(&["lb"]) {
            let name = self.machine(&host)?.name;
            let backends = self.masters_addresses()?;
            let machine = self.world.machine_mut(&name);
            (machine.backends, machine.has_traces) = (backends, true);
            self.world.did(format!("balance {name}"));
        }
        Ok(())
    }

    fn masters_addresses(&self) -> Result<Vec<String>> {
        self.hosts.groups["masters"]
            .iter()
            .map(|master| self.variable(master, "kube_node_ip"))
            .collect()
    }

    fn has_local_balancers(&self) -> bool {
        self.hosts.shared.get("kube_api_host").is_some_and(|host| host == LOOPBACK)
    }

    fn balance_locally(&mut self) -> Result<()> {
        let backends =
            if self.has_local_balancers() { Some(self.masters_addresses()?) } else { None };
        for host in self.targets(&["masters", "nodes"]) {
            let machine = self.machine(&host)?;
            if backends.is_none()
                && machine.install.is_some_and(|install| install.endpoint == LOOPBACK)
            {
                self.world.harms.push(format!("{} lost the balancer that it uses", machine.name));
            }
            if machine.local_backends != backends {
                self.world.machine_mut(&machine.name).local_backends.clone_from(&backends);
                self.world.did(format!("balance-locally {}", machine.name));
            }
        }
        Ok(())
    }

    fn place_virtual_ip(&mut self) -> Result<()> {
        let masters = self.masters_addresses()?;
        let wanted =
            self.hosts.shared.get("kube_virtual_ip").map(|address| (address.clone(), masters));
        for host in self.targets(&["masters"]) {
            let machine = self.machine(&host)?;
            if machine.virtual_ip != wanted {
                self.world.machine_mut(&machine.name).virtual_ip.clone_from(&wanted);
                self.world.did(format!("virtual-ip {}", machine.name));
            }
        }
        Ok(())
    }

    fn move_endpoint(&mut self) -> Result<()> {
        let mut hosts = self.targets(&["masters", "nodes"]);
        hosts.sort_by_key(|host| host == self.lead);
        for host in hosts {
            let (name, endpoint) =
                (self.machine(&host)?.name, self.variable(&host, "kube_api_host")?);
            ensure!(
                self.world.reached_from(self.world.machine(&name), &endpoint)
                    == Some(self.cluster()?),
                "{host} cannot reach {endpoint}"
            );
            self.world.machine_mut(&name).install.as_mut().context("it is no node")?.endpoint =
                endpoint;
            self.world.did(format!("repoint {name}"));
        }
        Ok(())
    }

    fn leave_etcd(&mut self, id: u64) -> Result<()> {
        let cluster = self.cluster()?;
        let member = self.world.clusters[cluster].members.iter().find(|member| member.id == id);
        if let Some(machine) = member.and_then(|member| self.world.reach(&member.address)).cloned()
        {
            self.world.note_if_leader_stops(&machine);
        }
        self.world.clusters[cluster].members.retain(|member| member.id != id);
        if !self.world.has_quorum(cluster) {
            self.world.harms.push(format!("removing the member {id:x} lost the quorum"));
        }
        self.world.did(format!("leave {id:x}"));
        Ok(())
    }

    fn uninstall(&mut self) -> Result<()> {
        for host in self.targets(&["masters", "nodes", "lb"]) {
            let machine = self.machine(&host)?;
            if !self.limit.is_empty()
                && (self.world.runs_member(&machine) || self.world.works(&machine))
            {
                self.world
                    .harms
                    .push(format!("{} was cleaned while it was in the cluster", machine.name));
            }
            if !machine.is_foreign {
                let wiped = self.world.machine_mut(&machine.name);
                (wiped.install, wiped.has_traces, wiped.backends, wiped.routes) =
                    (None, false, Vec::new(), Vec::new());
                (wiped.local_backends, wiped.virtual_ip) = (None, None);
                wiped.pod_clients = None;
                wiped.member = Default::default();
                self.world.did(format!("clean {}", machine.name));
            }
        }
        Ok(())
    }

    fn change_settings(&mut self, list: &str, parts: &str) -> Result<()> {
        self.cluster()?;
        for host in self.targets(&["masters", "nodes"]) {
            let machine = self.machine(&host)?;
            if list == "settings" {
                self.world.note_if_quorum_needs(&machine);
            }
            if list == "settings" && parts.contains("etcd") {
                self.world.note_if_leader_stops(&machine);
            }
            let lists = &mut self.world.machine_mut(&machine.name).lists;
            let next = lists.remove(&format!("{list}.next")).context("it has no new list")?;
            ensure!(
                machine.breaks_on.is_none_or(|word| !next.contains(word)),
                "{host} was rolled back; correct the config, and run the command again"
            );
            let is_mended = machine.outgrows.is_none_or(|word| !next.contains(word));
            lists.insert(list.to_owned(), next);
            if list == "settings" && is_mended {
                self.world.machine_mut(&machine.name).has_crashing_kubelet = false;
            }
            self.world.did(format!("{list} {} {parts}", machine.name));
        }
        Ok(())
    }

    fn upgrade(&mut self) -> Result<()> {
        for host in self.targets(&["masters", "nodes"]) {
            let (machine, version) = (self.machine(&host)?, self.variable(&host, "kube_version")?);
            let Some(Install { cluster, node, is_master, .. }) = machine.install.clone() else {
                bail!("{host} is no node")
            };
            self.world.stop_member(&machine);
            // kubeadm reads the stored settings, and the kubelet the host's own.
            let is_rejected = |word| machine.lists.values().any(|list| list.contains(word));
            let is_rejected = machine.outgrows.is_some_and(is_rejected);
            self.world.machine_mut(&machine.name).is_upgrading = is_rejected;
            ensure!(
                !is_rejected,
                "{host} was put back; correct the config, and run `ooinstall upgrade`"
            );
            let works = self.world.works(&machine);
            let node = self.world.clusters[cluster]
                .nodes
                .iter_mut()
                .find(|present| present.name == node)
                .context("it has no node")?;
            node.version.clone_from(&version);
            if works && !node.is_drained {
                self.world.harms.push(format!("{} was upgraded with its pods on it", machine.name));
            }
            self.world.machine_mut(&machine.name).install.as_mut().unwrap().version = version;
            if is_master {
                // kubeadm replaces the Deployment.
                self.world.clusters[cluster].dns.spread = None;
            }
            self.world.did(format!("upgrade {}", machine.name));
        }
        Ok(())
    }
}
