//! Renews the certificates of masters and of kubelets, and proves that they are served.

use std::collections::HashMap;

use anyhow::Result;

use super::{Work, nodes, on_hosts};
use crate::config::Host;
use crate::observed::address_of;
use crate::plan::Step;
use crate::remote::Target;
use crate::report::Finding;
use crate::run::Recorder;
use crate::variants::{Script, ScriptName};

pub(super) struct RenewMaster;
pub(super) struct RenewKubelets;
pub(super) struct ProveCertificates;

impl Work for RenewMaster {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        format!("Renew the certificates of {hosts}, and restart what holds one")
    }

    fn run(&self, run: &mut Recorder, step: &Step) -> Result<()> {
        let engine = run.engine()?;
        let cluster = &step.view.inside;
        let survey = &run.survey;
        let script = |master: &Host| {
            let address = address_of(survey, master).map(|ip| ip.to_string()).unwrap_or_default();
            engine.renewal(cluster, master, &address)
        };
        on_hosts::run_script(run, "Renewing", &step.targets(), script, not_renewed).map(drop)
    }
}

impl Work for RenewKubelets {
    fn title(&self, step: &Step, hosts: &str) -> String {
        format!("Restart the kubelet of {hosts} with a certificate signed on {}", step.lead)
    }

    /// No key leaves its host.
    fn run(&self, run: &mut Recorder, step: &Step) -> Result<()> {
        let hosts = step.targets();
        let lead = nodes::lead(step)?;
        let ask = |_: &Host| Script::new(ScriptName::RequestCertificate);
        let requests = on_hosts::run_script(run, "Asking the kubelets", &hosts, ask, not_renewed)?;

        // In turn, since sshd allows one connection only a few sessions.
        let mut certificates = HashMap::new();
        let node_of = on_hosts::node_namer(run);
        for (host, request) in hosts.iter().zip(requests) {
            let script = Script::new(ScriptName::SignCertificate)
                .with("REQUEST", request)
                .with("REQUESTER", node_of(host));
            let script = on_hosts::with_identity(run)(lead, script);
            let certificate = run
                .remote
                .output_of_script(&Target::of(&run.cluster, lead), &script, run.timeout())
                .map_err(|why| not_renewed(why).on(host.connect_to()))?;
            certificates.insert(host.connect_to(), certificate);
        }

        let install = |host: &Host| {
            let certificate = &certificates[host.connect_to()];
            Script::new(ScriptName::InstallCertificate).with("CERTIFICATE", certificate)
        };
        on_hosts::run_script(run, "Restarting the kubelets", &hosts, install, not_renewed).map(drop)
    }
}

impl Work for ProveCertificates {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        format!("Check that the new certificates are served on {hosts}")
    }

    fn run(&self, run: &mut Recorder, step: &Step) -> Result<()> {
        let prove = |_: &Host| Script::new(ScriptName::ProveCertificates);
        let ends = on_hosts::run_script(run, "Checking", &step.targets(), prove, not_renewed)?;
        for (master, end) in step.hosts.iter().zip(ends) {
            run.app.ui.say(&format!("  Those of {master} are valid until {}", end.trim()));
        }
        Ok(())
    }
}

fn not_renewed(why: String) -> Finding {
    Finding::error("not-renewed", format!("the renewal failed: {why}"))
        .fix("mend that, and run the same command again")
}
