//! Finds a running cluster's config, from one of its masters. It changes nothing.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};

use crate::app::App;
use crate::config::{Cluster, Config, ConfigFile, Host, Role, Vars, save};
use crate::observed::{Facts, Presence, Survey, presence};
use crate::record;
use crate::remote::{Api, Remote, Target, probe, quote};
use crate::report::{Finding, Source, merge_hosts};
use crate::run::unless_refused;
use crate::ui::interrupt;
use crate::variants::{Engine, MANAGE_FIREWALL, Parcels, Script, ScriptName, Variant};

const DEADLINE: Duration = Duration::from_secs(180);

/// A config for a running cluster, not yet written.
#[derive(Default)]
pub(crate) struct Discovery {
    pub text: String,
    /// Otherwise it was read back from the hosts, which are yet to be taken over.
    pub is_from_record: bool,
    /// The files that it names, by their paths from its folder.
    pub files: Vec<(String, Vec<u8>)>,
    /// Those that only the hosts have. To fetch them is to connect as the config says.
    unfetched: Vec<FileOnHost>,
    pub left_alone: Vec<String>,
    /// See `Description`.
    pub unread_runtimes: HashSet<String>,
}

struct FileOnHost {
    /// Its path from the config's folder.
    source: String,
    destination: String,
    host: Target,
}

impl Discovery {
    /// Each file that would be written beside the config, with its contents if they are known.
    pub fn files_to_write(&self) -> Vec<(&str, Option<&[u8]>)> {
        let known = self.files.iter().map(|(name, bytes)| (name.as_str(), Some(&bytes[..])));
        known.chain(self.unfetched.iter().map(|file| (file.source.as_str(), None))).collect()
    }

    /// Only for a config that the user trusts.
    pub fn fetch_files(&mut self, app: &App) -> Result<()> {
        let remote = app.remote()?;
        for file in std::mem::take(&mut self.unfetched) {
            // One that cannot be had is named when the config is read.
            let script = format!("printf '%s\\n' {}", quote(&file.destination));
            let fetched = remote.fetch_files(&file.host, &script).into_iter().flatten();
            self.files.extend(fetched.map(|own| (file.source.clone(), own.contents)));
        }
        Ok(())
    }
}

/// The way to the one host that is known.
struct KnownMaster<'a> {
    app: &'a App,
    remote: Remote<'a>,
    master: Host,
    /// How to log in.
    login: Vars,
}

pub(crate) fn discover(app: &App, master: &str, login: Vars) -> Result<Discovery> {
    let master = Host::new(master, [Role::Master, Role::Node]);
    let known = KnownMaster { app, remote: app.remote()?, master, login };
    let name = known.master.connect_to();
    let survey = known.survey(vec![known.master.clone()])?;
    let with = |wanted| {
        app.variants
            .all()
            .filter(|variant| presence(&survey, name, variant.profile().family) == wanted)
            .collect::<Vec<_>>()
    };
    let installed = with(Presence::Installed);
    if let Some(variant) = installed.first()
        && let Some(found) = known.read_record(*variant, &survey)?
    {
        return Ok(found);
    }
    let candidates = if installed.is_empty() { with(Presence::Foreign) } else { installed };
    let Some(first) = candidates.first() else {
        bail!(
            Finding::error("not-installed", "this host is in no cluster")
                .on(name)
                .fix("name one of the cluster's control-plane hosts")
        );
    };
    match candidates.iter().find_map(|variant| variant.profile().engine) {
        Some(engine) => known.read_back(engine),
        None => {
            let message =
                format!("this cluster of {} has no config in its record", first.profile().family);
            bail!(
                Finding::error("cannot-adopt", message)
                    .on(name)
                    .fix("`ooinstall import` makes one from its inventory")
            )
        }
    }
}

