//! Plans are played out on a simulated cluster, which checks every step on its own terms.

use std::collections::HashSet;

use proptest::prelude::*;

use super::*;
use crate::config::{Config, Fact, Role, Version};
use crate::observed::{Facts, Failure, FailureKind, Live, Member, Node, Product, Survey};
use crate::variants::{Registry, Variant};

const OLD: &str = "1.33.4";
const NEW: &str = "1.34.3";

#[derive(Clone, Debug)]
struct Machine {
    name: String,
    is_master: bool,
    is_configured: bool,
    /// Without a `hostname`, only SSH can tell which node it is.
    has_hostname: bool,
    is_up: bool,
    has_node: bool,
    is_member: bool,
    is_installed: bool,
    version: &'static str,
    has_label: bool,
    is_schedulable: bool,
}

#[derive(Clone, Debug)]
struct World {
    machines: Vec<Machine>,
    version: &'static str,
    has_unreadable_node: bool,
    is_etcd_readable: bool,
}

#[derive(Clone, Debug)]
enum Command {
    Apply { prunes: bool },
    Scaleup,
    Remove { choice: prop::sample::Index, is_dead: bool },
}

impl Machine {
    fn connect_to(&self) -> String {
        if self.is_configured { format!("ssh-{}", self.name) } else { self.name.clone() }
    }
}

impl World {
    fn find(&mut self, connect_to: &str) -> &mut Machine {
        self.machines.iter_mut().find(|machine| machine.connect_to() == connect_to).unwrap()
    }

    fn has_quorum(&self, stopped: Option<&str>) -> bool {
        let members = || self.machines.iter().filter(|machine| machine.is_member);
        members().filter(|member| member.is_up && Some(member.connect_to().as_str()) != stopped).count() * 2
            > members().count()
    }

    fn cluster(&self, variant: &dyn Variant) -> Cluster {
        let host = |machine: &Machine| {
            let mut host = Host::new(
                machine.connect_to(),
                [Role::Node].into_iter().chain(machine.is_master.then_some(Role::Master)),
            );
            host.set_fact(Fact::Hostname, machine.has_hostname.then(|| machine.name.clone()));
            host.labels = vec![("zone".into(), "a".into())];
            host
        };
        let mut config = Config::default();
        config.hosts = self.machines.iter().filter(|machine| machine.is_configured).map(host).collect();
        config.vars.set("kube_network", "none");
        let rules = variant.rules(self.version, &config.vars).unwrap();
        Cluster::new(config, rules)
    }

    fn survey(&self) -> Survey {
        let facts = |machine: &Machine| {
            let products =
                [("kubernetes".to_owned(), Product { installed: machine.is_installed, ..Product::default() })].into();
            Facts { hostname: Some(machine.name.clone()), can_become_root: true, products, ..Facts::default() }
        };
        let answer = |machine: &Machine| {
            if machine.is_up { Ok(facts(machine)) } else { Err(Failure::new(FailureKind::Timeout, "")) }
        };
        self.machines.iter().map(|machine| (machine.connect_to(), answer(machine))).collect()
    }

