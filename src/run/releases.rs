//! Settles what a config leaves open: by the running cluster, or else by the site that releases
//! come from.

use anyhow::{Result, bail};

use super::Run;
use crate::app::App;
use crate::checks::proxy_of;
use crate::config::{Cluster, Config, Value, Version};
use crate::observed::{Download, Survey};
use crate::plan::running;
use crate::remote::{Remote, probe};
use crate::report::{Finding, excerpt};
use crate::variants::Profile;

/// How many hosts are tried, should the first have no Python.
const MOST_ASKED: usize = 3;

/// Values for what the config does not name.
#[derive(Default)]
pub(crate) struct Settled {
    pub version: Option<Version>,
    /// The variable, and its value.
    pub network: Option<(&'static str, String)>,
}

impl Settled {
    /// A running cluster keeps what it has, whatever today's defaults are.
    pub fn as_running(cluster: &Cluster, profile: &Profile, survey: &Survey) -> Self {
        let running = running::version(survey, profile);
        let version = running.filter(|running| {
            is_open(cluster, profile) && named(cluster).is_none_or(|named| named.covers(*running))
        });
        // The routed one is what a config without the key has always meant.
        let network = profile
            .network_choice
            .filter(|choice| cluster.vars().get(choice.key).is_none())
            .and_then(|choice| {
                let running = running::network(survey, profile)?;
                // A manifest would also need its own variable.
                (![choice.routed, "manifest"].contains(&running))
                    .then(|| (choice.key, running.to_owned()))
            });
        Self { version, network }
    }

    pub fn is_empty(&self) -> bool {
        self.version.is_none() && self.network.is_none()
    }

    pub fn write_into(&self, config: &mut Config) {
        if let Some(version) = self.version {
            config.variant_version = Some(version.to_string());
        }
        if let Some((key, network)) = &self.network {
            config.vars.set(key, network.as_str());
        }
    }
}

/// Whether the config leaves the patch release to us.
fn is_open(cluster: &Cluster, profile: &Profile) -> bool {
    profile.releases.is_some() && named(cluster).is_none_or(|named| named.patch.is_none())
}

fn named(cluster: &Cluster) -> Option<Version> {
    Version::parse(cluster.config().variant_version.as_deref()?)
}

/// The release site or its mirror, asked from a host: only the hosts are known to reach it.
pub(crate) struct ReleaseSite<'a> {
    pub app: &'a App,
    pub remote: &'a Remote<'a>,
    pub cluster: &'a Cluster,
    pub profile: &'a Profile,
    pub survey: &'a Survey,
}

impl<'a> ReleaseSite<'a> {
    pub fn of(run: &'a Run) -> Self {
        Self {
            app: run.app,
            remote: &run.remote,
            cluster: &run.cluster,
            profile: &run.profile,
            survey: &run.survey,
        }
    }

    /// The patch release for a config that names none. With no version at all, it is that of the
    /// default release, or of the newest before it that a mirror has.
    pub fn choose_patch_release(&self) -> Result<Settled> {
        // Preflight says best why no host answers.
        if !is_open(self.cluster, self.profile) || self.survey.values().all(Result::is_err) {
            return Ok(Settled::default());
        }
        let version = match named(self.cluster) {
            Some(release) => self.patch_of(release)?,
            None => self.default_patch()?,
        };
        Ok(Settled { version: Some(version), network: None })
    }

    fn default_patch(&self) -> Result<Version> {
        let default = Version::parse(self.profile.default_version());
        for release in self.known().filter(|known| Some(*known) <= default) {
            if let Some(version) = self.available(release)? {
                self.app.ui.say(&format!("No `variant_version` is set, so it is {version}"));
                return Ok(version);
            }
        }
        bail!(self.failure("it has no release that ooinstall knows"))
    }

    /// The newest patch that the site lists. One that lists none may still hold those that
    /// ooinstall knows.
    pub fn available(&self, release: Version) -> Result<Option<Version>> {
        let listed = if self.can_be_asked() { self.newest(release)? } else { None };
        Ok(listed.or(self.known_patch(release)))
    }

    /// The newest patch, or failing that the one that ooinstall knows.
    pub fn patch_of(&self, release: Version) -> Result<Version> {
        let why = match self.newest(release) {
            Ok(Some(version)) => {
                self.app.ui.say(&format!("The newest patch of {release} is {version}"));
                return Ok(version);
            }
            Ok(None) => self.failure(&format!("it has no {}", index_of(release))).into(),
            Err(why) => why,
        };
        let Some(known) = self.known_patch(release) else { return Err(why) };
        let finding = Finding::warning(
            "assumed-patch",
            format!("{why}; taking {known}, which may not be the newest"),
        );
        self.app.ui.finding(finding.fix("name the patch release as `variant_version`"));
        Ok(known)
    }

    fn known_patch(&self, release: Version) -> Option<Version> {
        self.known().find(|known| known.patch.is_some() && known.release() == release.release())
    }

    /// `None` if the site does not list that release.
    fn newest(&self, release: Version) -> Result<Option<Version>> {
        let (Some(site), Some(environment)) = (self.url(), proxy_of(self.cluster)) else {
            bail!(self.failure("only Ansible can read its address, or the proxy's"));
        };
        let file = Download {
            url: format!("{site}/{}", index_of(release)),
            is_thorough: true,
            environment,
        };
        let answering = self
            .cluster
            .masters()
            .chain(self.cluster.managed_hosts())
            .filter(|host| matches!(self.survey.get(host.connect_to()), Some(Ok(_))));
        let fetched = answering
            .take(MOST_ASKED)
            .find_map(|host| probe::read_url(self.remote, self.cluster, host, &file));
        let text = fetched
            .unwrap_or(Err("no host with Python answers".into()))
            .map_err(|why| self.failure(&why))?;
        let Some(text) = text else { return Ok(None) };
        match Version::parse(&text) {
            Some(version)
                if version.release() == release.release()
                    && version.patch.is_some()
                    && !text.contains('-') =>
            {
                Ok(Some(version))
            }
            _ => bail!(self.failure(&format!(
                "{} holds `{}`",
                index_of(release),
                excerpt(&text, 40)
            ))),
        }
    }

    /// Not if only Ansible can read the mirror's address, or the proxy's.
    pub fn can_be_asked(&self) -> bool {
        self.url().is_some() && proxy_of(self.cluster).is_some()
    }

    pub fn url(&self) -> Option<&str> {
        let usual = self.profile.releases.as_ref()?.site;
        Some(
            self.cluster
                .setting("mirror")
                .map_or(Some(usual), Value::as_str)?
                .trim_end_matches('/'),
        )
    }

    fn known(&self) -> impl Iterator<Item = Version> {
        self.profile.versions.iter().filter_map(|text| Version::parse(text))
    }

    fn failure(&self, why: &str) -> Finding {
        let site = self.url().unwrap_or("the mirror");
        let key = self.cluster.rules().variable_for("mirror").unwrap_or_default();
        Finding::error("mirror", format!("cannot look up the release at {site}: {why}"))
            .fix(format!("name a whole version, such as 1.34.3; or check the hosts' DNS, route and proxy, and `{key}`"))
    }
}

fn index_of(release: Version) -> String {
    format!("stable-{}.{}.txt", release.major, release.minor)
}
