//! Writes and deletes a host's mark. The survey reads it.

use std::time::Duration;

use super::{Remote, Target, quote};
use crate::observed::Mark;

const FOLDER: &str = "/etc/ooinstall";
const DEADLINE: Duration = Duration::from_secs(30);

impl Remote<'_> {
    /// `None` deletes it.
    pub fn set_mark(&self, target: &Target, mark: Option<&Mark>) -> Result<(), String> {
        let script = match mark {
            Some(mark) => format!(
                "mark={}\numask 022; mkdir -p {FOLDER} && cd {FOLDER} && printf %s \"$mark\" >cluster.new || exit\n\
                 sync cluster.new 2>/dev/null; mv cluster.new cluster",
                quote(&mark.to_string())
            ),
            None => format!(
                "rm -f {FOLDER}/cluster {FOLDER}/cluster.new || exit\nrmdir {FOLDER} 2>/dev/null || :"
            ),
        };
        self.run_to_success(target, &script, DEADLINE)
    }
}
