//! Paths into an object, such as `spec.nodeSets[].podTemplate`.

use std::borrow::Cow;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::object::field::FieldPath;
use crate::object::identity::Identity;
use crate::object::json::Json;
use crate::text::quoted;

const MAX_FIELDS: usize = 16;

/// Field names joined by dots; `[]` after a name stands for each item of that list.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct PathPattern(Vec<Segment>);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Segment {
    Field(String),
    EachItem,
}

/// One place in an object that a path leads to. The value there may be absent.
#[derive(Debug, Clone)]
pub struct Place<'a> {
    path: &'a PathPattern,
    /// For each list on the way: the item's position, and what names it.
    items: Vec<(usize, &'a Json<'a>)>,
    /// The last list item on the way, or else the object.
    pub item: &'a Json<'a>,
    /// The map that holds `value`.
    pub parent: &'a Json<'a>,
    pub value: &'a Json<'a>,
}

impl PathPattern {
    /// For paths written in the code.
    pub fn of(dotted: &str) -> Self {
        let segments = dotted
            .split('.')
            .flat_map(|part| match part.strip_suffix("[]") {
                Some(name) => vec![Segment::Field(name.to_owned()), Segment::EachItem],
                None => vec![Segment::Field(part.to_owned())],
            });
        Self(segments.collect())
    }

    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|segment| match segment {
            Segment::Field(name) => Some(name.as_str()),
            Segment::EachItem => None,
        })
    }

    pub fn then(&self, field: &str) -> Self {
        Self([&self.0[..], &[Segment::Field(field.to_owned())]].concat())
    }

    pub fn join(&self, inner: &Self) -> Self {
        Self([&self.0[..], &inner.0].concat())
    }

    /// The path of the items of each list on the way, the outermost first.
    pub fn items(&self) -> impl Iterator<Item = Self> {
        let ends = (1..=self.0.len()).filter(|end| self.0[end - 1] == Segment::EachItem);
        ends.map(|end| Self(self.0[..end].to_vec()))
    }

    /// Each map on the way, the object itself first.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        let ends = (0..self.0.len()).filter(|end| self.0[*end] != Segment::EachItem);
        ends.map(|end| Self(self.0[..end].to_vec()))
    }

    pub fn is_within(&self, outer: &Self) -> bool {
        self.0.starts_with(&outer.0)
    }

    /// What follows `outer`, if this path starts with it.
    pub fn below(&self, outer: &Self) -> Option<Self> {
        Some(Self(self.0.strip_prefix(&outer.0[..])?.to_vec()))
    }

    pub fn last_item(&self) -> Option<Self> {
        self.items().last()
    }

    /// Up to the first list, which holds all that the rest leads to.
    pub fn outermost_value(&self) -> Self {
        let fields = self
            .0
            .iter()
            .take_while(|segment| **segment != Segment::EachItem);
        Self(fields.cloned().collect())
    }

    /// The path of the field `name` beside this one.
    pub fn sibling(&self, name: &str) -> Self {
        Self(self.0[..self.0.len().saturating_sub(1)].to_vec()).then(name)
    }

    /// The value at the end of a path that leads through no list.
    pub fn value_in<'a>(&self, object: &'a Json<'a>) -> &'a Json<'a> {
        self.fields().fold(object, Json::get)
    }

    /// Stands for the end of this path in an object that lacks the fields on the way.
    pub fn vacant_place(&self) -> Place<'_> {
        Place {
            path: self,
            items: Vec::new(),
            item: &Json::Null,
            parent: &Json::Null,
            value: &Json::Null,
        }
    }

    /// Whether there is any value at the end. Unlike [`Self::places`], it allocates nothing.
    pub fn leads_anywhere_in(&self, object: &Json) -> bool {
        leads_anywhere(&self.0, object)
    }

    /// List items are named by `name`, and those of the last list by `key` if there is one.
    pub fn places<'a>(&'a self, object: &'a Json<'a>, key: Option<&Self>) -> Vec<Place<'a>> {
        let start = Place {
            path: self,
            items: Vec::new(),
            item: object,
            parent: object,
            value: object,
        };
        let mut places = Vec::new();
        start.descend(&self.0, key, &mut places);
        places
    }
}

