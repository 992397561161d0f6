//! Ansible's host ranges: `web[01:12]`, `rack[a:c]`, `n[1:9:2]`.

use super::MAX_HOSTS;
use crate::report::{Finding, excerpt};

const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
/// The longest DNS name, with room for the brackets.
const MAX_LENGTH: usize = 300;

pub(crate) fn is_range(pattern: &str) -> bool {
    pattern.contains(['[', ']'])
}

/// A host name that may hold ranges.
pub(crate) struct Pattern<'a> {
    /// Each range, with the text before it.
    ranges: Vec<(&'a str, Range)>,
    tail: &'a str,
}

#[derive(Clone, Copy)]
struct Range {
    first: usize,
    count: usize,
    step: usize,
    /// Digits to pad to; `None` for letters.
    width: Option<usize>,
}

impl<'a> Pattern<'a> {
    pub fn parse(pattern: &'a str) -> Result<Self, Box<Finding>> {
        let refuse = |why: &str| {
            let finding = Finding::error(
                "bad-range",
                format!("`{}` is not a valid host range: {why}", excerpt(pattern, 60)),
            );
            Box::new(finding.fix("write it as web[1:12], web[01:12], rack[a:c] or web[1:9:2]"))
        };
        let (mut ranges, mut tail) = (Vec::new(), pattern);
        while let Some((head, rest)) = tail.split_once('[') {
            let (inside, rest) =
                rest.split_once(']').ok_or_else(|| refuse("a `[` is never closed"))?;
            if inside.contains('[') {
                return Err(refuse(
                    "the limit is one level of brackets, so ranges cannot be nested",
                ));
            }
            ranges.push((head, Range::parse(inside).map_err(refuse)?));
            tail = rest;
        }
        let parsed = Self { ranges, tail };
        if parsed.count() > MAX_HOSTS {
            return Err(Box::new(too_many_hosts()));
        }
        if pattern.len() > MAX_LENGTH && is_range(pattern) {
            return Err(refuse("the limit is 253 characters for a name"));
        }
        Ok(parsed)
    }

    pub fn count(&self) -> usize {
        self.ranges.iter().fold(1, |total, (_, range)| total.saturating_mul(range.count))
    }

    pub fn names(&self) -> impl DoubleEndedIterator<Item = String> {
        (0..self.count()).map(|mut number| {
            let mut name = self.tail.to_owned();
            for (head, range) in self.ranges.iter().rev() {
                name = format!("{head}{}{name}", range.item(number % range.count));
                number /= range.count;
            }
            name
        })
    }
}

impl Range {
    fn parse(inside: &str) -> Result<Self, &'static str> {
        let (first, last, step) = match *inside.split(':').collect::<Vec<_>>() {
            [first, last] => (first, last, "1"),
            [first, last, step] => (first, last, step),
            _ => return Err("its two ends must be joined by a colon"),
        };
        let step =
            number(step).filter(|step| *step > 0).ok_or("its step must be a positive number")?;
        let letter = |end: &str| if end.len() == 1 { LETTERS.find(end) } else { None };
        let is_padded = first.len() > 1 && first.starts_with('0');
        let (first, last, width) = match (letter(first), letter(last)) {
            (Some(first), Some(last)) => (first, last, None),
            _ => {
                if is_padded && first.len() != last.len() {
                    return Err("padded ends must have the same length");
                }
                let ends = number(if first.is_empty() { "0" } else { first }).zip(number(last));
                let (from, to) = ends.ok_or("its ends must be two numbers or two letters")?;
                (from, to, Some(if is_padded { first.len() } else { 0 }))
            }
        };
        let length = last.checked_sub(first).ok_or("it runs backwards")?;
        Ok(Self { first, count: (length / step).saturating_add(1), step, width })
    }

    fn item(self, index: usize) -> String {
        let position = self.first + index * self.step;
        match self.width {
            Some(width) => format!("{position:0width$}"),
            None => LETTERS[position..=position].to_owned(),
        }
    }
}

