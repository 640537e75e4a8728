//! Builds nodes from the YAML parser's events: anchors, merge keys and the limits on both.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_saphyr::granit_parser::{self as parser, Event, Parser, ScalarStyle, StrInput};

use super::allowance::{Allowance, push_within_limit};
use super::fault::{Fault, MAX_DEPTH, ReadError};
use super::node::{MapEntry, Node, Span, Value};
use super::scalar;
use crate::object::json::Json;

/// Aliases may make a document this many times larger than it is written: kubectl's own limit.
const MAX_EXPANSION: usize = 100;
const MAX_ALIASED_SIZE: usize = 1_000_000;
/// What is kept for an anchor, here and in the parser.
const BYTES_PER_ANCHOR: usize = 384;
/// The most repeated keys that are reported for one document.
const MOST_REPEATS: usize = 10;

/// Parses `text`, which starts at byte `offset` of the input.
pub fn parse<'a>(
    text: &'a str,
    offset: usize,
    allowance: &Allowance,
    repeats: &mut Vec<ReadError>,
) -> Result<Vec<Node<'a>>, ReadError> {
    let mut reader = YamlReader {
        events: Parser::new_from_str_with_options(text, parser::options! { emit_comments: false }),
        offset,
        allowance,
        repeats,
        anchors: HashMap::new(),
        written: 0,
        aliased: 0,
        deepest: 0,
    };
    let mut documents = Vec::new();
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return Ok(documents),
            (event, span) if event.is_node() => {
                push_within_limit(&mut documents, reader.node(event, span.clone(), 0)?, &span)?;
            }
            _ => {}
        }
    }
}

struct YamlReader<'a, 'l> {
    events: Parser<'a, StrInput<'a>>,
    offset: usize,
    allowance: &'l Allowance,
    repeats: &'l mut Vec<ReadError>,
    anchors: HashMap<usize, Anchored<'a>>,
    /// Sizes count one for each value, and one more for each 64 bytes of a string.
    written: usize,
    aliased: usize,
    /// The greatest depth inside the node that is being built.
    deepest: usize,
}

struct Anchored<'a> {
    node: Node<'a>,
    size: usize,
    height: usize,
}

impl<'a> YamlReader<'a, '_> {
    fn next(&mut self) -> Result<(Event<'a>, Span), ReadError> {
        let at =
            |marker: &parser::Marker| self.offset + marker.byte_offset().unwrap_or(marker.index());
        match self.events.next() {
            Some(Ok((event, span))) => Ok((event, at(&span.start)..at(&span.end))),
            Some(Err(error)) => {
                Err(Fault::Syntax(error.info()).at(at(error.marker())..at(error.marker())))
            }
            None => Ok((Event::StreamEnd, self.offset..self.offset)),
        }
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Node<'a>, ReadError> {
        if depth > MAX_DEPTH {
            return Err(Fault::TooDeep.at(span));
        }
        self.allowance.spend(1, &span)?;
        let anchor = event.anchor_id();
        let size_before = self.written + self.aliased;
        let deepest_before = std::mem::replace(&mut self.deepest, depth);
        self.written += 1;
        let value = match event {
            Event::Alias(anchor) => self.alias(anchor, &span, depth)?,
            Event::SequenceStart(..) => self.list(&span, depth)?,
            Event::MappingStart(..) => self.map(&span, depth)?,
            Event::Scalar(text, style, _, tag) => {
                self.written += text.len() / 64;
                let is_typed = |tag: &parser::Tag| {
                    matches!(tag.core_suffix(), Some("int" | "float" | "bool" | "null"))
                };
                match style {
                    ScalarStyle::Literal | ScalarStyle::Folded => Value::Block(text.into()),
                    _ if tag.map_or(style == ScalarStyle::Plain, |tag| is_typed(&tag)) => {
                        Value::Scalar(scalar::resolve(text))
                    }
                    _ => Value::Scalar(Json::String(text)),
                }
            }
            _ => return Err(Fault::Syntax("the document ends too early".to_owned()).at(span)),
        };
        self.allowance.spend_on(&value, &span)?;
        let node = Node { span, value };
        if let Some(anchor) = anchor {
            let bytes = BYTES_PER_ANCHOR + node.text(&[]).len();
            self.allowance.spend_bytes(bytes, &node.span)?;
            let anchored = Anchored {
                node: node.clone(),
                size: self.written + self.aliased - size_before,
                height: self.deepest - depth,
            };
            self.anchors.insert(anchor, anchored);
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, span: &Span, depth: usize) -> Result<Value<'a>, ReadError> {
        // An anchor is only known once its node is complete.
        let anchored = self
            .anchors
            .get(&anchor)
            .ok_or_else(|| Fault::AliasOfItself.at(span.clone()))?;
        self.aliased += anchored.size;
        self.deepest = depth + anchored.height;
        if self.aliased > MAX_ALIASED_SIZE.min(MAX_EXPANSION * self.written) {
            Err(Fault::AliasBomb.at(span.clone()))
        } else if self.deepest > MAX_DEPTH {
            Err(Fault::TooDeep.at(span.clone()))
        } else {
            self.allowance.spend(anchored.size, span)?;
            Ok(anchored.node.value.clone())
        }
    }

    fn list(&mut self, start: &Span, depth: usize) -> Result<Value<'a>, ReadError> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(Value::List(items.into())),
                (event, span) => {
                    push_within_limit(&mut items, self.node(event, span, depth + 1)?, start)?
                }
            }
        }
    }

    fn map(&mut self, start: &Span, depth: usize) -> Result<Value<'a>, ReadError> {
        let (mut entries, mut merged) = (Vec::new(), Vec::new());
        loop {
            let (event, key_span) = match self.next()? {
                (Event::MappingEnd, _) => break,
                key => key,
            };
            let is_merge = event.scalar() == Some(("<<", ScalarStyle::Plain));
            let key = key_text(self.node(event, key_span.clone(), depth + 1)?)?;
            let (event, span) = self.next()?;
            let node = self.node(event, span, depth + 1)?;
            match is_merge {
                true => push_within_limit(&mut merged, (key_span, node), start)?,
                false => push_within_limit(
                    &mut entries,
                    MapEntry {
                        key,
                        key_span,
                        node,
                    },
                    start,
                )?,
            }
        }
        entries = sorted(entries, self.repeats);
        if !merged.is_empty() {
            entries = merge(entries, &merged)?;
        }
        Ok(Value::Map(entries.into()))
    }
}