impl<'a> Place<'a> {
    fn descend(mut self, segments: &[Segment], key: Option<&PathPattern>, found: &mut Vec<Self>) {
        match segments.split_first() {
            None => found.push(self),
            Some((Segment::Field(name), rest)) if self.value.is_map() => {
                (self.parent, self.value) = (self.value, self.value.get(name));
                self.descend(rest, key, found);
            }
            Some((Segment::Field(_), _)) => {}
            Some((Segment::EachItem, rest)) => {
                // Most items of a long list, such as `env`, lead nowhere.
                let is_dead_end = |item: &Json| matches!(rest, [Segment::Field(name), _, ..] if item.get(name).is_null());
                for (index, value) in self
                    .value
                    .items()
                    .iter()
                    .enumerate()
                    .filter(|(_, item)| !is_dead_end(item))
                {
                    let mut item = Self {
                        item: value,
                        value,
                        ..self.clone()
                    };
                    let key_here = key.filter(|_| !rest.contains(&Segment::EachItem));
                    item.items.push((
                        index,
                        key_here.map_or(value.get("name"), |key| key.value_in(value)),
                    ));
                    item.descend(rest, key, found);
                }
            }
        }
    }

    pub fn field(&self) -> FieldPath {
        self.follow(self.path)
    }

    /// The field `name` beside this one.
    pub fn sibling(&self, name: &str) -> FieldPath {
        self.follow(&self.path.sibling(name))
    }

    /// `path`, through the list items that lead here.
    fn follow(&self, path: &PathPattern) -> FieldPath {
        let mut indexes = self.items.iter().map(|(index, _)| *index);
        let segments = path.0.iter();
        segments.fold(FieldPath::default(), |path, segment| match segment {
            Segment::Field(name) => path.field(name),
            Segment::EachItem => path.index(indexes.next().unwrap_or_default()),
        })
    }

    /// Tells this place in another version of the object: by names, not by positions.
    pub fn identity(&self) -> Identity {
        let start = Identity::of(&self.path.0);
        self.items
            .iter()
            .fold(start, |outer, (_, name)| outer.named(&spelled(name)))
    }

    /// The name of the innermost list item, or none if the path has no list.
    pub fn set_name(&self) -> Option<Cow<'a, str>> {
        self.items.last().map(|(_, name)| spelled(name))
    }
}

fn leads_anywhere(segments: &[Segment], value: &Json) -> bool {
    match segments.split_first() {
        _ if value.is_null() => false,
        None => true,
        Some((Segment::Field(name), rest)) => leads_anywhere(rest, value.get(name)),
        Some((Segment::EachItem, rest)) => {
            value.items().iter().any(|item| leads_anywhere(rest, item))
        }
    }
}

fn spelled<'a>(name: &'a Json) -> Cow<'a, str> {
    match name {
        Json::Number(number) => number.to_string().into(),
        _ => name.text().into(),
    }
}

impl TryFrom<String> for PathPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let path = Self::of(&text);
        if path.fields().count() > MAX_FIELDS || !path.fields().all(is_field_name) {
            return Err(format!(
                "{} is not a path: write up to {MAX_FIELDS} field names joined by dots, with [] \
                 after each list, such as spec.shards[].podTemplate",
                quoted(&text)
            ));
        }
        Ok(path)
    }
}

pub fn is_field_name(name: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
    !name.is_empty() && name.bytes().all(allowed)
}

impl fmt::Display for PathPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0
            .iter()
            .enumerate()
            .try_for_each(|segment| match segment {
                (0, Segment::Field(name)) => formatter.write_str(name),
                (_, Segment::Field(name)) => write!(formatter, ".{name}"),
                (_, Segment::EachItem) => formatter.write_str("[]"),
            })
    }
}

impl From<PathPattern> for String {
    fn from(path: PathPattern) -> Self {
        path.to_string()
    }
}
