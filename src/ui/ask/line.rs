//! One line of input. Unlike dialoguer's, it takes a paste of many lines whole, and knows Esc.

use anyhow::{Result, bail};
use console::{Key, Term, measure_text_width};

use super::keyboard::{Keyboard, Keystroke, MARK_PASTES};
use super::{Back, Prompt};
use crate::ui::Ui;
use crate::ui::interrupt::Interrupted;

const MARK: &str = "> ";
const CTRL_D: char = '\x04';
const CTRL_K: char = '\x0b';
const CTRL_U: char = '\x15';
const CTRL_W: char = '\x17';

/// Reads up to Enter. Up brings back `recalled`, and `show` gives the text as it may be seen.
pub(super) fn read(
    keyboard: &Keyboard,
    prompt: Prompt,
    recalled: &str,
    show: impl Fn(&str) -> String,
) -> Result<String> {
    let term = Term::stderr();
    term.write_str(&format!("{}{MARK}", if Ui::can_redraw() { MARK_PASTES } else { "" }))?;
    let text = edit(keyboard, prompt, recalled, show);
    term.write_line("")?;
    text
}

fn edit(
    keyboard: &Keyboard,
    prompt: Prompt,
    recalled: &str,
    show: impl Fn(&str) -> String,
) -> Result<String> {
    let (mut line, mut is_pasting, mut shown) = (Line::default(), false, String::new());
    loop {
        let mut is_done = false;
        match keyboard.read()? {
            Keystroke::PasteStart => is_pasting = true,
            Keystroke::PasteEnd => is_pasting = false,
            // Not every terminal marks its pastes.
            Keystroke::Key(Key::Enter) if is_pasting || keyboard.is_mid_paste() => {
                line.before.push('\n')
            }
            Keystroke::Key(Key::Enter) => is_done = true,
            Keystroke::Key(Key::Escape) if prompt.can_go_back && !is_pasting => bail!(Back),
            Keystroke::Key(Key::Char(CTRL_D)) if line.text().is_empty() => bail!(Interrupted),
            Keystroke::Key(Key::ArrowUp) => {
                line = Line { before: recalled.to_owned(), after: String::new() }
            }
            Keystroke::Key(key) => line.press(&key),
        }
        if is_done || !keyboard.has_more() {
            let now = show(&line.text()).replace(['\n', '\t'], " ");
            let update = if Ui::can_redraw() {
                redraw(&now, line.after.chars().count())
            } else {
                retype(&shown, &now)
            };
            Term::stderr().write_str(&update)?;
            shown = now;
        }
        if is_done {
            return Ok(line.text());
        }
    }
}

/// The text on each side of the cursor.
#[derive(Default)]
struct Line {
    before: String,
    after: String,
}

impl Line {
    fn text(&self) -> String {
        format!("{}{}", self.before, self.after)
    }

    fn press(&mut self, key: &Key) {
        match key {
            Key::Backspace => {
                self.before.pop();
            }
            Key::Del | Key::Char(CTRL_D) => {
                self.take_next();
            }
            Key::ArrowLeft => {
                if let Some(moved) = self.before.pop() {
                    self.after.insert(0, moved);
                }
            }
            Key::ArrowRight => {
                if let Some(moved) = self.take_next() {
                    self.before.push(moved);
                }
            }
            Key::Home => *self = Self { before: String::new(), after: self.text() },
            Key::End => *self = Self { before: self.text(), after: String::new() },
            Key::Char(CTRL_U) => self.before.clear(),
            Key::Char(CTRL_K) => self.after.clear(),
            Key::Char(CTRL_W) => {
                self.before.truncate(
                    self.before.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len(),
                );
            }
            Key::Tab => self.before.push('\t'),
            Key::Char(typed) if !typed.is_control() => self.before.push(*typed),
            _ => {}
        }
    }

    fn take_next(&mut self) -> Option<char> {
        (!self.after.is_empty()).then(|| self.after.remove(0))
    }
}

/// Keeps to one row, by showing the part around the cursor.
fn redraw(text: &str, after_cursor: usize) -> String {
    let chars: Vec<char> = text.chars().collect();
    let (before, after) = chars.split_at(chars.len().saturating_sub(after_cursor));
    let room = Ui::width().saturating_sub(MARK.len() + 1);
    let kept_for_after = after.len().min(room / 4);
    let left: String = fitting(before.iter().rev(), room - kept_for_after).chars().rev().collect();
    let right = fitting(after.iter(), room - measure_text_width(&left).min(room));
    format!("\r\x1b[K{MARK}{left}{right}{}", "\x08".repeat(measure_text_width(&right)))
}

fn fitting<'a>(chars: impl Iterator<Item = &'a char>, room: usize) -> String {
    let mut used = 0;
    let fits = |c: &&char| {
        used += measure_text_width(&c.to_string()).max(1);
        used <= room
    };
    chars.take_while(fits).collect()
}

/// For a terminal that knows only backspace.
fn retype(old: &str, new: &str) -> String {
    let same = old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count();
    "\x08 \x08".repeat(old.chars().count() - same) + &new.chars().skip(same).collect::<String>()
}
