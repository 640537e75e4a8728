//! Paths into an object, such as `spec.nodeSets[].podTemplate`.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::object::json::Json;
use crate::text::quoted;

const MAX_FIELDS: usize = 16;

/// Field names joined by dots. `[]` after a name stands for each item of that list, and the name `*` for each entry of a map.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct PathPattern(Vec<Segment>);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Segment {
    /// Shared, since the catalog's paths are made from each other by the thousand.
    Field(Arc<str>),
    EachItem,
    EachEntry,
}

impl Segment {
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Field(name) => Some(name),
            Self::EachItem | Self::EachEntry => None,
        }
    }

    pub(super) fn is_wildcard(&self) -> bool {
        self.name().is_none()
    }
}

impl PathPattern {
    /// For paths written in the code.
    pub fn of(dotted: &str) -> Self {
        let segments = dotted
            .split('.')
            .flat_map(|part| match part.strip_suffix("[]") {
                Some(name) => vec![Segment::Field(name.into()), Segment::EachItem],
                None if part == "*" => vec![Segment::EachEntry],
                None => vec![Segment::Field(part.into())],
            });
        Self(segments.collect())
    }

    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(Segment::name)
    }

    /// The fields up to the first `*`, under which all has to be read.
    pub fn fixed_fields(&self) -> impl Iterator<Item = &str> {
        let fixed = self
            .0
            .iter()
            .take_while(|step| **step != Segment::EachEntry);
        fixed.filter_map(Segment::name)
    }

    pub fn then(&self, field: &str) -> Self {
        Self([&self.0[..], &[Segment::Field(field.into())]].concat())
    }

    pub fn each_item(&self) -> Self {
        Self([&self.0[..], &[Segment::EachItem]].concat())
    }

    pub fn join(&self, inner: &Self) -> Self {
        Self([&self.0[..], &inner.0].concat())
    }

    /// The path of the items of each list on the way, the outermost first.
    pub fn items(&self) -> impl Iterator<Item = Self> {
        let ends = (1..=self.0.len()).filter(|end| self.0[end - 1].is_wildcard());
        ends.map(|end| Self(self.0[..end].to_vec()))
    }

    /// Each map on the way, the object itself first.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        let ends = (0..self.0.len()).filter(|end| !self.0[*end].is_wildcard());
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
        let fields = self.0.iter().take_while(|step| !step.is_wildcard());
        Self(fields.cloned().collect())
    }

    pub fn parent(&self) -> Self {
        Self(self.0[..self.0.len().saturating_sub(1)].to_vec())
    }

    /// The path of the field `name` beside this one.
    pub fn sibling(&self, name: &str) -> Self {
        self.parent().then(name)
    }

    /// How many steps the two have in common at their start.
    pub fn shared_steps(&self, other: &Self) -> usize {
        self.0
            .iter()
            .zip(&other.0)
            .take_while(|(a, b)| a == b)
            .count()
    }

    /// The value at the end of a path that leads through no list.
    pub fn value_in<'a>(&self, object: &'a Json<'a>) -> &'a Json<'a> {
        self.fields().fold(object, Json::get)
    }
}

impl TryFrom<String> for PathPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let path = Self::of(&text);
        if text.split('.').count() > MAX_FIELDS || !path.fields().all(is_field_name) {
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
                (0, Segment::EachEntry) => formatter.write_str("*"),
                (_, Segment::EachEntry) => formatter.write_str(".*"),
            })
    }
}

impl From<PathPattern> for String {
    fn from(path: PathPattern) -> Self {
        path.to_string()
    }
}
