//! `ooinstall init`, and the wizard for commands that find the config unfinished.

use anyhow::{Result, bail};

use crate::app::{App, Project, Strictness};
use crate::config::{Cluster, Config, ConfigFile, save};
use crate::inventory::summary;
use crate::observed::Survey;
use crate::prompts::{self, Ending, Wizard};
use crate::remote::probe;
use crate::report::{Finding, Source};

/// Each flag answers the wizard's question of the same name.
#[derive(clap::Args)]
#[command(after_help = "\
HOSTS is a name, an address, a range such as web[1:9].example.com or
192.0.2.11-13, or a list with commas; each may have USER@ and :PORT.
Without -u, the wizard asks what the flags leave open.")]
pub(super) struct Args {
    /// What to install [default with -u: kubernetes]
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,
    /// Its release [default with -u: the newest]
    #[arg(long, value_name = "VERSION")]
    variant_version: Option<String>,
    /// The cluster's name, for its inventory and kubeconfig context
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
    /// The user that SSH logs in as [default with -u: root]
    #[arg(long, value_name = "USER")]
    ssh_user: Option<String>,
    /// The hosts that run the API and etcd; repeatable
    #[arg(long, value_name = "HOSTS", visible_alias = "master")]
    control_plane: Vec<String>,
    /// The hosts that run only pods; repeatable
    #[arg(long, value_name = "HOSTS", visible_alias = "node")]
    worker: Vec<String>,
    /// An address for the API that moves between the control-plane hosts
    #[arg(long, value_name = "ADDRESS", conflicts_with = "lb")]
    virtual_ip: Option<String>,
    /// The load balancer in front of the control plane
    #[arg(long, value_name = "HOST")]
    lb: Option<String>,
    /// You run that balancer yourself, so install no HAProxy on it
    #[arg(long, requires = "lb")]
    lb_preconfigured: bool,
    /// Look at the hosts over SSH, changing nothing
    #[arg(long)]
    probe: bool,
    /// Take each host's `ip` from this interface
    #[arg(long, value_name = "NAME", requires = "probe")]
    interface: Option<String>,
    /// auto, vxlan, bridge, calico, cilium, flannel or none [default: auto]
    #[arg(long, value_name = "NAME")]
    pod_network: Option<String>,
    /// The address range of pods
    #[arg(long, value_name = "RANGE")]
    pod_cidr: Option<String>,
    /// The address range of services
    #[arg(long, value_name = "RANGE")]
    service_cidr: Option<String>,
    /// One more name or address for the API's certificate; repeatable
    #[arg(long, value_name = "NAME")]
    api_name: Vec<String>,
    /// A file, folder or URL of manifests to apply; repeatable
    #[arg(long, value_name = "[NAME=]PLACE")]
    addon: Vec<String>,
    /// A mirror of Kubernetes's programs
    #[arg(long, value_name = "URL")]
    mirror: Option<String>,
    /// A registry and path with Kubernetes's images
    #[arg(long, value_name = "REPOSITORY")]
    image_mirror: Option<String>,
    /// The proxy for HTTP
    #[arg(long, value_name = "URL")]
    proxy_http: Option<String>,
    /// The proxy for HTTPS [default: the one for HTTP]
    #[arg(long, value_name = "URL")]
    proxy_https: Option<String>,
    /// Hosts and domains to reach without the proxy, with commas
    #[arg(long, value_name = "LIST")]
    proxy_exclude: Option<String>,
    /// Start afresh, keeping a backup of the config and of a foreign inventory
    #[arg(short, long)]
    force: bool,
    /// Replace an inventory that ooinstall did not write, keeping a backup
    #[arg(long)]
    overwrite_inventory: bool,

