//! A rebuilt master gets what was in effect, not what the config was last edited to. Its list of
//! settings says so, and an ordinary `apply` then finds the edits pending.

use super::RestoreRequest;
use crate::archive::{Backup, MISSING_KEY, MasterFiles};
use crate::config::{Cluster, Config, Host, Value, Version};
use crate::observed::{Applied, Facts, Product, SettingsScope, Survey, address_of};
use crate::plan::{Roster, Stamp, settings};
use crate::record::Record;
use crate::variants::{HostFile, Part, Profile, Setting, Settings, WantedSettings};

/// What one new master is made of.
pub(super) struct MasterInEffect {
    pub files: Vec<HostFile>,
    /// The list of settings that goes with them.
    pub applied: Applied,
}

impl RestoreRequest<'_> {
    /// The master that new ones are made like, unless that is the backup's. They must agree with
    /// one that still runs, which may have got a new key since.
    pub(super) fn surviving_model(&self) -> Option<(&str, MasterFiles<'_>)> {
        let survivors = self.present_files.iter().map(|(host, own)| (&**host, MasterFiles(own)));
        let whole = survivors.filter(|(_, files)| files.has_control_plane());
        whole.rev().max_by_key(|(_, files)| files.version())
    }

    pub(super) fn model(&self) -> MasterFiles<'_> {
        self.surviving_model().map_or(MasterFiles(&self.backup.host_files), |(_, files)| files)
    }

    /// `installed` is what the config gives the host.
    pub(super) fn template(
        &self,
        roster: &Roster,
        host: &Host,
        installed: &Applied,
    ) -> MasterInEffect {
        let model = self.model();
        let mut files: Vec<HostFile> = model.keys_and_settings().cloned().collect();
        // It would undo the correction that the user is asked for.
        if self.needed_keys.lacking_in(model).is_some() && !(self.waives)(MISSING_KEY) {
            let key_path = model.key_path();
            files.retain(|file| Some(&file.path) != key_path.as_ref());
        }
        let node = host.hostname().map(str::to_ascii_lowercase);
        let manifests = node
            .zip(address_of(roster.survey, host))
            .and_then(|(node, address)| model.manifests_for(&node, address));
        let Some(manifests) = manifests.filter(|_| !self.has_failed_before) else {
            let shipped: Vec<&str> = installed.settings.iter().filter_map(shipped_path).collect();
            files.retain(|file| !shipped.contains(&file.path.as_str()));
            return MasterInEffect { files, applied: installed.clone() };
        };
        files.extend(manifests);

        let is_of_another_release = model.version() != Version::parse(roster.cluster.version());
        let applied = match model.applied(SettingsScope::Host) {
            Some(own) => Applied::new(
                combined(&installed.settings, &own.settings, MasterFiles(&files)),
                installed.is_in_doubt || own.is_in_doubt || is_of_another_release,
            ),
            None => Applied::new(installed.settings.clone(), true),
        };
        MasterInEffect { files, applied }
    }

    /// What the cluster itself keeps of the settings goes back with its data.
    pub(super) fn shared_stamp(&self, master: &Host) -> Stamp {
        let backed_up = MasterFiles(&self.backup.host_files).applied(SettingsScope::Shared);
        let applied = match backed_up {
            // The list lacks what is derived, such as the API's names.
            Some(own) => Applied::new(own.settings, own.is_in_doubt || !self.is_config_unchanged),
            None => Applied::new(Settings::new(), true),
        };
        Stamp { host: master.connect_to().to_owned(), scope: SettingsScope::Shared, applied }
    }
}

/// Whether the config has settings that are not known to be in effect.
pub(crate) fn has_pending_settings(roster: &Roster, profile: &Profile) -> bool {
    settings::drift(roster, profile).iter().any(|finding| finding.id == settings::PENDING)
}

/// The model's settings for what is taken from it, and the installed ones for the rest.
fn combined(installed: &Settings, of_model: &Settings, taken: MasterFiles) -> Settings {
    let is_taken = |entry: &(&String, &Setting)| match shipped_path(*entry) {
        Some(path) => taken.get(path).is_some(),
        None => entry.1.parts.iter().all(|part| Part::OF_CONTROL_PLANE.contains(part)),
    };
    let rest = installed.iter().filter(|entry| !is_taken(entry));
    let all = of_model.iter().filter(is_taken).chain(rest);
    all.map(|(name, setting)| (name.clone(), setting.clone())).collect()
}

/// The name of a shipped file's setting ends with its path on the host.
fn shipped_path<'s>((name, setting): (&'s String, &Setting)) -> Option<&'s str> {
    name.split_once(' ').filter(|_| setting.parts.contains(&Part::Files)).map(|(_, path)| path)
}

/// Gives the config these variables as `applied` has them, at every level. Jinja from a backup or
/// a cluster must not run on this machine, so a variable with any stays as the config has it. So
/// does one that is evaluated now, of which `applied` may have only a part.
pub(crate) fn take_applied_variables(config: &mut Config, applied: &Cluster, names: &[&str]) {
    let then = applied.config();
    for name in names {
        let of_hosts = then.hosts.iter().map(|host| &host.vars);
        let levels = of_hosts.chain(then.roles.values()).chain([&then.vars]);
        let mut values = levels.filter_map(|vars| vars.get(name));
        let evaluation = &config.evaluation;
        let is_evaluated = evaluation.changed.contains(*name) || evaluation.unseen.contains(*name);
        if !is_evaluated && !values.any(|own| own.any(&Value::is_left_to_ansible)) {
            config.take_variable(name, then);
        }
    }
}

/// What the backup's master would have answered, for the checks that a running one gets. `applied`
/// is the config that `record` has.
pub(crate) fn survey_of_backup(
    cluster: &Cluster,
    profile: &Profile,
    backup: &Backup,
    record: &Record,
    applied: Option<&Cluster>,
) -> Survey {
    let is_source = |master: &&Host| master.connect_to() == backup.origin.taken_on;
    let Some(master) = cluster.masters().find(is_source).or(cluster.masters().next()) else {
        return Survey::new();
    };
    let files = MasterFiles(&backup.host_files);
    let product = Product {
        installed: true,
        version: backup.origin.version.clone(),
        pod_cidr: files.pod_cidr(),
        service_cidr: files.service_cidr(),
        network: record.hosts.values().find_map(|host| host.in_effect.get("network").cloned()),
        ..Product::default()
    };
    // A backup of an earlier release has no lists.
    let recorded = || {
        let applied = applied?;
        let source = applied.masters().find(is_source).or(applied.masters().next())?;
        let WantedSettings { of_hosts, .. } = profile.engine?.wanted_settings(applied);
        let settings = (*of_hosts[source.index]).clone();
        // Its Jinja must not run on this machine.
        (!settings.values().any(Setting::is_unknown)).then(|| Applied::new(settings, false))
    };
    let facts = Facts {
        can_become_root: true,
        products: [(profile.family.to_owned(), product)].into(),
        settings: files.applied(SettingsScope::Host).or_else(recorded),
        ..Facts::default()
    };
    [(master.connect_to().to_owned(), Ok(facts))].into()
}
