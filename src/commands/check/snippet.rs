//! A message with its source line and a caret, as a compiler prints it.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::inputs::Input;
use crate::manifest::Span;
use crate::text::{is_unprintable, printable};

/// How much of a line to show on each side; minified JSON is one line.
const CONTEXT_BYTES: usize = 100;

pub struct Message<'a> {
    pub level: Level<'a>,
    pub rule: Option<&'a str>,
    pub title: &'a str,
    pub span: Span,
    pub shows_source: bool,
    /// Each with its level.
    pub footers: &'a [(Level<'a>, &'a str)],
}

pub fn render(input: &Input, message: Message) -> String {
    let (text, position) = (
        input.source.text(),
        input.source.position(message.span.start),
    );
    let line =
        (input.source).line_up_to(message.span.start..message.span.start + 2 * CONTEXT_BYTES);
    let start = text.floor_char_boundary(message.span.start.clamp(line.start, line.end));
    let end = text.floor_char_boundary(
        message
            .span
            .end
            .clamp(start, line.end.min(start + CONTEXT_BYTES)),
    );
    let from = text.ceil_char_boundary(start.saturating_sub(CONTEXT_BYTES).max(line.start));
    let to = text.floor_char_boundary(line.end.min(end + CONTEXT_BYTES));
    let [before, marked, after] = [from..start, start..end, end..to]
        .map(|part| text[part].replace(|c| c != '\t' && is_unprintable(c), "\u{fffd}"));

    let name = printable(&input.name);
    let mut title = message.level.primary_title(message.title);
    if let Some(rule) = message.rule {
        title = title.id(rule);
    }
    let mut group = Group::with_title(title);
    let caret = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
    let snippet = Snippet::source([before, marked, after].concat())
        .line_start(position.line)
        .annotation(caret);
    let origin = Origin::path(&*name)
        .line(position.line)
        .char_column(position.column);
    group = match (message.shows_source, from == line.start) {
        (true, true) => group.element(snippet.path(&*name)),
        // The snippet would count its column from where it was cut.
        (true, false) => group.element(origin).element(snippet),
        (false, _) => group.element(origin),
    };
    let footers = message
        .footers
        .iter()
        .map(|(level, text)| level.clone().message(*text));
    Renderer::styled().render(&[group.elements(footers)])
}
