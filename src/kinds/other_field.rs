//! Fields outside the claims on which the volumes depend. The doc comments become the JSON Schema's
//! descriptions.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Not, Range};

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::condition::Condition;
use super::on_change::Outcome;
use crate::object::checked::FieldName;
use crate::object::field::FieldPath;
use crate::object::json::Json;
use crate::object::keys::{ACCEPT_ANNOTATION, LAST_APPLIED_ANNOTATION, is_put_back};
use crate::object::metadata::name_of;
use crate::object::path::PathPattern;
use crate::text::{first_few, quoted};

/// A field outside the claims, and what the operator does with the volumes when it changes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct OtherField {
    /// A path, whose value may change; one that ends in `[]`, whose items may go; or a condition with `=` or `!`, which may start or stop to hold.
    #[serde(deserialize_with = "one_condition")]
    pub field: Condition,
    pub outcome: Outcome,
    /// The value of a field that is not set, or the only item of an empty list, from `{name}`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
    /// The field counts shards, so a larger number is harmless.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_count: bool,
    /// A number beside the list, up to which the operator adds items. An item without a name is named by its position.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counted_by: Option<FieldName>,
    /// The items are replicas, so one may go unless another comes.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub only_renames: bool,
    /// Only the end of the condition counts, or of a value that was set.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub only_when_it_ends: bool,
    /// The names of the volumes that go, if they are not those of the claims.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub volumes: Option<String>,
    /// The operator does not delete its StatefulSet for it, so the retention policy does not count.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub keeps_stateful_set: bool,
    /// When the change is harmless though the object does not show it. With this, doorward only warns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unless: Option<String>,
}

/// Conditions that are joined, as those of `whenRemoved` can be, would be one that never holds.
fn one_condition<'de, D: Deserializer<'de>>(from: D) -> Result<Condition, D::Error> {
    let one = Condition::deserialize(from)?;
    match one.value().is_some_and(|it| it.contains("&&")) {
        true => Err(Error::custom("write one condition, without &&")),
        false => Ok(one),
    }
}

/// Its words and its details are the same whatever defaults are filled in.
pub struct FieldChange {
    pub field: FieldPath,
    pub what: String,
    /// These tell it from another change of the same words.
    pub details: Value,
    /// Some of the volumes stay in use.
    pub is_partial: bool,
}

impl OtherField {
    pub fn path(&self) -> PathPattern {
        self.field.path()
    }

    /// Gives the fields that it reads, with the names of the list items on the way.
    pub fn fields(&self) -> Vec<PathPattern> {
        let path = self.path();
        let mut fields = Vec::from_iter(path.items().map(|item| item.then("name")));
        fields.extend(self.counted_by.iter().map(|it| path.parent().sibling(it)));
        match self.list() {
            // An item without a name has no field that would show that it goes.
            Some(list) => fields.extend(self.counted_by.iter().map(|_| list.clone())),
            None => fields.push(path),
        }
        fields
    }

    /// Whether only the value's presence counts.
    pub fn asks_if_set(&self) -> bool {
        self.field.is_negated() && self.field.value().is_none()
    }

    pub fn changes(&self, old: &Json, new: &Json) -> Vec<FieldChange> {
        let path = self.list().unwrap_or(self.path());
        let items = path.last_item().unwrap_or_default();
        let outer = items.parent().last_item().filter(|_| self.only_renames);
        let [before, after] = [old, new].map(|version| {
            let places = items.places(version, None).into_iter();
            // Replicas belong to a shard, and the operator adds a first one where none is listed.
            let mut unlisted = Vec::from_iter(outer.iter().flat_map(|it| it.places(version, None)));
            unlisted.retain(|it| it.value_along(&items.parent(), version).is_vacant());
            let added = unlisted.into_iter().map(|mut place| {
                place.value = &Json::Null;
                ([place.names(), vec!["0".to_owned()]].concat(), place)
            });
            BTreeMap::from_iter(places.map(|place| (place.names(), place)).chain(added))
        });
        let changes = before.iter().filter_map(|(names, old)| {
            let kept = after.get(names)?;
            let mut change = self.change(&items, [old.value, kept.value], name_of(new))?;
            change
                .what
                .extend(names.last().map(|name| format!(" in {}", quoted(name))));
            change.details = json!([names, change.details]);
            change.is_partial |= !names.is_empty();
            change.field = kept.follow(&path);
            Some(change)
        });
        changes.collect()
    }

