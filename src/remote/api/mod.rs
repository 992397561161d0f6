//! The cluster's API and etcd, asked by the client on a master. Only SSH needs to reach the hosts,
//! and the administrator's credentials stay where they are.

mod change;
mod parse;

use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;

use super::{Privilege, Remote, Target, quote};
use crate::config::{Cluster, Host, names};
use crate::observed::{Answer, Live, Member, Node, Survey};
use crate::ui::interrupt;
use crate::variants::{Access, EtcdAccess};

const DEADLINE: Duration = Duration::from_secs(25);

pub(crate) struct Api<'a> {
    pub remote: &'a Remote<'a>,
    pub access: &'a Access,
    pub cluster: &'a Cluster,
    /// A host that did not answer the survey, or is not in it, is not asked.
    pub survey: &'a Survey,
}

impl Api<'_> {
    pub fn read(&self) -> Result<Live> {
        let masters: Vec<&Host> = self.cluster.masters().collect();
        let readiness = self.remote.in_parallel(&masters, |master| self.health(master, &self.own_server()));
        let masters: IndexMap<_, _> =
            masters.iter().map(|master| master.connect_to().to_owned()).zip(readiness).collect();
        let lead = self
            .cluster
            .masters()
            .find(|master| masters[master.connect_to()].is_ok())
            .ok_or_else(|| "no master is ready".to_owned());
        let live = Live {
            balancer: self.balancer_server().map(|server| self.health(lead.clone()?, &server)),
            default_account: lead
                .clone()
                .and_then(|lead| self.ask(lead, "$client -n default get serviceaccount default").map(drop)),
            nodes: lead.and_then(|lead| self.nodes(lead)),
            etcd: self.etcd(),
            masters,
        };
        interrupt::check()?;
        Ok(live)
    }

    /// Only the nodes, as one master lists them.
    pub fn read_nodes(&self, lead: &str) -> Live {
        fn unasked<T>() -> Answer<T> {
            Err("it was not asked".into())
        }
        let nodes = self
            .cluster
            .masters()
            .find(|master| master.connect_to() == lead)
            .map_or(unasked(), |lead| self.nodes(lead));
        Live { masters: IndexMap::new(), balancer: None, default_account: unasked(), nodes, etcd: unasked() }
    }

    /// The members as a healthy one lists them. Each is asked for its health on its own host, so
    /// one that has left the cluster is never asked again.
    pub fn etcd(&self) -> Answer<Vec<Member>> {
        let etcd = self.etcd_access()?;
        let hosts: Vec<&Host> = self.cluster.etcd_members().collect();
        let health = self.remote.in_parallel(&hosts, |host| parse::etcd_health(&self.ask(host, &etcd.health)?));
        let mut asked: Vec<_> = hosts.into_iter().zip(health).collect();
        asked.sort_by_key(|(_, health)| health.is_err());
        let mut listings = asked.iter().map(|(host, _)| parse::members(&self.ask(host, &etcd.members)?));
        let first = listings.next().ok_or("the config has no etcd member")?;
        let mut members = first.or_else(|why| listings.find_map(Result::ok).ok_or(why))?;
        for member in &mut members {
            if let Some((host, health)) = asked.iter().find(|(host, _)| self.runs_on(member, host)) {
                member.host = Some(host.connect_to().to_owned());
                member.health.clone_from(health);
            }
        }
        Ok(members)
    }

    /// When the first of a master's certificates expires, in seconds since 1970.
    pub fn certificate_expiry(&self, master: &Host) -> Option<i64> {
        let script = format!(
            r#"for file in {}; do end=$(openssl x509 -enddate -noout -in "$file") && date -d "${{end#*=}}" +%s; done; true"#,
            self.access.certificates
        );
        self.ask(master, &script).ok()?.lines().filter_map(|line| line.parse().ok()).min()
    }

    /// The administrator's kubeconfig, with its certificates inside it.
    pub fn admin_kubeconfig(&self, master: &Host) -> Answer<String> {
        let Access { client, kubeconfig, .. } = self.access;
        self.ask(
            master,
            &format!("{client} --kubeconfig {} config view --raw --flatten --minify 2>/dev/null", quote(kubeconfig)),
        )
    }

    /// A table costs the server far less than whole objects, and unlike metadata it tells Ready.
    fn nodes(&self, lead: &Host) -> Answer<Vec<Node>> {
        let mut nodes = parse::nodes(&self.ask(lead, &format!("$client get nodes {}", self.access.node_table_flags))?)?;
        if let Some(taint) = self.access.master_taint {
            let columns = "-o 'custom-columns=NAME:.metadata.name,TAINTS:.spec.taints[*].key'";
            let taints = self.ask(
                lead,
                &format!("$client get nodes -l node-role.kubernetes.io/control-plane --no-headers {columns}"),
            )?;
            let tainted = parse::tainted(&taints, taint);
            nodes.iter_mut().for_each(|node| node.has_master_taint = tainted.contains(&node.name.as_str()));
        }
        Ok(nodes)
    }

    fn health(&self, master: &Host, server: &str) -> Answer<()> {
        self.ask(master, &format!("server={}\n{}", quote(server), self.access.health)).map(drop)
    }

    fn runs_on(&self, member: &Member, host: &Host) -> bool {
        let facts = self.survey.get(host.connect_to()).and_then(|facts| facts.as_ref().ok());
        let is_own_name = || {
            facts.is_some_and(|facts| {
                [&facts.hostname, &facts.fqdn].into_iter().flatten().any(|name| name.eq_ignore_ascii_case(&member.name))
            })
        };
        self.address_of(host) == member.address
            || host.answers_to(&member.address)
            || host.answers_to(&member.name)
            || is_own_name()
    }

    fn address_of(&self, host: &Host) -> String {
        let found = || self.survey.get(host.connect_to())?.as_ref().ok()?.address_for(host);
        host.ip()
            .map(str::to_owned)
            .or_else(|| Some(found()?.to_string()))
            .unwrap_or_else(|| host.connect_to().to_owned())
    }

    fn own_server(&self) -> String {
        format!("https://127.0.0.1:{}", self.cluster.api_port())
    }

    fn balancer_server(&self) -> Option<String> {
        self.cluster.balancer().and(self.cluster.api_url())
    }

    fn etcd_access(&self) -> Answer<&EtcdAccess> {
        self.access.etcd.as_ref().ok_or_else(|| "this variant gives no way to ask etcd".to_owned())
    }

    fn ask(&self, host: &Host, script: &str) -> Answer<String> {
        self.ask_within(host, script, DEADLINE)
    }

    /// Runs a script with `$client` and `$address` set.
    fn ask_within(&self, host: &Host, script: &str, deadline: Duration) -> Answer<String> {
        match self.survey.get(host.connect_to()) {
            None => return Err("it was not contacted".into()),
            Some(Err(failure)) => return Err(failure.to_string()),
            Some(Ok(_)) => {}
        }
        let Access { client, kubeconfig, any_address_flags, .. } = self.access;
        let mut client = format!("{client} --kubeconfig {kubeconfig}");
        if !any_address_flags.is_empty() {
            client = format!("{client} --server {} {any_address_flags}", self.own_server());
        }
        // The client would leave its cache in root's home.
        let setup = r#"HOME=$(mktemp -d) || exit; trap 'rm -rf "$HOME"' EXIT; export HOME NO_PROXY='*' no_proxy='*'"#;
        let script = format!(
            "{setup}\nclient={} address={}\n{script}",
            quote(&client),
            quote(&names::in_url(&self.address_of(host)))
        );
        let reply = self
            .remote
            .run(&Target::of(self.cluster, host), &script, Privilege::Root, deadline)
            .map_err(|failure| failure.to_string())?;
        if reply.is_success { Ok(reply.text) } else { Err(parse::complaint(&reply.text)) }
    }
}
