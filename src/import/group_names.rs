//! What the name of a group says of its hosts, where people name their groups as they please.

use regex_lite::Regex;

use crate::config::Role;

/// Each role's words: those that mean nothing else, and those that count only where no group has
/// one of the first. `controller` is as often the machine that runs Ansible.
const WORDS: [(Role, &str, &str); 4] = [
    (Role::Master, "master|controlplane|ctrlplane|cp", "control|controller|ctrl"),
    (Role::Node, "worker|node|minion", "agent|slave|compute|dataplane"),
    (Role::Etcd, "etcd", "etcd"),
    (Role::Balancer, "lb|loadbalancer|balancer", "haproxy"),
];
const MACHINES: &str = "node|host|server|machine|vm|group|pool";
const FIRST: &str = "first|primary|initial|init|main|bootstrap|leader";
const LATER: &str = r"other|additional|secondary|extra|join|follower|\d+";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    /// `k8s_masters`: the role's group by another name.
    Same,
    /// `first_master`
    FirstPart,
    /// `other_masters`
    LaterPart,
    /// `controllers`
    Perhaps,
}

/// Tells the names of one role's groups.
pub(super) struct NameJudge(Vec<(Likeness, Regex)>);

impl NameJudge {
    /// `group` is the variant's own name for the role, and `products` are words like `k8s`.
    pub fn new(role: &Role, group: &str, products: &[&str]) -> Self {
        let Some((_, sure, unsure)) = WORDS.iter().find(|(own, ..)| own == role) else {
            return Self(Vec::new());
        };
        let (sure, product) = (format!("{sure}|{group}"), format!("(?:{})*", products.join("|")));
        let pattern = |words: &str, part: &str| {
            let name = format!("(?:{words})s?(?:(?:{MACHINES})s?)?");
            let whole =
                format!("^{product}(?:(?:{part}){product}{name}|{name}(?:{part})){product}$");
            Regex::new(&whole).expect("the words are constants")
        };
        Self(vec![
            (Likeness::Same, pattern(&sure, "")),
            (Likeness::FirstPart, pattern(&sure, FIRST)),
            (Likeness::LaterPart, pattern(&sure, LATER)),
            (Likeness::Perhaps, pattern(unsure, "")),
        ])
    }

    pub fn of(&self, group: &str) -> Option<Likeness> {
        let letters = letters(group);
        self.0.iter().find(|(_, pattern)| pattern.is_match(&letters)).map(|(likeness, _)| *likeness)
    }
}

/// Whether its hosts may well be the cluster's, as those of `gpu_workers` or `k8s_arm`.
pub(super) fn hints_at_cluster(group: &str, products: &[&str]) -> bool {
    let letters = letters(group);
    let words = ["master", "controlplane", "worker", "node"];
    products.iter().chain(&words).any(|word| letters.contains(word))
}

/// In lower case, and without separators.
fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_judged_by_its_words() {
        let products = ["k8s", "kube"];
        let masters = NameJudge::new(&Role::Master, "masters", &products);
        let nodes = NameJudge::new(&Role::Node, "nodes", &products);
        for (names, as_masters, as_nodes) in [
            (
                "master_node master-nodes kubemaster k8s_control_plane ControlPlane masters_k8s",
                Some(Likeness::Same),
                None,
            ),
            ("k8s_node k8s-nodes worker_nodes kubeworkers minions", None, Some(Likeness::Same)),
            ("first_master k8s_master_primary", Some(Likeness::FirstPart), None),
            ("other_masters master2", Some(Likeness::LaterPart), None),
            ("controllers", Some(Likeness::Perhaps), None),
            ("db_master jenkins_workers ansible_controller k8s k8s_servers", None, None),
        ] {
            for name in names.split(' ') {
                assert_eq!((masters.of(name), nodes.of(name)), (as_masters, as_nodes), "{name}");
            }
        }
    }
}
