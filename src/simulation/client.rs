//! What kubectl and etcd print on a simulated master.

use serde_json::{Value, json};

use super::dns;
use super::world::{BootFault, KubeNode, MASTER_LABEL, Machine, World};
use crate::config::Taint;
use crate::variants::MASTER_TAINT;

type Output = Result<String, String>;

pub fn answer(world: &mut World, machine: &Machine, script: &str) -> Output {
    let refused = || "The connection was refused".to_owned();
    if script.starts_with("for list in") {
        return Ok("registry.sim.test/pause:3.10\n".into());
    }
    if script.starts_with("for file in") {
        return Ok(String::new());
    }
    let cluster = machine
        .install
        .as_ref()
        .filter(|install| install.is_master)
        .ok_or("kubectl: not found")?
        .cluster;
    if script == "date +%s" {
        return Ok("3600\n".into());
    }
    if script.starts_with("port=") {
        return Ok(String::new());
    }
    if script.contains("config view") {
        return Ok(
            "{clusters: [{cluster: {server: 'https://127.0.0.1:6443', certificate-authority-data: Q0EK}}], users: [{user: {token: admin}}]}".into()
        );
    }
    if script.contains(":2379/health") || script.contains(":2380/members") {
        return if world.runs_member(machine) && !machine.has_expired_certificates {
            Ok(etcd(world, cluster, script))
        } else {
            Err(refused())
        };
    }
    world.served_by(machine).ok_or_else(refused)?;
    if script.starts_with("snapshot=") {
        world.did(format!("snapshot {}", machine.name));
        return Ok(String::new());
    }
    if let Some(rest) = script.strip_prefix("printf %s ") {
        return store(
            world,
            cluster,
            &serde_json::from_str(&shlex::Shlex::new(rest).next().unwrap()).unwrap(),
        );
    }
    if let Some(text) = dns::answer(world, cluster, script) {
        return Ok(text);
    }
    if let Some(output) = world.clusters[cluster].workloads.answer(script) {
        return output;
    }
    match read(world, cluster, script) {
        Some(text) => Ok(text),
        None => change_node(world, cluster, script),
    }
}

fn etcd(world: &World, cluster: usize, script: &str) -> String {
    if script.ends_with(":2379/health\"") && world.clusters[cluster].is_full {
        return json!({"health": "false", "reason": "ALARM NOSPACE"}).to_string();
    }
    if script.contains(":2379/health") {
        return json!({"health": world.has_quorum(cluster).to_string()}).to_string();
    }
    let members = world.clusters[cluster].members.iter();
    let members = members.map(|member| json!({"id": member.id, "name": member.name, "peerURLs": [format!("https://{}:2380", member.address)]}));
    members.collect::<Value>().to_string()
}

fn read(world: &World, cluster: usize, script: &str) -> Option<String> {
    let kube = &world.clusters[cluster];
    let each_node = |line: &dyn Fn(&KubeNode) -> String| {
        kube.nodes.iter().map(|node| line(node) + "\n").collect::<String>()
    };
    let has = |words: &str| script.contains(words);
    Some(if has("nodeInfo.bootID") {
        let machine = world.machine(script.rsplit(' ').next()?);
        if machine.boot_fault == Some(BootFault::NoKubelet) {
            "01d".into()
        } else {
            machine.boot_id()
        }
    } else if has("state.waiting}}")
        || has(r#"@.status=="True""#)
        || has("get namespaces,")
        || has("get deployments")
    {
        String::new()
    } else if has("get poddisruptionbudgets") {
        let budget = |(name, _): &(String, String)| json!({"metadata": {"namespace": "shop", "name": name}, "spec": {"selector": {"matchLabels": {"app": name}}}});
        json!({"items": kube.budgets.iter().map(budget).collect::<Value>()}).to_string()
    } else if has("get pods -n shop") {
        kube.budgets
            .iter()
            .filter(|(name, _)| has(&format!("app={name}")))
            .map(|(_, node)| format!("{node}\tRunning\tReplicaSet\n"))
            .collect()
    } else if has("proxy/healthz") {
        each_node(&|node| format!("{}\t", node.name))
    } else if has("logs --all-containers") {
        String::new()
    } else {
        return None;
    })
}

pub fn taints(node: &KubeNode) -> Vec<Taint> {
    let of_master = node.is_tainted.then(|| Taint::parse(MASTER_TAINT).unwrap());
    node.taints.iter().cloned().chain(of_master).collect()
}

fn store(world: &mut World, cluster: usize, object: &Value) -> Output {
    let kube = &mut world.clusters[cluster];
    if kube.is_full {
        return Err("Error from server: etcdserver: mvcc: database space exceeded".into());
    }
    if object["kind"] != "Secret" {
        let pods = object["items"].as_array().into_iter().flatten();
        kube.test_pod_nodes
            .extend(pods.map(|pod| pod["spec"]["nodeName"].as_str().unwrap().to_owned()));
        return Ok("uid".into());
    }
    let present = kube.secret.as_ref().map(|(version, _)| *version);
    if object["metadata"]["resourceVersion"].as_str().map(|version| version.parse().unwrap())
        != present
    {
        return Err("Error from server (Conflict)".into());
    }
    let version = present.unwrap_or(0) + 1;
    kube.secret = Some((version, object["data"]["record"].as_str().unwrap().to_owned()));
    world.did("record".into());
    Ok(version.to_string())
}

fn change_node(world: &mut World, cluster: usize, script: &str) -> Output {
    let words = shlex::split(script).unwrap_or_default();
    let Some(dashes) = words.iter().position(|word| word == "--") else {
        panic!("unknown script: {script}")
    };
    let (verb, name, arguments) = (words[1].as_str(), &words[dashes + 1], &words[dashes + 2..]);
    let kube = &mut world.clusters[cluster];
    if verb == "delete" {
        kube.nodes.retain(|node| node.name != *name);
        world.did(format!("delete {name}"));
        return Ok(String::new());
    }
    let node = kube
        .nodes
        .iter_mut()
        .find(|node| node.name == *name)
        .ok_or("Error from server (NotFound)")?;
    match verb {
        "get" => return Ok(taints(node).into_iter().map(|taint| taint.key + " ").collect()),
        "cordon" => node.is_cordoned = true,
        "uncordon" => (node.is_cordoned, node.is_drained) = (false, false),
        "taint" if arguments[0].starts_with(MASTER_LABEL) => {
            node.is_tainted = !arguments[0].ends_with('-')
        }
        "taint" => {
            let taint = Taint::parse(arguments[0].trim_end_matches('-')).unwrap();
            node.taints.retain(|present| present.identity() != taint.identity());
            if !arguments[0].ends_with('-') {
                node.taints.push(taint);
            }
        }
        "label" => {
            for argument in arguments {
                match argument.split_once('=') {
                    Some((key, value)) => node.labels.insert(key.into(), value.into()),
                    None => node.labels.remove(argument.trim_end_matches('-')),
                };
            }
        }
        "drain" => {
            node.is_cordoned = true;
            if node.lingers || kube.budgets.iter().any(|(_, on)| on == name) {
                world.did(format!("stuck drain {name}"));
                return Err("error: the drain timed out".into());
            }
            node.is_drained = true;
        }
        _ => panic!("unknown script: {script}"),
    }
    world.did(format!("{verb} {name}"));
    Ok(String::new())
}
