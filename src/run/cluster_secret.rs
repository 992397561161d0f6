//! The secret that a variant's playbooks join hosts with. A running cluster must never be handed a
//! new one.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::Run;
use crate::config::{Host, save};
use crate::observed::{Presence, presence};
use crate::remote::{Privilege, Target, quote, random_hex};
use crate::report::Secrets;

/// Gives it to Ansible, if the variant has one and the user has not set it.
pub(super) fn fetch(run: &mut Run) -> Result<()> {
    let Some((variable, file)) =
        run.ansible.as_ref().and_then(|ansible| ansible.toolchain.cluster_secret)
    else {
        return Ok(());
    };
    if run.cluster.masters().any(|master| run.cluster.var(master, variable).is_some()) {
        return Ok(());
    }
    let secret = match read_from_masters(run, variable, file)? {
        Some(secret) => secret,
        None => for_a_new_cluster(run)?,
    };
    let mut secrets = Secrets::default();
    secrets.add(&secret);
    // What follows a colon is often the secret proper, and may be printed alone.
    secrets.add(secret.rsplit(':').next().unwrap_or_default());
    run.app.ui.hide(secrets);
    if let Some(ansible) = &mut run.ansible {
        ansible.secret_vars.set(variable, secret);
    }
    Ok(())
}

/// `None` if no master has one.
fn read_from_masters(run: &Run, variable: &str, file: &str) -> Result<Option<String>> {
    let is = |master: &Host, wanted| {
        presence(&run.survey, master.connect_to(), run.profile.family) == wanted
    };
    let installed = Target::all(
        &run.cluster,
        run.cluster.masters().filter(|master| is(master, Presence::Installed)),
    );
    if installed.is_empty() {
        ensure!(
            !run.cluster.masters().any(|master| is(master, Presence::Unknown)),
            "without SSH and root, {file} cannot be read; set `{variable}` in the config"
        );
        return Ok(None);
    }
    let script = format!("if [ -e {0} ]; then cat {0}; fi", quote(file));
    let read = |master| {
        run.remote
            .run(master, &script, Privilege::Root, Duration::from_secs(20))
            .ok()
            .filter(|reply| reply.is_success)
    };
    let reply = installed.iter().find_map(read).with_context(|| {
        format!("no control-plane host gave the cluster's {variable}, from {file}")
    })?;
    Ok(Some(reply.text.trim().to_owned()).filter(|secret| !secret.is_empty()))
}

/// It is kept, so that a second attempt uses the same one.
fn for_a_new_cluster(run: &Run) -> Result<String> {
    let path = run.project.file.state_dir().join("token");
    if !path.exists() {
        run.project.file.make_state_dir()?;
        save::write_private(&path, random_hex(32)?.as_bytes())?;
    }
    Ok(fs::read_to_string(&path)
        .with_context(|| format!("cannot read {}", path.display()))?
        .trim()
        .to_owned())
}
