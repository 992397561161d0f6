//! Faults planted in facts that were recorded on a healthy lab.

mod families;
mod pulls_and_disks;
mod virtual_ip;

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::checks::Site;
use crate::config::{ConfigFile, Host, Version};
use crate::observed::{
    Clock, Facts, Failure, FailureKind, Haproxy, Inspection, Inspections, Interface, Outcome,
    Program, Questions, Route, Survey, VirtualIpTrial, VrrpCall,
};
use crate::variants::{Firewall, Registry};

const HOSTS: &str = "
    - {connect_to: 'm[1:3]', roles: [master, node]}
    - {connect_to: lb, roles: master_lb}
    - {connect_to: w1, roles: node}";

#[derive(Clone, Deserialize)]
struct Recorded {
    facts: Facts,
    inspection: Inspection,
}

struct Lab {
    config: String,
    /// A host that is not here is down.
    hosts: BTreeMap<String, Recorded>,
    /// Empty for all.
    joining: Vec<&'static str>,
    is_upgrade: bool,
    ansible: Option<Version>,
}

impl Lab {
    fn new() -> Self {
        let read = |name: &str| {
            let path = format!("{}/tests/fixtures/facts/{name}.json", env!("CARGO_MANIFEST_DIR"));
            let mut host: Recorded =
                serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
            // The recording machine was busy.
            host.inspection.fsync_micros = Some(900);
            (name.to_owned(), host)
        };
        let config = format!(
            "version: v2\nvariant: kubernetes\nvariant_version: 1.34.3\ndeployment:\n  hosts:{HOSTS}\n"
        );
        Self {
            config,
            hosts: ["m1", "m2", "m3", "lb", "w1"].map(read).into(),
            joining: Vec::new(),
            is_upgrade: false,
            ansible: None,
        }
    }

    fn edit(mut self, old: &str, new: &str) -> Self {
        assert!(self.config.contains(old));
        self.config = self.config.replace(old, new);
        self
    }

    fn set(self, setting: &str) -> Self {
        self.edit("deployment:\n", &format!("deployment:\n  {setting}\n"))
    }

    fn with(mut self, name: &str, fault: impl FnOnce(&mut Recorded)) -> Self {
        fault(self.hosts.get_mut(name).unwrap());
        self
    }

    fn examine<T>(&self, look: impl FnOnce(Site) -> T) -> T {
        let registry = Registry::new(Vec::new());
        let resolved = registry
            .resolve(ConfigFile::from_text(Path::new("lab.yml"), self.config.clone()).config);
        let answer = |host: &Host| {
            let facts = self.hosts.get(host.connect_to()).map(|host| host.facts.clone());
            (host.connect_to().to_owned(), facts.ok_or(Failure::new(FailureKind::Timeout, "")))
        };
        let hosts = || resolved.cluster.managed_hosts();
        let survey: Survey = hosts().map(answer).collect();
        let joining: Vec<_> = hosts()
            .filter(|host| self.joining.is_empty() || self.joining.contains(&host.connect_to()))
            .collect();
        let mut site = Site::new(resolved.variant.unwrap(), &resolved.cluster, &survey, &joining);
        (site.is_upgrade, site.ansible) = (self.is_upgrade, self.ansible);
        look(site)
    }

    /// Each as `Severity id hosts`.
    fn findings(&self) -> Vec<String> {
        let inspections: Inspections = self
            .hosts
            .iter()
            .map(|(name, host)| (name.clone(), Ok(host.inspection.clone())))
            .collect();
        let findings = self.examine(|mut site| {
            site.learn(&inspections);
            super::run(&site, Vec::new(), |_| false)
        });
        findings
            .iter()
            .map(|found| format!("{:?} {} {}", found.severity, found.id, found.hosts.join(",")))
            .collect()
    }

    #[track_caller]
    fn gives(&self, expected: &[&str]) {
        assert_eq!(self.findings(), expected);
    }

