//! The command line.

use clap::{Parser, Subcommand};

use super::{
    adopt, apply, backup, change_args, diagnose, import, init, install, inventory, kubeconfig,
    preflight, reboot, remove, restore, scaleup, status, summary, upgrade, validate,
};
use crate::app::{Options, OutputFormat};

const EXAMPLES: &str = "\
Examples:
  ooinstall install                    ask what is missing, then install
  ooinstall -c prod.yml init           only write a config and an inventory
  ooinstall -c prod.yml -u install     install with no questions
  ooinstall -c prod.yml scaleup 'w[4:6].example.com' --dry-run
  ooinstall -c prod.yml import hosts.ini

Exit codes: 0 success, 1 refused or failed, 2 usage, 130 interrupted.";

/// From a list of machines to a running, verified cluster.
#[derive(Parser)]
#[command(name = "ooinstall", version, after_help = EXAMPLES, max_term_width = 80)]
pub(crate) struct Cli {
    #[command(flatten)]
    pub options: Options,
    #[command(subcommand)]
    pub(super) command: Option<Command>,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Ask about the cluster, and write its config and inventory
    Init(Box<init::Args>),
    /// Turn an existing Ansible inventory into a config
    Import(import::Args),
    /// Report everything that is wrong with the config
    Validate(validate::Args),
    /// Show each host's part in the cluster
    Summary(summary::Args),
    /// Print or write the Ansible inventory
    Inventory(inventory::Args),
    /// Check that every host is ready, changing nothing
    Preflight(preflight::Args),
    /// Ask what the config lacks, then install and verify the cluster
    Install(install::Args),
    /// Show the cluster's health, and its drift from the config
    Status(status::Args),
    /// Print, write or merge the administrator's credentials
    Kubeconfig(kubeconfig::Args),
    /// Add hosts to the config and to the cluster
    Scaleup(scaleup::Args),
    /// Take hosts out of the cluster and the config
    Remove(remove::Args),
    /// Move the cluster to a newer version
    Upgrade(upgrade::Args),
    /// Make the cluster match an edited config
    Apply(apply::Args),
    /// Drain, patch and reboot hosts in turn
    Reboot(reboot::Args),
    /// Renew the cluster's certificates, also once they have expired
    RenewCerts(change_args::ChangeArgs),
    /// Bring one file here that can rebuild the control plane
    Backup(backup::Args),
    /// Put the cluster back to a backup, also on blank machines
    Restore(restore::Args),
    /// Write the config of a running cluster, and take it over
    Adopt(adopt::Args),
    /// Find why the cluster is unhealthy, with or without its API
    Diagnose(diagnose::Args),
    /// Remove the cluster from every host
    Uninstall(change_args::ForcibleArgs),
    /// Print a completion script for your shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the manual page
    Man,
    /// Print the config's JSON Schema, for editors
    Schema,
}

impl Command {
    /// How it reports what it changed or wrote; `None` if it only looks.
    pub(super) fn result_format(&self) -> Option<OutputFormat> {
        Some(match self {
            Self::Install(args) => args.run.change.format,
            Self::Uninstall(args) => args.change.format,
            Self::Scaleup(args) => args.change.format,
            Self::Remove(args) => args.change.format,
            Self::Upgrade(args) => args.change.format,
            Self::Apply(args) => args.change.format,
            Self::Reboot(args) => args.change.format,
            Self::Restore(args) => args.change.format,
            Self::RenewCerts(args) => args.format,
            Self::Backup(args) => args.format,
            Self::Adopt(args) => args.format,
            _ => return None,
        })
    }
}
