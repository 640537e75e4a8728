//! A message with its source line and a caret, as a compiler prints it.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::annotations::Annotation;
use crate::rules::finding::Severity;
use crate::text::{is_unprintable, printable};

/// How much of a line to show on each side; minified JSON is one line.
const CONTEXT_BYTES: usize = 100;

/// A rule's finding has a field and a fix. An error in the input has neither, and shows no rule.
pub fn render(annotation: &Annotation, shows_source: bool, finding: Option<[&str; 2]>) -> String {
    let Annotation { input, span, .. } = annotation;
    let (text, position) = (input.source.text(), input.source.position(span.start));
    let line = (input.source).line_up_to(span.start..span.start + 2 * CONTEXT_BYTES);
    let start = text.floor_char_boundary(span.start.clamp(line.start, line.end));
    let end = text.floor_char_boundary(span.end.clamp(start, line.end.min(start + CONTEXT_BYTES)));
    let from = text.ceil_char_boundary(start.saturating_sub(CONTEXT_BYTES).max(line.start));
    let to = text.floor_char_boundary(line.end.min(end + CONTEXT_BYTES));
    let [before, marked, after] = [from..start, start..end, end..to]
        .map(|part| text[part].replace(|c| c != '\t' && is_unprintable(c), "\u{fffd}"));

    let name = printable(&input.name);
    let mut title = match annotation.severity {
        Severity::Error => Level::ERROR.primary_title(annotation.message),
        _ => Level::WARNING.primary_title(annotation.message),
    };
    let mut footers = Vec::new();
    if let Some([field, fix]) = finding {
        title = title.id(annotation.rule);
        footers = vec![Level::NOTE.message(field), Level::HELP.message(fix)];
    }
    let mut group = Group::with_title(title);
    let caret = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
    let snippet = Snippet::source([before, marked, after].concat())
        .line_start(position.line)
        .annotation(caret);
    let origin = Origin::path(&*name)
        .line(position.line)
        .char_column(position.column);
    group = match (shows_source, from == line.start) {
        (true, true) => group.element(snippet.path(&*name)),
        // The snippet would count its column from where it was cut.
        (true, false) => group.element(origin).element(snippet),
        (false, _) => group.element(origin),
    };
    Renderer::styled().render(&[group.elements(footers)])
}
