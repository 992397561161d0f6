//! The whole cluster on one screen, and the menu to change it or finish.

use anyhow::{Result, bail};

use super::question::{Form, Question};
use super::questions::{ALL, HOSTS, place_of};
use super::{Wizard, edit_hosts, show};
use crate::inventory::summary;
use crate::report::{Finding, Severity, Source, excerpt};
use crate::ui::ask::{Prompt, unless_back};
use crate::ui::table;

/// How the user left the review. Either way the config is to be saved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    GoOn,
    Quit,
}

#[derive(Clone, Copy)]
enum ReviewChoice {
    Save(Ending),
    Change,
    Add,
    Edit,
    Remove,
    Abandon,
}

/// Shows the review and does one thing from its menu. `None` means that the user is not done.
pub(super) fn offer(wizard: &mut Wizard, can_go_on: bool) -> Result<Option<Ending>> {
    show_cluster(wizard)?;
    loop {
        // Backing out of a menu changes nothing, so the review is not shown again.
        let before = wizard.now.config.to_yaml();
        match unless_back(act(wizard, can_go_on))? {
            None if wizard.now.config.to_yaml() == before => {}
            ending => return Ok(ending.flatten()),
        }
    }
}

fn act(wizard: &mut Wizard, can_go_on: bool) -> Result<Option<Ending>> {
    let is_valid = !wizard.now.findings.iter().any(Finding::is_error);
    let mut menu = Vec::new();
    if is_valid && can_go_on {
        menu.push((ReviewChoice::Save(Ending::GoOn), "Save and go on"));
    }
    if is_valid {
        menu.push((ReviewChoice::Save(Ending::Quit), "Save and quit"));
    }
    menu.extend([
        (ReviewChoice::Change, "Change an answer"),
        (ReviewChoice::Add, "Add hosts"),
        (ReviewChoice::Edit, "Edit hosts"),
        (ReviewChoice::Remove, "Remove hosts"),
        (ReviewChoice::Abandon, "Quit without saving"),
    ]);
    let (choices, items): (Vec<_>, Vec<_>) =
        menu.into_iter().map(|(choice, text)| (choice, text.to_owned())).unzip();
    let help =
        if is_valid { "" } else { "The config can be saved once the errors above are put right." };
    let Some(chosen) =
        unless_back(wizard.ui.select(Prompt::new("What next?").help(help).or_back(), &items, 0))?
    else {
        wizard.go_back_from(ALL.len());
        return Ok(None);
    };
    let outcome = match choices[chosen] {
        ReviewChoice::Save(ending) => return Ok(Some(ending)),
        ReviewChoice::Abandon => bail!("the config was not saved"),
        ReviewChoice::Change => change_answer(wizard),
        ReviewChoice::Add => place_of(HOSTS).map_or(Ok(()), |at| wizard.ask(at)),
        ReviewChoice::Edit => edit_hosts::edit(wizard),
        ReviewChoice::Remove => edit_hosts::remove(wizard),
    };
    outcome.map(|()| None)
}

fn show_cluster(wizard: &Wizard) -> Result<()> {
    let listed = wizard.questions().filter(|(_, question)| question.is_listed);
    let row = |question: Question| {
        let answer = question.current.or(question.unanswered.map(str::to_owned))?;
        Some(vec![question.label.into(), answer])
    };
    let rows: Vec<_> = listed.filter_map(|(_, question)| row(question)).collect();
    wizard.ui.say("");
    wizard.ui.say_in(&console::Style::new().bold(), "Review");
    show(
        wizard.ui,
        format!("{}\n{}", summary::render(&wizard.now.cluster)?, table(&rows)).trim_end(),
    );
    let findings: Vec<_> =
        wizard.now.findings.iter().filter(|one| one.severity != Severity::Note).cloned().collect();
    wizard.ui.findings(&findings, &Source::default());
    Ok(())
}

fn change_answer(wizard: &mut Wizard) -> Result<()> {
    let answers =
        wizard.questions().filter(|(_, question)| !matches!(question.form, Form::Repeated));
    let (places, rows): (Vec<_>, Vec<_>) = answers
        .map(|(at, question)| {
            (
                at,
                vec![
                    question.label.to_owned(),
                    excerpt(&wizard.ui.clean(&question.default(true)), 54),
                ],
            )
        })
        .unzip();
    let items: Vec<_> = table(&rows).lines().map(str::to_owned).collect();
    let chosen = wizard.ui.select(Prompt::new("Which answer?").or_back(), &items, 0)?;
    wizard.ask(places[chosen])
}
