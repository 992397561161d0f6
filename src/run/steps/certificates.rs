//! Renews the certificates of masters and of kubelets, and proves that they are served.

use std::collections::HashMap;

use anyhow::Result;

use super::{Work, nodes, on_hosts};
use crate::config::Host;
use crate::plan::Step;
use crate::remote::Target;
use crate::report::Finding;
use crate::run::Run;
use crate::variants::Maintenance;

pub(super) struct RenewMaster(pub Maintenance);
pub(super) struct RenewKubelets(pub Maintenance);
pub(super) struct ProveCertificates(pub Maintenance);

impl Work for RenewMaster {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        format!("Renew the certificates of {hosts}, and restart what holds one")
    }

    fn run(&self, run: &mut Run, step: &Step) -> Result<()> {
        let (remote, deadline, scripter) = (&run.remote, run.timeout(), on_hosts::scripter(run));
        let settings = (self.0.renewal_settings)(&run.cluster);
        let renew = |master: &Host, target: &Target| {
            let script = scripter(master, self.0.renew, &[("SETTINGS", &settings)]);
            remote.output_of(target, &script, deadline)
        };
        on_hosts::each(run, "Renewing", &step.targets(), renew, not_renewed).map(drop)
    }
}

impl Work for RenewKubelets {
    fn title(&self, step: &Step, hosts: &str) -> String {
        format!("Restart the kubelet of {hosts} with a certificate signed on {}", step.lead)
    }

    /// No key leaves its host.
    fn run(&self, run: &mut Run, step: &Step) -> Result<()> {
        let (remote, deadline, scripter) = (&run.remote, run.timeout(), on_hosts::scripter(run));
        let (hosts, lead) = (step.targets(), nodes::lead(step)?);
        let ask = |host: &Host, target: &Target| {
            remote.output_of(target, &scripter(host, self.0.kubelet_request, &[]), deadline)
        };
        let requests = on_hosts::each(run, "Asking the kubelets", &hosts, ask, not_renewed)?;

        // In turn, since sshd allows one connection only a few sessions.
        let (mut certificates, node_of) = (HashMap::new(), on_hosts::node_namer(run));
        for (host, request) in hosts.iter().zip(requests) {
            let node = node_of(host);
            let variables = [("REQUEST", request.as_str()), ("REQUESTER", &node)];
            let script = scripter(lead, self.0.kubelet_sign, &variables);
            let certificate = remote
                .output_of(&Target::of(&run.cluster, lead), &script, deadline)
                .map_err(|why| not_renewed(why).on(host.connect_to()))?;
            certificates.insert(host.connect_to(), certificate);
        }

        let install = |host: &Host, target: &Target| {
            let variables = [("CERTIFICATE", certificates[host.connect_to()].as_str())];
            remote.output_of(target, &scripter(host, self.0.kubelet_install, &variables), deadline)
        };
        on_hosts::each(run, "Restarting the kubelets", &hosts, install, not_renewed).map(drop)
    }
}

impl Work for ProveCertificates {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        format!("Check that the new certificates are served on {hosts}")
    }

    fn run(&self, run: &mut Run, step: &Step) -> Result<()> {
        let (remote, deadline, scripter) = (&run.remote, run.timeout(), on_hosts::scripter(run));
        let prove = |master: &Host, target: &Target| {
            remote.output_of(target, &scripter(master, self.0.prove, &[]), deadline)
        };
        let ends = on_hosts::each(run, "Checking", &step.targets(), prove, not_renewed)?;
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