    /// Only the findings of one check.
    #[track_caller]
    fn gives_for(&self, id: &str, expected: &[&str]) {
        let own: Vec<_> = self
            .findings()
            .into_iter()
            .filter(|found| found.contains(&format!(" {id} ")))
            .collect();
        assert_eq!(own, expected);
    }

    fn questions(&self) -> BTreeMap<String, Questions> {
        self.examine(|site| {
            site.questions()
                .into_iter()
                .map(|(host, _, asked)| (host.connect_to().into(), asked))
                .collect()
        })
    }
}

impl Recorded {
    fn route(&mut self, destination: &str) {
        self.facts
            .routes
            .push(Route { destination: destination.parse().unwrap(), ..Route::default() });
    }

    fn interface(&mut self, name: &str, address: &str) {
        let addresses = vec![address.parse().unwrap()];
        self.facts.interfaces.push(Interface {
            name: name.into(),
            addresses,
            ..Interface::default()
        });
    }

    fn clock(&mut self, ahead_millis: i64, doubt_millis: u64) {
        self.inspection.clock = Some(Clock { ahead_millis, doubt_millis });
    }

    fn product(&mut self, family: &str, field: &str) {
        self.facts.products.entry(family.into()).or_default().set(field, "yes");
    }

    /// Makes its call to m2's API end this way.
    fn call(&mut self, outcome: Option<Outcome>) {
        let mut calls = self.inspection.calls.iter_mut();
        calls.find(|(call, _)| call.to == "m2" && call.socket.port == 6443).unwrap().1 = outcome;
    }
}

type Fault = fn(&mut Recorded);

#[test]
fn a_healthy_lab_has_no_finding() {
    Lab::new().gives(&[]);
}

#[test]
fn each_fault_on_a_master_gives_its_finding_and_no_other() {
    let cases: [(Fault, &str); 32] = [
        (|host| host.inspection.enforces_selinux = Some(true), "Error selinux m1"),
        (|host| host.inspection.has_pod_resolver = Some(false), "Error resolver-loop m1"),
        (
            |host| host.inspection.containerd_settings = Some(vec!["root".into()]),
            "Error containerd-config m1",
        ),
        (|host| host.facts.firewall = Some(Firewall::Ufw), "Note firewall m1"),
        (
            |host| host.facts.interfaces[0].leased = vec![[10, 77, 0, 11].into()],
            "Note leased-address m1",
        ),
        (|host| host.clock(-4_000, 20), "Warning clock-skew m1"),
        (|host| host.clock(3_600_000, 20), "Error clock-skew m1"),
        (|host| host.clock(4_000, 3_500), "Unknown clock-skew m1"),
        (|host| host.facts.swap_bytes = Some(1 << 30), "Warning swap m1"),
        (|host| host.facts.cpus = Some(1), "Error cpu m1"),
        (|host| host.facts.cpus = None, "Unknown cpu m1"),
        (|host| host.facts.memory_bytes = Some(1 << 30), "Error memory m1"),
        (
            |host| host.inspection.free_bytes = [("/var/lib".into(), 1 << 30)].into(),
            "Warning disk m1",
        ),
        (|host| host.inspection.fsync_micros = Some(40_000), "Warning fsync m1"),
        (|host| host.facts.architecture = Some("armv7l".into()), "Error architecture m1"),
        (
            |host| host.facts.kernel = Some("3.10.0-1160.el7.x86_64".into()),
            "Warning kernel-version m1",
        ),
        (
            |host| host.inspection.modules.extend([("overlay".into(), false)]),
            "Error kernel-modules m1",
        ),
        (
            |host| host.inspection.cgroup_controllers = Some(vec!["cpu".into()]),
            "Error cgroup-controllers m1",
        ),
        (|host| host.inspection.has_systemd = Some(false), "Error systemd m1"),
        (|host| host.inspection.runtime = Some(Program::Version(1, 4)), "Error runtime m1"),
        (|host| host.inspection.python = Some(Program::Version(2, 7)), "Error python m1"),
        (
            |host| host.inspection.leftovers.extend([("/etc/cni/net.d".into(), true)]),
            "Warning leftovers m1",
        ),
        (|host| host.product("k3s", "installed"), "Error leftovers m1"),
        (|host| host.route("10.96.0.0/24"), "Error route-overlap m1"),
        (|host| host.route("10.240.0.0/12"), "Warning route-overlap m1"),
        (|host| host.interface("eth1", "192.0.2.5/24"), "Warning several-interfaces m1"),
        (|host| host.facts.interfaces[0].mtu = Some(9000), "Warning mtu-mismatch m1"),
        (
            |host| host.facts.interfaces[0].mac = Some("02:77:00:00:00:15".into()),
            "Error duplicate-mac m1,w1",
        ),
        (
            |host| host.inspection.resolved = [("m1".into(), vec![[127, 0, 1, 1].into()])].into(),
            "Note hostname-loopback m1",
        ),
        (|host| host.inspection.download = Some(Err("timed out".into())), "Error mirror m1"),
        (|host| host.call(Some(Outcome::TimedOut)), "Error port-blocked m2"),
        (|host| host.call(None), "Unknown port-blocked m1"),
    ];
    for (fault, expected) in cases {
        Lab::new().with("m1", fault).gives(&[expected]);
    }
}

