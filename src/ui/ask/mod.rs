//! Questions at the terminal. An answered question shrinks to one line.

mod keyboard;
mod line;
mod menu;

use std::fmt;
use std::io::IsTerminal;

use anyhow::{Result, bail};
use console::{Style, Term, measure_text_width};

use super::Ui;
use crate::report::{Finding, excerpt};
use keyboard::Keyboard;

/// Typed alone, this goes back as Esc does.
const BACK: &str = "<";
const LONGEST_DEFAULT: usize = 300;
const LONGEST_ECHO: usize = 120;
const WORTH_RECALLING: usize = 24;

#[derive(Clone, Copy)]
pub(crate) struct Prompt<'a> {
    question: &'a str,
    help: &'a str,
    can_go_back: bool,
}

impl<'a> Prompt<'a> {
    pub fn new(question: &'a str) -> Self {
        Self { question, help: "", can_go_back: false }
    }

    /// Shown only while the question is open.
    pub fn help(self, help: &'a str) -> Self {
        Self { help, ..self }
    }

    /// Lets Esc end the question with [`Back`].
    pub fn or_back(self) -> Self {
        Self { can_go_back: true, ..self }
    }
}

/// The error that a question ends with when the user asks for the one before it.
#[derive(Debug)]
pub(crate) struct Back;

impl fmt::Display for Back {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the question was not answered")
    }
}

impl std::error::Error for Back {}

/// `None` if the user went back.
pub(crate) fn unless_back<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if error.is::<Back>() => Ok(None),
        answer => answer.map(Some),
    }
}

impl Ui {
    /// Whether a question could be asked and answered.
    pub fn is_interactive(&self) -> bool {
        !self.is_unattended && std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
    }

    /// Refuses a command that will ask questions, unless there is a terminal or `-u`.
    pub fn require_terminal_or_unattended(&self) -> Result<()> {
        if !self.is_unattended && !self.is_interactive() {
            bail!(
                Finding::error(
                    "no-terminal",
                    "this command asks questions, and there is no terminal"
                )
                .fix("run it in a terminal, or pass -u (--unattended)")
            );
        }
        Ok(())
    }

    /// A yes-or-no question. Text that was typed or pasted before it appeared never answers it.
    pub fn confirm(&self, question: &str, default: bool) -> Result<bool> {
        self.yes_or_no(Prompt::new(question), default)
    }

    /// Only a whole word counts, so the `y` of a stray `my-host` is no yes.
    pub fn yes_or_no(&self, prompt: Prompt, default: bool) -> Result<bool> {
        let check = |typed: &str| match typed.to_ascii_lowercase().as_str() {
            "" => Ok(default),
            "y" | "yes" => Ok(true),
            "n" | "no" => Ok(false),
            _ => Err(Box::new(Finding::error("", "answer y or n"))),
        };
        let (answer, _) =
            self.read_until_valid(prompt, if default { "Y/n" } else { "y/N" }, "", check)?;
        self.answered(prompt, if answer { "yes" } else { "no" });
        Ok(answer)
    }

    /// Asks until `check` accepts the text. Enter alone gives it `default`.
    pub fn input<T>(
        &self,
        prompt: Prompt,
        default: &str,
        check: impl Fn(&str) -> Result<T, Box<Finding>>,
    ) -> Result<T> {
        let (answer, text) = self.read_until_valid(
            prompt,
            &excerpt(&self.clean(default), LONGEST_DEFAULT),
            default,
            check,
        )?;
        self.answered(prompt, if text.is_empty() { "none" } else { &text });
        Ok(answer)
    }

    /// Asks for text that is not shown, now or in any later message.
    pub fn secret(&self, question: &str) -> Result<String> {
        self.secret_for(Prompt::new(question))
    }

