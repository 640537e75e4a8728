//! A JSON tree that borrows its strings from the request.

use std::borrow::Cow;

use serde::ser::{Serialize, Serializer};
use serde_json::Number;

use crate::text::quoted;

/// A JSON value. Reading never fails: what is absent or of another type reads as empty.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Json<'a> {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(Cow<'a, str>),
    List(Vec<Json<'a>>),
    /// Sorted by key, without repeats. Build it with [`Json::map`].
    Map(Vec<Member<'a>>),
}

pub type Member<'a> = (Cow<'a, str>, Json<'a>);

static NULL: Json<'static> = Json::Null;

impl<'a> Json<'a> {
    /// Of a repeated key the last value counts, as it does for the API server.
    pub fn map(mut entries: Vec<Member<'a>>) -> Self {
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.reverse();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|later, first| later.0 == first.0);
        }
        Self::Map(entries)
    }

    /// The value under `key`, even if that is null.
    pub fn entry(&self, key: &str) -> Option<&Self> {
        const SCAN_UP_TO: usize = 12;
        let entries = self.entries();
        let index = if entries.len() <= SCAN_UP_TO {
            entries.iter().position(|(name, _)| name == key)
        } else {
            entries.binary_search_by(|(name, _)| (**name).cmp(key)).ok()
        };
        entries.get(index?).map(|(_, value)| value)
    }

    pub fn get(&self, key: &str) -> &Self {
        self.entry(key).unwrap_or(&NULL)
    }

    pub fn at(&self, path: &[&str]) -> &Self {
        path.iter().fold(self, |value, key| value.get(key))
    }

    /// With `value` at `path`. What is no map on the way becomes one.
    pub fn with(self, path: &[&'a str], value: Self) -> Self {
        let Some((key, rest)) = path.split_first() else {
            return value;
        };
        let inner = self.get(key).clone().with(rest, value);
        let mut entries = match self {
            Self::Map(entries) => entries,
            _ => Vec::new(),
        };
        entries.push(((*key).into(), inner));
        Self::map(entries)
    }

    pub fn entries(&self) -> &[Member<'a>] {
        match self {
            Self::Map(entries) => entries,
            _ => &[],
        }
    }

    /// The entries whose values are strings, as in labels and annotations.
    pub fn string_entries(&self) -> impl Iterator<Item = (&str, &str)> {
        let entries = self.entries().iter();
        entries.filter_map(|(key, value)| Some((&**key, value.as_str()?)))
    }

    pub fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_u64(&self) -> Option<u64> {
        match self {
            Self::Number(number) => number.as_u64(),
            _ => None,
        }
    }

    /// The string, or `""`: Kubernetes makes no difference between absent and empty.
    pub fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    pub fn is_map(&self) -> bool {
        matches!(self, Self::Map(_))
    }

    /// Null, or containers with nothing else inside: what a Go client writes for an unset struct.
    pub fn is_vacant(&self) -> bool {
        match self {
            Self::Null => true,
            Self::List(items) => items.is_empty(),
            Self::Map(entries) => entries.iter().all(|(_, value)| value.is_vacant()),
            _ => false,
        }
    }

    /// The value as a message names it: "a list", "the boolean false".
    pub fn describe(&self) -> String {
        match self {
            Self::Null => "empty".to_owned(),
            Self::Bool(value) => format!("the boolean {value}"),
            Self::Number(value) => format!("the number {value}"),
            Self::String(value) => format!("the string {}", quoted(value)),
            Self::List(_) => "a list".to_owned(),
            Self::Map(_) => "an object".to_owned(),
        }
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => value.serialize(serializer),
            Self::Number(value) => value.serialize(serializer),
            Self::String(value) => value.serialize(serializer),
            Self::List(items) => items.serialize(serializer),
            Self::Map(entries) => serializer.collect_map(entries.iter().map(|(k, v)| (k, v))),
        }
    }
}

impl From<serde_json::Value> for Json<'static> {
    fn from(value: serde_json::Value) -> Self {
        use serde_json::Value;
        match value {
            Value::Null => Self::Null,
            Value::Bool(value) => Self::Bool(value),
            Value::Number(value) => Self::Number(value),
            Value::String(value) => Self::String(value.into()),
            Value::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Value::Object(map) => {
                Self::map(map.into_iter().map(|(k, v)| (k.into(), v.into())).collect())
            }
        }
    }
}
