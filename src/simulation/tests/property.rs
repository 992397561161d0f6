//! Any command, with any config, on any state of a cluster; killed anywhere, and run again from
//! another folder.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use proptest::bool::weighted;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::*;
use crate::simulation::operator::Said;
use crate::simulation::world::{Kube, Machine, is_master};

const CLUSTERS: [&str; 10] = [
    "m1 m2 m3",
    "m1 m2 m3 m4 w1",
    "lb m1 m2 m3 w1",
    "lb m1 m2 m3 m4 w1",
    "m1",
    "m1 w1",
    "m1 w1 w2 w3",
    "lb m1 m2 m3",
    "lb m1 m2 m3 w1 w2",
    "lb m1 m2 m3 m4 m5 w1",
];
/// What a config may list beside the cluster's machines: blank ones, and the other cluster's.
const ADDITIONS: [&str; 10] =
    ["", "", "", "w4", "w4 w5", "m2 m3", "lb m2 m3", "lb m2 m3 m4 m5", "xw1", "xlb"];

/// What a config may have that the cluster lacks.
const SETTINGS: [&str; 4] = [
    "kubelet_config: {maxPods: 9}",
    "kube_proxy_config: {mode: nftables}",
    "kubeadm_cluster_config: {apiServer: {extraArgs: [{name: v, value: '2'}]}}",
    "kubeadm_cluster_config: {etcd: {local: {extraArgs: [{name: log-level, value: warn}]}}}",
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Trouble {
    None,
    Off,
    NoRoot,
    Reimaged,
    Cordoned,
    NodeDeleted,
    RoutesLost,
}

#[derive(Clone, Debug)]
enum Order {
    Apply {
        prunes: bool,
    },
    Scaleup,
    Remove {
        choice: Index,
        is_dead: bool,
    },
    Upgrade,
    Install {
        is_forced: bool,
    },
    Uninstall,
    Reboot,
    RenewCerts,
    /// From a backup that was taken before the troubles.
    Restore,
    /// Without a record, the cluster is one of plain kubeadm.
    Adopt,
}

#[derive(Clone, Debug)]
struct Case {
    cluster: &'static str,
    is_installed: bool,
    has_record: bool,
    are_clones: bool,
    know_themselves: bool,
    /// For each machine: whether the config has it, whether with its facts, and what is wrong with
    /// it.
    machines: Vec<(bool, bool, Trouble)>,
    is_config_whole: bool,
    uses_ranges: bool,
    additions: &'static str,
    is_newer: bool,
    wants_virtual_ip: bool,
    setting: Option<&'static str>,
    order: Order,
    /// After how many effects the first run is killed.
    fuse: Option<usize>,
}

fn cases() -> impl Strategy<Value = Case> {
    let trouble = prop_oneof![
        24 => Just(Trouble::None),
        4 => Just(Trouble::Off),
        3 => select(vec![Trouble::NoRoot, Trouble::Reimaged, Trouble::Cordoned, Trouble::NodeDeleted, Trouble::RoutesLost]),
    ];
    let order = prop_oneof![
        6 => any::<bool>().prop_map(|prunes| Order::Apply { prunes }),
        1 => Just(Order::Scaleup),
        6 => (any::<Index>(), weighted(0.3)).prop_map(|(choice, is_dead)| Order::Remove { choice, is_dead }),
        2 => Just(Order::Upgrade),
        2 => any::<bool>().prop_map(|is_forced| Order::Install { is_forced }),
        1 => Just(Order::Uninstall),
        2 => Just(Order::Reboot),
        1 => Just(Order::RenewCerts),
        2 => Just(Order::Restore),
        1 => Just(Order::Adopt),
    ];
    let world =
        (select(&CLUSTERS[..]), weighted(0.5), weighted(0.7), weighted(0.2), weighted(0.85));
    let machines = prop::collection::vec((weighted(0.75), any::<bool>(), trouble), 12);
    let config =
        (weighted(0.5), any::<bool>(), select(&ADDITIONS[..]), weighted(0.15), weighted(0.2));
    let setting = prop::option::weighted(0.3, select(&SETTINGS[..]));
    let fuse = prop::option::weighted(0.6, 1..30_usize);
    (world, machines, config, setting, order, fuse).prop_map(
        |(world, machines, config, setting, order, fuse)| {
            let (cluster, is_installed, has_record, are_clones, know_themselves) = world;
            let (is_config_whole, uses_ranges, additions, is_newer, wants_virtual_ip) = config;
            let is_installed = is_installed || !matches!(order, Order::Install { .. });
            // It finds the hosts by itself.
            let is_config_whole = is_config_whole || matches!(order, Order::Adopt);
            Case {
                cluster,
                is_installed,
                has_record,
                are_clones,
                know_themselves,
                machines,
                is_config_whole,
                uses_ranges,
                additions,
                is_newer,
                wants_virtual_ip,
                setting,
                order,
                fuse,
            }
        },
    )
}

impl Case {
    fn names(&self) -> Vec<&'static str> {
        let mut names: Vec<&str> = self.cluster.split(' ').collect();
        if self.additions == "xlb" {
            names.retain(|name| *name != "lb");
        }
        for addition in self.additions.split_whitespace() {
            if !names.contains(&addition) {
                names.push(addition);
            }
        }
        names
    }

    fn configured(&self) -> Vec<&'static str> {
        let listed = self
            .names()
            .into_iter()
            .zip(&self.machines)
            .filter(|(_, (is_listed, ..))| *is_listed || self.is_config_whole);
        listed.map(|(name, _)| name).collect()
    }

    fn config(&self, world: &World) -> String {
        let configured = self.configured();
        let hosts: Vec<String> = if self.uses_ranges {
            crate::config::range::compress(configured.iter().copied())
        } else {
            let entry = |(name, (_, has_facts, _)): (&str, &(bool, bool, Trouble))| {
                let facts = format!("+hostname={name}+ip={}", world.machine(name).address);
                format!(
                    "{name}+node_labels={{zone=a}}{}",
                    if *has_facts || self.are_clones { &facts } else { "" }
                )
            };
            self.names()
                .into_iter()
                .zip(&self.machines)
                .filter(|(name, _)| configured.contains(name))
                .map(entry)
                .collect()
        };
        let mut text = config(&hosts.join(" ")).replace(OLD, if self.is_newer { NEW } else { OLD });
        let virtual_ip = self.wants_virtual_ip.then_some("kube_virtual_ip: 192.0.2.100");
        for line in virtual_ip.into_iter().chain(self.setting) {
            text += &format!("  {line}\n");
        }
        text
    }

    fn command(&self, founder: &Operator) -> String {
        match &self.order {
            Order::Apply { prunes } => {
                if *prunes { "apply --prune --batch 2" } else { "apply" }.into()
            }
            Order::Scaleup => "scaleup".into(),
            Order::Remove { is_dead, .. } => {
                format!(
                    "remove {}.sim.test{}",
                    self.named().unwrap(),
                    if *is_dead { " --dead" } else { "" }
                )
            }
            Order::Upgrade => format!("upgrade --to {NEW}"),
            Order::Install { is_forced } => {
                if *is_forced { "install --force" } else { "install" }.into()
            }
            Order::Uninstall => "uninstall".into(),
            Order::Reboot => "reboot --batch 2".into(),
            Order::RenewCerts => "renew-certs".into(),
            Order::Restore => format!("restore {}", founder.path("backup.tar").display()),
            Order::Adopt => "adopt m1.sim.test --force".into(),
        }
    }

    fn named(&self) -> Option<&'static str> {
        let Order::Remove { choice, .. } = &self.order else { return None };
        Some(*choice.get(&self.configured()))
    }

    /// The cluster comes first in the world, unless it has yet to be installed.
    fn set_up(&self) -> Operator {
        let mut world = if self.is_installed { World::with(self.cluster) } else { World::new() };
        world.found("xlb xm1 xw1");
        for machine in &mut world.machines {
            machine.knows_itself = self.know_themselves;
            if self.are_clones && machine.install.is_some() {
                machine.uname = "m1".into();
            }
        }
        let founder = Operator::new(world, self.cluster);
        if self.has_record && self.is_installed {
            founder.run("apply").succeeds();
            founder.colleague(&config("xlb xm1 xw1")).run("apply").succeeds();
        }
        if matches!(self.order, Order::Restore) {
            back_up(&founder);
        }
        let mut world = founder.world();
        if matches!(self.order, Order::Adopt) && !self.has_record {
            for machine in &mut world.machines {
                machine.is_foreign = machine.cluster() == Some(0);
            }
        }
        for (name, (_, _, trouble)) in
            self.names().into_iter().zip(&self.machines).filter(|(name, _)| !name.starts_with('x'))
        {
            let is_node = world.machine(name).install.is_some();
            match trouble {
                Trouble::Off => world.machine_mut(name).is_on = false,
                Trouble::NoRoot => world.machine_mut(name).gives_root = false,
                Trouble::Reimaged => world.reimage(name),
                Trouble::Cordoned if is_node => world.node(name).is_cordoned = true,
                Trouble::NodeDeleted if is_node => {
                    world.clusters[0].nodes.retain(|node| node.name != name)
                }
                Trouble::RoutesLost => world.machine_mut(name).routes.clear(),
                _ => {}
            }
        }
        // The folder has seen the cluster as it is, so what its config lacks is no old config's slip.
        founder.write(founder.file, &self.config(&world));
        drop(world);
        founder
    }
}

