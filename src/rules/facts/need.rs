//! The facts that the rules ask for, and the labels that they read of them.

use std::sync::Arc;

use super::fact::{AnyFact, Fact, FactType};
use crate::object::json::Json;
use crate::rules::pattern::Pattern;

#[derive(Debug, Clone, PartialEq)]
pub struct Need {
    pub fact: FactType,
    keys: Vec<String>,
    patterns: Vec<Pattern>,
}

impl Need {
    /// A cache keeps such a fact without its labels.
    pub fn of<T: Fact>() -> Self {
        Self {
            fact: FactType::of::<T>(),
            keys: Vec::new(),
            patterns: Vec::new(),
        }
    }

    pub fn with_labels<'k>(mut self, keys: impl IntoIterator<Item = &'k str>) -> Self {
        self.keys.extend(keys.into_iter().map(str::to_owned));
        self
    }

    pub fn with_labels_matching(mut self, patterns: &[Pattern]) -> Self {
        self.patterns.extend_from_slice(patterns);
        self
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Needs(pub Vec<Need>);

impl Needs {
    pub fn of(&self, fact: FactType) -> impl Iterator<Item = &Need> {
        self.0.iter().filter(move |need| need.fact == fact)
    }

    /// Makes the fact of `object` as a cache keeps it.
    pub fn read(&self, fact: FactType, object: &Json) -> Option<Arc<dyn AnyFact>> {
        (fact.read)(object, &|key| {
            self.of(fact).any(|need| {
                need.keys.iter().any(|needed| needed == key)
                    || need.patterns.iter().any(|pattern| pattern.matches(key))
            })
        })
    }
}
