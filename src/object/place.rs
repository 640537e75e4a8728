//! Where a path leads in one object.

use std::borrow::Cow;

use super::field::FieldPath;
use super::identity::Identity;
use super::json::Json;
use super::names::MAX_NAME_LENGTH;
use super::path::{PathPattern, Segment};
use crate::text::clipped;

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

impl PathPattern {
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
        search.descend(self.segments(), object, object, object);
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
        let steps = path.segments().iter();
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
            .segments()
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
        let start = Identity::of(self.path.segments());
        self.items
            .iter()
            .fold(start, |outer, (_, name)| outer.named(&name.spelled()))
    }

    /// The position and the name of each list item on the way, the outermost first.
    pub fn items(&self) -> impl Iterator<Item = (usize, Cow<'a, str>)> {
        let items = self.items.iter();
        items.map(|(position, name)| (*position, name.spelled()))
    }

    /// Their names, in which a position stands for one that is missing.
    pub fn names(&self) -> Vec<String> {
        let name = |(position, name): (usize, Cow<str>)| match &*name {
            "" => position.to_string(),
            name => clipped(name, MAX_NAME_LENGTH).into_owned(),
        };
        self.items().map(name).collect()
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
