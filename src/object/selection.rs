//! Reads chosen fields of a JSON document in one pass, and skips the rest without allocating.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Number;

use super::json::{Json, Member};

/// The most values that one document may hold in its selected fields. It bounds the tree's memory.
pub const MAX_VALUES: usize = 400_000;

/// Which parts of a document to keep. A selection of fields applies to each item of a list.
#[derive(Debug, Clone, PartialEq)]
pub enum Selection {
    All,
    Fields(Vec<(String, Selection)>),
}

/// Decides field by field what to keep.
pub trait Select {
    /// What to keep of the field `key`, given what was kept of those before it in its map.
    fn select(&self, key: &str, before: &[Member]) -> Option<&dyn Select>;
}

impl Select for Selection {
    fn select(&self, key: &str, _: &[Member]) -> Option<&dyn Select> {
        Some(self.field(key)?)
    }
}

pub fn parse<'a>(selection: &dyn Select, json: &'a [u8]) -> serde_json::Result<Json<'a>> {
    let json = str::from_utf8(json).map_err(de::Error::custom)?;
    let mut deserializer = serde_json::Deserializer::from_str(json);
    let tree = read(selection, &mut deserializer)?;
    deserializer.end()?;
    Ok(tree)
}

pub fn read<'a, D: Deserializer<'a>>(
    selection: &dyn Select,
    deserializer: D,
) -> Result<Json<'a>, D::Error> {
    let values_left = &Cell::new(MAX_VALUES);
    Reader {
        selection,
        values_left,
    }
    .deserialize(deserializer)
}

impl Selection {
    /// Keeps everything under each of the dotted `paths`.
    pub fn of(paths: &[&str]) -> Self {
        let mut selection = Self::Fields(Vec::new());
        for path in paths {
            selection.keep(path.split('.'));
        }
        selection
    }

    pub fn keep<'p>(&mut self, path: impl IntoIterator<Item = &'p str>) {
        self.set(path, Self::All);
    }

    /// Puts `inner` at `path`, unless that is kept whole already.
    pub fn set<'p>(&mut self, path: impl IntoIterator<Item = &'p str>, inner: Self) {
        let mut here = self;
        for key in path {
            let Self::Fields(fields) = here else { return };
            let known = fields.iter().position(|(name, _)| name == key);
            let index = known.unwrap_or_else(|| {
                fields.push((key.to_owned(), Self::Fields(Vec::new())));
                fields.len() - 1
            });
            here = &mut fields[index].1;
        }
        *here = inner;
    }

    pub fn parse<'a>(&self, json: &'a [u8]) -> serde_json::Result<Json<'a>> {
        parse(self, json)
    }

    pub fn field(&self, key: &str) -> Option<&Self> {
        match self {
            Self::All => Some(self),
            Self::Fields(fields) => fields.iter().find(|(name, _)| name == key).map(|f| &f.1),
        }
    }
}

#[derive(Clone, Copy)]
struct Reader<'s> {
    selection: &'s dyn Select,
    values_left: &'s Cell<usize>,
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> DeserializeSeed<'a> for Reader<'_> {
    type Value = Json<'a>;

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<Json<'a>, D::Error> {
        let Some(left) = self.values_left.get().checked_sub(1) else {
            return Err(de::Error::custom(format_args!(
                "more than {MAX_VALUES} values in the fields that doorward reads"
            )));
        };
        self.values_left.set(left);
        deserializer.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for Reader<'_> {
    type Value = Json<'a>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Json<'a>, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Json<'a>, E> {
        Ok(Json::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Json<'a>, E> {
        Ok(Json::Number(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Json<'a>, E> {
        Ok(Json::Number(value.into()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Json<'a>, E> {
        Ok(Number::from_f64(value).map_or(Json::Null, Json::Number))
    }

    fn visit_borrowed_str<E>(self, value: &'a str) -> Result<Json<'a>, E> {
        Ok(Json::String(Cow::Borrowed(value)))
    }

    fn visit_str<E>(self, value: &str) -> Result<Json<'a>, E> {
        Ok(Json::String(Cow::Owned(value.to_owned())))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<Json<'a>, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(self)? {
            items.push(item);
        }
        Ok(Json::List(items))
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Json<'a>, A::Error> {
        let mut entries = Vec::new();
        while let Some(Key(key)) = map.next_key()? {
            match self.selection.select(&key, &entries) {
                Some(selection) => {
                    entries.push((key, map.next_value_seed(Self { selection, ..self })?));
                }
                None => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(Json::map(entries))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn keeps_the_selected_fields_of_every_list_item() {
        let text = br#"{"z":1,"a":[{"b":{"c":"\u00e9"},"x":[[2]]},7],"a2":null}"#;
        let tree = Selection::of(&["a.b"]).parse(text).unwrap();
        assert_eq!(tree, json!({"a": [{"b": {"c": "é"}}, 7]}).into());
    }

    #[test]
    fn a_whole_subtree_wins_over_its_parts_in_either_order() {
        assert_eq!(Selection::of(&["a", "a.b"]), Selection::of(&["a.b", "a"]));
    }

    #[test]
    fn the_last_of_a_repeated_key_counts() {
        let tree = Selection::All.parse(br#"{"a":1,"b":0,"a":2}"#).unwrap();
        assert_eq!(tree, json!({"a": 2, "b": 0}).into());
    }

    #[test]
    fn only_selected_values_count_towards_the_limit() {
        let text = format!(r#"{{"a":[{}0]}}"#, "0,".repeat(MAX_VALUES));
        assert!(Selection::of(&["b"]).parse(text.as_bytes()).is_ok());
        let error = Selection::of(&["a"]).parse(text.as_bytes()).unwrap_err();
        assert!(error.to_string().contains("more than 400000 values"));
    }
}
