//! Byte positions in a file, turned into lines and columns only when a finding is shown.

use std::sync::OnceLock;

/// A place in the config.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    start: u32,
    length: u32,
}

impl Span {
    pub(crate) const NOWHERE: Self = Self { start: 0, length: 0 };

    pub(crate) fn new(start: usize, length: usize) -> Self {
        match (u32::try_from(start), u32::try_from(length.max(1))) {
            (Ok(start), Ok(length)) => Self { start, length },
            _ => Self::NOWHERE,
        }
    }

    /// Within a text that has this many bytes before it.
    pub(crate) fn after(self, bytes: usize) -> Self {
        if self == Self::NOWHERE {
            self
        } else {
            Self::new(self.start as usize + bytes, self.length as usize)
        }
    }

    pub(crate) fn or(self, other: Self) -> Self {
        if self == Self::NOWHERE { other } else { self }
    }
}

/// A file's text, and the name that findings give it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Source {
    pub name: String,
    pub text: String,
    /// For every `STRIDE` bytes: the line, and the characters since that line began.
    marks: OnceLock<Vec<(usize, usize)>>,
    /// The name of each file that was appended, and where in `text` it starts.
    appended: Vec<(String, usize)>,
}

pub(super) struct Place<'a> {
    pub file: &'a str,
    pub line: usize,
    pub column: usize,
    /// The line, or the part of a very long line around the span.
    pub text: &'a str,
    pub within: std::ops::Range<usize>,
    pub is_whole_line: bool,
}

const STRIDE: usize = 256;
const CONTEXT: usize = 400;

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into(), ..Self::default() }
    }

    /// Lets spans point into a further file, whose text follows on a new line.
    pub fn append(&mut self, other: &Source) {
        self.text.push('\n');
        self.appended.push((other.name.clone(), self.text.len()));
        self.text.push_str(&other.text);
        self.marks.take();
    }

    pub(super) fn locate(&self, span: Span) -> Option<Place<'_>> {
        if span == Span::NOWHERE {
            return None;
        }
        // An error at the end of the file points at its last character.
        let last = self.text.trim_end().char_indices().next_back()?.0;
        let start = self.boundary(last.min(span.start as usize));
        let (line, column) = self.position(start);
        let (file, lines_before) = match self.appended.iter().rfind(|(_, from)| *from <= start) {
            Some((name, from)) => (name, self.position(*from).0),
            None => (&self.name, 0),
        };

        let earliest = self.boundary(start.saturating_sub(CONTEXT));
        let latest = self.boundary(self.text.len().min(start + CONTEXT));
        let line_start = self.text[earliest..start].rfind('\n').map(|at| earliest + at + 1);
        let from = line_start.unwrap_or(earliest);
        let to = self.text[start..latest].find(['\r', '\n']).map_or(latest, |at| start + at);
        let end = self.boundary(to.min(start + span.length as usize));
        Some(Place {
            file,
            line: line - lines_before + 1,
            column: column + 1,
            text: &self.text[from..to],
            within: start - from..end - from,
            is_whole_line: line_start.is_some() || from == 0,
        })
    }

    fn position(&self, at: usize) -> (usize, usize) {
        let marks = self.marks.get_or_init(|| self.index());
        advance(marks[at / STRIDE], &self.text.as_bytes()[at / STRIDE * STRIDE..at])
    }

    fn index(&self) -> Vec<(usize, usize)> {
        let chunks = self.text.as_bytes().chunks(STRIDE);
        chunks.scan((0, 0), |at, chunk| Some(std::mem::replace(at, advance(*at, chunk)))).collect()
    }

    fn boundary(&self, at: usize) -> usize {
        (0..=at).rev().find(|at| self.text.is_char_boundary(*at)).unwrap_or(0)
    }
}

fn advance(from: (usize, usize), bytes: &[u8]) -> (usize, usize) {
    bytes.iter().fold(from, |(line, column), byte| match byte {
        b'\n' => (line + 1, 0),
        // The later bytes of a UTF-8 character.
        0x80..=0xbf => (line, column),
        _ => (line, column + 1),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters_far_into_a_file() {
        let text = format!("{}site: Zürich x\r\n", "# filler\r\n".repeat(100));
        let source = Source::new("f", &text);
        let place = source.locate(Span::new(text.find('x').unwrap(), 1)).unwrap();
        assert_eq!((place.line, place.column, place.text), (101, 14, "site: Zürich x"));
    }
}
