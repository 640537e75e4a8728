//! Strings of the policy that are checked as they are read, so that an error has a line.

use std::fmt;
use std::ops::Deref;

use regex::bytes::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::path::is_field_name;
use crate::model::names::{is_dns_label, is_dns_subdomain, is_label_key, is_label_value};
use crate::model::text::quoted;

macro_rules! checked_string {
    ($name:ident, $is_valid:expr, $expected:literal) => {
        #[derive(
            Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
        )]
        #[serde(try_from = "String")]
        #[schemars(inline)]
        pub struct $name(String);

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                let is_valid: fn(&str) -> bool = $is_valid;
                if !is_valid(&text) {
                    return Err(format!("{} is not {}", quoted(&text), $expected));
                }
                Ok(Self(text))
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }
    };
}

checked_string!(
    LabelKey,
    is_label_key,
    "a label key: write an optional domain and a slash, then up to 63 letters, digits, '-', '_' or '.'"
);
checked_string!(
    LabelValue,
    is_label_value,
    "a label value: write up to 63 letters, digits, '-', '_' or '.', with a letter or digit at each end"
);
checked_string!(
    NamespaceName,
    is_dns_label,
    "a namespace's name: write it in full, without patterns"
);
checked_string!(
    Group,
    |group| group.is_empty() || is_dns_subdomain(group),
    "an API group: write it without a version or wildcards, such as example.com"
);
checked_string!(
    Kind,
    |kind| kind.starts_with(|c: char| c.is_ascii_uppercase()) && is_field_name(kind),
    "a kind: write it as manifests do, such as Database"
);
checked_string!(
    Resource,
    is_dns_label,
    "a resource: write the lowercase plural, without wildcards or subresources, such as databases"
);
checked_string!(
    Version,
    is_dns_label,
    "an API version, such as v1 or v1beta1"
);
checked_string!(FieldName, is_field_name, "a field's name");

/// A regular expression that must match a node label's whole key.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(inline)]
pub struct Pattern {
    source: String,
    whole: Regex,
}

impl Pattern {
    pub fn matches(&self, key: &str) -> bool {
        self.whole.is_match(key.as_bytes())
    }

    /// If this reads like a glob, the regular expression that was probably meant.
    pub fn meant_as_glob(&self) -> Option<String> {
        let repeats_one_character = |(at, _)| {
            let before: &str = &self.source[..at];
            let class = [r"\w", r"\d", r"\S"].iter().any(|c| before.ends_with(c));
            before.ends_with(r"\.") || !class && !before.ends_with(['.', ']', ')'])
        };
        let is_glob = self.source.match_indices('*').any(repeats_one_character);
        is_glob.then(|| glob_to_regex(&self.source))
    }
}

fn glob_to_regex(glob: &str) -> String {
    glob.replace('\\', "")
        .replace('.', r"\.")
        .replace('*', ".*")
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        // Label keys are ASCII, so the Unicode tables would only cost memory.
        let compile = |text: &str| {
            RegexBuilder::new(text)
                .unicode(false)
                .size_limit(1 << 20)
                .build()
        };
        // Alone first: `a)|(b` is only valid inside the anchors, which it would escape.
        match compile(&source).and_then(|_| compile(&format!("^(?:{source})$"))) {
            Ok(whole) => Ok(Self { source, whole }),
            Err(error) => {
                let error = error.to_string();
                let cause = error.rsplit("error: ").next().unwrap_or_default();
                let hint = match source.starts_with('*') {
                    true => format!("; for a glob, write '{}'", glob_to_regex(&source)),
                    false => String::new(),
                };
                let source = quoted(&source);
                Err(format!(
                    "{source} is not a regular expression: {cause}{hint}"
                ))
            }
        }
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.source)
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.source
    }
}