/// The world as it was before the first run.
struct Before {
    machines: Vec<Machine>,
    clusters: Vec<Kube>,
    working: Vec<String>,
    had_quorum: bool,
}

impl Before {
    fn of(world: &World) -> Self {
        let working = world
            .machines
            .iter()
            .filter(|machine| world.works(machine))
            .map(|machine| machine.name.clone())
            .collect();
        Self {
            machines: world.machines.clone(),
            clusters: world.clusters.clone(),
            working,
            had_quorum: world.has_quorum(0),
        }
    }

    /// Whatever the command said, and wherever it was killed. The playbooks themselves note a lost
    /// quorum.
    fn assert_no_harm(&self, case: &Case, world: &World, said: &Said) {
        let (configured, prunes) =
            (case.configured(), matches!(case.order, Order::Apply { prunes: true }));
        let other = usize::from(case.is_installed);
        assert_eq!(world.clusters[other], self.clusters[other], "the other cluster: {said:?}");
        let is_uninstall = matches!(case.order, Order::Uninstall);
        let is_restore = matches!(case.order, Order::Restore);
        let is_restoring = world.machines.iter().any(|machine| machine.recovery.is_restoring);
        let may_be_down = is_uninstall || is_restoring && !said.is_success;
        assert!(!self.had_quorum || world.has_quorum(0) || may_be_down, "the quorum: {said:?}");

        // The API's address is kube-proxy's too, on every node.
        let has_moved = said.effects.iter().any(|effect| effect.starts_with("repoint"));
        let has_outsiders =
            world.clusters[0].nodes.iter().any(|node| !configured.contains(&node.name.as_str()));
        let do_they_stay = !prunes || said.all.contains("not pruning");
        assert!(!(has_moved && has_outsiders && do_they_stay), "the API moved: {said:?}");

        for (before, now) in self.machines.iter().zip(&world.machines) {
            let name = before.name.as_str();
            let is_outside = name.starts_with('x') || !configured.contains(&name);
            let is_pruned = prunes && is_outside && before.cluster() == Some(0);
            if is_outside && !is_pruned {
                assert_eq!(now, before, "outside the config: {said:?}");
            }
            if is_pruned || case.named() == Some(name) || may_be_down && !is_outside {
                continue;
            }
            assert!(
                world.works(now) || !self.working.iter().any(|working| working == name),
                "{name} was broken: {said:?}"
            );
            if before.cluster() != Some(0) || !case.is_installed {
                continue;
            }
            let had = |kube: &Kube| {
                let node = kube.nodes.iter().find(|node| node.name == name);
                (
                    node.is_some(),
                    node.is_some_and(|node| node.is_cordoned),
                    kube.members.iter().any(|member| member.name == name),
                )
            };
            let ((had_node, was_cordoned, had_member), (has_node, is_cordoned, has_member)) =
                (had(&self.clusters[0]), had(&world.clusters[0]));
            assert!(has_node >= had_node && has_member >= had_member, "{name} is out: {said:?}");
            // The backup is older than the cordon.
            assert!(is_cordoned >= was_cordoned || is_restore, "{name} is uncordoned: {said:?}");
            let is_served = |machines: &[Machine]| {
                machines.iter().any(|machine| machine.backends.contains(&before.address))
            };
            assert!(
                is_served(&world.machines) || !is_served(&self.machines) || is_uninstall,
                "{name} left the balancer: {said:?}"
            );
        }
    }
}