#[test]
fn what_is_harmless_is_not_reported() {
    let cases: [Fault; 6] = [
        |host| host.clock(1_400, 600),
        |host| host.route("0.0.0.0/1"),
        |host| host.interface("docker0", "172.17.0.1/16"),
        |host| host.inspection.runtime = Some(Program::Absent),
        |host| host.facts.system.as_mut().unwrap().ids = vec!["raspbian".into(), "debian".into()],
        |host| host.facts.system.as_mut().unwrap().ids = vec!["fedora".into()],
    ];
    for change in cases {
        Lab::new().with("m1", change).gives(&[]);
    }
}

#[test]
fn another_distribution_must_bring_its_tools() {
    let lab = Lab::new().with("w1", |host| {
        host.facts.system.as_mut().unwrap().ids = vec!["fedora".into()];
        host.inspection.programs.insert("iptables".into(), false);
    });
    lab.gives(&["Error distribution w1"]);
}

#[test]
fn a_host_that_tells_nothing_passes_no_check() {
    let lab = Lab::new()
        .edit("1.34.3", "1.35.0")
        .set("kube_virtual_ip: 10.77.0.100")
        .edit("roles: master_lb", "roles: master_lb, preconfigured: true");
    let lab = lab.edit("'m[1:3]'", "m1, hostname: m1").with("m1", |host| {
        *host = Recorded { facts: Facts::default(), inspection: Inspection::default() };
    });
    let findings = lab.findings();
    let is_passed = |id: &&str| !findings.iter().any(|found| found.contains(&format!(" {id} m1")));
    let passed: Vec<_> = crate::checks::checks().map(|check| check.id).filter(is_passed).collect();
    let need_only_the_config = ["duplicate-hostname", "hostname-invalid"];
    let for_other_configs =
        ["hostname-short", "hostname-unresolved", "api-address", "runtime-mirror"];
    let wait_for_the_subnet = ["virtual-ip-in-use", "vrrp-blocked", "virtual-ip-filtered"];
    let concern_others = ["registry-ca", "haproxy-in-use"];
    let expected =
        [&need_only_the_config[..], &for_other_configs, &wait_for_the_subnet, &concern_others];
    assert_eq!(passed, expected.concat());
}

#[test]
fn the_users_settings_lift_a_demand() {
    let swapping = || Lab::new().with("m1", |host| host.facts.swap_bytes = Some(1));
    swapping().set("kubelet_config: {failSwapOn: false}").gives(&[]);
    let newer = || Lab::new().edit("1.34.3", "1.35.0");
    newer().gives(&["Error cgroup-version m1,m2,m3,w1"]);
    newer()
        .set("kubelet_config: {failCgroupV1: false}")
        .gives(&["Warning cgroup-version m1,m2,m3,w1"]);
    let small = Lab::new().with("m1", |host| host.facts.cpus = Some(1));
    small
        .set("kubeadm_init_config: {nodeRegistration: {ignorePreflightErrors: [NumCPU]}}")
        .gives(&["Warning cpu m1"]);
    let moved = Lab::new()
        .with("m1", |host| host.inspection.containerd_settings = Some(vec!["snapshotter".into()]));
    moved.set("containerd_config: {plugins: {cri: {snapshotter: zfs}}}").gives(&[]);
    let looping = Lab::new().with("m1", |host| host.inspection.has_pod_resolver = Some(false));
    looping.set("kubelet_config: {resolvConf: /etc/pods.conf}").gives(&[]);
}

