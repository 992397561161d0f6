//! Starts a Python program on a host, in a session that stays open for questions.

use std::time::Duration;

use crate::config::{Cluster, Host, Value};
use crate::observed::Reach;
use crate::remote::script::PATH;
use crate::remote::{Answers, Dialogue, Privilege, Remote, Target, quote};

/// Longer than a resolver's usual patience, or the agent's with a call or a download.
pub(super) const DEADLINE: Duration = Duration::from_secs(25);

/// Shell functions named `ask_QUESTION`, and the program that takes over once they have answered.
pub(super) struct Agent {
    pub functions: &'static [&'static str],
    pub program: &'static str,
}

pub(super) struct Started {
    pub dialogue: Box<dyn Dialogue>,
    pub answers: Answers,
    pub has_python: bool,
}

impl Agent {
    pub fn start(
        &self,
        remote: &Remote,
        cluster: &Cluster,
        host: &Host,
        privilege: Privilege,
        questions: &[String],
    ) -> Reach<Started> {
        let mut dialogue = remote.converse(&Target::of(cluster, host), privilege)?;
        // One block, which the shell reads whole before it answers; what we send later is the
        // program's.
        let script = |lines: &[String]| {
            let asks: String = lines.iter().map(|line| format!("ask {line}")).collect();
            let start = include_str!("agent.sh");
            let functions = self.functions.concat();
            let program = quote(self.program);
            format!("{{\n{PATH}\ncd /\n{start}{functions}{asks}run_agent {program}\n}}\n")
        };
        let named = cluster.var(host, "ansible_python_interpreter").and_then(Value::as_str);
        let named =
            named.filter(|path| !path.starts_with("auto") && !path.contains(char::is_whitespace));
        let python =
            named.map_or("python".into(), |interpreter| format!("python {}", quote(interpreter)));
        let questions = [questions, std::slice::from_ref(&python)].concat();
        let answers = dialogue.ask(&questions, &script, remote.settings.connect_timeout + DEADLINE);
        let has_python = answers.get(&python).ok_or_else(|| dialogue.failure())? == "yes";
        Ok(Started { dialogue, answers, has_python })
    }
}
