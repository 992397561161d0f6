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

const ALIASED_LIST: &str = "\
version: v2
x-hosts: &hosts
  # masters
  - connect_to: m1 # first
    roles: [master, node]
  - connect_to: w[1:5] # rack 2
    roles: [node]
  - {connect_to: last, roles: node}
deployment:
  hosts: *hosts # tail
";
const MERGED_LIST: &str = "\
version: v2
x-login: &login {ansible_ssh_user: deploy}
x-base: &base
  hosts:
  - connect_to: m1 # first
    roles: [master, node]
  - {connect_to: 'w[1:5]', roles: node} # rack 2
  - {connect_to: last, roles: node}
x-site: &site
  <<: *base
deployment:
  <<: [*login, *site]
  foo: 1 # tail
";
const ALIASED_DEPLOYMENT: &str = "\
version: v2
x-master: &master {connect_to: m1, roles: [master, node]} # first
x-site: &site
  hosts:
    - *master
    - {connect_to: 'w[1:5]', roles: node} # rack 2
    - {connect_to: last, roles: node}
deployment: *site
";
const JSON: &str = r#"{
  "version": "v2",
  "variant_version": 3.10,
  "deployment": {
    "site": "Z\u00fcrich",
    "hosts": [
      {
        "connect_to": "m1",
        "roles": ["master", "node"]
      },
      {"connect_to": "w[1:5]", "roles": ["node"]},
      {
        "connect_to": "last",
        "roles": "node"
      }
    ],
    "proxy_http": "proxy:3128"
  }
}
"#;
const COMPACT_JSON: &str = r#"{"deployment":{"proxy_http":"proxy:3128","hosts":[{"connect_to":"m1","roles":["master"]},{"connect_to":"w[1:5]","roles":"node"},{"connect_to":"last","roles":"node"}]}}"#;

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

#[test]
fn hosts_are_edited_where_their_anchor_is() {
    for (layout, indent) in
        [(ALIASED_LIST, "  "), (MERGED_LIST, "  "), (ALIASED_DEPLOYMENT, "    ")]
    {
        let text = edited(layout, |config| config.hosts.push(Host::new("new", [Role::Node])));
        let last = "{connect_to: last, roles: node}\n";
        assert_eq!(
            text,
            layout.replace(last, &format!("{last}{indent}- {{connect_to: new, roles: [node]}}\n"))
        );
    }
    let text = edited(ALIASED_DEPLOYMENT, |config| {
        config.hosts[0].set_fact(Fact::Ip, Some("192.0.2.1".into()))
    });
    assert_eq!(
        text,
        ALIASED_DEPLOYMENT.replace("[master, node]}", "[master, node], ip: 192.0.2.1}")
    );
}

#[test]
fn the_aliases_of_the_version_follow_it_and_keep_their_type() {
    let rest = "deployment:\n  image_tag: *v\n  hosts:\n    - {connect_to: m1, roles: [master], tags: [*v]}\n";
    for head in
        ["variant_version: &v VERSION # pinned", "x-version: &v VERSION\nvariant_version: *v"]
    {
        for (old, target, new) in [
            ("1.33.4", "1.34.3", "1.34.3"),
            ("'1.33.4'", "1.34.3", "\"1.34.3\""),
            ("3.7", "3.9", "3.9"),
            ("3.10", "3.11", "\"3.11\""),
            // As a number it would be 3.1.
            ("3.9", "3.10", "\"3.10\""),
        ] {
            let file =
                |version| format!("version: v2\n{}\n{rest}", head.replace("VERSION", version));
            assert_eq!(
                edited(&file(old), |config| config.variant_version = Some(target.into())),
                file(new)
            );
        }
    }
}

#[test]
fn a_setting_changes_at_its_anchor_but_not_through_an_alias() {
    let before = "version: v2\ndeployment:\n  proxy_http: &p old\n  proxy_https: *p\n  hosts: []\n";
    let change = |keys: &[&str]| {
        edited(before, |config| {
            for key in keys {
                config.vars.set(key, "new");
            }
        })
    };
    assert_eq!(change(&["proxy_http", "proxy_https"]), before.replace("old", "new"));
    assert_eq!(change(&["proxy_https"]), before.replace("*p", "new"));
}

