//! Choices from a list: by arrow keys, or by number where the terminal cannot redraw.

use std::fmt;

use anyhow::Result;
use console::{Style, Term, truncate_str};
use dialoguer::theme::Theme;
use dialoguer::{MultiSelect, Select};

use super::keyboard::reading_error;
use super::{Back, Prompt, close};
use crate::report::Finding;
use crate::ui::Ui;

impl Ui {
    /// The position of the item that the user picks.
    pub fn choose(&self, question: &str, items: &[String]) -> Result<usize> {
        self.select(Prompt::new(question), items, 0)
    }

    /// Two spaces in an item part its name from its description.
    pub fn select(&self, prompt: Prompt, items: &[String], default: usize) -> Result<usize> {
        anyhow::ensure!(default < items.len(), "there is nothing to choose from");
        if !Self::can_redraw() {
            let help = numbered(prompt, items);
            return self.input(prompt.help(&help), &(default + 1).to_string(), |typed| {
                position(typed, items)
            });
        }
        let chosen = self.menu(prompt, items, |items, height| {
            Select::with_theme(&Arrow)
                .items(items)
                .default(default)
                .max_length(height)
                .interact_opt()
        })?;
        self.answered(prompt, name(&items[chosen]));
        Ok(chosen)
    }

    /// The positions of any number of items, of which `ticked` start out chosen.
    pub fn select_many(
        &self,
        prompt: Prompt,
        items: &[String],
        ticked: &[bool],
    ) -> Result<Vec<usize>> {
        if !Self::can_redraw() {
            let help = numbered(prompt.help("Type one number or several."), items);
            let numbers = (1..)
                .zip(ticked)
                .filter(|(_, is_ticked)| **is_ticked)
                .map(|(number, _)| number.to_string());
            return self.input(
                prompt.help(&help),
                &numbers.collect::<Vec<_>>().join(" "),
                |typed| {
                    typed
                        .split([' ', ','])
                        .filter(|word| !word.is_empty())
                        .map(|word| position(word, items))
                        .collect()
                },
            );
        }
        let chosen = self.menu(
            prompt.help("Space ticks and unticks; Enter accepts."),
            items,
            |items, height| {
                MultiSelect::with_theme(&Arrow)
                    .items(items)
                    .defaults(ticked)
                    .max_length(height)
                    .interact_opt()
            },
        )?;
        self.answered(
            prompt,
            &chosen.iter().map(|at| name(&items[*at])).collect::<Vec<_>>().join(", "),
        );
        Ok(chosen)
    }

    fn menu<T>(
        &self,
        prompt: Prompt,
        items: &[String],
        interact: impl Fn(&[String], usize) -> dialoguer::Result<Option<T>>,
    ) -> Result<T> {
        let room = Self::width().saturating_sub(3).max(8);
        let fit = |item: &String| {
            truncate_str(&self.clean(item).replace('\n', " "), room, "...").into_owned()
        };
        let items: Vec<String> = items.iter().map(fit).collect();
        loop {
            let _keyboard = self.keyboard()?;
            let rows = self.open(prompt, "", None);
            let height = usize::from(Term::stderr().size().0).saturating_sub(rows + 1).max(1);
            let chosen = interact(&items, height)
                .map_err(|dialoguer::Error::IO(error)| reading_error(error))?;
            close(rows);
            match chosen {
                Some(chosen) => return Ok(chosen),
                None if prompt.can_go_back => return Err(Back.into()),
                None => {}
            }
        }
    }
}

fn name(item: &str) -> &str {
    item.split("  ").next().unwrap_or(item)
}

fn numbered(prompt: Prompt, items: &[String]) -> String {
    let lines = (1..).zip(items).map(|(number, item)| format!("{number:2}) {item}"));
    prompt.help.lines().map(str::to_owned).chain(lines).collect::<Vec<_>>().join("\n")
}

/// An item by its number or its name.
fn position(typed: &str, items: &[String]) -> Result<usize, Box<Finding>> {
    let by_number = typed
        .parse::<usize>()
        .ok()
        .and_then(|number| number.checked_sub(1))
        .filter(|at| *at < items.len());
    by_number
        .or_else(|| items.iter().position(|item| name(item).eq_ignore_ascii_case(typed)))
        .ok_or_else(|| {
            Box::new(Finding::error("", format!("type a number from 1 to {}", items.len())))
        })
}

/// Marks the current item in a way that needs no colour.
struct Arrow;

impl Theme for Arrow {
    fn format_select_prompt_item(
        &self,
        f: &mut dyn fmt::Write,
        text: &str,
        is_active: bool,
    ) -> fmt::Result {
        if is_active {
            write!(f, "{}", Style::new().for_stderr().cyan().apply_to(format!("> {text}")))
        } else {
            write!(f, "  {text}")
        }
    }

    fn format_multi_select_prompt_item(
        &self,
        f: &mut dyn fmt::Write,
        text: &str,
        is_ticked: bool,
        is_active: bool,
    ) -> fmt::Result {
        self.format_select_prompt_item(
            f,
            &format!("[{}] {text}", if is_ticked { 'x' } else { ' ' }),
            is_active,
        )
    }
}
