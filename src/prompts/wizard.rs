//! The walk through the questions: which is next, going back, and keeping the answers.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use anyhow::{Result, bail};

use super::draft::{self, KeptAnswers};
use super::question::{Form, Question, Then, When, YES};
use super::questions::{self, ALL, HOSTS, MASTERS, api, probe};
use super::review::{self, Ending};
use super::situation::Situation;
use super::{host_list, show};
use crate::config::{Cluster, Config, ConfigFile};
use crate::observed::Survey;
use crate::report::{Finding, Severity, Source, count, merge_hosts};
use crate::ui::Ui;
use crate::ui::ask::unless_back;
use crate::variants::Registry;

type Probe<'a> = &'a dyn Fn(&Cluster) -> Result<Survey>;

pub(crate) struct Wizard<'a> {
    pub(super) ui: &'a Ui,
    pub(super) now: Situation<'a>,
    file: &'a ConfigFile,
    probe: Probe<'a>,
    /// The [`identity`] of each question that was answered.
    answered: BTreeSet<String>,
    /// The places in [`ALL`] of questions that are to be asked again.
    reopened: BTreeSet<usize>,
    /// Answers from flags, each with its question's place. They are taken when the walk gets there.
    flags: VecDeque<(usize, String)>,
}

impl<'a> Wizard<'a> {
    /// `probe` looks at the hosts, and is called only if the user asks for that.
    pub fn new(ui: &'a Ui, variants: &'a Registry, file: &'a ConfigFile, probe: Probe<'a>) -> Self {
        let now = Situation::new(variants, file, file.config.clone());
        // A config with hosts was finished once, so what it leaves out is left out on purpose.
        let is_settled = |question: &Question| {
            question.when == When::Once
                && (question.current.is_some() || !file.config.hosts.is_empty())
        };
        let mut answered = BTreeSet::new();
        for (at, (_, topic)) in ALL.iter().enumerate() {
            if let Some(question) = topic(&now)
                && is_settled(&question)
            {
                answered.insert(identity(at, &question));
            }
        }
        Self { ui, now, file, probe, answered, reopened: BTreeSet::new(), flags: VecDeque::new() }
    }

    /// Whether the config lacks an answer that it cannot do without.
    pub fn is_needed(&self) -> bool {
        self.questions().any(|(_, question)| question.when == When::Now)
    }

    /// Answers questions ahead, by their names.
    pub fn with_flags(mut self, given: &[(&str, String)]) -> Self {
        let mut flags: Vec<_> = given
            .iter()
            .filter_map(|(name, answer)| Some((questions::place_of(name)?, answer.clone())))
            .collect();
        flags.sort_by_key(|(at, _)| *at);
        if given.iter().any(|(name, _)| api::FOLLOW_UPS.contains(name)) {
            self.answered.insert(questions::identity(api::WAY, None));
        }
        Self { flags: flags.into(), ..self }
    }

    /// The config that the flags alone give.
    pub fn unattended(mut self) -> Result<Config> {
        while let Some((at, answer)) = self.flags.pop_front() {
            self.take_flag(at, &answer)?;
        }
        Ok(self.now.config)
    }

    /// Asks what the config and the flags leave open, then offers the review. `can_go_on` is for a
    /// command that has more to do after saving.
    pub fn interview(mut self, can_go_on: bool) -> Result<(Config, Ending)> {
        draft::refuse_newer(self.file)?;
        match self.converse(can_go_on) {
            Ok(ending) => Ok((self.now.config, ending)),
            Err(error) => {
                if draft::exists(self.file) {
                    self.ui.say("");
                    self.ui.say("Your answers are kept. Run the same command again to resume.");
                }
                Err(error)
            }
        }
    }

    fn converse(&mut self, can_go_on: bool) -> Result<Ending> {
        self.ui.say(&format!("Your answers will be saved in {}", self.file.path.display()));
        self.ui.say("Enter takes the [default], Esc goes back, and Ctrl-C keeps your answers.");
        self.ui.say("");
        self.offer_to_resume()?;
        loop {
            let next = self.next_question();
            if self.flags.front().is_some_and(|(at, _)| next.is_none_or(|next| *at <= next)) {
                self.take_flag_or_ask()?;
            } else if let Some(at) = next {
                if unless_back(self.ask(at))?.is_none() {
                    self.ui.say("< Back; a new answer replaces the one above.");
                    self.go_back_from(at);
                }
            } else if let Some(ending) = review::offer(self, can_go_on)? {
                return Ok(ending);
            }
        }
    }

    fn offer_to_resume(&mut self) -> Result<()> {
        let Some(draft) = KeptAnswers::open(self.file) else { return Ok(()) };
        let kept = self.now.with(draft.config(self.file));
        self.ui.hide(kept.config.secrets());
        let variant = kept.config.variant.as_deref().unwrap_or("no variant");
        let question = format!(
            "Resume with your earlier answers ({variant}, {})?",
            count(kept.cluster.hosts().len(), "host")
        );
        if !draft.is_based_on(self.file) {
            self.ui
                .say("The config has changed since an unfinished run, so its answers are dropped.");
        } else if self.ui.confirm(&question, true)? {
            // The user may have changed what a flag said.
            let is_taken = |at: usize| {
                ALL[at].1(&kept)
                    .is_some_and(|question| draft.answered.contains(&identity(at, &question)))
            };
            self.flags.retain(|(at, _)| !is_taken(*at));
            (self.now, self.answered) = (kept, draft.answered);
            return Ok(());
        }
        draft::forget(self.file);
        Ok(())
    }