    /// `registry` installs only an image registry
    #[arg(long, value_name = "KIND", help_heading = OPENSHIFT)]
    variant_subtype: Option<String>,
    /// The API's own DNS name
    #[arg(long, value_name = "NAME", help_heading = OPENSHIFT)]
    cluster_name: Option<String>,
    /// Which of the nodes run the router and the registry; repeatable
    #[arg(long, value_name = "HOSTS", help_heading = OPENSHIFT)]
    infra: Vec<String>,
    /// The host that serves NFS for the registry
    #[arg(long, value_name = "HOST", help_heading = OPENSHIFT)]
    storage: Option<String>,
    /// Run the services in containers, not from RPMs
    #[arg(long, help_heading = OPENSHIFT)]
    containerized: bool,
    /// The default subdomain of routes
    #[arg(long, value_name = "DOMAIN", help_heading = OPENSHIFT)]
    subdomain: Option<String>,
    /// The user for Red Hat's registry; its password is asked for, never passed
    #[arg(long, value_name = "USER", help_heading = OPENSHIFT)]
    registry_user: Option<String>,
}

const OPENSHIFT: &str = "OpenShift";

impl Args {
    /// The answers that were given, by the name of their question.
    fn answers(&self) -> Vec<(&'static str, String)> {
        let list = |hosts: &[String]| (!hosts.is_empty()).then(|| hosts.join(","));
        let all = [
            ("variant", self.variant.clone()),
            ("variant-version", self.variant_version.clone()),
            ("variant-subtype", self.variant_subtype.clone()),
            ("name", self.name.clone()),
            ("ssh-user", self.ssh_user.clone()),
            ("hosts", list(&self.control_plane)),
            ("hosts", list(&self.worker)),
            ("probe", self.probe.then(|| "yes".into())),
            ("interface", self.interface.clone()),
            ("master", list(&self.control_plane)),
            ("virtual-ip", self.virtual_ip.clone()),
            ("lb", self.lb.clone()),
            // The question is whether to install HAProxy.
            ("lb-preconfigured", self.lb_preconfigured.then(|| "no".into())),
            ("cluster-name", self.cluster_name.clone()),
            ("infra", list(&self.infra)),
            ("storage", self.storage.clone()),
            ("containerized", self.containerized.then(|| "yes".into())),
            ("subdomain", self.subdomain.clone()),
            ("registry-user", self.registry_user.clone()),
            ("pod-network", self.pod_network.clone()),
            ("pod-cidr", self.pod_cidr.clone()),
            ("service-cidr", self.service_cidr.clone()),
            ("api-name", list(&self.api_name)),
            ("addon", list(&self.addon)),
            ("mirror", self.mirror.clone()),
            ("image-mirror", self.image_mirror.clone()),
            ("proxy-http", self.proxy_http.clone()),
            ("proxy-https", self.proxy_https.clone()),
            ("proxy-exclude", self.proxy_exclude.clone()),
        ];
        all.into_iter()
            .filter_map(|(name, answer)| Some((name, answer?.trim().to_owned())))
            .collect()
    }
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    app.ui.require_terminal_or_unattended()?;
    let present = app.open_config_or_empty()?;
    let is_taken = !present.source.text.trim().is_empty();
    let is_replaced = is_taken && args.force;
    if is_taken && app.ui.is_unattended && !args.force {
        let finding =
            Finding::error("would-overwrite", format!("{} already exists", present.path.display()));
        bail!(
            finding
                .fix("name another file with -c, or pass --force to replace it and keep a backup")
        );
    }
    let mut file =
        if is_replaced { ConfigFile::from_text(&present.path, String::new()) } else { present };
    let wanted = if app.ui.is_unattended {
        from_flags(app, &file, args)?
    } else {
        interview(app, &file, args)?
    };

    app.lock_config()?;
    // A script must not be left with half of the files; a person must not lose the answers.
    if app.ui.is_unattended {
        project(app, file.edited(&wanted)?)?.generate_inventory(
            app,
            &[],
            args.force || args.overwrite_inventory,
        )?;
    }
    if is_replaced {
        app.ui.say(&format!("The old config is now {}", app.back_up(&file.path)?.display()));
        save::rewrite(&file.path, wanted.to_yaml().as_bytes())?;
        app.ui.say(&format!("Saved {}", file.path.display()));
        file = app.open_config()?;
    } else {
        app.save_config(&mut file, &wanted)?;
    }
    app.warn_of_secrets_in_config(&file.path, &file.source.text);
    prompts::forget_draft(&file);
    if !app.ui.is_unattended {
        project(app, file)?.generate_inventory(app, &[], args.force || args.overwrite_inventory)?;
    }
    say_next_command(app);
    Ok(())
}