#[test]
fn a_password_that_gave_no_root_is_no_excuse() {
    let lab = Lab::new().with("w1", |host| host.facts.can_become_root = false);
    lab.set("ansible_become_password: '{{ vaulted }}'").gives_for("sudo", &["Error sudo w1"]);
}

#[test]
fn an_haproxy_is_refused_only_while_it_serves() {
    let serving = |is_in_use| {
        Lab::new().with("lb", |host| {
            host.inspection.haproxy = Some(Haproxy { is_in_use, frontends: vec!["shop".into()] })
        })
    };
    serving(true).gives(&["Error haproxy-in-use lb"]);
    serving(false).gives(&["Warning haproxy-in-use lb"]);
}

#[test]
fn a_port_behind_a_firewall_is_blocked_only_if_that_stays_shut() {
    let lab = || {
        Lab::new()
            .with("m2", |host| host.facts.firewall = Some(Firewall::Ufw))
            .with("w1", |host| host.call(Some(Outcome::TimedOut)))
    };
    lab().gives(&["Unknown port-blocked m2", "Note firewall m2"]);
    lab()
        .set("kube_manage_firewall: false")
        .gives(&["Error port-blocked m2", "Warning firewall m2"]);
}

#[test]
fn what_a_release_needs_is_refused_by_release() {
    let old_kernel = |version| {
        Lab::new()
            .edit("1.34.3", version)
            .with("w1", |host| host.facts.kernel = Some("4.18.0".into()))
    };
    old_kernel("1.33.4").gives(&["Error kernel-version w1"]);
    old_kernel("1.34.3").gives(&["Warning kernel-version w1"]);

    // Every recorded host has a containerd 1.6 of its own.
    let on = |version| Lab::new().edit("1.34.3", version);
    on("1.37.4").gives_for("runtime", &[]);
    on("1.38.0").gives_for("runtime", &["Error runtime m1,m2,m3,w1"]);
    on("1.38.0").set("containerd_source: archive").gives_for("runtime", &[]);
    let ours = || on("1.38.0").with("w1", |host| host.product("kubernetes", "owns_runtime"));
    ours().gives_for("runtime", &["Error runtime m1,m2,m3"]);
    let cut_off =
        ours().with("w1", |host| host.inspection.runtime_download = Some(Err("timed out".into())));
    cut_off.gives_for("runtime-mirror", &["Warning runtime-mirror w1"]);
}

#[test]
fn python_must_suit_the_ansible_that_runs() {
    let mut lab =
        Lab::new().with("w1", |host| host.inspection.python = Some(Program::Version(3, 8)));
    lab.ansible = Version::parse("2.19.3");
    lab.gives(&[]);
    lab.ansible = Version::parse("2.20.0");
    lab.gives(&["Error python w1"]);
}

#[test]
fn an_upgrade_is_held_only_to_what_the_new_release_needs() {
    let mut lab = Lab::new().edit("1.34.3", "1.35.0").with("m1", |host| {
        host.product("kubernetes", "installed");
        host.facts.cpus = Some(1);
    });
    lab.is_upgrade = true;
    lab.gives(&["Error cgroup-version m1,m2,m3,w1"]);
    let asked = lab.questions();
    assert!(asked["m1"].download.is_some() && asked.values().all(|asked| asked.calls.is_empty()));
}

