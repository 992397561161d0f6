//! The cluster's API and etcd, asked from a master. Only SSH needs to reach the hosts,
//! and the administrator's credentials stay where they are.

mod addons;
mod budgets;
mod change;
mod dns;
mod get;
mod objects;
mod parse;
mod record;
mod services;
mod snapshot;
mod test_pods;
mod troubles;
mod workloads;

use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;

use super::probe::identifier;
use super::{Privilege, Remote, Reply, Target, quote};
use crate::config::{Cluster, Host, names};
use crate::observed::{
    Answer, Live, NoAnswer, Node, Reach, Sides, Survey, address_of, usable_facts,
};
use crate::ui::interrupt;
use crate::variants::{Access, EtcdAccess};
use get::Query;

pub(super) use parse::certificate_end;
pub(crate) use record::StoredRecord;
pub(crate) use test_pods::TestPods;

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
        let (Live { etcd, etcd_health, etcd_alarms, .. }, live) =
            self.remote.both(|| self.read_etcd(), || self.read_api());
        interrupt::check()?;
        Ok(Live { etcd, etcd_health, etcd_alarms, ..live })
    }

    fn read_api(&self) -> Live {
        let masters: Vec<&Host> = self.cluster.masters().collect();
        let readiness =
            self.remote.in_parallel(&masters, |master| self.health(master, &self.own_server()));
        let masters: IndexMap<_, _> =
            masters.iter().map(|master| master.connect_to().to_owned()).zip(readiness).collect();
        let lead = self
            .cluster
            .masters()
            .find(|master| masters[master.connect_to()].is_ok())
            .ok_or_else(no_lead);
        let balancer = || self.balancer_server().map(|server| self.health(lead.clone()?, &server));
        let ask_lead = || {
            let account = Query {
                path: "/api/v1/namespaces/default/serviceaccounts/default".into(),
                command: "$client -n default get serviceaccount default".into(),
            };
            match &lead {
                Ok(lead) => self.get(lead, [account, all_nodes()]),
                Err(why) => [Err(why.clone()), Err(why.clone())],
            }
        };
        let (balancer, [default_account, nodes]) = self.remote.both(balancer, ask_lead);
        let default_account = default_account.map(drop);
        let nodes = self.nodes(nodes);
        Live { balancer, default_account, nodes, masters, ..Live::unasked() }
    }

    /// Whether this master's own API server is ready.
    pub fn is_serving(&self, master: &Host) -> bool {
        self.health(master, &self.own_server()).is_ok()
    }

    /// Only the nodes, as one master lists them.
    pub fn read_nodes(&self, lead: &Host) -> Live {
        let [nodes] = self.get(lead, [all_nodes()]);
        Live { nodes: self.nodes(nodes), ..Live::unasked() }
    }

    /// Only etcd. Each host is asked for the health of its own member, so one that has left the
    /// cluster is never asked again.
    pub fn read_etcd(&self) -> Live {
        let etcd = match self.etcd_access() {
            Ok(etcd) => etcd,
            Err(why) => return Live { etcd: Err(why), ..Live::unasked() },
        };
        let hosts: Vec<&Host> = self.cluster.etcd_members().collect();
        let answers = self.remote.in_parallel(&hosts, |host| self.member_health(host, etcd));
        let mut etcd_health = IndexMap::new();
        let mut etcd_alarms = IndexMap::new();
        for (host, (health, alarm)) in hosts.iter().zip(answers) {
            etcd_health.insert(host.connect_to().to_owned(), health);
            etcd_alarms.extend(alarm.map(|alarm| (host.connect_to().to_owned(), alarm)));
        }
        // The list of one that is cut off may be out of date.
        let (healthy, others): (Vec<&Host>, Vec<&Host>) =
            hosts.iter().partition(|host| etcd_health[host.connect_to()].is_ok());
        let members = first_answer(healthy.into_iter().chain(others), |host| {
            parse::members(&self.ask(host, &etcd.members)?)
        });
        Live {
            etcd: members.unwrap_or(Err("the config has no etcd member".into())),
            etcd_health,
            etcd_alarms,
            ..Live::unasked()
        }
    }

    /// With its alarm. One that has an alarm says no more, so only a second answer shows a quorum.
    fn member_health(&self, host: &Host, etcd: &EtcdAccess) -> (Answer<()>, Option<String>) {
        let ask = |command| parse::etcd_health(&self.ask(host, command)?);
        let health = ask(&etcd.health);
        let Err(NoAnswer::Failed(reason)) = &health else { return (health, None) };
        match reason.strip_prefix("ALARM ") {
            Some(alarm) => (ask(&etcd.health_despite_alarm), Some(alarm.to_owned())),
            None => (health, None),
        }
    }

    /// When the first of a master's certificates expires, in seconds since 1970.
    pub fn certificate_expiry(&self, master: &Host) -> Option<i64> {
        // Each file's first certificate, all in one list: openssl is slow to start.
        let script = format!(
            r#"for file in {}; do sed '/END CERTIFICATE/q' "$file"; done |
            openssl crl2pkcs7 -nocrl -certfile /dev/stdin | openssl pkcs7 -print_certs -text -noout |
            sed -n 's/^ *Not After : /notAfter=/p'"#,
            self.access.certificates
        );
        self.ask(master, &script).ok()?.lines().filter_map(parse::certificate_end).min()
    }

    /// The boot id that the node's kubelet reported last.
    pub fn boot_of(&self, lead: &Host, node: &str) -> Answer<Option<String>> {
        let script = format!(
            "$client get node -o 'jsonpath={{.status.nodeInfo.bootID}}' -- {}",
            quote(node)
        );
        Ok(identifier(self.ask(lead, &script)?.trim()))
    }

    /// The administrator's kubeconfig, with its certificates inside it.
    pub fn admin_kubeconfig(&self, master: &Host) -> Answer<String> {
        let Access { client, kubeconfig_flag, kubeconfig, .. } = self.access;
        self.ask(
            master,
            &format!(
                "{client} {kubeconfig_flag} {} config view --raw --flatten --minify 2>/dev/null",
                quote(kubeconfig)
            ),
        )
    }

    fn nodes(&self, list: Answer<String>) -> Answer<Vec<Node>> {
        let mut nodes = objects::nodes(list)?;
        if let Some(key) = self.access.master_taint.map(parse::taint_key) {
            for node in &mut nodes {
                node.has_master_taint = node.taints.iter().any(|taint| taint.key == key);
            }
        }
        Ok(nodes)
    }

    fn health(&self, master: &Host, server: &str) -> Answer<()> {
        let command = format!("server={}; {}", quote(server), self.access.health);
        let query = Query { path: "/readyz".into(), command };
        self.get_from(master, server, &[query]).into_iter().try_for_each(|ready| ready.map(drop))
    }

    fn address_of(&self, host: &Host) -> String {
        address_of(self.survey, host)
            .map_or(host.connect_to().to_owned(), |address| address.to_string())
    }

    fn own_server(&self) -> String {
        format!("https://127.0.0.1:{}", self.access.own_port.unwrap_or(self.cluster.api_port()))
    }

    fn balancer_server(&self) -> Option<String> {
        self.cluster.endpoint().filter(|endpoint| endpoint.is_balanced())?.url()
    }

    fn etcd_access(&self) -> Answer<&EtcdAccess> {
        self.access.etcd.as_ref().ok_or_else(|| "this variant gives no way to ask etcd".into())
    }

    fn ask(&self, host: &Host, script: &str) -> Answer<String> {
        self.ask_by(host, script, |target, script| {
            self.remote.ask(target, script, Privilege::Root, DEADLINE)
        })
    }

    /// For what may take long.
    fn ask_within(&self, host: &Host, script: &str, deadline: Duration) -> Answer<String> {
        self.ask_by(host, script, |target, script| {
            self.remote.run(target, script, Privilege::Root, deadline)
        })
    }

    fn ask_by(
        &self,
        host: &Host,
        script: &str,
        run: impl FnOnce(&Target, &str) -> Reach<Reply>,
    ) -> Answer<String> {
        usable_facts(self.survey, host.connect_to()).map_err(NoAnswer::CouldNotAsk)?;
        if Sides::of(self.survey).is_suspect(host.connect_to()) {
            return Err(NoAnswer::CouldNotAsk("it may answer for another etcd cluster".into()));
        }
        let reply = run(&Target::of(self.cluster, host), &(self.setup(host) + script))
            .map_err(|failure| NoAnswer::CouldNotAsk(failure.to_string()))?;
        if reply.is_success {
            Ok(reply.text)
        } else {
            Err(parse::complaint(&(reply.text + "\n" + &reply.errors)).into())
        }
    }

    /// The lines that set `$client` and `$address` for a script.
    fn setup(&self, host: &Host) -> String {
        let Access { client, kubeconfig_flag, kubeconfig, any_address_flags, .. } = self.access;
        let mut client = format!("{client} {kubeconfig_flag} {kubeconfig}");
        if !any_address_flags.is_empty() {
            client = format!("{client} --server {} {any_address_flags}", self.own_server());
        }
        // In memory, for the client's cache and for curl's copy of the key.
        let home =
            r#"HOME=$(mktemp -d /run/ooinstall-client.XXXXXX) || exit; trap 'rm -rf "$HOME"' EXIT"#;
        // Go's usual eagerness to collect garbage takes a quarter of so short a run.
        let exports = "export HOME NO_PROXY='*' no_proxy='*' GOGC=400";
        format!(
            "{home}; {exports}\nclient={} address={}\n",
            quote(&client),
            quote(&names::in_url(&self.address_of(host)))
        )
    }
}

fn all_nodes() -> Query {
    Query::list("nodes", "", "")
}

/// The command that prints these JSONPath fields of each object, a line each, with tabs between
/// them.
fn listing(objects: &str, fields: &[&str]) -> String {
    let fields: Vec<String> = fields.iter().map(|field| format!("{{{field}}}")).collect();
    format!(
        r#"$client get {objects} -o 'jsonpath={{range .items[*]}}{}{{"\n"}}{{end}}'"#,
        fields.join(r#"{"\t"}"#)
    )
}

/// The first good answer, or else the first bad one. `None` without hosts.
fn first_answer<'h, T>(
    mut hosts: impl Iterator<Item = &'h Host>,
    ask: impl Fn(&Host) -> Answer<T>,
) -> Option<Answer<T>> {
    Some(ask(hosts.next()?).or_else(|why| hosts.find_map(|host| ask(host).ok()).ok_or(why)))
}

fn no_lead() -> NoAnswer {
    NoAnswer::CouldNotAsk("no control-plane host is seen to be ready".into())
}
