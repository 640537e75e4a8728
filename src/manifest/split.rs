//! Cuts a stream into documents before parsing, so that a broken one does not hide the rest.

use serde::de::IgnoredAny;

use super::node::Span;

/// Each file of a concatenation may start with one.
const BYTE_ORDER_MARK: char = '\u{feff}';

pub enum Syntax {
    /// Well-formed.
    Json,
    Yaml,
}

pub fn documents(text: &str) -> impl Iterator<Item = (Span, Syntax)> {
    yaml_documents(text).flat_map(|span| json_documents(text, span))
}

fn yaml_documents(text: &str) -> impl Iterator<Item = Span> {
    let (mut start, mut at, mut has_content) = (0, 0, false);
    // One more marker ends the last document.
    let lines = text.split_inclusive('\n').chain(["..."]);
    lines.filter_map(move |whole_line| {
        let mut ended = None;
        let line = whole_line.trim_start_matches(BYTE_ORDER_MARK);
        // kubectl lets a comment follow at once.
        let ends_marker =
            |rest: &str| rest.is_empty() || rest.starts_with([' ', '\t', '\r', '\n', '#']);
        let is_marker = |marker| line.strip_prefix(marker).is_some_and(ends_marker);
        let (opens, closes) = (is_marker("---"), is_marker("..."));
        if opens || closes {
            ended = has_content.then_some(start..at);
            (start, has_content) = (at + whole_line.len() - line.len() + 3, false);
        }
        if !has_content {
            let content = if opens || closes { &line[3..] } else { line }.trim_start();
            has_content = !content.is_empty() && !content.starts_with(['#', '%']);
            // Directives and comments say nothing that matters here.
            if !has_content && !content.trim_end().contains('\r') {
                start = at + whole_line.len();
            } else {
                has_content = true;
            }
        }
        at += whole_line.len();
        ended
    })
}

/// JSON values may follow each other with nothing between them. What is not JSON is left whole.
fn json_documents(text: &str, span: Span) -> impl Iterator<Item = (Span, Syntax)> {
    let mut start = span.start;
    std::iter::from_fn(move || {
        let rest = text[start..span.end]
            .trim_start_matches(|c: char| c.is_ascii_whitespace() || c == BYTE_ORDER_MARK);
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        if !rest.starts_with(['{', '[']) || !matches!(values.next(), Some(Ok(_))) {
            let whole = std::mem::replace(&mut start, span.end)..span.end;
            return (!rest.trim().is_empty()).then_some((whole, Syntax::Yaml));
        }
        let first = span.end - rest.len();
        start = first + values.byte_offset();
        Some((first..start, Syntax::Json))
    })
}
