//! A session that stays open on a host, and answers questions one line each.

use std::collections::HashMap;
use std::time::Duration;

use super::failure;
use super::shells::OpenShell;
use crate::observed::{Failure, FailureKind, Reach};
use crate::remote::process::Stopped;
use crate::remote::script::Frame;
use crate::remote::{Answers, Dialogue};

/// Far more than any answers; the rest is a login's noise.
const MAX_OUTPUT: usize = 4 << 20;

pub(super) struct ShellDialogue {
    shell: OpenShell,
    /// Starts each answer, which tells it from noise.
    marker: String,
    asked: usize,
    /// Why no more can be asked.
    ended: Option<Failure>,
}

impl ShellDialogue {
    pub fn new(shell: OpenShell) -> Reach<Self> {
        Ok(Self { shell, marker: Frame::new()?.0, asked: 0, ended: None })
    }
}

impl Dialogue for ShellDialogue {
    fn ask(
        &mut self,
        questions: &[String],
        wrap: &dyn Fn(&[String]) -> String,
        deadline: Duration,
    ) -> Answers {
        let mut answers = Answers::new();
        if self.ended.is_some() {
            return answers;
        }
        let tags = (self.asked..).map(|number| format!("{}-{number}", self.marker));
        let lines: Vec<String> =
            tags.clone().zip(questions).map(|(tag, text)| format!("{tag} {text}\n")).collect();
        let mut open: HashMap<String, &String> = tags.zip(questions).collect();
        self.asked += questions.len();
        let mut received = 0;
        let take_answers = |unread: &mut Vec<u8>| {
            let whole = unread.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
            let text = String::from_utf8_lossy(unread.drain(..whole).as_slice()).into_owned();
            for (tag, answer) in text.lines().filter_map(|line| line.split_once(' ')) {
                if let Some(question) = open.remove(tag)
                    && !answer.is_empty()
                {
                    answers.insert(question.clone(), answer.to_owned());
                }
            }
            received += whole;
            open.is_empty() || received > MAX_OUTPUT
        };
        self.ended = match self.shell.say(&wrap(&lines), deadline, take_answers) {
            Ok(None) if received > MAX_OUTPUT => Some(failure::of_stop(Stopped::TooMuchOutput)),
            // A later question may still be answered in time.
            Ok(None) | Err(Stopped::TimedOut) => None,
            Ok(Some(_)) => Some(Failure::new(FailureKind::Other, "the host closed the connection")),
            Err(stopped) => Some(failure::of_stop(stopped)),
        };
        answers
    }

    fn failure(&self) -> Failure {
        self.ended.clone().unwrap_or_else(|| failure::of_stop(Stopped::TimedOut))
    }
}
