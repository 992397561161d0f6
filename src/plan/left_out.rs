//! Masters that the cluster has gone on without, and that come back with its keys and old data.

use std::collections::BTreeSet;

use super::course::Course;
use super::health::Problem;
use super::{Action, Adding, ChangeKind, Refusable, Request, Roster, ScriptWork, refuse};
use crate::config::{Host, names};
use crate::observed::{EtcdData, Side, Sides, Survey, address_of};
use crate::report::{Finding, list};
use crate::variants::{Script, ScriptName};

const TWO_CLUSTERS: &str = "two-clusters";
const LEFT_OUT: &str = "left-out";

/// Names the etcd clusters if there are several, or else the hosts that their fence has stopped.
pub(crate) fn finding(survey: &Survey) -> Option<Finding> {
    let sides = Sides::of(survey);
    let hosts: Vec<String> = survey.keys().filter(|host| sides.is_suspect(host)).cloned().collect();
    if hosts.is_empty() {
        return None;
    }
    let finding = if sides.all.len() > 1 {
        let lines: String = sides.all.iter().map(|side| describe(&sides, side)).collect();
        let count = sides.all.len();
        Finding::error(TWO_CLUSTERS, format!("the control plane has {count} etcd clusters{lines}"))
    } else {
        let message = "the cluster has gone on without this host, so it has stopped itself";
        Finding::error(LEFT_OUT, message)
    };
    let fix = if sides.is_undecided() {
        "no host knows which was restored last; those with a recent /var/backups/ooinstall/before-restore-TIME were \
         restored then. `ooinstall remove --dead HOST...` with the hosts of the other stops them, and keeps their data"
            .to_owned()
    } else {
        format!(
            "`ooinstall remove {}` wipes them but for a copy of their data; `ooinstall scaleup --control-plane` then adds \
             them again",
            hosts.join(" ")
        )
    };
    Some(Finding { hosts, ..finding }.fix(fix))
}

fn describe(sides: &Sides, side: &Side) -> String {
    let restored = side.restored_at.and_then(|at| jiff::Timestamp::from_second(at).ok());
    let standing = match (sides.current(), restored) {
        (None, _) => String::new(),
        (Some(current), _) if current.cluster != side.cluster => ", was left out".into(),
        (Some(_), Some(at)) => {
            format!(", is the one that was restored, at {}", at.strftime("%F %T UTC"))
        }
        (Some(_), None) => ", is the one that counts".into(),
    };
    format!("\n  {}, on {}{standing}", side.cluster, list(&side.hosts))
}

/// Nothing can be asked of the cluster while there is no telling which it is.
pub(crate) fn refuse_undecided(survey: &Survey) -> Refusable<()> {
    match finding(survey) {
        Some(finding) if Sides::of(survey).is_undecided() => refuse(finding),
        _ => Ok(()),
    }
}

pub(crate) fn refuse_any(survey: &Survey) -> Refusable<()> {
    finding(survey).map_or(Ok(()), refuse)
}

/// Any change but their removal would take such hosts for masters, and tell the others of them.
pub(crate) fn refuse_change(roster: &Roster, request: &Request) -> Refusable<()> {
    if let Adding::Only(asked) = &request.adding {
        let hosts = roster.cluster.hosts().iter().filter(|host| asked.contains(host.connect_to()));
        let former = hosts.filter(|host| roster.has_former_control_plane(host));
        let former: Vec<String> = former.map(|host| host.connect_to().to_owned()).collect();
        if !former.is_empty() {
            return refuse(not_wiped(former));
        }
    }
    match finding(roster.survey) {
        Some(finding) if !finding.hosts.iter().all(|host| request.leaving.contains(host)) => {
            refuse(finding)
        }
        _ => Ok(()),
    }
}

fn not_wiped(hosts: Vec<String>) -> Finding {
    let message = "this host still has an earlier control plane, and must be wiped before it joins";
    let names = hosts.join(" ");
    Finding { hosts, ..Finding::error("not-wiped", message) }.fix(format!(
        "`ooinstall scaleup --control-plane {names} --gen-inventory` lists them in the config, and \
         `ooinstall remove {names}` then wipes them. Or install their systems afresh"
    ))
}

/// What is left to do about the `dead`. Whether they have a fence shows only by the other masters.
pub(super) fn after_restore(roster: &Roster, dead: &[String]) -> Finding {
    let mut known =
        roster.cluster.masters().filter_map(|master| roster.etcd_data(master)).peekable();
    let fate = if known.peek().is_some() && known.all(|data| !data.lacks_fence) {
        "which stop themselves if they come back on"
    } else {
        "which may have no fence. No balancer of ours sends to them, but keep them off until they are wiped"
    };
    let message = format!("the config still has {}, {fate}", list(dead));
    let names = dead.join(" ");
    Finding::warning(super::restore::AFTER_RESTORE, message).fix(format!(
        "run `ooinstall remove --dead {names}`, or without --dead to wipe them if they are back; then add new ones \
         with `ooinstall scaleup --control-plane`"
    ))
}

