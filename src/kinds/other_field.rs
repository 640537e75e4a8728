//! Fields outside the claims on which the volumes depend. The doc comments become the JSON Schema's
//! descriptions.

use std::collections::BTreeMap;
use std::ops::Not;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::condition::Condition;
use super::on_change::Outcome;
use crate::object::checked::FieldName;
use crate::object::field::FieldPath;
use crate::object::json::Json;
use crate::object::keys::{LAST_APPLIED_ANNOTATION, OWN_PREFIX};
use crate::object::metadata::name_of;
use crate::object::path::PathPattern;
use crate::object::place::Place;
use crate::text::{quoted, short_digest};

const UNSET: &str = "unset";

/// A field outside the claims, and what the operator does with the volumes when it changes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct OtherField {
    /// A path, whose value may change; one that ends in `[]`, whose named items may go; or a condition with `=` or `!`, which may start or stop to hold.
    pub field: Condition,
    pub outcome: Outcome,
    /// The value of a field that is not set, or the only item of an empty list, from `{name}`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
    /// The field counts shards, so a larger number is harmless.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_count: bool,
    /// A list beside the count, whose length counts if it is larger.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub or_items_of: Option<FieldName>,
    /// When the change is harmless though the object does not show it. With this, doorward only warns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unless: Option<String>,
}

pub struct FieldChange {
    pub field: FieldPath,
    /// This says what changes, in the same words whatever defaults are filled in.
    pub what: String,
}

impl OtherField {
    pub fn path(&self) -> PathPattern {
        self.field.path()
    }

    /// Gives the fields that it reads, with the names of the list items on the way.
    pub fn fields(&self) -> Vec<PathPattern> {
        let path = self.path();
        let mut fields = Vec::from_iter(path.items().map(|item| item.then("name")));
        let list = self.or_items_of.iter().map(|list| path.sibling(list));
        fields.extend(list.chain(self.is_of_items().not().then_some(path.clone())));
        fields
    }

    /// Whether only the value's presence counts.
    pub fn asks_if_set(&self) -> bool {
        self.field.is_negated() && self.field.value().is_none()
    }

    /// Whether a change leaves some of the volumes in use.
    pub fn is_partial(&self) -> bool {
        self.is_count || self.path().last_item().is_some()
    }

    pub fn changes(&self, old: &Json, new: &Json) -> Vec<FieldChange> {
        let (path, name) = (self.path(), name_of(new));
        let items = path.last_item().unwrap_or_default();
        let [before, after] = [old, new].map(|version| {
            let places = items.places(version, None).into_iter();
            BTreeMap::from_iter(places.map(|place| (place.names(), place)))
        });
        if self.is_of_items() {
            return self.removed_items(&before, &after);
        }
        let kept = before
            .iter()
            .filter_map(|(names, old)| Some((names, old, after.get(names)?)));
        let changes = kept.filter_map(|(names, old, new)| {
            let [from, to] = [old, new].map(|place| self.value(&items, place.value, name));
            let counts = [&from, &to].map(|count| count.parse::<u64>().ok());
            let grows = self.is_count && matches!(counts, [Some(from), Some(to)] if to > from);
            let of = String::from_iter(names.last().map(|name| format!(" of {}", quoted(name))));
            let field = self.field.field();
            (from != to && !grows).then(|| FieldChange {
                field: new.follow(&path),
                what: format!("{field}{of} changes from {from} to {to}"),
            })
        });
        changes.collect()
    }

    /// Spells the value in `item`, which is the object or an item of the list `items`.
    pub fn value(&self, items: &PathPattern, item: &Json, name: &str) -> String {
        let follow = |path: &PathPattern| path.below(items).unwrap_or_default().value_in(item);
        if self.field.is_negated() || self.field.value().is_some() {
            let is_met = self.field.holds(follow) != self.field.is_negated();
            return match (self.field.value(), is_met) {
                (Some(value), true) => value.to_owned(),
                (Some(value), false) => format!("other than {value}"),
                (None, true) => "set".to_owned(),
                (None, false) => UNSET.to_owned(),
            };
        }
        let list = self.or_items_of.as_ref();
        let length = list.map_or(0, |list| follow(&self.path().sibling(list)).items().len());
        let default = self.default.as_ref().map(|it| it.replace("{name}", name));
        match self.field.value_by(follow) {
            value if self.is_count => match count(value).max(length as u64) {
                0 => default.unwrap_or(UNSET.to_owned()),
                count => count.to_string(),
            },
            value => match (content(value), default) {
                (Some(text), _) => text,
                (None, Some(default)) => quoted(&default),
                (None, None) => UNSET.to_owned(),
            },
        }
    }

    fn is_of_items(&self) -> bool {
        self.path().last_item() == Some(self.path())
    }

    /// An item without a name is told by its position, so a count covers it.
    fn removed_items(
        &self,
        before: &BTreeMap<Vec<String>, Place>,
        after: &BTreeMap<Vec<String>, Place>,
    ) -> Vec<FieldChange> {
        let implied = |all: &BTreeMap<_, _>| {
            let name = self.default.clone().filter(|_| all.is_empty());
            name.map(|name| vec![name])
        };
        let named = before
            .iter()
            .filter(|(_, it)| !it.value.get("name").is_null());
        let named = named.map(|(names, _)| names.clone()).chain(implied(before));
        let gone =
            named.filter(|it| !after.contains_key(it) && implied(after).as_ref() != Some(it));
        let list = self.path().parent();
        let change = |names: Vec<String>| FieldChange {
            field: FieldPath::new(&list.outermost_value().to_string()),
            what: format!("{} is no longer in {list}", quoted(&names.join("/"))),
        };
        gone.map(change).collect()
    }
}

fn count(value: &Json) -> u64 {
    match value {
        Json::Number(count) => count.as_u64().unwrap_or_default(),
        _ => 0,
    }
}

/// Gives none for a value that is unset.
fn content(value: &Json) -> Option<String> {
    match value {
        Json::String(text) => (!text.is_empty()).then(|| quoted(text)),
        Json::Bool(flag) => Some(quoted(&flag.to_string())),
        Json::Number(number) => Some(quoted(&number.to_string())),
        _ => {
            let mut text = String::new();
            spell(value, &mut text);
            (!text.is_empty()).then(|| format!("content {}", short_digest(text.as_bytes())))
        }
    }
}

/// What is empty is left out, and so are the keys that kubectl and doorward add by themselves.
fn spell(value: &Json, text: &mut String) {
    let is_added = |key: &str| key.starts_with(OWN_PREFIX) || key == LAST_APPLIED_ANNOTATION;
    let items = value.items().iter().map(|item| ("", item));
    let entries = value.entries().iter().map(|(key, value)| (&**key, value));
    for (key, inner) in items.chain(entries) {
        if !inner.is_vacant() && !is_added(key) {
            *text += &format!("{key:?}({}", content_of_scalar(inner));
            spell(inner, text);
            text.push(')');
        }
    }
}

fn content_of_scalar(value: &Json) -> String {
    match value {
        Json::List(_) | Json::Map(_) => String::new(),
        scalar => serde_json::to_string(scalar).unwrap_or_default(),
    }
}
