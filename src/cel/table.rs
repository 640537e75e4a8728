//! Paths as data. Spelt out in CEL, the catalog's would take the API server seconds to compile. So
//! they stand in a table as strings, and one expression follows those of the object's kind.

use std::collections::BTreeMap;
use std::ops::Range;

use super::expr::literal;
use super::request::{KIND, name_of};
use crate::kinds::Kind;
use crate::object::path::Segment;

/// CEL has no loop that could stop early, so each path is filled up with this step, which stays.
pub const STAY: &str = ".";
pub const EACH_ITEM: &str = "[]";
pub const EACH_ENTRY: &str = "*";

/// `length` words. No field's name holds a space.
pub fn words(steps: &[Segment], length: usize) -> String {
    let words = (0..length).map(|at| word(steps.get(at)));
    Vec::from_iter(words).join(" ")
}

/// A map of the words of the row `row` at `positions`. `p.at3` compiles faster than `p[3]`.
pub fn named_words(row: &str, positions: Range<usize>) -> String {
    let words = Vec::from_iter(positions.map(|at| format!("'at{at}': {row}[{at}]")));
    format!("{{{}}}", words.join(", "))
}

/// The list of what the word `word` leads to from `v`. Each of `others` is a word that is no
/// field's name with its list, and is only written if one of `ways` has it as its step `at`.
pub fn step(word: &str, at: usize, ways: &[&[Segment]], others: &[(&str, &str)]) -> String {
    let is_used = |other: &str| ways.iter().any(|way| self::word(way.get(at)) == other);
    let others = others.iter().filter(|(other, _)| is_used(other));
    let others = others.map(|(other, list)| format!("{word} == '{other}' ? {list} : "));
    format!(
        "\n({}type(v) == map && {word} in v ? [v[{word}]] : [])",
        String::from_iter(others)
    )
}

fn word(step: Option<&Segment>) -> &str {
    match step {
        Some(Segment::Field(name)) => name,
        Some(Segment::EachItem) => EACH_ITEM,
        Some(Segment::EachEntry) => EACH_ENTRY,
        None => STAY,
    }
}

/// The rows of the object's kind.
pub fn rows<'k>(all: impl IntoIterator<Item = (&'k Kind, Vec<String>)>) -> String {
    let all = all.into_iter().map(|(kind, rows)| (name_of(kind), rows));
    let table = literal(BTreeMap::from_iter(all)).replace("\"],\"", "\"],\n\"");
    format!("{table}[?{KIND}].orValue([])")
}

/// What a row cannot hold as a word, such as an expression. The row holds its number.
#[derive(Default)]
pub struct Numbered(Vec<String>);

impl Numbered {
    pub fn number(&mut self, text: String) -> usize {
        let known = self.0.iter().position(|known| *known == text);
        known.unwrap_or_else(|| {
            self.0.push(text);
            self.0.len() - 1
        })
    }

    /// The one whose number is the value of `word`.
    pub fn chosen_by(&self, word: &str) -> String {
        let Some((last, others)) = self.0.split_last() else {
            return "true".to_owned();
        };
        let others = (0..).zip(others);
        let others = others.map(|(number, text)| format!("{word} == '{number}' ? ({text}) :\n"));
        format!("({}({last}))", String::from_iter(others))
    }
}
