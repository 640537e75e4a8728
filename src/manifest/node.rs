//! A YAML value that remembers where it was written.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::object::field::FieldPath;
use crate::object::json::Json;
use crate::object::selection::Selection;

/// Bytes of the whole input.
pub type Span = Range<usize>;

#[derive(Debug, Clone)]
pub struct Node<'a> {
    pub span: Span,
    pub value: Value<'a>,
}

/// An alias shares its anchor's collection, so that a bomb stays small until it is refused.
#[derive(Debug, Clone)]
pub enum Value<'a> {
    Scalar(Json<'a>),
    /// A `|` or `>` scalar: a script or a file, which may well hold templates of its own.
    Block(Arc<str>),
    List(Arc<[Node<'a>]>),
    /// Sorted by key.
    Map(Arc<[MapEntry<'a>]>),
}

#[derive(Debug, Clone)]
pub struct MapEntry<'a> {
    pub key: Cow<'a, str>,
    pub key_span: Span,
    pub node: Node<'a>,
}

impl<'a> Node<'a> {
    pub fn entries(&self) -> &[MapEntry<'a>] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn items(&self) -> &[Self] {
        match &self.value {
            Value::List(items) => items,
            _ => &[],
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Scalar(Json::Null))
    }

    /// How many values it holds, with itself and the keys.
    pub fn size(&self) -> usize {
        let entries = self.entries().iter().map(|entry| 1 + entry.node.size());
        1 + entries
            .chain(self.items().iter().map(Self::size))
            .sum::<usize>()
    }

    pub fn entry(&self, key: &str) -> Option<&MapEntry<'a>> {
        let entries = self.entries();
        entries.get(
            entries
                .binary_search_by(|entry| (*entry.key).cmp(key))
                .ok()?,
        )
    }

    pub fn at(&self, path: &[&str]) -> Option<&Self> {
        path.iter()
            .try_fold(self, |node, key| Some(&node.entry(key)?.node))
    }

    /// The string at `path`, or `""`.
    pub fn text(&self, path: &[&str]) -> &str {
        match self.at(path).map(|node| &node.value) {
            Some(Value::Scalar(scalar)) => scalar.text(),
            Some(Value::Block(text)) => text,
            _ => "",
        }
    }

    pub fn to_json(&self, selection: &Selection) -> Json<'_> {
        match &self.value {
            Value::Scalar(Json::String(text)) => Json::String(Cow::Borrowed(text)),
            Value::Scalar(scalar) => scalar.clone(),
            Value::Block(text) => Json::String(Cow::Borrowed(text)),
            Value::List(items) => {
                Json::List(items.iter().map(|item| item.to_json(selection)).collect())
            }
            Value::Map(entries) => {
                let selected = entries.iter().filter_map(|MapEntry { key, node, .. }| {
                    Some((Cow::Borrowed(&**key), node.to_json(selection.field(key)?)))
                });
                Json::map(selected.collect())
            }
        }
    }

    /// Whether `field` is there, and is not null.
    pub fn sets(&self, field: &FieldPath) -> bool {
        let (node, _, rest) = self.towards(field);
        rest.is_empty() && !node.is_null()
    }

    /// The string at `field`, or the one that stands where the way to it needs a collection.
    pub fn text_towards(&self, field: &FieldPath) -> &str {
        self.towards(field).0.text(&[])
    }

    /// The last node on the way to `field`, its key, and the rest of the way.
    fn towards<'f>(&self, field: &'f FieldPath) -> (&Self, Option<Span>, &'f str) {
        let (mut node, mut key_span, mut rest) = (self, None, field.as_str());
        while let Some((segment, after)) = next_segment(rest) {
            let item = segment
                .parse()
                .ok()
                .and_then(|index: usize| node.items().get(index));
            (node, key_span) = match (item, node.entry(segment)) {
                (Some(item), _) => (item, None),
                (None, Some(entry)) => (&entry.node, Some(entry.key_span.clone())),
                (None, None) => break,
            };
            rest = after;
        }
        (node, key_span, rest)
    }

    /// Where to point for `field`: at its value, its key, or the nearest thing around it that exists.
    pub fn locate(&self, field: &FieldPath, blames_key: bool) -> Span {
        let (node, key_span, rest) = self.towards(field);
        let is_written_scalar = matches!(node.value, Value::Scalar(_)) && !node.span.is_empty();
        match key_span {
            Some(key) if blames_key || !rest.is_empty() || !is_written_scalar => key,
            _ => {
                let keys = node.entries().iter().map(|entry| &entry.key_span);
                let first_key = keys
                    .filter(|key| key.start >= node.span.start)
                    .min_by_key(|key| key.start);
                first_key.unwrap_or(&node.span).clone()
            }
        }
    }

    /// The first string outside block scalars that `is_wanted`.
    pub fn find_string(&self, is_wanted: fn(&str) -> bool) -> Option<Span> {
        if let Value::Scalar(scalar) = &self.value {
            return is_wanted(scalar.text()).then(|| self.span.clone());
        }
        let children = self
            .items()
            .iter()
            .chain(self.entries().iter().map(|entry| &entry.node));
        children
            .filter_map(|child| child.find_string(is_wanted))
            .min_by_key(|span| span.start)
    }
}

fn next_segment(path: &str) -> Option<(&str, &str)> {
    if let Some(bracketed) = path.strip_prefix('[') {
        return bracketed.split_once(']');
    }
    let path = path.strip_prefix('.').unwrap_or(path);
    let end = path.find(['.', '[']).unwrap_or(path.len());
    (end > 0).then(|| path.split_at(end))
}
