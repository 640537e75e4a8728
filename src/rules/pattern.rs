//! Patterns in the policy.

use std::fmt;

use regex::bytes::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::quoted;

/// A regular expression that must match a node label's whole key.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(inline)]
pub struct Pattern {
    source: String,
    whole: Regex,
}

impl Pattern {
    /// The text before its first wildcard, class or group.
    pub fn spelt_out_start(&self) -> String {
        let text = self.source.replace(r"\.", ".");
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "./-_".contains(c);
        let start = text.trim_start_matches('^').split(|c| !is_plain(c)).next();
        start.unwrap_or_default().trim_end_matches('.').to_owned()
    }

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
