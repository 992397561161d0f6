//! A cluster of plain kubeadm is taken over as it is, and gets today's defaults from `apply`.

use super::*;

/// Three masters with no fences, and DNS wherever it landed.
fn of_plain_kubeadm() -> Operator {
    let mut world = World::with(THREE_MASTERS);
    world.clusters[0].dns.spread = None;
    for machine in world.machines.iter_mut().filter(|machine| machine.install.is_some()) {
        machine.is_foreign = true;
        machine.member.lacks_fence = true;
    }
    let operator = Operator::new(world, "m1");
    std::fs::remove_file(operator.path(operator.file)).unwrap();
    operator
}

#[test]
fn several_masters_are_adopted_without_the_defaults_that_no_config_speaks_of() {
    let operator = of_plain_kubeadm();
    let said = operator.run("adopt m1.sim.test").succeeds().says("note[dns-not-spread]");
    assert_eq!(said.changes(), "take-over m1, take-over m2, take-over m3, take-over w1");
    assert_eq!(operator.world().clusters[0].dns.spread, None);

    assert_eq!(operator.run("apply").succeeds().changes(), "fence m1, fence m2, fence m3");
    assert_eq!(operator.world().clusters[0].dns.spread, Some(3));
    operator.run("apply --check").succeeds();
}

#[test]
fn any_other_difference_from_the_config_that_was_read_fails_it() {
    let operator = of_plain_kubeadm();
    operator.world().after("take-over m1", |world| world.node("m2").is_tainted = false);
    operator.run("adopt m1.sim.test").fails().says("error[pending]");
}
