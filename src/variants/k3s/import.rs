//! Reads k3s-ansible's inventories.

use super::options::{self, K3sOptions};
use super::{AGENTS, K3s, PARENT, RANGES, SERVER_TAINT, SERVERS, VERSION};
use crate::config::{Role, Value};
use crate::import::{Draft, Importer, Layout};
use crate::report::{Finding, list};

/// From upstream's sample inventory and its README, past and present.
const SAMPLE_TOKENS: [&str; 2] = ["changeme!", "mytoken"];

impl Importer for K3s {
    fn layout(&self) -> Layout {
        let mut layout = Layout::new([(SERVERS, Role::Master), (AGENTS, Role::Node)]);
        layout.parent = Some(PARENT);
        layout.old_names = &[("master", SERVERS), ("node", AGENTS)];
        layout.products = &["k3s", "cluster"];
        layout.cluster_variables = &[VERSION, "api_endpoint", "api_port", "token"];
        layout
    }

    fn recognizes(&self, draft: &Draft) -> bool {
        let names_k3s = |group: &str| group.to_ascii_lowercase().contains("k3s");
        draft.group_names().any(names_k3s) || draft.var(VERSION).is_some()
    }

    /// Inventory names stay in `connect_to`: a `hostname` would rename the node.
    fn adopt(&self, draft: &mut Draft) {
        refuse_namesake(draft);
        draft.take_version(VERSION);
        separate_servers(draft);
        keep_agent_variables(draft);
        let has_agents = draft.has_dedicated_nodes();
        for server in draft.hosts.iter_mut().filter(|host| host.entry.is_master()) {
            let own = K3sOptions::new(true, |name| server.vars.get(name));
            for (key, option) in RANGES {
                if let Some(range) = own.value(option) {
                    draft.settings.set_default(key, range);
                }
            }
            let is_tainted = own.mentions(SERVER_TAINT);
            server.entry.schedulable = (!is_tainted || !has_agents).then_some(!is_tainted);
            server.entry.roles.insert(1, Role::Node);
        }
        if draft
            .var("token")
            .and_then(Value::as_str)
            .is_some_and(|token| SAMPLE_TOKENS.contains(&token))
        {
            let finding = Finding::warning(
                "sample-token",
                "`token` is the sample's, so anyone can join the cluster",
            );
            let fix =
                "on a running cluster use `k3s token rotate`; then remove `token` from the config";
            draft.report_on("token", finding.fix(fix));
        }
    }
}

fn refuse_namesake(draft: &mut Draft) {
    const ENDPOINT: &str = "apiserver_endpoint";
    if draft.var(ENDPOINT).is_some() && draft.var("k3s_token").is_some() {
        let message = "this is an inventory for timothystewart6/k3s-ansible, whose variables and \
                       services differ from those of k3s-io/k3s-ansible, which ooinstall runs";
        let fix =
            "keep its clusters with its own playbooks; for a new cluster, run `ooinstall init`";
        draft.report_on(ENDPOINT, Finding::error("other-playbooks", message).fix(fix));
    }
}

fn separate_servers(draft: &mut Draft) {
    let mut both = Vec::new();
    for host in draft.hosts.iter_mut().filter(|host| host.entry.is_master() && host.entry.is_node())
    {
        host.entry.roles.retain(|role| *role != Role::Node);
        both.push(host.name.clone());
    }
    for host in &both {
        draft.expel(host, AGENTS);
    }
    if !both.is_empty() {
        let message = format!(
            "these servers are also agents, so k3s is installed twice on them: {}",
            list(both)
        );
        draft.report(
            Finding::warning("server-and-agent", message)
                .fix("they are imported as servers, which run pods too"),
        );
    }
}

/// Servers have the `node` role too, so its variables reach them.
fn keep_agent_variables(draft: &mut Draft) {
    let (flags, config) = options::variables(false);
    let mut only_for_agents = Vec::new();
    for (name, value) in draft.vars_of(AGENTS).iter() {
        let mut lacking = draft
            .hosts
            .iter_mut()
            .filter(|host| host.entry.is_master() && host.vars.get(name).is_none());
        if [flags, config].contains(&name) {
            // No server reads these.
            for server in lacking {
                server.take_on(name, value);
            }
        } else if lacking.next().is_some() {
            only_for_agents.push(name.to_owned());
        }
    }
    if !only_for_agents.is_empty() {
        draft.add_role(Role::Custom("agent_only".into()), AGENTS);
        let message = format!(
            "the role `agent_only` keeps these from the servers: {}",
            list(only_for_agents)
        );
        draft.report(
            Finding::note("agent-variables", message).fix("give it to the agents that you add"),
        );
    }
}