impl KnownMaster<'_> {
    fn cluster(&self, variant: Option<&dyn Variant>, hosts: Vec<Host>) -> Cluster {
        let mut config = Config::default();
        (config.variant, config.vars, config.hosts) =
            (variant.map(|own| own.profile().name.to_owned()), self.login.clone(), hosts);
        self.app.variants.resolve(config).cluster
    }

    /// Fails unless all answer, and give root.
    fn survey(&self, hosts: Vec<Host>) -> Result<Survey> {
        let survey = probe::survey(&self.remote, &self.cluster(None, hosts), &self.app.variants)?;
        let failures = survey.iter().filter_map(|(host, facts)| match facts {
            Ok(facts) => Some(facts.root_finding()?.on(host)),
            Err(failure) => Some(failure.finding(host)),
        });
        self.app.report(
            &merge_hosts(failures),
            &Source::default(),
            "reaching the hosts; --ssh-user names the login",
        )?;
        Ok(survey)
    }

    fn read_record(&self, variant: &dyn Variant, survey: &Survey) -> Result<Option<Discovery>> {
        let cluster = self.cluster(Some(variant), vec![self.master.clone()]);
        let Some(mut access) = variant.access(&cluster) else { return Ok(None) };
        // The API's port is not known yet, except to the master's own kubeconfig.
        access.any_address_flags = "";
        access.admits_curl = false;
        let api = Api { remote: &self.remote, access: &access, cluster: &cluster, survey };
        let Some(stored) = api.read_record().map_err(|why| self.no_api(&why.to_string()))? else {
            return Ok(None);
        };
        let record =
            record::decode(&stored.bytes).map_err(crate::run::memory::unreadable_secret)?;
        let Some(text) = record.config else { return Ok(None) };
        let unfetched = self.missing_files(&text)?;
        Ok(Some(Discovery { text, is_from_record: true, unfetched, ..Discovery::default() }))
    }

    /// The files that the config ships, and that its folder lacks.
    fn missing_files(&self, text: &str) -> Result<Vec<FileOnHost>> {
        let file = ConfigFile::from_text(&self.app.config_path()?, text.to_owned());
        let resolved = self.app.examine(&file);
        let Some(engine) = resolved.variant.and_then(|variant| variant.profile().engine) else {
            return Ok(Vec::new());
        };
        let mut files = Vec::new();
        for (source, destination, host) in engine.shipped_copies(&resolved.cluster) {
            if !save::stays_inside(Path::new(source))
                || source.starts_with("~/")
                || file.resolve(source).exists()
            {
                continue;
            }
            files.push(FileOnHost {
                source: source.to_owned(),
                destination,
                host: Target::of(&resolved.cluster, host),
            });
        }
        Ok(files)
    }

    fn read_back(&self, engine: &dyn Engine) -> Result<Discovery> {
        let alone = self.cluster(None, vec![self.master.clone()]);
        let progress = self.app.ui.progress("Reading the cluster", None);
        let parcels =
            ask(&self.remote, &Target::of(&alone, &self.master), ScriptName::ReadForeignCluster);
        drop(progress);
        let parcels = parcels.map_err(|why| self.no_api(&why))?;
        let mut hosts = unless_refused(engine.foreign_hosts(&parcels))?;
        // The name that was typed is known to work, and may be the only one that does.
        if let Some(Ok(facts)) =
            self.survey(vec![self.master.clone()])?.first().map(|(_, facts)| facts)
            && let Some(host) = hosts
                .iter_mut()
                .find(|host| host.address().is_some_and(|own| facts.interface_with(own).is_some()))
        {
            host.connect_to = self.master.connect_to().to_owned();
        }
        let survey = self.survey(hosts.clone())?;
        let answers = self.ask_each(&hosts)?;

        let mut found = engine.describe_foreign(&parcels, hosts.into_iter().zip(answers).collect());
        let refusals =
            merge_hosts(found.refusals).into_iter().map(|refusal| self.app.waived(refusal));
        self.app.report(
            &Vec::from_iter(refusals),
            &Source::default(),
            "this cluster; nothing was changed",
        )?;
        if survey
            .values()
            .flatten()
            .any(|facts: &Facts| facts.firewall.is_some() && facts.openings.is_none())
        {
            found.config.vars.set(MANAGE_FIREWALL, false);
            found.left_alone.push("the hosts' firewalls".into());
        }
        let described = std::mem::replace(&mut found.config.vars, self.login.clone());
        for (name, value) in described.iter() {
            found.config.vars.set(name, value.clone());
        }
        Ok(Discovery {
            text: format!(
                "# Read from the running cluster by `ooinstall adopt`.\n{}",
                found.config.to_yaml()
            ),
            is_from_record: false,
            files: found.files,
            unfetched: Vec::new(),
            left_alone: found.left_alone,
            unread_runtimes: found.unread_runtimes,
        })
    }

    fn ask_each(&self, hosts: &[Host]) -> Result<Vec<Parcels>> {
        let cluster = self.cluster(None, hosts.to_vec());
        let remote = &self.remote;
        let _progress = self.app.ui.progress("Reading the hosts", None);
        let answers = remote.in_parallel(&Target::all(&cluster, cluster.hosts()), |target| {
            let failure = |why| {
                Box::new(
                    Finding::error("cannot-adopt", format!("its settings cannot be read: {why}"))
                        .on(&target.name),
                )
            };
            ask(remote, target, ScriptName::ReadForeignHost).map_err(failure)
        });
        interrupt::check()?;
        unless_refused(answers.into_iter().collect())
    }

    fn no_api(&self, why: &str) -> Finding {
        let finding =
            Finding::error("no-api", format!("the cluster does not answer on this host: {why}"));
        finding.on(self.master.connect_to()).fix(
            "name a control-plane host that works. If none does, `ooinstall restore FILE` writes the config that a backup has",
        )
    }
}

fn ask(remote: &Remote, target: &Target, name: ScriptName) -> Result<Parcels, String> {
    Ok(Parcels::parse(&remote.output_of_script(target, &Script::new(name), DEADLINE)?))
}
