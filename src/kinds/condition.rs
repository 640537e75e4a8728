//! A test of one field, on which it depends what an operator does with a claim.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::object::json::Json;
use crate::object::names::is_label_key;
use crate::object::path::PathPattern;
use crate::object::quantity::Quantity;
use crate::text::quoted;

/// `PATH=VALUE`, `PATH!=VALUE`, `PATH` (it is set) or `!PATH`. The path may end in a `[KEY]` of a map, or an `[ITEM]` of a list. Unless it starts with `spec.` or `metadata.`, it starts beside the claims, or among their `fields`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Condition {
    path: PathPattern,
    key: Option<String>,
    /// None asks whether the field is set.
    value: Option<String>,
    is_negated: bool,
}

impl Condition {
    /// With its key, if it has one.
    pub fn path(&self) -> PathPattern {
        self.key
            .iter()
            .fold(self.path.clone(), |path, key| path.then(key))
    }

    /// What the field is compared with. None asks whether it is set.
    pub fn value(&self) -> Option<&str> {
        self.value.as_deref()
    }

    pub fn is_negated(&self) -> bool {
        self.is_negated
    }

    pub fn starts_at_the_top(&self) -> bool {
        self.path.segments().len() > 1
            && matches!(self.path.fields().next(), Some("spec" | "metadata"))
    }

    /// `follow` gives the value at a path.
    pub(super) fn value_by<'a>(
        &self,
        follow: impl Fn(&PathPattern) -> &'a Json<'a>,
    ) -> &'a Json<'a> {
        match (follow(&self.path), &self.key) {
            (Json::List(items), Some(key)) => {
                let found = items.iter().find(|item| item.text() == key);
                found.unwrap_or(&Json::Null)
            }
            (map, Some(key)) => map.get(key),
            (value, None) => value,
        }
    }

    pub(super) fn holds<'a>(&self, follow: impl Fn(&PathPattern) -> &'a Json<'a>) -> bool {
        let found = self.value_by(follow);
        let is_met = match (found, &self.value) {
            (Json::Null, _) => false,
            (Json::List(items), None) => !items.is_empty(),
            (Json::String(text), None) => !text.is_empty(),
            (_, None) => true,
            (Json::Bool(flag), Some(value)) => value.parse() == Ok(*flag),
            // As sizes, so that `0Gi` is `0`.
            (_, Some(value)) => {
                found.text() == value
                    || value
                        .parse()
                        .is_ok_and(|size| Quantity::from_json(found) == Ok(size))
            }
        };
        is_met != self.is_negated
    }

    /// What is so while it holds: "spec.paused is true".
    pub fn fact(&self) -> String {
        let not = if self.is_negated { " not" } else { "" };
        format!(
            "{} is{not} {}",
            self.field(),
            self.value.as_deref().unwrap_or("set")
        )
    }

    /// What to do for it to hold, or not to hold.
    pub fn way_to(&self, hold: bool) -> String {
        let field = self.field();
        match (&self.value, hold == self.is_negated) {
            (None, true) => format!("remove {field}"),
            (None, false) => format!("set {field}"),
            (Some(_), true) => format!("change {field}"),
            // An annotation's value is a string.
            (Some(value), false) if self.key.is_some() => format!("set {field} to \"{value}\""),
            (Some(value), false) => format!("set {field} to {value}"),
        }
    }

    pub fn field(&self) -> String {
        match &self.key {
            Some(key) => format!("{}[{key}]", self.path),
            None => self.path.to_string(),
        }
    }
}

impl TryFrom<String> for Condition {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (field, value, negated) = match text.split_once('=') {
            Some((field, value)) => (field, Some(value.to_owned()), field.strip_suffix('!')),
            None => (&*text, None, text.strip_prefix('!')),
        };
        let field = negated.unwrap_or(field);
        let keyed = field
            .strip_suffix(']')
            .and_then(|rest| rest.rsplit_once('['));
        let (path, key) = keyed
            .filter(|(_, key)| is_label_key(key))
            .map_or((field, None), |(path, key)| (path, Some(key.to_owned())));
        let path = path.to_owned().try_into().map_err(|_| {
            format!(
                "{} is not a condition: write one such as spec.enabled=true, type!=jbod, emptyDir or !emptyDir",
                quoted(&text)
            )
        })?;
        Ok(Self {
            path,
            key,
            value,
            is_negated: negated.is_some(),
        })
    }
}

impl From<Condition> for String {
    fn from(condition: Condition) -> Self {
        let not = if condition.is_negated { "!" } else { "" };
        match &condition.value {
            Some(value) => format!("{}{not}={value}", condition.field()),
            None => format!("{not}{}", condition.field()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_form_is_read_tested_and_written_back() {
        let object = Json::from(
            json!({"on": true, "size": "0Gi", "dir": {}, "list": [], "items": ["a.b/c"], "map": {"a.b/c": "true"}}),
        );
        for (text, holds) in [
            ("on=true", true),
            ("on!=true", false),
            ("absent!=true", true),
            ("size=0", true),
            ("size=1", false),
            ("dir", true),
            ("list", false),
            ("!list", true),
            ("map[a.b/c]=true", true),
            ("items[a.b/c]", true),
            ("list[a.b/c]", false),
        ] {
            let condition = Condition::try_from(text.to_owned()).unwrap();
            assert_eq!(
                condition.holds(|path| path.value_in(&object)),
                holds,
                "{text}"
            );
            assert_eq!(String::from(condition), text);
        }
        for text in ["", "!", "=a", "a == b", "!a=b", "a[b c]"] {
            assert!(Condition::try_from(text.to_owned()).is_err(), "{text}");
        }
    }
}
