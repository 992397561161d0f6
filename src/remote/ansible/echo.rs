//! A play that has Ansible say what Jinja comes to on each host, and the reading of its output.

use crate::config::{Value, emit};

/// Tells these messages from all else that Ansible prints.
const MARK: &str = "ooinstall-value ";

/// What to do about a message that cannot be worked out on some host.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::remote) enum Undefined {
    Fails,
    IsPassedOver,
}

/// The text of a playbook that says each message on each host, and contacts none.
pub(in crate::remote) fn playbook(
    hosts: Value,
    messages: impl IntoIterator<Item = String>,
    undefined: Undefined,
) -> String {
    let task = |message: String| task(&message, undefined, []);
    let play = Value::map([
        ("hosts", hosts),
        ("gather_facts", false.into()),
        ("tasks", Value::list(messages.into_iter().map(task))),
    ]);
    emit::inline(&Value::list([play]))
}

/// A task that says a message, with `more` keys.
pub(super) fn task(
    message: &str,
    undefined: Undefined,
    more: impl IntoIterator<Item = (&'static str, Value)>,
) -> Value {
    let text = Value::Text(format!("{MARK}{{{{ inventory_hostname }}}} {message}"));
    let own = [
        ("debug", Value::map([("msg", text)])),
        ("ignore_errors", (undefined == Undefined::IsPassedOver).into()),
    ];
    Value::map(own.into_iter().chain(more))
}

/// Each message that was said, after its host.
pub(in crate::remote) fn messages(output: &str) -> impl Iterator<Item = (String, String)> {
    output.lines().filter_map(|line| {
        let said: String =
            serde_json::from_str(line.trim_start().strip_prefix("\"msg\": ")?).ok()?;
        let (host, message) = said.strip_prefix(MARK)?.split_once(' ')?;
        Some((host.to_owned(), message.to_owned()))
    })
}

/// Whether the line may hold one of the values.
pub(super) fn is_message(line: &str) -> bool {
    line.contains(MARK)
}