#[test]
fn a_change_to_one_host_does_not_spread_to_another() {
    let before = "version: v2\ndeployment:\n  hosts:\n  - {connect_to: a, roles: &r [node]}\n  - {connect_to: b, roles: *r}\n";
    let after =
        read::read(&edited(before, |config| config.hosts[0].roles.push(Role::Master))).config;
    assert_eq!([after.hosts[0].is_master(), after.hosts[1].is_master()], [true, false]);
}

#[test]
fn json_keeps_its_layout() {
    let text = edited(JSON, |config| config.hosts.push(Host::new("new", [Role::Node])));
    assert_eq!(
        text,
        JSON.replace(
            "}\n    ]",
            "},\n      {\"connect_to\": \"new\", \"roles\": [\"node\"]}\n    ]"
        )
    );
}

#[test]
fn a_partial_json_config_is_completed_as_json() {
    for partial in [
        "{}",
        r#"{"variant": "k3s"}"#,
        r#"{"deployment": null}"#,
        r#"{"deployment": {"hosts": null}}"#,
    ] {
        let text = edited(partial, |config| {
            config.vars.set("proxy_http", "http://me:{{😀@proxy:3128");
            config.hosts = vec![Host::new("a", [Role::Master])];
        });
        let json: serde_json::Value = serde_json::from_str(&text).unwrap();
        assert_eq!(json["deployment"]["hosts"][0]["connect_to"], "a");
        assert_eq!(json["deployment"]["proxy_http"], "http://me:{{😀@proxy:3128");
    }
}

proptest! {
    #![proptest_config(crate::seeded(900))]

    /// `apply` itself refuses a result that does not read back as intended.
    #[test]
    fn any_edit_keeps_the_comments_and_line_ends(
        layout in prop::sample::select(vec![
            BLOCK, INDENTLESS, ANCHORS, FLOW, ALIASED_LIST, MERGED_LIST, ALIASED_DEPLOYMENT, JSON, COMPACT_JSON,
        ]),
        is_windows: bool,
        changes in prop::collection::vec((0..6_u8, prop::sample::select(vec!["m1", "w1", "w3", "last"])), 1..4),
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
                    3 => config.vars.set("ansible_ssh_user", "admin"),
                    4 => {
                        config.vars.remove("proxy_http");
                    }
                    _ => config.variant_version = Some("3.11".into()),
                }
            })
        });
        prop_assert!(json::is_json(&after) == json::is_json(&before), "{after}");
        for comment in ["# head", "# pinned", "# masters", "# first", "# workers", "# rack 2", "# tail"] {
            prop_assert!(after.matches(comment).count() == before.matches(comment).count(), "{comment} in {after}");
        }
        prop_assert_eq!(after.matches("\r\n").count(), if is_windows { after.matches('\n').count() } else { 0 });
    }
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn a_change_inside_a_variable_keeps_the_comments_of_what_stays(
        keeps in prop::array::uniform3(any::<bool>()),
        adds in any::<bool>(),
        indent in "(  )?",
        line_end in "\r?\n",
    ) {
        let items = ["a", "b", "c"].map(|name| format!("    {indent}- {name} # on {name}\n")).concat();
        let text = format!(
            "version: v2\ndeployment:\n  outer:\n    # why\n    flag: 1 # on flag\n    list:\n{items}  hosts: []\n"
        );
        let text = text.replace('\n', &line_end);
        let current = read_back(&text).unwrap();
        let kept = ["a", "b", "c"].into_iter().zip(keeps).filter(|(_, keeps)| *keeps);
        let kept: Vec<&str> = kept.map(|(name, _)| name).collect();
        let list = Value::list(kept.iter().copied().chain(adds.then_some("d")));
        let mut pairs = vec![("flag", Value::from(1)), ("list", list)];
        pairs.extend(adds.then(|| ("more", Value::map([("deep", "x")]))));
        let mut wanted = current.clone();
        wanted.vars.set("outer", Value::map(pairs));

        let edited = apply(&text, &current, &wanted).unwrap();
        for comment in kept.iter().map(|name| format!("# on {name}")).chain(["# why".into(), "# on flag".into()]) {
            prop_assert!(edited.contains(&comment), "{comment}:\n{edited}");
        }
    }
}