    /// What the API and etcd say to someone who knows the hosts of `cluster`.
    fn live(&self, cluster: &Cluster) -> Live {
        let names: HashSet<&str> = cluster.hosts().iter().map(Host::connect_to).collect();
        let has_quorum = self.has_quorum(None);
        let known = |machine: &Machine| {
            names.contains(machine.connect_to().as_str())
                && (machine.is_up || machine.has_hostname || !machine.is_configured)
        };
        let health = |machine: &Machine| {
            if machine.is_up && machine.is_member && has_quorum && known(machine) { Ok(()) } else { Err("down".into()) }
        };
        let node = |machine: &Machine| Node {
            name: machine.name.clone(),
            is_ready: machine.is_up,
            has_master_taint: !machine.is_schedulable,
            version: Some(machine.version.into()),
            labels: [(machine.is_master, "node-role.kubernetes.io/control-plane"), (machine.has_label, "zone")]
                .into_iter()
                .filter(|(has, _)| *has)
                .map(|(_, key)| (key.into(), "a".into()))
                .collect(),
            ..Node::default()
        };
        let ghost = self.has_unreadable_node.then(|| Node { name: "ghost".into(), ..Node::default() });
        let member = |machine: &Machine| Member {
            name: machine.name.clone(),
            address: machine.name.clone(),
            is_learner: false,
            host: known(machine).then(|| machine.connect_to()),
            health: health(machine),
        };
        Live {
            masters: self
                .machines
                .iter()
                .filter(|machine| machine.is_master)
                .map(|machine| (machine.connect_to(), health(machine)))
                .collect(),
            balancer: None,
            default_account: Ok(()),
            nodes: if has_quorum {
                Ok(self.machines.iter().filter(|machine| machine.has_node).map(node).chain(ghost).collect())
            } else {
                Err("down".into())
            },
            etcd: self
                .is_etcd_readable
                .then(|| self.machines.iter().filter(|machine| machine.is_member).map(member).collect())
                .ok_or("down".into()),
        }
    }

    fn plan(&self, command: &Command) -> Refusable<Plan> {
        let registry = Registry::new(Vec::new());
        let variant = registry.find("kubernetes").unwrap();
        let (configured, survey) = (self.cluster(variant), self.survey());
        let strays = Roster::new(&configured, &survey, &self.live(&configured), "kubernetes").strays(None);
        let mut request = match command {
            Command::Apply { prunes } => Request {
                adding: Adding::Missing,
                upgrading: Upgrading::Outdated,
                configures: true,
                prunes: *prunes,
                batch: 2,
                ..Request::default()
            },
            Command::Scaleup => Request { adding: Adding::Missing, ..Request::default() },
            Command::Remove { choice, is_dead } => Request {
                leaving: [choice.get(configured.hosts()).connect_to().to_owned()].into(),
                are_dead: *is_dead,
                ..Request::default()
            },
        };
        request.strays = strays.iter().map(|stray| stray.connect_to().to_owned()).collect();
        // A configured host that cannot be identified shows as a stray, under its node's name.
        let cluster = configured.with_hosts(|hosts| hosts.extend(strays));
        change(
            &Roster::new(&cluster, &survey, &self.live(&cluster), "kubernetes"),
            &variant.profile(),
            &Journal::default(),
            &request,
        )
    }

    /// Panics at the first step that would do harm.
    fn play(&mut self, plan: &Plan, named: Option<String>) {
        let (mut has_snapshot, mut is_settled, mut drained, mut gone) = (false, true, HashSet::new(), HashSet::new());
        for step in &plan.steps {
            assert!(
                self.find(&step.lead).is_up && self.find(&step.lead).is_member,
                "{step:?} works through a master that is not there"
            );
            has_snapshot |= step.action == Action::Snapshot;
            is_settled |= step.action == Action::AwaitHealth;
            for name in &step.hosts {
                assert!(!gone.contains(name) || step.action == Action::Forget, "{step:?} asks a host that has gone");
                assert!(
                    self.machines.iter().any(|machine| machine.connect_to() == *name),
                    "{step:?} touches a configured host under its node's name"
                );
                let before = self.find(name).clone();
                let touches_member = matches!(
                    step.action,
                    Action::Playbooks(
                        Operation::AddMaster | Operation::Leave | Operation::LeaveDead | Operation::Upgrade
                    )
                ) && before.is_master;
                if touches_member {
                    assert!(
                        step.hosts.len() == 1
                            && step.guard.is_some()
                            && has_snapshot
                            && std::mem::take(&mut is_settled),
                        "{step:?} is not taken with care"
                    );
                }
                self.step(step.action, name, &before, drained.contains(name), named.as_ref() == Some(name));
                drained.extend((step.action == Action::Drain).then(|| name.clone()));
                gone.extend((step.action == Action::Drop).then(|| name.clone()));
                assert!(self.has_quorum(None), "{step:?} lost quorum");
            }
            if step.action == Action::Configure {
                for name in &step.hosts {
                    let is_schedulable = Host::new(
                        name,
                        [Role::Node].into_iter().chain(self.find(name).is_master.then_some(Role::Master)),
                    )
                    .is_schedulable_node(plan.final_topology.as_ref().unwrap());
                    (self.find(name).has_label, self.find(name).is_schedulable) = (true, is_schedulable);
                }
            }
        }
    }

