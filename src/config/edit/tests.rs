use proptest::prelude::*;

use super::*;
use crate::config::{Fact, Role};

const BLOCK: &str = "\
# head
version: v2
variant: origin
variant_version: 3.10 # pinned
deployment:
  hosts:
    # masters
    - connect_to: m1 # first
      roles: [master, node]
    # workers
    - connect_to: w[1:5] # rack 2
      roles:
        - node
    - connect_to: last
      roles: node
  # tail
  secret: !vault |
    $ANSIBLE_VAULT;1.1;AES256
    3338
";
const INDENTLESS: &str = "\
version: v2
deployment:
  hosts:
  # masters
  - connect_to: m1 # first
    roles:
    - master
  - connect_to: w[1:5] # rack 2
    roles: [node]
  - connect_to: last
    site: Zürich
    roles: [node]";
const ANCHORS: &str = "\
version: v2
variant: origin
deployment:
  hosts:
    - &base {connect_to: m1, roles: [master, node], ansible_port: 2222} # first
    - {<<: *base, connect_to: 'w[1:5]', roles: [node]} # rack 2
    - <<: *base
      connect_to: last
";
const FLOW: &str = "\
version: v2 # rack 2
deployment: {hosts: [{connect_to: m1, roles: [master]}, {connect_to: 'w[1:5]', roles: node}, {connect_to: last, roles: node}]}
";

fn edited(text: &str, change: impl FnOnce(&mut Config)) -> String {
    let current = read::read(text).config;
    let mut wanted = current.clone();
    change(&mut wanted);
    apply(text, &current, &wanted).unwrap()
}

#[test]
fn only_what_differs_is_touched() {
    let text = edited(BLOCK, |config| {
        config.variant_version = Some("3.11".into());
        config.hosts[0].set_fact(Fact::Ip, Some("192.0.2.1".into()));
        config.remove_hosts(&["w1".to_owned()].into());
        config.hosts.push(Host::new("new", [Role::Node]));
    });
    let expected = BLOCK
        .replace("3.10", "\"3.11\"")
        .replace("node]\n", "node]\n      ip: 192.0.2.1\n")
        .replace("w[1:5]", "\"w[2:5]\"")
        .replace("roles: node\n", "roles: node\n    - connect_to: new\n      roles: [node]\n");
    assert_eq!(text, expected);
}

#[test]
fn a_partial_config_is_completed() {
    for partial in [
        "# mine\n",
        "# mine\nvariant: origin\n",
        "# mine\nversion: v2\ndeployment:\n",
        "# mine\ndeployment:\n  hosts:\n",
        "# mine\ndeployment:\n  hosts: []\n",
    ] {
        let text = edited(partial, |config| {
            config.variant = Some("origin".into());
            config.vars.set("ansible_ssh_user", "deploy");
            config.hosts = vec![Host::new("a", [Role::Master]), Host::new("b", [Role::Node])];
        });
        assert!(text.starts_with("# mine\n") && text.contains("version: v2"), "{text}");
    }
}

proptest! {
    #![proptest_config(crate::seeded(400))]

    /// `apply` itself refuses a result that does not read back as intended.
    #[test]
    fn any_edit_keeps_the_comments_and_line_ends(
        layout in prop::sample::select(vec![BLOCK, INDENTLESS, ANCHORS, FLOW]),
        is_windows: bool,
        changes in prop::collection::vec((0..4_u8, prop::sample::select(vec!["m1", "w1", "w3", "last"])), 1..4),
    ) {
        let before = if is_windows { layout.replace('\n', "\r\n") } else { layout.to_owned() };
        let after = changes.iter().enumerate().fold(before.clone(), |text, (number, (change, name))| {
            edited(&text, |config| {
                match change {
                    0 => config.remove_hosts(&[name.to_string()].into()),
                    1 => config.hosts.push(Host::new(format!("2001:db8::{number}"), [Role::Node])),
                    2 => {
                        if let Some(at) = config.single_out(name) {
                            config.hosts[at].set_fact(Fact::Hostname, Some("no".into()));
                        }
                    }
                    _ => config.variant_version = Some("3.10".into()),
                }
            })
        });
        for comment in ["# head", "# pinned", "# masters", "# first", "# workers", "# rack 2", "# tail"] {
            prop_assert!(after.matches(comment).count() == before.matches(comment).count(), "{comment} in {after}");
        }
        prop_assert_eq!(after.matches("\r\n").count(), if is_windows { after.matches('\n').count() } else { 0 });
    }
}