    pub fn secret_for(&self, prompt: Prompt) -> Result<String> {
        let keyboard = self.keyboard()?;
        let rows = self.open(prompt, "", None);
        let secret = line::read(&keyboard, prompt, "", |_| String::new());
        close(rows + 1);
        let secret = secret?.trim_end_matches('\n').to_owned();
        self.answered(prompt, "(hidden)");
        let mut secrets = crate::report::Secrets::default();
        secrets.add(&secret);
        self.hide(secrets);
        Ok(secret)
    }

    /// The columns that a line may fill.
    pub fn width() -> usize {
        Term::stderr().size().1.into()
    }

    fn read_until_valid<T>(
        &self,
        prompt: Prompt,
        hint: &str,
        default: &str,
        check: impl Fn(&str) -> Result<T, Box<Finding>>,
    ) -> Result<(T, String)> {
        let (mut refusal, mut recalled) = (None, default.to_owned());
        loop {
            let keyboard = self.keyboard()?;
            let rows = self.open(prompt, hint, refusal.as_deref());
            let typed = line::read(&keyboard, prompt, &recalled, |text| self.clean(text));
            close(rows + 1);
            let text = match typed?.trim() {
                BACK if prompt.can_go_back => bail!(Back),
                "" => default.to_owned(),
                typed => typed.to_owned(),
            };
            match check(&text) {
                Ok(answer) => return Ok((answer, text)),
                Err(mut finding) => {
                    if text.len() > WORTH_RECALLING {
                        let fix = finding.fix.take().map(|fix| fix + "\n").unwrap_or_default();
                        finding.fix = Some(fix + "the Up key brings your text back");
                    }
                    (refusal, recalled) = (Some(finding), text);
                }
            }
        }
    }

    fn keyboard(&self) -> Result<Keyboard> {
        if !self.is_interactive() {
            bail!(Finding::error(
                "no-terminal",
                "a question needs an answer, and there is nobody to ask"
            ));
        }
        Keyboard::take()
    }

    /// Shows a question, and returns the rows that it fills.
    fn open(&self, prompt: Prompt, hint: &str, refusal: Option<&Finding>) -> usize {
        let hint = if hint.is_empty() { String::new() } else { format!(" [{hint}]") };
        let mut parts = vec![
            (Style::new().bold(), "? ", format!("{}{hint}", prompt.question)),
            (Style::new().dim(), "  ", prompt.help.to_owned()),
        ];
        if let Some(refusal) = refusal {
            parts.push((Style::new().red(), "! ", refusal.message.replace('\n', " ")));
            parts.push((Style::new().red(), "  ", refusal.fix.clone().unwrap_or_default()));
        }
        let mut rows = 0;
        for (style, mark, text) in parts.into_iter().filter(|(_, _, text)| !text.is_empty()) {
            for line in Self::screen().wrap(&self.clean(&text), mark, "  ").lines() {
                rows += measure_text_width(line).div_ceil(Self::width()).max(1);
                self.write_line(&style.clone().for_stderr().apply_to(line).to_string());
            }
        }
        rows
    }

    /// Where nothing can be erased, the question and what was typed are still there to read.
    fn answered(&self, prompt: Prompt, answer: &str) {
        if !Self::can_redraw() {
            return;
        }
        let mark = if Term::stderr().features().wants_emoji() { "✓" } else { "*" };
        let answer = excerpt(
            &self.clean(answer).split_whitespace().collect::<Vec<_>>().join(" "),
            LONGEST_ECHO,
        );
        let paint = |style: Style, text: &str| style.for_stderr().apply_to(text).to_string();
        let line = format!(
            "{} {} {}",
            paint(Style::new().green(), mark),
            self.clean(prompt.question),
            paint(Style::new().cyan(), &answer)
        );
        self.write_line(&Self::screen().wrap(&line, "", "  "));
    }
}

/// Erases an open question.
fn close(rows: usize) {
    if Ui::can_redraw() {
        let _ = Term::stderr().clear_last_lines(rows);
    }
}