/// A number too long for `usize` counts as huge, so that it meets the host limit.
fn number(text: &str) -> Option<usize> {
    (!text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()))
        .then(|| text.parse().unwrap_or(usize::MAX))
}

/// The names that a checked pattern stands for.
pub(crate) fn expand(pattern: &str) -> Vec<String> {
    Pattern::parse(pattern)
        .map_or_else(|_| vec![pattern.to_owned()], |pattern| pattern.names().collect())
}

pub(crate) fn too_many_hosts() -> Finding {
    Finding::error("limit", "too many hosts: the limit is 50,000")
        .fix("check the ranges, or split the cluster")
}

/// Folds runs of consecutively numbered names into ranges, keeping the order.
pub(crate) fn compress<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let names: Vec<&str> = names.into_iter().collect();
    let mut folded = Vec::new();
    let mut rest = names.as_slice();
    while let Some(first) = rest.first() {
        let (length, pattern) = longest_run(rest).unwrap_or_else(|| (1, (*first).to_owned()));
        folded.push(pattern);
        rest = &rest[length..];
    }
    folded
}

fn longest_run(names: &[&str]) -> Option<(usize, String)> {
    let (first, second) = (*names.first()?, *names.get(1)?);
    let differs_at = first.bytes().zip(second.bytes()).position(|(a, b)| a != b)?;
    let head = first.get(..differs_at)?.trim_end_matches(|c: char| c.is_ascii_digit());
    let tail = first[head.len()..].trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = &first[head.len()..first.len() - tail.len()];
    let start = usize::try_from(digits.parse::<u32>().ok()?).ok()?;
    let range = Range { first: start, count: 0, step: 1, width: Some(digits.len()) };
    let follows = |(index, name): &(usize, &&str)| {
        let item = range.item(*index);
        **name == format!("{head}{item}{tail}")
            && (item.len() == digits.len() || !digits.starts_with('0') || digits == "0")
    };
    let length = names.iter().enumerate().take_while(follows).count();
    (length > 2).then(|| (length, format!("{head}[{digits}:{}]{tail}", range.item(length - 1))))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn ranges_expand_as_in_ansible() {
        assert_eq!(expand("n[08:10].x"), ["n08.x", "n09.x", "n10.x"]);
        assert_eq!(expand("[a:b][1:5:4]"), ["a1", "a5", "b1", "b5"]);
        assert_eq!(expand("2001:db8::[:1]"), ["2001:db8::0", "2001:db8::1"]);
    }

    #[test]
    fn bad_and_huge_ranges_are_refused() {
        let id = |pattern| Pattern::parse(pattern).err().map(|finding| finding.id);
        for pattern in
            ["n[1-3]", "n[3:1]", "n[1:3", "n[01:100]", "n[1:3:0]", "n[a:3]", "n[1:[2:3]]"]
        {
            assert_eq!(id(pattern), Some("bad-range"), "{pattern}");
        }
        for pattern in ["n[0:99999999999999999999999]", "[1:99][1:99][1:99]"] {
            assert_eq!(id(pattern), Some("limit"), "{pattern}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(2_000))]

        #[test]
        fn compressing_then_expanding_changes_nothing(
            runs in prop::collection::vec(("[ab]?1?", 0..120_usize, 0..14_usize, 0..4_usize), 0..4),
        ) {
            let mut names = Vec::new();
            for (head, from, count, width) in runs {
                names.extend((from..from + count).map(|number| format!("{head}{number:0width$}.x")));
            }
            let folded = compress(names.iter().map(String::as_str));
            let back: Vec<String> = folded.iter().flat_map(|pattern| expand(pattern)).collect();
            prop_assert_eq!(back, names);
        }

        #[test]
        fn any_pattern_yields_as_many_names_as_it_counts(
            pattern in r"(\[[0-9a-cé]{0,2}:[0-9a-c]{0,2}(:[0-9]{0,22})?\]|[\[\]:a0é]){0,3}",
        ) {
            if let Ok(parsed) = Pattern::parse(&pattern) {
                prop_assert_eq!(parsed.names().count(), parsed.count());
            }
        }
    }
}