    fn take_flag_or_ask(&mut self) -> Result<()> {
        let Some((at, answer)) = self.flags.pop_front() else { return Ok(()) };
        if let Err(error) = self.take_flag(at, &answer) {
            self.ui.finding(error.downcast()?);
            self.reopened.insert(at);
        }
        // `--node` alone names no master, so there are more hosts to come.
        let has_master = self.flags.iter().any(|(at, _)| ALL[*at].0 == MASTERS)
            || self.now.cluster.topology().masters > 0;
        if ALL[at].0 == HOSTS && !has_master {
            self.reopened.insert(at);
        }
        Ok(())
    }

    fn take_flag(&mut self, at: usize, answer: &str) -> Result<()> {
        let (name, topic) = ALL[at];
        let mut now = self.now.with(self.now.config.clone());
        now.is_from_flags = true;
        let Some(question) = topic(&now) else {
            let variant = now.config.variant.as_deref().unwrap_or_default();
            let finding = Finding::error(
                "unused-flag",
                format!("--{name} does not apply to this {variant} cluster"),
            );
            bail!(finding.fix("leave it out"));
        };
        self.adopt(question.answer(&now, answer).map_err(|finding| *finding)?)?;
        self.answered.extend(topic(&self.now).map(|question| identity(at, &question)));
        if question.then == Then::Probe { self.probe_hosts() } else { Ok(()) }
    }

    /// The questions that apply now, each with its place in [`ALL`].
    pub(super) fn questions(&self) -> impl DoubleEndedIterator<Item = (usize, Question<'_>)> {
        ALL.iter().enumerate().filter_map(|(at, (_, topic))| Some((at, topic(&self.now)?)))
    }

    fn next_question(&self) -> Option<usize> {
        let is_open = |(at, question): &(usize, Question)| {
            let is_due = match question.when {
                When::Now => true,
                When::Once => !self.answered.contains(&identity(*at, question)),
                When::OnRequest => false,
            };
            is_due || self.reopened.contains(at)
        };
        self.questions().find(is_open).map(|(at, _)| at)
    }

    pub(super) fn go_back_from(&mut self, from: usize) {
        let asked = self.questions().filter(|(_, question)| question.when != When::OnRequest);
        let earlier = asked.map(|(at, _)| at).rfind(|at| *at < from);
        self.reopened.extend(earlier);
    }

    pub(super) fn ask(&mut self, at: usize) -> Result<()> {
        let Some(question) = ALL[at].1(&self.now) else { return Ok(()) };
        let (identity, then) = (identity(at, &question), question.then);
        let (answer, next) = question.ask(self.ui, &self.now, self.answered.contains(&identity))?;
        let is_finished = answer.is_empty() || !matches!(question.form, Form::Repeated);
        drop(question);
        if is_finished {
            self.answered.insert(identity);
            self.reopened.remove(&at);
        }
        self.keep(next)?;
        match then {
            Then::ListHosts if !is_finished => self.list_hosts(),
            Then::Probe if answer == YES => self.probe_hosts()?,
            Then::Ask(follow_ups) => {
                self.reopened.retain(|at| !follow_ups.contains(&ALL[*at].0));
                self.reopened.extend(questions::place_of(&answer));
            }
            _ => {}
        }
        Ok(())
    }

    /// Adopts an answer, and writes the draft before anything else can go wrong.
    pub(super) fn keep(&mut self, next: Situation<'a>) -> Result<()> {
        self.adopt(next)?;
        KeptAnswers::save(self.file, &self.now.config, &self.answered)
    }

    /// Also withdraws the answers that no longer apply, as after a change of variant.
    fn adopt(&mut self, mut next: Situation<'a>) -> Result<()> {
        self.ui.hide(next.config.secrets());
        if next.variant.is_some() && next.config.variant != self.now.config.variant {
            for (at, question) in
                self.questions().filter(|(_, question)| question.current.is_some())
            {
                if ALL[at].1(&next).is_none() {
                    let mut config = next.config.clone();
                    question.withdraw(&mut config).map_err(|finding| *finding)?;
                    next = next.with(config);
                    self.ui.say(&format!(
                        "  Dropped, as this variant has no use for it: {}",
                        question.label
                    ));
                }
            }
        }
        self.now = next;
        Ok(())
    }

    fn list_hosts(&self) {
        let hosts = self.now.cluster.hosts();
        if !hosts.is_empty() {
            self.ui.say(&format!(
                "  {} so far: {}",
                count(hosts.len(), "host"),
                host_list::brief(hosts)
            ));
        }
    }

    /// Someone at the terminal can go on without a host; a script must learn that it failed.
    fn probe_hosts(&mut self) -> Result<()> {
        let survey = (self.probe)(&self.now.cluster)?;
        if survey.values().any(Result::is_ok) {
            show(self.ui, &probe::describe(&survey));
        }
        let severity = if self.ui.is_unattended { Severity::Error } else { Severity::Warning };
        let failures: Vec<_> = survey
            .iter()
            .filter_map(|(host, facts)| {
                Some(Finding { severity, ..facts.as_ref().err()?.finding(host) })
            })
            .collect();
        let unreached = failures.len();
        self.ui.findings(&merge_hosts(failures), &Source::default());
        if self.ui.is_unattended && unreached > 0 {
            bail!("{} could not be probed, so nothing was written", count(unreached, "host"));
        }
        self.now.survey = Rc::new(survey);
        Ok(())
    }
}

/// Of the question at that place in [`ALL`].
fn identity(at: usize, question: &Question) -> String {
    questions::identity(ALL[at].0, question.subject.as_deref())
}