    /// Compares two `versions` of the object `name`, or of one item of its list `items`.
    pub fn change(
        &self,
        items: &PathPattern,
        versions: [&Json; 2],
        name: &str,
    ) -> Option<FieldChange> {
        let below = |path: &PathPattern| path.below(items).unwrap_or_default();
        let default = self.default.as_ref().map(|it| it.replace("{name}", name));
        let field = self.field.field();
        let change = |what, details, is_partial| FieldChange {
            field: FieldPath::new(&field),
            what,
            details,
            is_partial,
        };
        if self.field.is_negated() || self.field.value().is_some() {
            let [was, is] = versions.map(|it| self.field.holds(|path| below(path).value_in(it)));
            let now = if is == self.field.is_negated() {
                "no longer"
            } else {
                "now"
            };
            let what = format!("{field} is {now} {}", self.field.value().unwrap_or("set"));
            return (was != is && (was || !self.only_when_it_ends))
                .then(|| change(what, Value::Null, false));
        }
        if let Some(list) = self.list() {
            let counted_by = self.counted_by.as_ref().map(|it| below(&list.sibling(it)));
            let [before, after] = versions.map(|version| {
                let count = counted_by
                    .as_ref()
                    .map_or(0, |it| count(it.value_in(version)));
                Items::of(below(&list).value_in(version), count, default.as_ref())
            });
            let (gone, new) = (before.lacking_in(&after), after.lacking_in(&before));
            let what = format!(
                "{list} no longer has {}",
                first_few(gone.iter().map(|it| quoted(it)), 3)
            );
            let is_harmless = gone.is_empty() || self.only_renames && new.is_empty();
            let details = json!([gone, new, before.counted.end, after.counted.end]);
            return (!is_harmless).then(|| change(what, details, true));
        }
        let [old, new] = versions.map(|it| self.field.value_by(|path| below(path).value_in(it)));
        if [old, new]
            .iter()
            .any(|it| matches!(it, Json::List(_) | Json::Map(_)))
        {
            let parts = changed_parts(old, new);
            let what = format!("{field} changes at {}", first_few(parts.keys(), 3));
            return (!parts.is_empty()).then(|| change(what, json!(parts), false));
        }
        let [from, to] = [old, new].map(|value| match value {
            Json::String(text) if !text.is_empty() => Some(text.to_string()),
            Json::Bool(flag) => Some(flag.to_string()),
            Json::Number(number) if !self.is_count || count(value) > 0 => Some(number.to_string()),
            _ => default.clone(),
        });
        let counts =
            [&from, &to].map(|it| it.as_ref()?.parse::<u64>().ok().filter(|_| self.is_count));
        let show = |value: &Option<String>| match value {
            Some(count) if self.is_count => count.clone(),
            value => value.as_deref().map_or("unset".to_owned(), quoted),
        };
        let what = format!("{field} changes from {} to {}", show(&from), show(&to));
        match counts {
            [Some(from), Some(to)] => (to < from).then(|| change(what, Value::Null, true)),
            _ => (from != to && (from.is_some() || !self.only_when_it_ends))
                .then(|| change(what, json!([from, to]), false)),
        }
    }

    /// Gives the list whose items it is about, if it is.
    fn list(&self) -> Option<PathPattern> {
        let path = self.path();
        (path.last_item().as_ref() == Some(&path)).then(|| path.parent())
    }
}

/// The items of a list, and those that the operator adds after them.
struct Items {
    listed: BTreeSet<String>,
    counted: Range<u64>,
}

impl Items {
    fn of(list: &Json, count: u64, default: Option<&String>) -> Self {
        let name = |(position, item): (usize, &Json)| match item.get("name").text() {
            "" => position.to_string(),
            name => name.to_owned(),
        };
        let mut listed = BTreeSet::from_iter(list.items().iter().enumerate().map(name));
        let length = list.items().len() as u64;
        listed.extend(default.filter(|_| length.max(count) == 0).cloned());
        Self {
            listed,
            counted: length..count.max(length),
        }
    }

    /// Of those that are only counted, it names the first few.
    fn lacking_in(&self, other: &Self) -> Vec<String> {
        let (own, theirs) = (&self.counted, &other.counted);
        let counted =
            (own.start..own.end.min(theirs.start)).chain(own.start.max(theirs.end)..own.end);
        let counted = counted
            .map(|it| it.to_string())
            .filter(|it| !other.listed.contains(it));
        let is_counted = |name: &&String| name.parse().is_ok_and(|it| theirs.contains(&it));
        let listed = self
            .listed
            .difference(&other.listed)
            .filter(|it| !is_counted(it));
        listed.cloned().chain(counted.take(16)).collect()
    }
}

pub(super) fn count(value: &Json) -> u64 {
    value.as_u64().unwrap_or_default()
}

/// Gives each key or position whose value differs, with both values.
fn changed_parts(old: &Json, new: &Json) -> BTreeMap<String, [Value; 2]> {
    let mut parts = BTreeMap::<_, [Value; 2]>::new();
    for (side, version) in [old, new].into_iter().enumerate() {
        let items = (0..)
            .zip(version.items())
            .map(|(index, it)| (format!("[{index}]"), it));
        let entries = version
            .entries()
            .iter()
            .map(|(key, it)| (key.to_string(), it));
        for (key, value) in items.chain(entries) {
            parts.entry(key).or_default()[side] = without_vacancies(value);
        }
    }
    parts.retain(|key, [old, new]| match &**key {
        LAST_APPLIED_ANNOTATION => false,
        // Whoever gives a code means the loss already.
        ACCEPT_ANNOTATION => new.is_null() && !old.is_null(),
        // A manifest lacks the labels that doorward keeps on its object.
        _ if is_put_back(key) && new.is_null() => false,
        _ => old != new,
    });
    parts
}

/// A Go client writes nulls where a manifest has nothing.
fn without_vacancies(value: &Json) -> Value {
    match value {
        _ if value.is_vacant() => Value::Null,
        Json::List(items) => items.iter().map(without_vacancies).collect(),
        Json::Map(entries) => {
            let set = entries.iter().filter(|(_, inner)| !inner.is_vacant());
            set.map(|(key, inner)| (key.to_string(), without_vacancies(inner)))
                .collect()
        }
        scalar => json!(scalar),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_one_condition() {
        let read = |field| OtherField::deserialize(json!({"field": field, "outcome": "moves"}));
        assert!(read("spec.a=true").is_ok());
        let error = read("spec.a=true && spec.b=true").unwrap_err();
        assert!(error.to_string().contains("without &&"), "{error}");
    }
}
