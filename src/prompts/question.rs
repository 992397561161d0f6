//! A question as data. Its answer is always text, so a flag can give it as well as a prompt.

use anyhow::Result;

use super::situation::{Situation, refuse_new_errors};
use crate::config::Config;
use crate::config::names::Checked;
use crate::report::Finding;
use crate::ui::ask::Prompt;
use crate::ui::{Ui, table};

pub(super) const YES: &str = "yes";
pub(super) const NO: &str = "no";
/// Typed to leave an optional answer empty.
pub(super) const NONE: &str = "none";

type Apply<'a> = Box<dyn Fn(&mut Config, &str) -> Checked<()> + 'a>;

pub(super) struct Question<'a> {
    /// Its name in the review.
    pub label: &'static str,
    text: String,
    /// What it is asked about, such as a host. An answer for one subject does not hold for another.
    pub subject: Option<String>,
    pub help: String,
    pub form: Form,
    pub when: When,
    pub then: Then,
    /// What the config says now.
    pub current: Option<String>,
    /// The answer that leaves no trace in the config.
    implied: Option<&'static str>,
    /// Whether the review lists the answer; the summary already shows some.
    pub is_listed: bool,
    /// What the review says while there is no answer. Without it, the question is then left out.
    pub unanswered: Option<&'static str>,
    /// The answer may leave errors elsewhere, for the review to show.
    pub overrules: bool,
    proposal: Box<dyn Fn() -> String + 'a>,
    apply: Apply<'a>,
}

pub(super) enum Form {
    Text,
    /// Text, or `none`.
    Optional,
    /// Text again and again, until Enter alone.
    Repeated,
    /// Text that is not shown.
    Secret,
    YesOrNo,
    /// Each answer with its description.
    Choice(Vec<(String, String)>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum When {
    /// Only by its flag or from the review.
    OnRequest,
    Once,
    /// The config is unusable without a new answer.
    Now,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Then {
    Nothing,
    ListHosts,
    Probe,
    /// Of these questions, the one that the answer names.
    Ask(&'static [&'static str]),
}

impl<'a> Question<'a> {
    /// `apply` replaces any earlier answer. It gets an empty text to withdraw one.
    pub fn new(
        label: &'static str,
        text: impl Into<String>,
        form: Form,
        apply: impl Fn(&mut Config, &str) -> Checked<()> + 'a,
    ) -> Self {
        Self {
            label,
            text: text.into(),
            subject: None,
            help: String::new(),
            form,
            when: When::Once,
            then: Then::Nothing,
            current: None,
            implied: None,
            is_listed: true,
            unanswered: None,
            overrules: false,
            proposal: Box::new(String::new),
            apply: Box::new(apply),
        }
    }

    pub fn about(self, subject: &str) -> Self {
        Self { subject: Some(subject.to_owned()), ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }

    pub fn current(self, current: Option<impl Into<String>>) -> Self {
        Self { current: current.map(Into::into), ..self }
    }

    pub fn implying(self, answer: &'static str) -> Self {
        Self { implied: Some(answer), ..self }
    }

    pub fn propose(self, proposal: impl Fn() -> String + 'a) -> Self {
        Self { proposal: Box::new(proposal), ..self }
    }

    pub fn asked_if(self, is_asked: bool) -> Self {
        Self { when: if is_asked { self.when } else { When::OnRequest }, ..self }
    }

    pub fn needed_if(self, is_needed: bool) -> Self {
        Self { when: if is_needed { When::Now } else { self.when }, ..self }
    }

    pub fn then(self, then: Then) -> Self {
        Self { then, ..self }
    }

    pub fn without_none(self) -> Self {
        Self { form: Form::Text, ..self }
    }

    pub fn unlisted(self) -> Self {
        Self { is_listed: false, ..self }
    }

    pub fn listed_as(self, unanswered: &'static str) -> Self {
        Self { unanswered: Some(unanswered), ..self }
    }

    pub fn overruling(self) -> Self {
        Self { overrules: true, ..self }
    }

    /// Asks until the answer is valid. Returns it, and what follows from it.
    pub fn ask<'s>(
        &self,
        ui: &Ui,
        now: &Situation<'s>,
        was_answered: bool,
    ) -> Result<(String, Situation<'s>)> {
        let prompt = Prompt::new(&self.text).help(&self.help).or_back();
        let default = self.default(was_answered);
        let judge = |typed: &str| {
            let answer = self.meaning(typed)?;
            Ok((answer.to_owned(), self.answer(now, answer)?))
        };
        loop {
            let picked = match &self.form {
                Form::Text | Form::Optional | Form::Repeated => {
                    return ui.input(prompt, &default, judge);
                }
                Form::Secret => {
                    let secret = ui.secret_for(prompt)?;
                    // Enter alone keeps the one that is there.
                    let answer = if secret.is_empty() { &default } else { &secret };
                    return Ok((
                        String::new(),
                        self.answer(now, answer).map_err(|refusal| *refusal)?,
                    ));
                }
                Form::YesOrNo => yes_or_no(ui.yes_or_no(prompt, default == YES)?),
                Form::Choice(choices) => {
                    let rows: Vec<_> = choices
                        .iter()
                        .map(|(name, about)| vec![name.clone(), about.clone()])
                        .collect();
                    let items: Vec<_> = table(&rows).lines().map(str::to_owned).collect();
                    let at = choices.iter().position(|(name, _)| *name == default).unwrap_or(0);
                    &choices[ui.select(prompt, &items, at)?].0
                }
            };
            match judge(picked) {
                Ok(answer) => return Ok(answer),
                Err(refusal) => ui.finding(*refusal),
            }
        }
    }

    /// What follows from an answer, if it is valid.
    pub fn answer<'s>(&self, now: &Situation<'s>, answer: &str) -> Checked<Situation<'s>> {
        let answer =
            if answer == NONE && matches!(self.form, Form::Optional) { "" } else { answer };
        let mut config = now.config.clone();
        if self.current.as_deref() != Some(answer) || self.when == When::Now {
            (self.apply)(&mut config, answer)?;
        }
        let next = now.with(config);
        if !self.overrules {
            refuse_new_errors(&now.findings, &next.findings)?;
        }
        Ok(next)
    }

