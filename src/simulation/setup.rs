//! What the scripts of the tasks do: those that install, change and take away a host.

use serde_json::{Value as Json, json};

use super::scripts::{Call, Printed};
use super::world::{Install, Kube, LOOPBACK, Machine, World, parcel};
use crate::observed::host_in;

const NOTHING: Printed = Ok(String::new());

pub fn admit(call: &mut Call) -> Printed {
    if call.machine.is_foreign {
        return Err("this host belongs to a cluster that ooinstall did not install".into());
    }
    Ok(if call.machine.install.is_some() { "member" } else { "new" }.into())
}

pub fn prepare(call: &mut Call) -> Printed {
    if !call.machine.has_traces {
        call.own().has_traces = true;
        call.did("prepare")?;
    }
    if call.is("HAS_LOCAL_BALANCER") { balance_locally(call) } else { NOTHING }
}

/// What the machine is to be, in a cluster whose API is at this address and port.
pub fn install_of(call: &Call, cluster: usize, endpoint: &Json) -> Install {
    Install {
        cluster,
        node: call.text("NODE_NAME").into(),
        is_master: call.is("MASTER"),
        version: call.text("VERSION").trim_start_matches('v').into(),
        endpoint: host_in(endpoint.as_str().unwrap()).unwrap().into(),
    }
}

pub fn init(call: &mut Call) -> Printed {
    let config = call.document();
    let install = install_of(call, call.world.clusters.len(), &config["controlPlaneEndpoint"]);
    call.world.clusters.push(Kube::default());
    call.world.stored_configs.insert(install.cluster, config);
    call.world.admit(&call.machine.name, install);
    NOTHING
}

pub fn join(call: &mut Call) -> Printed {
    let discovery: Json = serde_json::from_str(call.text("DISCOVERY")).unwrap();
    let way = &discovery["clusters"][0]["cluster"];
    let cluster = way["certificate-authority-data"].as_str().unwrap().parse().unwrap();
    let install = install_of(call, cluster, &way["server"]);
    if call.world.reached_from(call.machine, &install.endpoint) != Some(cluster) {
        return Err(format!("it cannot reach {}", install.endpoint));
    }
    call.world.admit(&call.machine.name, install);
    NOTHING
}

pub fn register(call: &mut Call) -> Printed {
    call.world.register(&call.machine.name);
    NOTHING
}

pub fn list_pod_ranges(call: &mut Call) -> Printed {
    let nodes = &call.world.clusters[call.cluster()?].nodes;
    let lacks_node = |name: &&String| nodes.iter().all(|node| node.name != **name);
    if let Some(name) = call.list("WANTED").iter().find(lacks_node) {
        return Err(format!("node {name} has no pod range"));
    }
    Ok(nodes
        .iter()
        .map(|node| format!("{} {} {}\n", node.name, node.pod_range, node.address))
        .collect())
}

pub fn route(call: &mut Call) -> Printed {
    let lines = call.file("/var/lib/ooinstall/routes").unwrap().lines();
    let routes = lines.map(|line| line.split_once(' ').unwrap());
    let routes: Vec<_> = routes.map(|(range, via)| (range.to_owned(), via.to_owned())).collect();
    let clients = after(call.file("/var/lib/ooinstall/network").unwrap(), "clients=").pop();
    let clients = clients.map(|ranges| ranges.replace('\'', ""));
    let own = call.own();
    if (&own.routes, &own.pod_clients) == (&routes, &clients) {
        return NOTHING;
    }
    own.routes = routes;
    own.pod_clients = clients;
    call.did("route")
}

pub fn balance(call: &mut Call) -> Printed {
    call.own().backends = backends_in(call.file("/etc/haproxy/haproxy.cfg").unwrap());
    call.own().has_traces = true;
    call.did("balance")
}

pub fn balance_locally(call: &mut Call) -> Printed {
    let machine = call.machine;
    let backends = call.file("/etc/ooinstall/balancer.cfg").map(backends_in);
    if backends.is_none() && machine.install.as_ref().is_some_and(|own| own.endpoint == LOOPBACK) {
        call.world.harms.push(format!("{} lost the balancer that it uses", machine.name));
    }
    if machine.local_backends == backends {
        return NOTHING;
    }
    call.own().local_backends = backends;
    call.did("balance-locally")
}