/// These explain whatever else is wrong with their hosts.
pub(super) fn problems(roster: &Roster) -> Vec<Problem> {
    let sides = Sides::of(roster.survey);
    let id = if sides.all.len() > 1 { TWO_CLUSTERS } else { LEFT_OUT };
    let message = if sides.is_undecided() {
        "its etcd is of one of several clusters"
    } else {
        "it was left out of the cluster, and is back with its former data"
    };
    let hosts = roster.cluster.hosts().iter().filter(|host| sides.is_suspect(host.connect_to()));
    hosts.map(|host| Problem::new(id, Some(host.connect_to()), message)).collect()
}

pub(super) fn drift(roster: &Roster) -> Option<Finding> {
    let unfenced = roster.unfenced_masters();
    if unfenced.is_empty() || roster.cluster.topology().masters < 2 {
        return None;
    }
    let hosts = unfenced.iter().map(|host| host.connect_to().to_owned()).collect();
    let message = "it has no fence: left out by a restore, it could come back as a second cluster";
    Some(Finding { hosts, ..Finding::warning("no-fence", message) }.fix("run `ooinstall apply`"))
}

impl<'a> Roster<'a> {
    pub fn is_left_out(&self, host: &Host) -> bool {
        self.etcd_data(host).is_some() && Sides::of(self.survey).is_left_out(host.connect_to())
    }

    pub(super) fn etcd_data(&self, host: &Host) -> Option<&'a EtcdData> {
        self.product(host)?.etcd.as_ref()
    }

    /// It was left out, or removed as dead, and is as it was then.
    fn has_former_control_plane(&self, host: &Host) -> bool {
        let has_data = self.etcd_data(host).is_some_and(|data| data.cluster.is_some());
        let is_no_member = self.live.etcd.is_ok()
            && self.member(host).is_none()
            && self.etcd_health(host).is_err();
        self.is_left_out(host) || has_data && is_no_member && !self.is_unfinished(host)
    }

    fn unfenced_masters(&self) -> Vec<&'a Host> {
        let lacks_fence = |master: &&Host| {
            self.member(master).is_some()
                && self.etcd_data(master).is_some_and(|data| data.lacks_fence)
        };
        self.cluster.masters().filter(|master| !master.is_stray).filter(lacks_fence).collect()
    }
}

impl Course<'_> {
    /// For the masters that an earlier release installed. Those that join get theirs as they do.
    pub(super) fn install_missing_fences(&mut self) {
        let mut masters = self.roster.unfenced_masters();
        masters.retain(|master| !self.is_leaving(master));
        for master in &masters {
            self.note_change(master, ChangeKind::Changed, "gets its fence; nothing restarts");
        }
        self.push_script(
            "Install the fence on HOSTS",
            Script::new(ScriptName::InstallFence),
            &masters,
        );
    }

    /// Also if it does not answer: a master with no member, in a cluster that can be restored.
    pub(super) fn was_left_out(&self, host: &Host) -> bool {
        self.profile.engine.is_some() && self.roster.lacks_member(host)
    }

    /// Those of these hosts that are left out, and answer.
    pub(super) fn stop_left_out(&mut self, hosts: &[&Host]) {
        let mut hosts = hosts.to_vec();
        hosts.retain(|host| self.roster.is_left_out(host));
        let title = "Stop the former control plane on HOSTS";
        self.push_script(title, Script::new(ScriptName::StopLeftOut), &hosts);
    }

    /// Before a restore starts its masters.
    pub(super) fn note_restore(&mut self, masters: &[&Host]) {
        let title = "Make HOSTS the only control plane that counts";
        self.push_script(title, Script::new(ScriptName::NoteRestore), masters);
    }

    /// Has each balancer of ours that answers send to these masters and no others.
    pub(super) fn point_balancers_at(&mut self, masters: &[&Host]) {
        let roster = self.roster;
        let mut addresses = BTreeSet::new();
        let mut servers = Vec::new();
        for master in masters {
            let Some(address) = address_of(roster.survey, master) else { continue };
            let node = super::node_name(master, roster.survey, roster.record, roster.family);
            let place = names::in_url(&address.to_string());
            servers.push(format!("{node} {place}:{}", roster.cluster.api_port()));
            addresses.insert(address.to_string());
        }
        let is_stale = |listed: &BTreeSet<String>| !listed.is_empty() && *listed != addresses;
        let mut nodes = self.nodes_inside();
        nodes.retain(|host| {
            let balancer = roster.product(host).and_then(|own| own.local_balancer.as_ref());
            balancer.is_some_and(|balancer| is_stale(&balancer.backends))
        });
        let balancer = roster.cluster.managed_balancer();
        let balancer = Vec::from_iter(balancer.filter(|_| roster.backends().is_some_and(is_stale)));

        for (title, is_local, hosts) in [
            ("Update the balancer HOSTS", false, balancer),
            ("Update the local balancers of HOSTS", true, nodes),
        ] {
            let script = Script::new(ScriptName::PointBalancer).with("IS_LOCAL", is_local);
            self.push_script(title, script.with("SERVERS", servers.join("\n")), &hosts);
        }
    }

    fn push_script(&mut self, title: &str, script: Script, hosts: &[&Host]) {
        if self.profile.engine.is_some() {
            let work = ScriptWork { title: title.to_owned(), script, precedes_record: false };
            self.push(Action::Script(work), hosts);
        }
    }
}