    fn step(&mut self, action: Action, name: &str, before: &Machine, is_drained: bool, is_named: bool) {
        let (members, version, has_ghost) =
            (self.machines.iter().filter(|machine| machine.is_member).count(), self.version, self.has_unreadable_node);
        let can_spare = members == 1 || self.has_quorum(Some(name));
        let machine = self.find(name);
        match action {
            Action::Playbooks(Operation::AddMaster | Operation::AddNodes) => {
                assert!(
                    !before.has_node && before.is_configured && before.is_up && !has_ghost,
                    "{before:?} is installed"
                );
                *machine = Machine {
                    has_node: true,
                    is_member: before.is_master,
                    is_installed: true,
                    version,
                    ..before.clone()
                };
            }
            Action::Playbooks(Operation::Upgrade) => {
                assert!(
                    is_drained
                        && (can_spare || !before.is_member)
                        && Version::parse(before.version) < Version::parse(version),
                    "{before:?} is upgraded"
                );
                machine.version = version;
            }
            Action::Playbooks(Operation::Leave | Operation::LeaveDead)
            | Action::DeleteNode
            | Action::Playbooks(Operation::Clean) => {
                assert!(is_named || !before.is_configured, "{before:?} is removed");
                assert!(is_drained || !before.is_up, "{before:?} is not drained");
                assert!(
                    before.is_up || matches!(action, Action::DeleteNode | Action::Playbooks(Operation::LeaveDead)),
                    "{before:?} is contacted"
                );
                machine.is_member &= action == Action::DeleteNode;
                machine.has_node &= action != Action::DeleteNode;
                machine.is_installed &= action != Action::Playbooks(Operation::Clean);
            }
            Action::Forget => {
                assert!(!before.has_node && !before.is_member, "{before:?} is forgotten while in the cluster");
                machine.is_configured = false;
            }
            _ => {}
        }
    }
}

fn worlds() -> impl Strategy<Value = World> {
    let chance = prop::bool::weighted;
    let machine =
        (chance(0.5), chance(0.8), chance(0.7), chance(0.85), chance(0.75), chance(0.8), chance(0.8), chance(0.15));
    (prop::collection::vec(machine, 1..10), chance(0.4), chance(0.1), chance(0.9)).prop_map(
        |(drawn, upgrades, has_unreadable_node, is_etcd_readable)| {
            let machine = |(
                at,
                (is_master, is_configured, has_hostname, is_up, is_inside, has_label, is_schedulable, is_upgraded),
            )| {
                // The first is the master that the cluster began with.
                let (is_master, is_inside): (bool, bool) = (is_master || at == 0, is_inside || at == 0);
                let version = if upgrades && is_upgraded { NEW } else { OLD };
                let is_configured = is_configured || at == 0;
                Machine {
                    name: format!("n{at}"),
                    is_master,
                    is_configured,
                    has_hostname,
                    is_up,
                    has_node: is_inside,
                    is_member: is_inside && is_master,
                    is_installed: is_inside,
                    version,
                    has_label,
                    is_schedulable,
                }
            };
            World {
                machines: drawn.into_iter().enumerate().map(machine).collect(),
                version: if upgrades { NEW } else { OLD },
                is_etcd_readable,
                has_unreadable_node,
            }
        },
    )
}

