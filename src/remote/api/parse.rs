//! Reads what kubectl and etcd print.

use std::collections::HashMap;

use serde::Deserialize;

use crate::config::Version;
use crate::observed::{Answer, Member, Node, host_in};
use crate::report::excerpt;

/// Reads `kubectl get nodes`. The columns that matter hold no spaces, and come first or last.
pub(super) fn nodes(table: &str) -> Answer<Vec<Node>> {
    let mut lines = table.lines().skip_while(|line| !line.starts_with("NAME "));
    let Some(header) = lines.next() else {
        return if table.trim().is_empty() { Ok(Vec::new()) } else { Err(complaint(table).into()) };
    };
    let columns: Vec<&str> = header.split_whitespace().collect();
    let rows = lines.filter(|line| !line.trim().is_empty());
    Ok(rows.map(|row| node(&columns, &row.split_whitespace().collect::<Vec<_>>())).collect())
}

fn node(columns: &[&str], cells: &[&str]) -> Node {
    let cell = |title: &str| match columns.iter().position(|column| *column == title)? {
        at if at + 1 == columns.len() => cells.last().copied(),
        at => cells.get(at).copied(),
    };
    let conditions: Vec<&str> = cell("STATUS").unwrap_or_default().split(',').collect();
    let labels =
        cell("LABELS").unwrap_or_default().split(',').filter_map(|label| label.split_once('='));
    Node {
        name: cell("NAME").unwrap_or_default().to_owned(),
        is_ready: conditions.contains(&"Ready"),
        is_cordoned: conditions.contains(&"SchedulingDisabled"),
        version: cell("VERSION")
            .filter(|version| Version::parse(version).is_some())
            .map(|version| version.trim_start_matches('v').to_owned()),
        address: cell("INTERNAL-IP").and_then(|address| address.parse().ok()),
        labels: labels.map(|(key, value)| (key.to_owned(), value.to_owned())).collect(),
        ..Node::default()
    }
}

/// The message comes last, since it may hold anything.
pub(super) const NODE_DETAILS: [&str; 5] = [
    ".metadata.name",
    ".spec.podCIDR",
    ".spec.taints",
    r#".status.conditions[?(@.type=="Ready")].status"#,
    r#".status.conditions[?(@.type=="Ready")].message"#,
];

pub(super) fn add_details(nodes: &mut [Node], listing: &str) {
    let details: HashMap<&str, _> = rows(listing)
        .map(|[name, range, taints, status, message]| (name, (range, taints, status, message)))
        .collect();
    for node in nodes {
        let Some((range, taints, status, message)) = details.get(node.name.as_str()) else {
            continue;
        };
        node.pod_range = range.parse().ok();
        node.taints = serde_json::from_str(taints).unwrap_or_default();
        if !node.is_ready && !message.is_empty() {
            node.complaint = Some(excerpt(message, 300));
            // Only the message names the runtime's condition; the reason is always KubeletNotReady.
            // The kubelet puts several complaints in brackets, and a silent node's status is
            // Unknown.
            node.lacks_only_network = *status == "False"
                && message.contains("NetworkReady=false")
                && !message.starts_with('[');
        }
    }
}

/// The lines of a listing that have all their fields.
pub(super) fn rows<const FIELDS: usize>(listing: &str) -> impl Iterator<Item = [&str; FIELDS]> {
    listing.lines().filter_map(|line| line.splitn(FIELDS, '\t').collect::<Vec<_>>().try_into().ok())
}

/// Seconds since 1970, from `notAfter=Jan  2 03:04:05 2027 GMT`.
pub(in crate::remote) fn certificate_end(line: &str) -> Option<i64> {
    let end = jiff::civil::DateTime::strptime("notAfter=%b %e %T %Y GMT", line).ok()?;
    Some(jiff::tz::Offset::UTC.to_timestamp(end).ok()?.as_second())
}

pub(super) fn taint_key(taint: &str) -> &str {
    taint.split(['=', ':']).next().unwrap_or(taint)
}

pub(super) fn members(json: &str) -> Answer<Vec<Member>> {
    #[derive(Deserialize)]
    struct Listed {
        id: u64,
        #[serde(default)]
        name: String,
        #[serde(rename = "peerURLs")]
        peer_urls: Vec<String>,
        #[serde(default, rename = "isLearner")]
        is_learner: bool,
    }
    let listed: Vec<Listed> = serde_json::from_str(json).map_err(|_| complaint(json))?;
    let member = |listed: Listed| {
        let peer_url = listed.peer_urls.into_iter().next().unwrap_or_default();
        let name = if listed.name.is_empty() {
            host_in(&peer_url).unwrap_or_default().to_owned()
        } else {
            listed.name
        };
        Member { id: format!("{:x}", listed.id), name, peer_url, is_learner: listed.is_learner }
    };
    Ok(listed.into_iter().map(member).collect())
}

