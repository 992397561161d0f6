//! The options that every command takes.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use crate::remote::quote;

#[derive(Args)]
#[command(next_help_heading = "Global options", next_display_order = 100)]
pub(crate) struct Options {
    /// Never ask a question
    #[arg(short, long, global = true)]
    pub unattended: bool,
    /// The config [default: ~/.config/openshift/installer.cfg.yml]
    #[arg(short, long, global = true, value_name = "FILE")]
    pub configuration: Option<PathBuf>,
    /// Your checkout of Kubespray, k3s-ansible or openshift-ansible
    #[arg(
        short,
        long,
        global = true,
        value_name = "DIR",
        env = CHECKOUT_VARIABLE,
        hide_env_values = true
    )]
    pub ansible_playbook_directory: Option<PathBuf>,
    /// Show each change on a host, or Ansible's own output; repeat for more
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
    /// Show every command that is run
    #[arg(short, long, global = true)]
    pub debug: bool,

    /// Trust and record the keys of hosts that SSH has not seen
    #[arg(long, global = true, help_heading = HOSTS)]
    pub accept_new_host_keys: bool,
    /// Ask for the password that sudo wants
    #[arg(short = 'K', long, global = true, help_heading = HOSTS, conflicts_with = "become_password_file")]
    pub ask_become_pass: bool,
    /// The file that holds that password, or a program that prints it; - is stdin
    #[arg(long, global = true, help_heading = HOSTS, value_name = "FILE")]
    pub become_password_file: Option<PathBuf>,
    /// How many hosts to contact at once
    #[arg(long, global = true, help_heading = HOSTS, value_name = "N", default_value_t = 50)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=250))]
    pub parallel: u16,
    /// How long a host has to accept a connection
    #[arg(long, global = true, help_heading = HOSTS, value_name = "SECONDS", default_value_t = 15)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    pub ssh_timeout: u16,
    /// Make a failed check a warning; repeatable, or `all`
    #[arg(long, global = true, help_heading = HOSTS, value_name = "ID", value_delimiter = ',')]
    pub skip_check: Vec<String>,
    /// Do not verify the cluster after a run
    #[arg(long, global = true, help_heading = HOSTS)]
    pub no_verify: bool,
    /// How long to wait for a drain or a healthy cluster
    #[arg(long, global = true, help_heading = HOSTS, value_name = "SECONDS", default_value_t = 600)]
    pub timeout: u32,

    /// Run this ansible-playbook, whatever its version
    #[arg(long, global = true, help_heading = ANSIBLE, value_name = "PATH")]
    pub ansible_playbook: Option<PathBuf>,
    /// Make a private virtual environment if no suitable Ansible is found
    #[arg(long, global = true, help_heading = ANSIBLE)]
    pub install_ansible: bool,
    /// Ansible's own configuration file
    #[arg(long, global = true, help_heading = ANSIBLE, value_name = "FILE")]
    pub ansible_config: Option<PathBuf>,
    /// Where to keep the full log [default: in .ooinstall beside the config]
    #[arg(long, global = true, help_heading = ANSIBLE, value_name = "FILE")]
    pub ansible_log_path: Option<PathBuf>,
    /// The file that holds the password of !vault values
    #[arg(long, global = true, help_heading = ANSIBLE, value_name = "FILE")]
    pub vault_password_file: Option<PathBuf>,
    /// Ask for the password of !vault values
    #[arg(long, global = true, help_heading = ANSIBLE, conflicts_with = "vault_password_file")]
    pub ask_vault_pass: bool,
    /// One more argument for ansible-playbook; repeatable
    #[arg(long, global = true, help_heading = ANSIBLE, value_name = "ARG", allow_hyphen_values = true)]
    pub ansible_arg: Vec<String>,
}

impl Options {
    /// Those that the next command needs to find the same config, playbooks and passwords, as words
    /// for a shell, each after a space.
    pub fn worth_repeating(&self) -> String {
        let inherited = std::env::var_os(CHECKOUT_VARIABLE).map(PathBuf::from);
        let checkout = &self.ansible_playbook_directory;
        let paths = [
            ("-c", &self.configuration),
            ("-a", if *checkout == inherited { &None } else { checkout }),
            ("--become-password-file", &self.become_password_file),
            ("--vault-password-file", &self.vault_password_file),
            ("--ansible-playbook", &self.ansible_playbook),
            ("--ansible-config", &self.ansible_config),
        ];
        let mut words = String::new();
        for (option, path) in paths {
            if let Some(path) = path {
                words += &format!(" {option} {}", quote(&path.to_string_lossy()));
            }
        }
        for (switch, is_set) in
            [("-K", self.ask_become_pass), ("--ask-vault-pass", self.ask_vault_pass)]
        {
            if is_set {
                words += &format!(" {switch}");
            }
        }
        words
    }
}

const CHECKOUT_VARIABLE: &str = "OO_ANSIBLE_PLAYBOOK_DIRECTORY";
const HOSTS: &str = "Reaching and checking hosts";
const ANSIBLE: &str = "Running Ansible";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum OutputFormat {
    #[default]
    Text,
    Json,
}