/// Of a repeated key the last value stays, as with kubectl.
pub fn sorted<'a>(
    mut entries: Vec<MapEntry<'a>>,
    repeats: &mut Vec<ReadError>,
) -> Vec<MapEntry<'a>> {
    entries.sort_by(|a, b| a.key.cmp(&b.key));
    entries.dedup_by(|again, kept| {
        let is_repeat = again.key == kept.key;
        if is_repeat {
            if repeats.len() < MOST_REPEATS {
                repeats.push(Fault::RepeatedKey(again.key.to_string()).at(again.key_span.clone()));
            }
            std::mem::swap(again, kept);
        }
        is_repeat
    });
    entries
}

/// As kubectl does it, and unlike the YAML standard, `<<` overrides the keys that stand before it.
fn merge<'a>(
    written: Vec<MapEntry<'a>>,
    merges: &[(Span, Node<'a>)],
) -> Result<Vec<MapEntry<'a>>, ReadError> {
    let mut placed: Vec<_> = written
        .into_iter()
        .map(|entry| (entry.key_span.start, entry))
        .collect();
    for (key_span, node) in merges {
        let sources = match &node.value {
            Value::List(items) => items,
            _ => std::slice::from_ref(node),
        };
        for source in sources {
            let Value::Map(entries) = &source.value else {
                return Err(Fault::BadMerge.at(node.span.clone()));
            };
            for entry in entries.iter() {
                push_within_limit(&mut placed, (key_span.start, entry.clone()), key_span)?;
            }
        }
    }
    // The sort is stable, so in a list of sources the first one wins.
    placed.sort_by(|(a_at, a), (b_at, b)| a.key.cmp(&b.key).then(b_at.cmp(a_at)));
    placed.dedup_by(|(_, later), (_, first)| later.key == first.key);
    Ok(placed.into_iter().map(|(_, entry)| entry).collect())
}

pub fn key_text(key: Node<'_>) -> Result<Cow<'_, str>, ReadError> {
    match key.value {
        Value::Scalar(Json::String(text)) => Ok(text),
        Value::Scalar(Json::Bool(flag)) => Ok(flag.to_string().into()),
        Value::Scalar(Json::Number(number)) => Ok(number.to_string().into()),
        Value::Scalar(_) => Ok("null".into()),
        Value::Block(text) => Ok(text.to_string().into()),
        Value::List(_) | Value::Map(_) => Err(Fault::CollectionAsKey.at(key.span)),
    }
}
