//! Cuts a stream into documents before parsing, so that a broken one does not hide the rest.

use serde::de::IgnoredAny;

use super::node::Span;

pub fn documents(text: &str) -> impl Iterator<Item = Span> {
    yaml_documents(text)
        .into_iter()
        .flat_map(|span| json_documents(text, span))
}

fn yaml_documents(text: &str) -> Vec<Span> {
    let mut documents = Vec::new();
    let (mut start, mut at, mut has_content) = (0, 0, false);
    for line in text.split_inclusive('\n') {
        // kubectl lets a comment follow at once.
        let ends_marker =
            |rest: &str| rest.is_empty() || rest.starts_with([' ', '\t', '\r', '\n', '#']);
        let is_marker = |marker| line.strip_prefix(marker).is_some_and(ends_marker);
        let (opens, closes) = (is_marker("---"), is_marker("..."));
        if opens || closes {
            documents.extend(has_content.then_some(start..at));
            (start, has_content) = (at + 3, false);
        }
        if !has_content {
            let content = if opens || closes { &line[3..] } else { line }.trim_start();
            has_content = !content.is_empty() && !content.starts_with(['#', '%']);
            // Directives and comments say nothing that matters here.
            if !has_content && !content.trim_end().contains('\r') {
                start = at + line.len();
            } else {
                has_content = true;
            }
        }
        at += line.len();
    }
    documents.extend(has_content.then_some(start..at));
    documents
}

/// JSON values may follow each other with nothing between them. What is not JSON is left whole.
fn json_documents(text: &str, span: Span) -> Vec<Span> {
    let document = &text[span.clone()];
    let mut values = serde_json::Deserializer::from_str(document).into_iter::<IgnoredAny>();
    let (mut documents, mut start) = (Vec::new(), 0);
    while document[start..].trim_start().starts_with(['{', '['])
        && matches!(values.next(), Some(Ok(_)))
    {
        let end = values.byte_offset();
        let first = end - document[start..end].trim_start().len();
        documents.push(span.start + first..span.start + end);
        start = end;
    }
    if !document[start..].trim().is_empty() {
        documents.push(span.start + start..span.end);
    }
    documents
}
