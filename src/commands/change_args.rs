//! The arguments that the changing commands share.

use clap::ValueEnum;

use crate::app::OutputFormat;
use crate::plan::Request;
use crate::run::Mode;

#[derive(clap::Args)]
#[group(id = "change")]
pub(super) struct ChangeArgs {
    /// Show the plan and the exact commands, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// How to report the plan and its result
    #[arg(long, value_enum, default_value_t)]
    format: OutputFormat,
    /// Replace an inventory that ooinstall did not write, keeping a backup
    #[arg(long)]
    overwrite_inventory: bool,
    /// Like --overwrite-inventory; with install, also run over installed hosts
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
    /// Let a drain delete pods that no controller would start again
    #[arg(long)]
    force_drain: bool,
    /// How many dedicated nodes to change at once [default: a fifth of them]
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
            overwrites_inventory: self.overwrite_inventory || self.force,
        }
    }
}

impl SafetyArgs {
    /// One that asks for nothing yet.
    pub fn request(&self) -> Request {
        Request {
            batch: self.batch.map(usize::from),
            evicts_bare_pods: self.force_drain,
            ignores_unidentified_hosts: self.unidentified_hosts == Unidentified::Ignore,
            ignores_unidentified_nodes: self.unidentified_nodes == Unidentified::Ignore,
            ..Request::default()
        }
    }
}