fn commands() -> impl Strategy<Value = Command> {
    prop_oneof![
        3 => any::<bool>().prop_map(|prunes| Command::Apply { prunes }),
        1 => Just(Command::Scaleup),
        2 => (any::<prop::sample::Index>(), any::<bool>()).prop_map(|(choice, is_dead)| Command::Remove { choice, is_dead }),
    ]
}

#[test]
fn no_plan_does_harm_and_a_finished_one_leaves_nothing_to_do() {
    let seen = std::cell::RefCell::new(HashSet::new());
    let outcome = proptest::test_runner::TestRunner::new(crate::seeded(3_000)).run(
        &(worlds(), commands()),
        |(mut world, command)| {
            let plan = match world.plan(&command) {
                Ok(plan) => plan,
                Err(refusal) => {
                    seen.borrow_mut().insert(refusal.id.to_owned());
                    return Ok(());
                }
            };
            let named = plan.steps.iter().find(|step| step.action == Action::Forget).map(|step| step.hosts[0].clone());
            prop_assert_eq!(named.is_some(), matches!(command, Command::Remove { .. }));
            world.play(&plan, named);
            let workers = || world.machines.iter().filter(|machine| machine.has_node && !machine.is_master);
            if matches!(command, Command::Apply { .. }) && workers().count() == 0 {
                let mut masters =
                    world.machines.iter().filter(|machine| machine.has_node && machine.is_configured && machine.is_up);
                prop_assert!(
                    masters.all(|master| master.is_schedulable),
                    "pods have nowhere to run after {:#?}",
                    plan.steps
                );
            }
            if !matches!(command, Command::Remove { .. }) {
                let again = world.plan(&command).map_err(|refusal| TestCaseError::fail(refusal.message))?;
                prop_assert!(again.steps.is_empty(), "{:#?} follows {:#?}", again.steps, plan.steps);
            }
            seen.borrow_mut().extend(
                plan.steps
                    .iter()
                    .map(|step| format!("{:?}", step.action))
                    .chain(plan.holds.iter().map(|hold| hold.id.to_owned())),
            );
            Ok(())
        },
    );
    outcome.unwrap_or_else(|failure| panic!("{failure}"));

    // A planner that refused everything would pass the above.
    let operations = ["AddMaster", "AddNodes", "Leave", "LeaveDead", "Clean", "Upgrade"]
        .map(|operation| format!("Playbooks({operation})"));
    for expected in operations.iter().map(String::as_str).chain([
        "Configure",
        "quorum",
        "unidentified-host",
        "unidentified-node",
        "unreachable",
        "not-dead",
        "two-masters",
    ]) {
        assert!(seen.borrow().contains(expected), "no case gave {expected}");
    }
}

#[test]
#[ignore = "a benchmark, which scripts/bench runs"]
fn planning_at_scale() {
    let best_seconds = |hosts: usize| {
        let machine = |at: usize| {
            // A tenth are new, a tenth are strays, and every other one needs an upgrade and a label.
            let (is_master, is_inside) = (at < 3, at % 10 != 4);
            Machine {
                name: format!("n{at}"),
                is_master,
                is_configured: at % 10 != 5,
                has_hostname: true,
                is_up: true,
                has_node: is_inside,
                is_member: is_master,
                is_installed: is_inside,
                version: OLD,
                has_label: false,
                is_schedulable: !is_master,
            }
        };
        let world = World {
            machines: (0..hosts).map(machine).collect(),
            version: NEW,
            has_unreadable_node: false,
            is_etcd_readable: true,
        };
        let time = |_| {
            let started = std::time::Instant::now();
            assert!(world.plan(&Command::Apply { prunes: true }).unwrap().changes.len() >= hosts);
            started.elapsed().as_secs_f64()
        };
        (0..5).map(time).fold(f64::MAX, f64::min)
    };
    let (small, large) = (best_seconds(5_000), best_seconds(50_000));
    println!("| planning | {:.0} ms | {:.0} ms | {:.1} |", small * 1e3, large * 1e3, large / small);
}
