//! Finds the cause of an error in the YAML, where the parser only knows the symptom.

use super::fault::{Fault, ReadError};
use super::node::Span;

const NO_BREAK_SPACE: char = '\u{a0}';

pub fn explain(text: &str, document: Span, error: ReadError) -> ReadError {
    let error_at = text.floor_char_boundary(error.span.start.clamp(document.start, document.end));
    let line_end = text[error_at..document.end].find('\n');
    let read_so_far = &text[document.start..line_end.map_or(document.end, |at| error_at + at)];
    let cause = match error.fault {
        Fault::Syntax(_) | Fault::CollectionAsKey => cause_in(read_so_far, document.start),
        _ => None,
    };
    let names_a_secret = |line: &str| line.contains("kind") && line.contains("Secret");
    ReadError {
        is_sensitive: text[document].lines().any(names_a_secret),
        ..cause.unwrap_or(error)
    }
}

/// `text` starts at byte `offset` of the input, and ends with the line that failed.
fn cause_in(text: &str, offset: usize) -> Option<ReadError> {
    let mut next = offset;
    text.split_inclusive('\n').find_map(|line| {
        let start = next;
        next += line.len();
        let (fault, span) = match template_in(line, !line.ends_with('\n')) {
            Some(span) => (Fault::Template, span),
            None => (Fault::NoBreakSpace, false_space_in(line)?),
        };
        Some(fault.at(start + span.start..start + span.end))
    })
}

/// Braces alone are no sign of a template: alerts and Vault annotations are full of them.
pub fn is_helm(text: &str) -> bool {
    let markers = [".Values", ".Release", ".Chart", "include \""];
    text.split_once("{{")
        .is_some_and(|(_, rest)| markers.iter().any(|marker| rest.contains(marker)))
}

fn template_in(line: &str, has_failed: bool) -> Option<Span> {
    let start = line.find("{{")?;
    let before = &line[..start];
    let is_quoted = ['"', '\'']
        .iter()
        .any(|quote| before.matches(*quote).count() % 2 == 1);
    let is_template = match has_failed {
        true => !is_quoted || is_helm(line),
        false => before.is_empty() || before.trim().is_empty() && is_helm(line),
    };
    let length = line[start..].find("}}").map_or(2, |close| close + 2);
    is_template.then_some(start..start + length)
}

/// One that stands where YAML needs a space: in the indentation, or after a key.
fn false_space_in(line: &str) -> Option<Span> {
    let start = line.find(NO_BREAK_SPACE)?;
    let before = line[..start].trim_start();
    let after_key = before.ends_with(':') && !before.contains([' ', '#']);
    (matches!(before, "" | "-") || after_key).then(|| start..start + NO_BREAK_SPACE.len_utf8())
}
