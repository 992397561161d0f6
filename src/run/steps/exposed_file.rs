//! Keeps other users from a secret that a variant's playbooks write for all to read.
//!
//! The playbooks set the modes of the file and of its folder each time, but not of the folder above.

use std::time::Duration;

use anyhow::Result;

use super::on_hosts;
use crate::config::Host;
use crate::observed::usable_facts;
use crate::plan::Step;
use crate::remote::quote;
use crate::report::Finding;
use crate::run::Run;

const DEADLINE: Duration = Duration::from_secs(30);

/// The note says that the folder is closed by us, and not by the user.
const HIDE: &str = r#"
mkdir -p "$outer"
if [ -n "$(find "$outer/" -prune -perm -001)" ]; then : >"$note" && chmod o-x "$outer"; fi"#;

const MAKE_PRIVATE: &str = r#"
[ ! -f "$exposed" ] || chmod go-rwx "$exposed"
if [ -f "$note" ]; then chmod o+x "$outer" && rm "$note"; fi"#;

/// A run that is killed leaves the file hidden.
pub(super) fn guard(run: &Run, step: &Step, play: impl FnOnce() -> Result<()>) -> Result<()> {
    let Some(file) = run.profile.exposed_file else { return play() };
    let mut masters: Vec<&Host> = step.view.listed.masters().collect();
    masters.retain(|master| usable_facts(&run.survey, master.connect_to()).is_ok());
    let on_masters = |body: &str| {
        let (remote, script) = (&run.remote, script(file, body));
        let explain = |why| {
            Finding::error("exposed-secret", format!("cannot keep other users from {file}: {why}"))
                .fix("mend that, and run this command again")
        };
        let work = |_: &Host, target: &_| remote.output_of(target, &script, DEADLINE);
        on_hosts::each(run, "Protecting the token", &masters, work, explain).map(drop)
    };
    on_masters(HIDE)?;
    let played = play();
    let closed = on_masters(MAKE_PRIVATE);
    played.and(closed)
}

fn script(file: &str, body: &str) -> String {
    format!(
        "exposed={}; outer=${{exposed%/*/*}}; note=$outer/.closed-by-ooinstall; set -e; umask 022{body}",
        quote(file)
    )
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;
    use std::path::Path;
    use std::process::Command;

    use super::*;

    fn mode(path: &Path) -> u32 {
        fs::metadata(path).unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn the_file_is_never_within_reach_and_the_folder_ends_as_it_was() {
        for (before, during, after) in [(None, 0o754, 0o755), (Some(0o700), 0o700, 0o700)] {
            let folder = tempfile::tempdir().unwrap();
            let outer = folder.path().join("it's outer");
            let file = outer.join("inner/config.yaml");
            let run = |body| {
                let script = script(file.to_str().unwrap(), body);
                assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
            };
            if let Some(mode) = before {
                fs::create_dir(&outer).unwrap();
                fs::set_permissions(&outer, Permissions::from_mode(mode)).unwrap();
            }
            // The second is the run after a killed one.
            run(HIDE);
            run(HIDE);
            fs::create_dir(outer.join("inner")).unwrap();
            fs::write(&file, "token: a").unwrap();
            fs::set_permissions(&file, Permissions::from_mode(0o644)).unwrap();
            assert_eq!(mode(&outer), during);

            run(MAKE_PRIVATE);
            assert_eq!((mode(&outer), mode(&file)), (after, 0o600));
            assert_eq!(fs::read_dir(&outer).unwrap().count(), 1);
        }
    }
}
