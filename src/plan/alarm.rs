//! Under an alarm, etcd's members vote as ever, but take no writes: not even the record's.

use super::course::Course;
use super::{Action, ChangeKind, Guard, Refusable, Roster, ScriptWork, Waivers, refuse};
use crate::config::Host;
use crate::report::Finding;
use crate::variants::{Profile, Script, ScriptName};

const ETCD_ALARM: &str = "etcd-alarm";
const NO_SPACE: &str = "NOSPACE";
/// etcd's own.
const DEFAULT_QUOTA: u64 = 2 << 30;

/// Every member tells of an alarm that any has raised.
pub(crate) fn finding(roster: &Roster, profile: &Profile) -> Option<Finding> {
    let (first, alarm) = roster.live.etcd_alarms.first()?;
    let host = roster.cluster.hosts().iter().find(|host| host.connect_to() == first)?;
    let node = super::node_name(host, roster.survey, roster.record, roster.family);
    let etcdctl = profile.anatomy.etcdctl.replace("NODE", &node);
    let finding = if alarm == NO_SPACE {
        let message = "etcd has raised the alarm NOSPACE: its database has reached its quota, so it takes no writes";
        let by_apply = if profile.engine.is_some() {
            " in the config, and run `ooinstall apply`, which also clears the alarm"
        } else {
            ""
        };
        Finding::error(ETCD_ALARM, message).fix(format!(
            "on {first}, run:\n  e() {{ {etcdctl} \"$@\"; }}\n  e defrag --cluster && e alarm disarm\n\
             If it comes back, raise etcd's `quota-backend-bytes`{by_apply}"
        ))
    } else {
        Finding::error(ETCD_ALARM, format!("etcd has raised the alarm {alarm}")).fix(format!(
            "`{etcdctl} alarm list` names the member; turn that host off, run `alarm disarm` likewise, and replace the \
             host. Or run `ooinstall restore FILE`"
        ))
    };
    Some(Finding { hosts: roster.live.etcd_alarms.keys().cloned().collect(), ..finding })
}

impl Course<'_> {
    /// The first steps of a plan. Only a quota that the config has raised clears an alarm; the
    /// settings' own steps come later, and need writes.
    pub(super) fn clear_alarm(&mut self, applies_settings: bool, waives: Waivers) -> Refusable<()> {
        let roster = self.roster;
        let Some(finding) = finding(roster, &self.profile) else { return Ok(()) };
        let refusal = || if waives(ETCD_ALARM) { Ok(()) } else { refuse(finding.clone()) };
        let is_no_space = roster.live.etcd_alarms.values().all(|alarm| alarm == NO_SPACE);
        let Some(engine) = self.profile.engine.filter(|_| is_no_space && applies_settings) else {
            return refusal();
        };
        let wanted = engine.etcd_quota(roster.cluster).unwrap_or(DEFAULT_QUOTA);
        let has_less = |member: &&Host| {
            let quota = roster.etcd_data(member).map(|data| data.quota.unwrap_or(DEFAULT_QUOTA));
            roster.member(member).is_some() && quota.is_some_and(|quota| quota < wanted)
        };
        let too_small: Vec<&Host> = roster.cluster.etcd_members().filter(has_less).collect();
        // An interrupted run may have raised every quota, and done no more.
        if too_small.is_empty() && !self.is_pending("quota-backend-bytes") {
            return refusal();
        }

        let step = |title: String, name| {
            let script = Script::new(name).with("QUOTA", wanted);
            Action::Script(ScriptWork { title, script, precedes_record: true })
        };
        for member in too_small {
            self.note_change(member, ChangeKind::Changed, "its etcd restarts with a larger quota");
            let title = format!("Raise etcd's quota on HOSTS to {wanted} bytes");
            let guard = Guard::Stop(member.connect_to().to_owned());
            self.push_guarded(step(title, ScriptName::RaiseEtcdQuota), &[member], Some(guard))?;
        }
        self.push(
            step("Clear etcd's alarm through HOSTS".into(), ScriptName::ClearEtcdAlarm),
            &[self.lead],
        );
        Ok(())
    }
}