pub(super) fn etcd_health(json: &str) -> Answer<()> {
    let answer: serde_json::Value = serde_json::from_str(json).map_err(|_| complaint(json))?;
    if answer["health"] == "true" || answer["health"] == true {
        return Ok(());
    }
    let reason = answer["reason"].as_str().filter(|reason| !reason.is_empty());
    Err(excerpt(reason.unwrap_or("it reports itself unhealthy"), 200).into())
}

/// The gist of a failed command: the failing `/readyz` checks, or else the server's message.
pub(super) fn complaint(output: &str) -> String {
    let failing: Vec<&str> = output
        .split("[-]")
        .skip(1)
        .filter_map(|check| check.split([' ', '\\', '\n']).next())
        .collect();
    if !failing.is_empty() {
        return excerpt(&format!("failing checks: {}", failing.join(", ")), 400);
    }
    let lines = || output.lines().map(str::trim).filter(|line| !line.is_empty());
    let error = lines().find(|line| line.to_ascii_lowercase().starts_with("error"));
    excerpt(error.or(lines().next_back()).unwrap_or("it failed and printed nothing"), 400)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_wide_table_gives_state_version_address_and_labels() {
        let table = "\
NAME    STATUS                     ROLES           AGE  VERSION  INTERNAL-IP  EXTERNAL-IP  OS-IMAGE                        KERNEL-VERSION  CONTAINER-RUNTIME    LABELS
m1      Ready,SchedulingDisabled   control-plane   5m   v1.34.3  192.0.2.11   <none>       Debian GNU/Linux 12 (bookworm)  6.1.0           containerd://1.6.20  node-role.kubernetes.io/control-plane=,zone=a
ghost   Unknown                    <none>          1s            <none>       <none>       <unknown>                       <unknown>       <unknown>            <none>
";
        let [master, ghost] = &nodes(table).unwrap()[..] else { panic!() };
        assert!(master.is_ready && master.is_cordoned && master.is_master());
        assert_eq!(
            (master.version.as_deref(), master.address, master.labels["zone"].as_str()),
            (Some("1.34.3"), "192.0.2.11".parse().ok(), "a")
        );
        assert_eq!((ghost.name.as_str(), ghost.is_readable()), ("ghost", false));
    }

    #[test]
    fn a_node_that_misses_only_its_network_is_told_from_one_that_is_broken_or_silent() {
        let network =
            "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady";
        for (status, message, lacks_only_network) in [
            ("False", network.to_owned(), true),
            ("False", format!("[container runtime is down, {network}]"), false),
            ("Unknown", "Kubelet stopped posting node status.".to_owned(), false),
        ] {
            let mut nodes = [Node { name: "w1".into(), ..Node::default() }];
            add_details(&mut nodes, &format!("w1\t10.244.1.0/24\t\t{status}\t{message}\n"));
            assert_eq!(
                (nodes[0].lacks_only_network, &nodes[0].complaint),
                (lacks_only_network, &Some(message))
            );
            assert_eq!(nodes[0].pod_range, "10.244.1.0/24".parse().ok());
        }
    }

    #[test]
    fn a_certificate_ends_on_a_day_of_one_or_two_digits() {
        assert_eq!(certificate_end("notAfter=Jan  2 00:00:05 1970 GMT"), Some(86_405));
        assert_eq!(certificate_end("notAfter=Jan 11 00:00:00 1970 GMT"), Some(864_000));
    }

    #[test]
    fn a_starting_server_is_explained_by_its_failing_checks() {
        let output = r#"Error from server (InternalError): an error on the server ("[+]ping ok\n[-]etcd failed: reason withheld\n[-]informer-sync failed\nreadyz check failed")"#;
        assert_eq!(complaint(output), "failing checks: etcd, informer-sync");
    }

    #[test]
    fn a_member_that_never_started_goes_by_its_address() {
        let listed =
            members(r#"[{"id":18446744073709551615,"peerURLs":["https://[2001:db8::1]:2380"],"isLearner":true}]"#)
                .unwrap();
        assert_eq!((listed[0].name.as_str(), listed[0].is_learner), ("2001:db8::1", true));
        assert_eq!(listed[0].id, "ffffffffffffffff");
    }

    proptest! {
        #![proptest_config(crate::seeded(500))]

        /// A row that were dropped could be a node that a plan then installs again.
        #[test]
        fn every_row_becomes_a_node(rows in prop::collection::vec("[a-z][ -~é]{0,40}", 0..5)) {
            let table = format!("NAME STATUS VERSION INTERNAL-IP LABELS\n{}", rows.join("\n"));
            prop_assert_eq!(nodes(&table).unwrap().len(), rows.len());
        }
    }
}