#[test]
fn only_the_bridge_needs_one_subnet() {
    let apart = || {
        let lab = Lab::new().edit("connect_to: w1", "connect_to: w1, ip: 192.0.2.5");
        lab.with("w1", |host| host.interface("eth1", "192.0.2.5/24"))
    };
    apart().gives_for("different-subnets", &["Error different-subnets w1"]);
    apart().gives_for("several-interfaces", &[]);
    apart().set("kube_network: none").gives_for("different-subnets", &[]);
}

#[test]
fn names_are_judged_as_the_cluster_will_use_them() {
    let named = |name: &str| {
        Lab::new()
            .with("w1", |host| (host.facts.hostname, host.facts.fqdn) = (Some(name.into()), None))
    };
    named("M1").gives_for("duplicate-hostname", &["Error duplicate-hostname m1,w1"]);
    let renamed = named("m1").edit("connect_to: w1", "connect_to: w1, hostname: w1");
    renamed.gives(&["Warning duplicate-hostname m1,w1", "Warning hostname-differs w1"]);
    renamed.edit("kubernetes", "kubespray").gives_for("duplicate-hostname", &[]);
    named("w_1").gives_for("hostname-invalid", &["Error hostname-invalid w1"]);
    named("localhost").gives_for("hostname-invalid", &["Warning hostname-invalid w1"]);
}

#[test]
fn a_product_uuid_may_be_shared_only_with_the_kernel() {
    let uuid: Fault = |host| host.facts.product_uuid = Some("1234".into());
    let lab = Lab::new().with("m1", uuid).with("w1", uuid);
    lab.gives(&[]);
    lab.with("w1", |host| host.facts.boot_id = Some("ab".into()))
        .gives(&["Warning duplicate-product-uuid m1,w1"]);
}

#[test]
fn a_host_is_not_blamed_for_what_the_playbooks_did() {
    for field in ["installed", "traces"] {
        let lab = Lab::new().with("m1", |host| {
            host.product("kubernetes", field);
            host.route("10.244.1.0/24");
            for is_there in host.inspection.leftovers.values_mut() {
                *is_there = true;
            }
            host.inspection.free_sockets.clear();
        });
        lab.gives(&[]);
        assert!(lab.questions()["m1"].listen.is_empty());
    }
}

#[test]
fn peers_are_compared_with_but_not_judged() {
    let mut lab = Lab::new().with("m1", |host| host.facts.cpus = Some(1));
    lab.joining = vec!["w1"];
    lab.hosts.remove("m3");
    lab.gives(&["Warning ssh-timeout m3"]);
    let asked = lab.questions();
    assert!(asked["m1"].listen.is_empty() && asked["m1"].calls.iter().all(|call| call.to == "w1"));
    let id = lab.hosts["m1"].facts.machine_id.clone();
    lab.with("w1", |host| host.facts.machine_id = id)
        .gives_for("duplicate-machine-id", &["Error duplicate-machine-id m1,w1"]);
}

#[test]
fn an_address_that_is_not_the_hosts_is_never_called() {
    let lab = Lab::new().edit("connect_to: w1", "connect_to: w1, ip: 192.0.2.5");
    lab.gives_for("ip-not-on-host", &["Error ip-not-on-host w1"]);
    assert!(lab.questions().values().flat_map(|asked| &asked.calls).all(|call| call.to != "w1"));
}

fn origin() -> Lab {
    Lab::new().edit("kubernetes", "origin").edit("1.34.3", "'3.11'")
}

#[test]
fn calls_grow_linearly_and_reach_every_node() {
    let calls = |workers: u32| {
        let mut lab = origin().edit("connect_to: w1", &format!("connect_to: 'w[1:{workers}]'"));
        for number in 2..=workers {
            let mut host = lab.hosts["w1"].clone();
            host.facts.machine_id = Some(number.to_string());
            lab.hosts.insert(format!("w{number}"), host);
        }
        let calls: Vec<_> = lab.questions().into_values().flat_map(|asked| asked.calls).collect();
        assert_eq!(calls.iter().filter(|call| call.socket.is_udp).count(), workers as usize + 3);
        calls.len()
    };
    assert_eq!(calls(300) - calls(200), calls(200) - calls(100));
}