pub fn place_virtual_ip(call: &mut Call) -> Printed {
    let wanted = call
        .file("/etc/ooinstall/virtual-ip.conf")
        .map(|text| (after(text, "# virtual_ip=").remove(0), after(text, "# virtual_ip_master=")));
    let present = &call.machine.virtual_ip;
    if *present == wanted || present.is_none() && !call.is("MAY_START") {
        return NOTHING;
    }
    call.own().virtual_ip = wanted;
    call.did("virtual-ip")
}

pub fn read_cluster_config(call: &mut Call) -> Printed {
    let cluster = call.cluster()?;
    let install = call.machine.install.as_ref().unwrap();
    let mut config = call.world.stored_configs.get(&cluster).cloned().unwrap_or(json!({}));
    config["kubernetesVersion"] = json!(format!("v{}", install.version));
    config["controlPlaneEndpoint"] = json!(format!("{}:6443", install.endpoint));
    Ok(config.to_string())
}

/// A master's kubelet stays with its own API server, so only its administrator's file `moves`.
pub fn point(call: &mut Call, moves: bool) -> Printed {
    let endpoint = host_in(call.text("API_URL")).unwrap();
    let cluster = call.machine.cluster().ok_or("it is no node")?;
    if call.world.reached_from(call.machine, endpoint) != Some(cluster) {
        return Err(format!("this host cannot reach {endpoint}"));
    }
    if !moves {
        return NOTHING;
    }
    call.own().install.as_mut().unwrap().endpoint = endpoint.into();
    call.did("repoint")
}

pub fn leave_etcd(call: &mut Call) -> Printed {
    let id = u64::from_str_radix(call.text("LEAVING_MEMBER"), 16).unwrap();
    let cluster = call.cluster()?;
    let world = &mut *call.world;
    let member = world.clusters[cluster].members.iter().find(|member| member.id == id);
    if let Some(machine) = member.and_then(|member| world.reach(&member.address)).cloned() {
        world.note_if_leader_stops(&machine);
    }
    world.clusters[cluster].members.retain(|member| member.id != id);
    if !world.has_quorum(cluster) {
        world.harms.push(format!("removing the member {id:x} lost the quorum"));
    }
    world.did(format!("leave {id:x}"));
    NOTHING
}

pub fn uninstall(call: &mut Call) -> Printed {
    call.world.wipe(call.machine);
    NOTHING
}

pub fn read_files(call: &mut Call) -> Printed {
    let file = |path: &String| {
        let text = call.world.files.get(&(call.machine.name.clone(), path.clone()))?;
        Some(parcel(&format!("file 600 {path}"), text))
    };
    Ok(call.list("PATHS").iter().filter_map(file).collect())
}

pub fn change_settings(call: &mut Call) -> Printed {
    let machine = call.machine;
    let parts = call.list("PARTS").join("+");
    call.world.note_if_quorum_needs(machine);
    if parts.contains("etcd") {
        call.world.note_if_leader_stops(machine);
    }
    let list = conclude(call, "settings")?;
    if machine.outgrows.is_none_or(|word| !list.contains(word)) {
        call.own().has_crashing_kubelet = false;
    }
    call.world.did(format!("settings {} {parts}", machine.name));
    NOTHING
}

pub fn store_settings(call: &mut Call) -> Printed {
    let cluster = call.cluster()?;
    call.world.stored_configs.insert(cluster, call.document());
    call.world.stored_parts = call.list("PARTS").join("+");
    NOTHING
}

pub fn note_stored_settings(call: &mut Call) -> Printed {
    conclude(call, "shared-settings")?;
    call.world.did(format!("shared-settings {} {}", call.machine.name, call.world.stored_parts));
    NOTHING
}

