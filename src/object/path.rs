//! Paths into an object, such as `spec.nodeSets[].podTemplate`.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::object::field::FieldPath;
use crate::object::identity::Identity;
use crate::object::json::Json;
use crate::text::quoted;

const MAX_SEGMENTS: usize = 16;

/// Field names joined by dots; `[]` after a name stands for each item of that list.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct PathPattern(Vec<Segment>);

#[derive(Debug, Clone, PartialEq, Hash)]
pub enum Segment {
    Field(String),
    EachItem,
}

/// One place in an object that a path leads to. The value there may be absent.
#[derive(Debug, Clone)]
pub struct Place<'a> {
    path: &'a PathPattern,
    /// For each list on the way: the item's position, and its `name` if it has one.
    items: Vec<(usize, &'a str)>,
    /// The map that holds `value`.
    pub parent: &'a Json<'a>,
    pub value: &'a Json<'a>,
}

impl PathPattern {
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
            parent: &Json::Null,
            value: &Json::Null,
        }
    }

    pub fn places<'a>(&'a self, object: &'a Json<'a>) -> Vec<Place<'a>> {
        let start = Place {
            path: self,
            items: Vec::new(),
            parent: object,
            value: object,
        };
        let mut places = Vec::new();
        start.descend(&self.0, &mut places);
        places
    }
}

impl<'a> Place<'a> {
    fn descend(mut self, segments: &[Segment], found: &mut Vec<Self>) {
        match segments.split_first() {
            None => found.push(self),
            Some((Segment::Field(name), rest)) if self.value.is_map() => {
                (self.parent, self.value) = (self.value, self.value.get(name));
                self.descend(rest, found);
            }
            Some((Segment::Field(_), _)) => {}
            Some((Segment::EachItem, rest)) => {
                for (index, value) in self.value.items().iter().enumerate() {
                    let mut item = Self {
                        value,
                        ..self.clone()
                    };
                    item.items.push((index, value.get("name").text()));
                    item.descend(rest, found);
                }
            }
        }
    }

    pub fn field(&self) -> FieldPath {
        let mut indexes = self.items.iter().map(|(index, _)| *index);
        let segments = self.path.0.iter();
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
            .fold(start, |outer, (_, name)| outer.named(name))
    }

    /// The name of the innermost list item, or none if the path has no list.
    pub fn set_name(&self) -> Option<&'a str> {
        self.items.last().map(|(_, name)| *name)
    }
}

impl TryFrom<String> for PathPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut segments = Vec::new();
        for part in text.split('.') {
            let name = part.strip_suffix("[]").unwrap_or(part);
            if !is_field_name(name) || segments.len() >= MAX_SEGMENTS {
                return Err(format!(
                    "{} is not a path: write up to {MAX_SEGMENTS} field names joined by dots, with [] \
                     after each list, such as spec.shards[].podTemplate",
                    quoted(&text)
                ));
            }
            segments.push(Segment::Field(name.to_owned()));
            if name != part {
                segments.push(Segment::EachItem);
            }
        }
        Ok(Self(segments))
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