/// Every host of the config does its part, unless the command named it as the exception.
fn assert_success_is_true(case: &Case, operator: &Operator, said: &Said) {
    let (world, config) = (operator.world(), operator.config());
    if matches!(case.order, Order::Adopt) {
        assert!(world.machines.iter().all(|own| !own.is_foreign), "one is left out: {said:?}");
        return;
    }
    let after = |words| said.all.split(words).nth(1)?.split("help:").next();
    let exceptions: String = ["warning[still-down]", "warning[after-restore]: not in the cluster"]
        .into_iter()
        .filter_map(after)
        .collect();
    for name in case.configured() {
        let machine = world.machine(name);
        if matches!(case.order, Order::Uninstall) {
            assert!(
                machine.install.is_none() && !machine.has_traces && machine.mark.is_none(),
                "{name} remains: {said:?}"
            );
        } else if case.named() == Some(name) {
            let kube = &world.clusters[0];
            let is_inside = kube.nodes.iter().any(|node| node.name == name)
                || kube.members.iter().any(|member| member.name == name);
            assert!(
                !is_inside && !config.contains(&format!("'{name}.")),
                "{name} was not removed: {said:?}"
            );
        } else if !name.ends_with("lb") && !exceptions.contains(name) {
            let was_asked_for =
                matches!(case.order, Order::Apply { .. } | Order::Scaleup | Order::Install { .. });
            let is_inside = world.clusters[0].nodes.iter().any(|node| node.name == name);
            assert!(
                world.works(machine) || !was_asked_for && !is_inside,
                "{name} does not work: {said:?}"
            );
            assert_has_had_its_turn(case, &world, machine, said);
            let is_routed =
                world.wanted_routes(machine).iter().all(|route| machine.routes.contains(route));
            assert!(is_routed || !world.works(machine), "{name} lacks a route: {said:?}");
        }
    }
    if matches!(case.order, Order::Apply { .. })
        && world.clusters[0].nodes.iter().all(|node| is_master(&node.name))
    {
        let is_ours = |name: &str| case.configured().contains(&name);
        assert!(
            world.clusters[0].nodes.iter().all(|node| !node.is_tainted || !is_ours(&node.name)),
            "pods have nowhere to run: {said:?}"
        );
    }
}