    pub fn withdraw(&self, config: &mut Config) -> Checked<()> {
        (self.apply)(config, "")
    }

    /// A `no` or `none` typed at a prompt must not become a host of that name.
    fn meaning<'t>(&self, typed: &'t str) -> Checked<&'t str> {
        let is_one_of = |words: &[&str]| words.iter().any(|word| typed.eq_ignore_ascii_case(word));
        if matches!(self.form, Form::YesOrNo | Form::Choice(_))
            || self.current.as_deref() == Some(typed)
        {
            return Ok(typed);
        }
        let may_be_empty = matches!(self.form, Form::Optional | Form::Repeated);
        if is_one_of(&[NONE, NO]) || may_be_empty && is_one_of(&["n"]) {
            return Ok("");
        }
        if is_one_of(&[YES, "y"]) {
            return Err(Box::new(Finding::error("", "type the answer itself, not yes")));
        }
        Ok(typed)
    }

    /// What Enter gives. An optional answer that was left empty is not proposed again.
    pub fn default(&self, was_answered: bool) -> String {
        match (&self.current, &self.form) {
            (Some(current), _) => current.clone(),
            (None, Form::Optional) => {
                let proposal = (!was_answered).then(|| (self.proposal)());
                proposal.filter(|proposal| !proposal.is_empty()).unwrap_or(NONE.into())
            }
            (None, _) => match self.implied {
                Some(implied) if was_answered => implied.to_owned(),
                _ => (self.proposal)(),
            },
        }
    }
}

pub(super) fn yes_or_no(is_yes: bool) -> &'static str {
    if is_yes { YES } else { NO }
}
