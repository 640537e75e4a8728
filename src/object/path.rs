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

/// Field names joined by dots. `[]` after a name stands for each item of that list, and the name `*` for each entry of a map.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct PathPattern(Vec<Segment>);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Segment {
    Field(String),
    EachItem,
    EachEntry,
}

/// One place in an object that a path leads to. The value there may be absent.
#[derive(Debug, Clone)]
pub struct Place<'a> {
    path: &'a PathPattern,
    /// For each list or `*` on the way: the item's position, and what names it.
    items: Vec<(usize, ItemName<'a>)>,
    /// The last list item on the way, or else the object.
    pub item: &'a Json<'a>,
    /// The map that holds `value`.
    pub parent: &'a Json<'a>,
    pub value: &'a Json<'a>,
}

#[derive(Debug, Clone, Copy)]
enum ItemName<'a> {
    Key(&'a str),
    /// Of a list item, and not looked up until it is wanted.
    In(&'a Json<'a>, Option<&'a PathPattern>),
}

impl Segment {
    fn name(&self) -> Option<&str> {
        match self {
            Self::Field(name) => Some(name),
            Self::EachItem | Self::EachEntry => None,
        }
    }

    fn is_wildcard(&self) -> bool {
        self.name().is_none()
    }
}

impl PathPattern {
    /// For paths written in the code.
    pub fn of(dotted: &str) -> Self {
        let segments = dotted
            .split('.')
            .flat_map(|part| match part.strip_suffix("[]") {
                Some(name) => vec![Segment::Field(name.to_owned()), Segment::EachItem],
                None if part == "*" => vec![Segment::EachEntry],
                None => vec![Segment::Field(part.to_owned())],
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
        Self([&self.0[..], &[Segment::Field(field.to_owned())]].concat())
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

    /// List items are named by `name`, and those of the last list by `key` if there is one.
    pub fn places<'a>(&'a self, object: &'a Json<'a>, key: Option<&'a Self>) -> Vec<Place<'a>> {
        self.places_where(object, key, &|_| true)
    }

    /// Those whose value passes `test`. The others cost no allocation.
    pub fn places_where<'a>(
        &'a self,
        object: &'a Json<'a>,
        key: Option<&'a Self>,
        test: &dyn Fn(&Json) -> bool,
    ) -> Vec<Place<'a>> {
        let mut search = Search {
            path: self,
            key,
            test,
            items: Vec::new(),
            found: Vec::new(),
        };
        search.descend(&self.0, object, object, object);
        search.found
    }
}

struct Search<'a, 't> {
    path: &'a PathPattern,
    key: Option<&'a PathPattern>,
    test: &'t dyn Fn(&Json) -> bool,
    items: Vec<(usize, ItemName<'a>)>,
    found: Vec<Place<'a>>,
}

impl<'a> Search<'a, '_> {
    fn descend(
        &mut self,
        steps: &[Segment],
        item: &'a Json<'a>,
        parent: &'a Json<'a>,
        value: &'a Json<'a>,
    ) {
        match steps.split_first() {
            None if (self.test)(value) => self.found.push(Place {
                path: self.path,
                items: self.items.clone(),
                item,
                parent,
                value,
            }),
            Some((Segment::Field(name), rest)) if value.is_map() => {
                self.descend(rest, item, value, value.get(name));
            }
            None | Some((Segment::Field(_), _)) => {}
            Some((Segment::EachItem, rest)) => {
                let key = self.key.filter(|_| !rest.iter().any(Segment::is_wildcard));
                for (index, item) in value.items().iter().enumerate() {
                    self.items.push((index, ItemName::In(item, key)));
                    self.descend(rest, item, parent, item);
                    self.items.pop();
                }
            }
            Some((Segment::EachEntry, rest)) => {
                for (index, (key, item)) in value.entries().iter().enumerate() {
                    self.items.push((index, ItemName::Key(key)));
                    self.descend(rest, item, value, item);
                    self.items.pop();
                }
            }
        }
    }
}

impl<'a> Place<'a> {
    pub fn field(&self) -> FieldPath {
        self.follow(self.path)
    }

    /// The field `name` beside this one.
    pub fn sibling(&self, name: &str) -> FieldPath {
        self.follow(&self.path.sibling(name))
    }

    /// `path`, through the list items that lead here.
    pub fn follow(&self, path: &PathPattern) -> FieldPath {
        let mut items = self.items.iter();
        let steps = path.0.iter();
        steps.fold(FieldPath::default(), |path, step| match step.name() {
            Some(name) => path.field(name),
            None => match items.next() {
                Some((_, ItemName::Key(key))) => path.field(key),
                item => path.index(item.map_or(0, |(index, _)| *index)),
            },
        })
    }

    /// The value at `path` in `object`, likewise.
    pub fn value_along(&self, path: &PathPattern, object: &'a Json<'a>) -> &'a Json<'a> {
        let mut items = self.items.iter();
        let value = path
            .0
            .iter()
            .try_fold(object, |value, step| match step.name() {
                Some(name) => value.entry(name),
                None => match items.next()? {
                    (_, ItemName::Key(key)) => value.entry(key),
                    (index, ItemName::In(..)) => value.items().get(*index),
                },
            });
        value.unwrap_or(&Json::Null)
    }

    /// Tells this place in another version of the object: by names, not by positions.
    pub fn identity(&self) -> Identity {
        let start = Identity::of(&self.path.0);
        self.items
            .iter()
            .fold(start, |outer, (_, name)| outer.named(&name.spelled()))
    }

    /// The name of the innermost list item, or none if the path has no list.
    pub fn set_name(&self) -> Option<Cow<'a, str>> {
        self.items.last().map(|(_, name)| name.spelled())
    }
}

impl<'a> ItemName<'a> {
    fn spelled(self) -> Cow<'a, str> {
        match self {
            Self::Key(key) => key.into(),
            Self::In(item, key) => {
                match key.map_or_else(|| item.get("name"), |key| key.value_in(item)) {
                    Json::Number(number) => number.to_string().into(),
                    name => name.text().into(),
                }
            }
        }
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