fn assert_has_had_its_turn(case: &Case, world: &World, machine: &Machine, said: &Said) {
    let name = &machine.name;
    if !world.works(machine) || machine.cluster() != Some(0) {
        return;
    }
    let has_had_it = match case.order {
        Order::Reboot => machine.boots > 0,
        Order::RenewCerts => !is_master(name) || said.effects.contains(&format!("renew {name}")),
        Order::Restore => !is_master(name) || said.effects.contains(&format!("swap {name}")),
        Order::Apply { .. } if case.setting == Some(SETTINGS[0]) => {
            machine.lists.get("settings").is_some_and(|list| list.contains("maxPods"))
        }
        _ => true,
    };
    assert!(has_had_it, "{name} was passed over: {said:?}");
}

fn check(case: &Case, seen: &mut BTreeSet<String>) {
    if case.configured().is_empty() {
        return;
    }
    let operator = case.set_up();
    let command = case.command(&operator);
    let before = Before::of(&operator.world());
    let mut observe = |operator: &Operator, said: Said| {
        before.assert_no_harm(case, &operator.world(), &said);
        if said.is_success {
            assert_success_is_true(case, operator, &said);
        }
        seen.extend(said.effects.iter().map(|effect| effect.split(' ').next().unwrap().to_owned()));
        seen.extend(
            said.all
                .split(' ')
                .filter_map(|word| word.split_once('[')?.1.strip_suffix("]:"))
                .map(str::to_owned),
        );
        said
    };
    operator.world().fuse = case.fuse;
    let first = observe(&operator, operator.run(&command));
    let was_killed = !first.is_success && Some(first.effects.len()) == case.fuse;

    let fresh = operator.colleague(&operator.config());
    let second = observe(&fresh, fresh.run(&command));
    if first.is_success
        && matches!(case.order, Order::Apply { .. } | Order::Scaleup | Order::Upgrade)
    {
        assert_eq!(
            second.changes(),
            "",
            "a finished run left something to do: {first:?}\n{second:?}"
        );
    }
    if was_killed {
        let is_unnamed = second.all.contains("error[unknown-host]");
        let is_done = second.all.contains("error[already-installed]") && first.all.contains("Pod");
        let would_succeed = case.set_up().run(&command).is_success;
        assert!(
            second.is_success || is_unnamed || is_done || !would_succeed,
            "a second run did not finish: {first:?}\n{second:?}"
        );
        if second.is_success {
            seen.insert("resumed".into());
        }
    }
}

#[test]
fn nothing_is_harmed_no_success_is_false_and_a_second_run_finishes() {
    let count = std::env::var("SIMULATED_CASES").map_or(1000, |count| count.parse().unwrap());
    let (cases, mut runner, mut seen) =
        (cases(), TestRunner::new(crate::seeded(count)), BTreeSet::new());
    // The cases are small as they are, and shrinking one would take minutes.
    let mut failed = Vec::new();
    for _ in 0..count {
        let case = cases.new_tree(&mut runner).unwrap().current();
        if catch_unwind(AssertUnwindSafe(|| check(&case, &mut seen))).is_err() {
            eprintln!("in the case {case:?}");
            failed.push(case);
        }
    }
    assert_eq!(failed.len(), 0, "cases failed");

    // An ooinstall that refused everything would pass the above.
    let effects = "join leave delete clean upgrade balance balance-locally virtual-ip repoint route label taint drain uncordon snapshot \
        settings shared-settings reboot renew rebuild swap take-over resumed";
    let findings = "quorum outside-config foreign-balancer different-clusters unidentified-host unreachable not-dead still-down unhealthy";
    for expected in effects.split(' ').chain(findings.split(' ')) {
        assert!(seen.contains(expected), "no case gave {expected}");
    }
}
