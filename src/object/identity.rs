//! Tells the same thing in two versions of an object.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use super::names::MAX_NAME_LENGTH;

/// A digest of what makes a place or a violation the same one in two versions of an object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity(u64);

impl Identity {
    pub fn of(parts: impl Hash) -> Self {
        Self(BuildHasherDefault::<DefaultHasher>::default().hash_one(parts))
    }

    /// What is called `name` within this. Each of an item's findings hashes its name again, so
    /// only as much counts as a valid one can have.
    pub fn named(self, name: &str) -> Self {
        let head = &name[..name.floor_char_boundary(MAX_NAME_LENGTH)];
        Self::of((self, head, name.len()))
    }
}
