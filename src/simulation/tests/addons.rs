//! Add-ons are applied in order, again when they change, and removed only on request.

use super::super::operator::Operator;
use super::super::world::{NEW, World};

const WEB: &str = "{name: web, chart: web, repository: 'https://charts.sim.test', version: 1.0.0}";
const RULES: &str = "{name: rules, manifest: rules.yml}";

fn with_addons(entries: &str) -> Operator {
    let operator = Operator::new(World::new(), "m1 w1");
    operator.write("rules.yml", "kind: one");
    operator.edit("  hosts:", &format!("  kube_addons: [{entries}]\n  hosts:"));
    operator
}

fn installed() -> Operator {
    let operator = with_addons(&format!("{WEB}, {RULES}"));
    let changes = operator.run("install").succeeds().says("+ web chart web 1.0.0").changes();
    assert!(changes.ends_with("addon web, addon rules"), "{changes}");
    operator
}

#[test]
fn only_one_that_has_changed_is_applied_again() {
    let operator = installed();
    operator.run("apply --check").succeeds().says("Nothing to do");
    operator.write("rules.yml", "kind: two");
    operator.run("status").succeeds().says("web ready").says("rules pending").says("pending-addon");
    operator.run("apply --check").refuses("pending");
    assert_eq!(operator.run("apply").succeeds().changes(), "addon rules");

    operator.edit("1.0.0", "1.1.0");
    let said = operator.run("apply").succeeds().says("chart web 1.0.0 -> chart web 1.1.0");
    assert_eq!(said.changes(), "addon web");
    assert_eq!(operator.run("status --format json").json()["addons"][0]["state"], "ready");
}

#[test]
fn a_failed_one_stops_those_after_it_and_stays_pending_even_when_it_is_set_back() {
    let operator = installed();
    operator.edit("1.0.0", "broken");
    operator.write("rules.yml", "kind: two");
    assert_eq!(operator.run("apply").fails().changes(), "addon web");
    operator.edit("broken", "1.0.0");
    operator.run("status").succeeds().says("web INCOMPLETE");
    assert_eq!(operator.run("apply").succeeds().changes(), "addon web, addon rules");
}

#[test]
fn one_that_leaves_the_config_goes_only_with_prune_and_the_newest_first() {
    let operator = installed();
    operator.edit(&format!("{WEB}, {RULES}"), "");
    assert_eq!(operator.run("apply").succeeds().says("stray-addon").changes(), "");
    operator.run("apply --check").refuses("pending");
    let said = operator.run("apply --prune").succeeds();
    assert_eq!(said.changes(), "remove-addon rules, remove-addon web");
    operator.run("apply --check").succeeds();
}

#[test]
fn a_release_cannot_move_and_a_manifest_that_is_gone_changes_nothing() {
    let operator = installed();
    operator.edit("chart: web", "chart: web, namespace: shop");
    operator.run("apply").refuses("cannot-change").says("a chart in web");
    operator.edit("namespace: shop", "values: {replicas: 2}");
    std::fs::remove_file(operator.path("rules.yml")).unwrap();
    operator.run("apply").refuses("missing-file");
    operator.run("status").succeeds();
}

#[test]
fn a_preset_comes_first_and_an_entry_of_its_name_amends_it() {
    let operator = with_addons(&format!("{WEB}, {{name: calico, version: v3.99.0}}"));
    operator.edit("kube_network: bridge", "kube_network: calico");
    let said = operator.run("install --dry-run --format json").succeeds();
    let addons = said.json()["addons"].as_array().unwrap().clone();
    let names: Vec<_> = addons.iter().map(|addon| addon["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["calico-crds", "calico", "web"]);
    assert_eq!(addons[1]["new"], "chart tigera-operator v3.99.0");
}

#[test]
fn a_value_that_is_secret_stays_out_of_the_plan() {
    let operator =
        with_addons("{name: rules, manifest: 'https://me:hunter2pass@files.sim.test/rules.yml'}");
    operator.run("install --dry-run").succeeds().says("files.sim.test").never_says("hunter2pass");
}

const NETWORK_STEP: &str = "addon kube-network-manifest";
/// As `echo 'kind: one' | sha256sum` prints it.
const CHECKSUM: &str = "10d32061a6c2fa4fecfb04e8cf870b29735da452fce0e4d98f1d4c80336ff79b";

/// `FILE` in the place stands for a file beside the config.
fn with_network_manifest(mut world: World, place: &str, checksum: &'static str) -> Operator {
    world.machines.iter_mut().for_each(|machine| machine.network_manifest = Some(""));
    world.machine_mut("m1").network_manifest = Some(checksum);
    let operator = Operator::new(world, "m1 w1");
    operator.write("network.yml", "kind: one\n\n");
    let place = place.replace("FILE", &operator.path("network.yml").display().to_string());
    operator.edit("bridge", &format!("manifest\n  kube_network_manifest: {place}"));
    operator
}

#[test]
fn an_edit_of_the_networks_manifest_is_applied_and_no_prune_takes_the_network() {
    let operator = with_network_manifest(World::new(), "FILE", "");
    assert!(operator.run("install").succeeds().changes().ends_with(NETWORK_STEP));
    operator.run("apply --check").succeeds();
    operator.write("network.yml", "kind: two");
    operator.run("apply --check").refuses("pending");
    assert_eq!(operator.run("apply").succeeds().changes(), NETWORK_STEP);

    operator.edit("manifest\n  kube_network_manifest:", "none\n  #");
    operator.run("apply --check").succeeds();
    assert_eq!(operator.run("apply --prune").succeeds().changes(), "");
}

#[test]
fn an_earlier_releases_network_manifest_is_applied_only_once_it_is_edited() {
    for place in
        ["FILE", "https://sim.test/one.yml", "'{{ site }}/one.yml'\n  site: https://sim.test"]
    {
        let operator = with_network_manifest(World::with("m1 w1"), place, CHECKSUM);
        assert!(!operator.run("apply").succeeds().changes().contains("addon"), "{place}");
        operator.run("apply --check").succeeds();

        operator.write("network.yml", "kind: two");
        operator.write(operator.file, &operator.config().replace("one.yml", "two.yml"));
        operator.run(&format!("upgrade --to {NEW}")).succeeds();
        operator.run("status").says("pending-addon");
        assert_eq!(operator.run("apply").succeeds().changes(), NETWORK_STEP, "{place}");
        operator.run("apply --check").succeeds();
    }
}
