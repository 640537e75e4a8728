//! The policy's section `trash`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::object::checked::or_default;
use crate::rules::pattern::Pattern;
use crate::text::{parse_duration, quoted};

/// How long the volume of a deleted claim is held: as long as it had existed, within these bounds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct TrashSettings {
    /// The longest time, such as `7d`. `0s` turns the trash off.
    keep: Period,
    /// The shortest time, unless `keep` is shorter.
    at_least: Period,
    /// Regular expressions for the whole names of storage classes whose volumes are not held.
    #[serde(deserialize_with = "or_default")]
    pub except_classes: Vec<Pattern>,
    /// Regular expressions for the whole names of namespaces whose volumes are not held.
    #[serde(deserialize_with = "or_default")]
    pub except_namespaces: Vec<Pattern>,
}

impl Default for TrashSettings {
    fn default() -> Self {
        let period = |text: &str, seconds| Period(text.to_owned(), Duration::from_secs(seconds));
        Self {
            keep: period("7d", 7 * 86_400),
            at_least: period("10m", 600),
            except_classes: Vec::new(),
            except_namespaces: Vec::new(),
        }
    }
}

impl TrashSettings {
    pub fn is_on(&self) -> bool {
        !self.keep.1.is_zero()
    }

    pub fn covers(&self, class: &str, namespace: &str) -> bool {
        let names = |patterns: &[Pattern], name| patterns.iter().any(|it| it.matches(name));
        self.is_on()
            && !names(&self.except_classes, class)
            && !names(&self.except_namespaces, namespace)
    }

    pub fn longest(&self) -> Duration {
        self.keep.1
    }

    pub fn time_to_hold(&self, age: Duration) -> Duration {
        age.max(self.at_least.1).min(self.keep.1)
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let patterns = self.except_classes.iter().chain(&self.except_namespaces);
        patterns.filter_map(|pattern| {
            let (meant, pattern) = (pattern.meant_as_glob()?, quoted(&pattern.to_string()));
            Some(format!(
                "the trash's exception {pattern} is a regular expression; for a glob, write '{meant}'"
            ))
        })
    }
}

/// A duration, with its text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(inline)]
struct Period(String, Duration);

impl TryFrom<String> for Period {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match parse_duration(&text) {
            Ok(duration) => Ok(Self(text, duration)),
            Err(fix) => Err(format!("{} is not a duration: {fix}", quoted(&text))),
        }
    }
}

impl From<Period> for String {
    fn from(period: Period) -> Self {
        period.0
    }
}
