//! Snapshots of the cluster's data: one that stays on its host, and one that leaves nothing there.

use std::time::Duration;

use super::Api;
use crate::config::Host;
use crate::observed::{Answer, KEPT_SNAPSHOTS, KEY_NOTE_SUFFIX, SNAPSHOT_FOLDER};
use crate::remote::{Incoming, Target, quote};

impl Api<'_> {
    /// Returns its path. Only once it is whole do the oldest of the others go, except for those at
    /// the `kept` paths.
    pub fn snapshot(&self, member: &Host, kept: &[&str], timeout: Duration) -> Answer<String> {
        let now = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ");
        let path = format!("{SNAPSHOT_FOLDER}/etcd-{now}.db");
        let saving = self.saving(&self.etcd_access()?.snapshot);
        let script = format!("snapshot={path}\n{saving}\n{}", pruning(SNAPSHOT_FOLDER, kept));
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

fn pruning(folder: &str, kept: &[&str]) -> String {
    format!(
        "ls -t {folder}/etcd-2*T*Z.db | tail -n +{} | grep -vxF -e {} | \
         sed 'p; s/$/{KEY_NOTE_SUFFIX}/' | xargs rm -f",
        KEPT_SNAPSHOTS + 1,
        quote(&kept.join("\n"))
    )
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};
    use std::process::Command;
    use std::time::UNIX_EPOCH;

    use super::*;

    #[test]
    fn the_newest_five_stay_and_so_do_those_that_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let shown = folder.path().to_str().unwrap();
        let path = |day: u64| format!("{shown}/etcd-2026010{day}T000000Z.db");
        for day in 1..=9 {
            let taken_at = UNIX_EPOCH + Duration::from_secs(day);
            File::create(path(day)).unwrap().set_modified(taken_at).unwrap();
            File::create(path(day) + KEY_NOTE_SUFFIX).unwrap();
        }
        let left_after = |kept: &[&str]| {
            let status = Command::new("sh").args(["-c", &pruning(shown, kept)]).status().unwrap();
            assert!(status.success());
            Vec::from_iter((1..=9).filter(|day| fs::exists(path(*day)).unwrap()))
        };
        assert_eq!(left_after(&[&path(1), "it's $(gone)", &path(3)]), [1, 3, 5, 6, 7, 8, 9]);
        assert_eq!(left_after(&[]), [5, 6, 7, 8, 9]);
        assert_eq!(
            folder.path().read_dir().unwrap().count(),
            10,
            "each note goes with its snapshot"
        );
    }
}
