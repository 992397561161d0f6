//! The arguments that the changing commands share.

use std::collections::HashSet;

use anyhow::Result;
use clap::ValueEnum;

use crate::app::{OutputFormat, Project};
use crate::config::{Host, range, typed};
use crate::plan::Request;
use crate::report::{Finding, suggest};
use crate::run::Mode;

#[derive(clap::Args)]
#[group(id = "change")]
pub(super) struct ChangeArgs {
    /// Show the plan and what each step would write, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// How to report the plan and its result
    #[arg(long, value_enum, default_value_t)]
    pub format: OutputFormat,
    /// Replace an inventory that ooinstall did not write, keeping a backup
    #[arg(long)]
    overwrite_inventory: bool,
}

/// Those of `install` and `uninstall`.
#[derive(clap::Args)]
pub(super) struct ForcibleArgs {
    #[command(flatten)]
    pub change: ChangeArgs,
    /// Run every step whatever the hosts have; implies --overwrite-inventory
    #[arg(short, long)]
    pub force: bool,
}

/// The switches of the commands that change a running cluster.
#[derive(clap::Args)]
pub(super) struct SafetyArgs {
    /// While a configured host cannot be identified: hold back removals, or ignore it
    #[arg(long, value_enum, default_value_t, value_name = "WHAT")]
    unidentified_hosts: Unidentified,
    /// While a node's record cannot be read: hold back additions, or ignore it
    #[arg(long, value_enum, default_value_t, value_name = "WHAT")]
    unidentified_nodes: Unidentified,
    #[command(flatten)]
    drain: DrainArgs,
}

/// The switches of the commands that drain nodes.
#[derive(clap::Args)]
pub(super) struct DrainArgs {
    /// Let a drain delete pods that no controller would start again
    #[arg(long)]
    force_drain: bool,
    /// How many workers to change at once [default: a fifth of them]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    batch: Option<u16>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Unidentified {
    #[default]
    Hold,
    Ignore,
}

impl ChangeArgs {
    pub fn mode(&self) -> Mode {
        Mode {
            is_dry_run: self.dry_run,
            format: self.format,
            overwrites_inventory: self.overwrite_inventory,
        }
    }
}

impl ForcibleArgs {
    pub fn mode(&self) -> Mode {
        let mode = self.change.mode();
        Mode { overwrites_inventory: mode.overwrites_inventory || self.force, ..mode }
    }
}

impl SafetyArgs {
    /// One that asks for nothing yet.
    pub fn request(&self) -> Request {
        Request {
            ignores_unidentified_hosts: self.unidentified_hosts == Unidentified::Ignore,
            ignores_unidentified_nodes: self.unidentified_nodes == Unidentified::Ignore,
            ..self.drain.request()
        }
    }
}

impl DrainArgs {
    pub fn request(&self) -> Request {
        Request {
            batch: self.batch.map(usize::from),
            evicts_bare_pods: self.force_drain,
            ..Request::default()
        }
    }
}

/// The `connect_to` of each host that was named on the command line.
pub(super) fn known_hosts(project: &Project, named: &[String]) -> Result<HashSet<String>> {
    let hosts = project.cluster.hosts();
    let by_name = project.cluster.by_name();
    let find = |name: String| {
        let known =
            by_name.get(&name.to_ascii_lowercase()).map(|host| host.connect_to().to_owned());
        known.ok_or_else(|| {
            Finding::error("unknown-host", format!("`{name}` is not in the config"))
                .fix(suggest(&name, &hosts.iter().map(Host::connect_to).collect::<Vec<_>>()))
        })
    };
    let entries: Result<Vec<Host>, _> =
        named.iter().map(|text| typed::host(text, &[]).map_err(|finding| *finding)).collect();
    Ok(entries?
        .iter()
        .flat_map(|entry| range::expand(entry.connect_to()))
        .map(find)
        .collect::<Result<_, _>>()?)
}
