//! Writes and deletes a host's mark, its lists of settings and its note of the last backup. The
//! survey reads them.

use std::time::Duration;

use super::{Remote, Target, quote};
use crate::observed::{Applied, LastBackup, Mark, SettingsScope};

const FOLDER: &str = "/etc/ooinstall";
const DEADLINE: Duration = Duration::from_secs(30);

/// When a list of settings starts to count.
#[derive(Clone, Copy)]
pub(crate) enum Effect {
    AtOnce,
    /// The script gives it its proper name once the settings work.
    OnceApplied,
}

impl Remote<'_> {
    pub fn set_applied(
        &self,
        target: &Target,
        scope: SettingsScope,
        applied: &Applied,
        effect: Effect,
    ) -> Result<(), String> {
        let name = scope.file_name();
        let mut script = format!(
            "applied={} name={name}\numask 022; mkdir -p {FOLDER} && cd {FOLDER} && umask 077 && \
             printf '%s\\n' \"$applied\" >$name.next || exit\nsync $name.next 2>/dev/null || :",
            quote(&applied.to_line())
        );
        if matches!(effect, Effect::AtOnce) {
            script += "\nmv $name.next $name";
        }
        self.run_to_success(target, &script, DEADLINE)
    }

    pub fn note_backup(&self, target: &Target, backup: &LastBackup) -> Result<(), String> {
        let script = format!(
            "backup={}\numask 022; mkdir -p {FOLDER} && cd {FOLDER} && \
             printf '%s\\n' \"$backup\" >last-backup.$$ && mv last-backup.$$ last-backup",
            quote(&serde_json::json!(backup).to_string())
        );
        self.run_to_success(target, &script, DEADLINE)
    }

    /// `None` deletes it.
    pub fn set_mark(&self, target: &Target, mark: Option<&Mark>) -> Result<(), String> {
        let script = match mark {
            Some(mark) => format!(
                "mark={}\numask 022; mkdir -p {FOLDER} && cd {FOLDER} && printf %s \"$mark\" >cluster.new || exit\n\
                 sync cluster.new 2>/dev/null; mv cluster.new cluster",
                quote(&mark.to_string())
            ),
            None => format!(
                "rm -f {FOLDER}/cluster {FOLDER}/cluster.new {FOLDER}/*settings {FOLDER}/*settings.next {FOLDER}/last-backup || exit\nrmdir {FOLDER} 2>/dev/null || :"
            ),
        };
        self.run_to_success(target, &script, DEADLINE)
    }
}
