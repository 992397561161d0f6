//! Findings as rustc would show them, and as JSON.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde_json::json;
use textwrap::core::Word;
use textwrap::{WordSeparator, WordSplitter};

use super::{Finding, Secrets, Severity, Source, list, printable};

/// What the reader's terminal can show.
#[derive(Clone, Copy)]
pub(crate) struct Screen {
    pub has_colour: bool,
    /// `None` for a file or a pipe, where lines stay whole for `grep`.
    pub width: Option<usize>,
}

impl Screen {
    /// Breaks lines between words. A path, a flag or a command in backticks is never split, so that
    /// it can be copied.
    pub fn wrap(self, text: &str, first: &str, rest: &str) -> String {
        let options = textwrap::Options::new(self.width.unwrap_or(usize::MAX))
            .initial_indent(first)
            .subsequent_indent(rest)
            .word_separator(WordSeparator::Custom(words));
        textwrap::fill(text, options.break_words(false).word_splitter(WordSplitter::NoHyphenation))
    }
}

/// Each with the spaces that follow it.
fn words(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    let (mut words, mut start, mut is_quoted, mut follows_space) = (Vec::new(), 0, false, false);
    for (at, c) in line.char_indices() {
        if follows_space && c != ' ' && !is_quoted {
            words.push(Word::from(&line[start..at]));
            start = at;
        }
        if c == '`' {
            is_quoted = !is_quoted && line[at + 1..].contains('`');
        }
        follows_space = c == ' ';
    }
    words.push(Word::from(&line[start..]));
    Box::new(words.into_iter())
}

pub(crate) fn render(
    finding: &Finding,
    source: &Source,
    secrets: &Secrets,
    screen: Screen,
) -> String {
    let clean = |text: &str| printable(&secrets.mask(text));
    let (level, name) = match finding.severity {
        Severity::Error => (Level::ERROR, "error"),
        Severity::Warning => (Level::WARNING, "warning"),
        Severity::Unknown => (Level::INFO, "unknown"),
        Severity::Note => (Level::NOTE, "note"),
    };
    let message = clean(&finding.message);
    let (headline, details) = message.split_once('\n').unwrap_or((&message, ""));
    let headline = screen.wrap(headline, &" ".repeat(name.len() + finding.id.len() + 4), "  ");
    let (first_line, more_lines) = headline.split_once('\n').unwrap_or((&headline, ""));
    let mut title = level.with_name(name).primary_title(first_line.trim_start());
    if !finding.id.is_empty() {
        title = title.id(finding.id);
    }
    let renderer = if screen.has_colour { Renderer::styled() } else { Renderer::plain() };
    let drawn = renderer.term_width(screen.width.unwrap_or(140)).render(&[with_source_lines(
        Group::with_title(title),
        finding,
        source,
        secrets,
    )]);
    let (title, source_lines) = drawn.split_once('\n').unwrap_or((&drawn, ""));

    let hosts = if finding.hosts.is_empty() {
        String::new()
    } else {
        screen.wrap(&clean(&list(&finding.hosts)), "  on: ", "      ")
    };
    let details = textwrap::indent(details, "    ");
    let fix = finding
        .fix
        .as_deref()
        .map(|fix| screen.wrap(&clean(fix), "  help: ", "        "))
        .unwrap_or_default();
    let parts = [title, more_lines, source_lines, &hosts, details.trim_end(), &fix];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

fn with_source_lines<'a>(
    mut group: Group<'a>,
    finding: &Finding,
    source: &'a Source,
    secrets: &Secrets,
) -> Group<'a> {
    let marks = [
        (finding.span, AnnotationKind::Primary, None),
        (finding.first_seen, AnnotationKind::Context, Some("first seen here")),
    ];
    for (span, kind, label) in marks {
        let Some(place) = source.locate(span) else { continue };
        if place.is_whole_line {
            let snippet = Snippet::source(secrets.mask_source(place.text)).line_start(place.line);
            group = group
                .element(snippet.path(place.file).annotation(kind.span(place.within).label(label)));
        } else {
            group =
                group.element(Origin::path(place.file).line(place.line).char_column(place.column));
        }
    }
    group
}

pub(crate) fn to_json(finding: &Finding, source: &Source, secrets: &Secrets) -> serde_json::Value {
    let place = source.locate(finding.span);
    json!({
        "id": finding.id,
        "severity": finding.severity,
        "message": secrets.mask(&finding.message),
        "fix": finding.fix.as_deref().map(|fix| secrets.mask(fix)),
        "hosts": finding.hosts,
        "file": place.as_ref().map(|place| place.file),
        "line": place.as_ref().map(|place| place.line),
        "column": place.as_ref().map(|place| place.column),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_stays_on_one_line_and_a_lone_backtick_holds_nothing_together() {
        let wrap = |text| Screen { has_colour: false, width: Some(12) }.wrap(text, "", " ");
        assert_eq!(
            wrap("run `ooinstall apply --prune` now"),
            "run\n `ooinstall apply --prune`\n now"
        );
        assert_eq!(wrap("a `lone one is plain text"), "a `lone one\n is plain\n text");
    }
}
