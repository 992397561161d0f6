//! Registries' logins that are in a vault or in Jinja, for preflight to try.

use std::collections::HashMap;

use serde_json::Value;

use crate::app::App;
use crate::config::{Cluster, Host};
use crate::observed::{Facts, Questions};
use crate::variants::Login;

/// Has Ansible read them. One that it cannot read stays untried, which preflight says; the
/// playbooks then say why.
pub(super) fn read(app: &App, cluster: &Cluster, asked: &mut [(&Host, &Facts, Questions)]) {
    let mut by_variable = HashMap::new();
    for (host, _, questions) in asked {
        let handshakes = questions.pulls.iter_mut().flat_map(|asked| &mut asked.pull.handshake);
        for handshake in handshakes {
            let Login::Unread { variable, entry } = &handshake.login else { continue };
            let by_host = by_variable.entry(*variable).or_insert_with(|| {
                let as_json = format!("{variable} | default({{}}) | to_json");
                app.evaluate(cluster, &[&as_json]).unwrap_or_default()
            });
            let text = by_host.get(cluster.name_of(host));
            if let Some((username, password)) = text.and_then(|text| login_in(text, entry)) {
                handshake.login = Login::Known { username, password: app.hidden(password) };
            }
        }
    }
}

fn login_in(json: &str, entry: &str) -> Option<(String, String)> {
    let all: Value = serde_json::from_str(json).ok()?;
    let text = |key| match &all[entry][key] {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    };
    text("username").zip(text("password"))
}
