//! What is shown of hosts that keep a step waiting.

use std::time::Duration;

use super::Run;
use crate::config::{Cluster, Host};
use crate::remote::Target;
use crate::report::excerpt;

/// A download may well take a minute or two.
pub(super) const PATIENCE: Duration = Duration::from_secs(180);
const HOSTS_WITH_LOGS: usize = 3;

/// The last lines of the services of these hosts, by their inventory names.
pub(super) fn show_logs(run: &Run, listed: &Cluster, names: &[String]) {
    let waited_for = |host: &&Host| names.iter().any(|name| name == listed.name_of(host));
    for host in listed.managed_hosts().filter(waited_for).take(HOSTS_WITH_LOGS) {
        let units = (run.profile.anatomy.units)(listed, host).join(" ");
        let script = format!(
            "for unit in {units}; do \
             journalctl -q -u \"$unit.service\" -n 3 -o cat --no-pager | sed \"s/^/$unit: /\"; done"
        );
        let log = run.remote.output_of(&Target::of(listed, host), &script, Duration::from_secs(10));
        for line in log.iter().flat_map(|log| log.lines()) {
            let line = excerpt(&run.app.ui.scrub(line), 200);
            run.app.ui.say(&format!("      {}, {line}", host.connect_to()));
        }
    }
}