pub fn upgrade(call: &mut Call) -> Printed {
    let machine = call.machine;
    let version = call.text("VERSION").trim_start_matches('v');
    let Install { cluster, node, is_master, .. } =
        machine.install.as_ref().ok_or("it is no node")?;
    call.world.stop_member(machine);
    // kubeadm reads the stored settings, and the kubelet the host's own.
    let is_listed = |word| machine.lists.values().any(|list| list.contains(word));
    let is_rejected = machine.outgrows.is_some_and(is_listed);
    call.own().is_upgrading = is_rejected;
    if is_rejected {
        return Err("it was put back; correct the config, and run `ooinstall upgrade`".into());
    }
    let works = call.world.works(machine);
    let mut nodes = call.world.clusters[*cluster].nodes.iter_mut();
    let node = nodes.find(|present| present.name == *node).ok_or("it has no node")?;
    node.version = version.into();
    if works && !node.is_drained {
        call.world.harms.push(format!("{} was upgraded with its pods on it", machine.name));
    }
    call.own().install.as_mut().unwrap().version = version.into();
    if *is_master {
        // kubeadm replaces the Deployment.
        call.world.clusters[*cluster].dns.spread = None;
    }
    call.did("upgrade")
}

/// One with `broken` in its name or version never comes up.
pub fn apply_addon(call: &mut Call) -> Printed {
    let cluster = call.cluster()?;
    let name = call.text("NAME");
    let is_broken = call.text("SHOWN").contains("broken");
    let digest = if is_broken { "" } else { call.text("DIGEST") };
    let note = [call.text("SHOWN"), digest, call.text("NAMESPACE")].map(str::to_owned);
    call.world.clusters[cluster].addons.insert(name.to_owned(), note);
    call.world.did(format!("addon {name}"));
    if is_broken { Err(format!("{name} is not ready")) } else { NOTHING }
}

pub fn remove_addon(call: &mut Call) -> Printed {
    let cluster = call.cluster()?;
    let name = call.text("NAME");
    call.world.clusters[cluster].addons.shift_remove(name).unwrap();
    call.world.did(format!("remove-addon {name}"));
    NOTHING
}

/// Makes the machine's new list the one that counts, and returns it.
fn conclude(call: &mut Call, name: &str) -> Result<String, String> {
    let own = call.own();
    let next = own.lists.remove(&format!("{name}.next")).ok_or("it has no new list")?;
    if own.breaks_on.is_some_and(|word| next.contains(word)) {
        return Err("it was rolled back; correct the config, and run the command again".into());
    }
    own.lists.insert(name.to_owned(), next.clone());
    Ok(next)
}

/// The rest of each line that begins so.
fn after(text: &str, start: &str) -> Vec<String> {
    text.lines().filter_map(|line| line.strip_prefix(start)).map(str::to_owned).collect()
}

fn backends_in(config: &str) -> Vec<String> {
    let address = |server: String| host_in(server.split(' ').nth(1).unwrap()).unwrap().to_owned();
    after(config, "  server ").into_iter().map(address).collect()
}

impl World {
    /// Joins the machine, and notes what harm that does.
    pub fn admit(&mut self, name: &str, install: Install) {
        let kube = &self.clusters[install.cluster];
        if kube.nodes.iter().any(|present| present.name == install.node) {
            self.harms
                .push(format!("{name} joined under the name of another node, {}", install.node));
        }
        if install.is_master && self.running_members(install.cluster) < kube.members.len() {
            self.harms.push(format!("{name} joined etcd while a member was down"));
        }
        self.join(name, install);
        self.did(format!("join {name}"));
    }

    pub fn wipe(&mut self, machine: &Machine) {
        let ends_cluster = machine.mark.as_ref().is_some_and(|mark| mark.contains("uninstalling"));
        if !ends_cluster && (self.runs_member(machine) || self.works(machine)) {
            self.harms.push(format!("{} was cleaned while it was in the cluster", machine.name));
        }
        if machine.is_foreign {
            return;
        }
        *self.machine_mut(&machine.name) = Machine {
            install: None,
            has_traces: false,
            backends: Vec::new(),
            routes: Vec::new(),
            local_backends: None,
            virtual_ip: None,
            pod_clients: None,
            member: Default::default(),
            ..machine.clone()
        };
        self.files.retain(|(owner, _), _| *owner != machine.name);
        self.did(format!("clean {}", machine.name));
    }
}