/// Opens the config, first asking what it cannot do without. `None` if the user saved and quit.
pub(super) fn complete(app: &App) -> Result<Option<ConfigFile>> {
    if !app.ui.is_interactive() {
        return app.open_config().map(Some);
    }
    let mut file = app.open_config_or_empty()?;
    let probe = |cluster: &Cluster| survey(app, cluster);
    let wizard = Wizard::new(&app.ui, &app.variants, &file, &probe);
    // A file that cannot be read whole is for the caller to report.
    if file.findings.iter().any(Finding::is_error) || !wizard.is_needed() {
        return Ok(Some(file));
    }
    let (wanted, ending) = wizard.interview(true)?;
    app.save_config(&mut file, &wanted)?;
    prompts::forget_draft(&file);
    if ending == Ending::Quit {
        say_next_command(app);
    }
    Ok((ending == Ending::GoOn).then_some(file))
}

fn interview(app: &App, file: &ConfigFile, args: &Args) -> Result<Config> {
    // Reading drops a value that it refuses, and saving would then lose it.
    if file.findings.iter().any(Finding::is_error) {
        app.report(&file.findings, &file.source, &file.source.name)?;
    }
    let probe = |cluster: &Cluster| survey(app, cluster);
    Ok(Wizard::new(&app.ui, &app.variants, file, &probe)
        .with_flags(&args.answers())
        .interview(false)?
        .0)
}

fn from_flags(app: &App, file: &ConfigFile, args: &Args) -> Result<Config> {
    if args.control_plane.is_empty() {
        let finding = Finding::error("no-master", "with -u, the hosts must be given as flags");
        bail!(
            finding
                .fix("pass at least --control-plane HOST; `ooinstall init --help` lists the rest")
        );
    }
    let mut answers = args.answers();
    if args.variant.is_none()
        && let Some(first) = app.variants.all().next()
    {
        answers.push(("variant", first.profile().name.to_owned()));
    }
    let probe = |cluster: &Cluster| survey(app, cluster);
    let config =
        Wizard::new(&app.ui, &app.variants, file, &probe).with_flags(&answers).unattended()?;
    let mut resolved = app.variants.resolve(config.clone());
    for finding in &mut resolved.findings {
        finding.fix = fix_by_flag(finding).map(str::to_owned).or(finding.fix.take());
    }
    app.report(&resolved.findings, &Source::default(), "the flags, so nothing was written")?;
    app.ui.out(&format!("{}\n", summary::render(&resolved.cluster)?))?;
    Ok(config)
}

/// Validation's own advice is about a file.
fn fix_by_flag(finding: &Finding) -> Option<&'static str> {
    match finding.id {
        "no-balancer" => {
            Some("pass --lb HOST, with --lb-preconfigured if the balancer already exists")
        }
        "no-dedicated-nodes" => {
            Some("that suits a small cluster; to keep them apart, add --worker HOSTS")
        }
        "no-infra-node" => Some("name some of the nodes with --infra"),
        "network-overlap" => {
            Some("pass --pod-cidr or --service-cidr with a range that nothing else uses")
        }
        _ => None,
    }
}

/// The warnings have been shown already, so only errors are.
fn project(app: &App, file: ConfigFile) -> Result<Project<'_>> {
    app.project(file, Strictness::Running)
}

fn survey(app: &App, cluster: &Cluster) -> Result<Survey> {
    probe::survey(&app.remote()?, cluster, &app.variants)
}

fn say_next_command(app: &App) {
    app.ui.say("");
    app.ui.next_command("install");
}
