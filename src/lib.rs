//! From a list of machines to a running, verified cluster.
//!
//! This library is the `ooinstall` command. To offer your own product through it, implement
//! [`Variant`] and pass it to [`run`]; `examples/own_variant.rs` shows how.

#![warn(missing_docs)]

// Each module imports only from those listed after it.
#[cfg(test)]
mod simulation;

mod commands;

mod run;

mod app;

mod archive;
mod checks;
mod plan;
mod prompts;
mod remote;

mod record;

mod observed;

mod variants;

mod import;

mod inventory;

mod config;

mod ui;

mod report;

pub use commands::run;
pub use config::{Cluster, Host, Role, Rules, Topology, Value, Vars};
pub use import::{Draft, Importer, Layout};
pub use inventory::{Format, Inventory};
pub use report::{Finding, Span};
pub use variants::{
    Access, Callers, EtcdAccess, Job, Need, Operation, Playbook, Port, Profile, Requirements,
    Toolchain, Variant, Workspace,
};

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
