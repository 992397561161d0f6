//! Snapshots of the cluster's data: one that stays on its host, and one that leaves nothing there.

use std::time::Duration;

use super::Api;
use crate::config::Host;
use crate::observed::{Answer, KEPT_SNAPSHOTS, SNAPSHOT_FOLDER};
use crate::remote::{Incoming, Target, quote};

impl Api<'_> {
    /// Returns its path. Only once it is whole do the oldest of the others go.
    pub fn snapshot(&self, member: &Host, timeout: Duration) -> Answer<String> {
        let now = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ");
        let path = format!("{SNAPSHOT_FOLDER}/etcd-{now}.db");
        let script = format!(
            "snapshot={path}\n{}\n\
             ls -t {SNAPSHOT_FOLDER}/etcd-2*T*Z.db | tail -n +{} | xargs rm -f",
            self.saving(&self.etcd_access()?.snapshot),
            KEPT_SNAPSHOTS + 1
        );
        self.ask_within(member, &script, timeout)?;
        Ok(path)
    }

    /// `save` is like `EtcdAccess::snapshot`. The file is deleted before its first byte is sent.
    pub fn fetch_snapshot(
        &self,
        host: &Host,
        save: &str,
        patience: Duration,
    ) -> Result<Incoming, String> {
        let script = format!(
            "{}trap '' HUP; trap 'exit 1' PIPE\n\
             snapshot={SNAPSHOT_FOLDER}/.backup-$$; trap 'rm -rf \"$HOME\" \"$snapshot\"' EXIT\n\
             {{\n{}\n}} >&2 </dev/null\nexec 3<\"$snapshot\" && rm \"$snapshot\" || exit",
            self.setup(host),
            self.saving(save),
        );
        self.remote.download(&Target::of(self.cluster, host), &script, patience)
    }

    fn saving(&self, save: &str) -> String {
        format!(
            "own_server={}; umask 077; mkdir -p {SNAPSHOT_FOLDER} || exit\n\
             (\n{save}\n) && test -s \"$snapshot\" && chmod 600 \"$snapshot\" || {{ rm -f \"$snapshot\"; exit 1; }}",
            quote(&self.own_server())
        )
    }
}
