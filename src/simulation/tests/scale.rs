//! A benchmark.

use std::time::Instant;

use super::*;
use crate::simulation::world::Machine;

/// The whole of `apply --dry-run --prune`, from the survey's answers to the shown plan.
#[test]
#[ignore = "a benchmark, which scripts/bench runs"]
fn planning_at_scale() {
    let seconds = |workers: usize| {
        let mut world = World::new();
        let names: Vec<String> = (1..=workers).map(|number| format!("n{number}")).collect();
        world.found("lb m1 m2 m3");
        for (at, name) in names.iter().enumerate() {
            world.machines.push(Machine::blank(name.clone(), format!("198.18.{}.{}", at / 250, at % 250 + 1)));
        }
        let operator = Operator::new(world, &format!("lb m[1:3] n[1:{workers}]"));
        let started = Instant::now();
        operator.run("apply --dry-run --prune --skip-check all").succeeds();
        started.elapsed().as_secs_f64()
    };
    let (small, large) = (seconds(500), seconds(5_000));
    println!("| planning | {:.0} ms | {:.0} ms | {:.1} |", small * 1e3, large * 1e3, large / small);
}
