//! An update is never refused for a violation that the object already had.

use std::collections::HashMap;

use crate::object::identity::Identity;

/// Each old violation excuses one new one: a third claim named `data` is not excused by the second.
#[derive(Debug, Default)]
pub struct Excuses(HashMap<Identity, usize>);

impl Excuses {
    pub fn add(&mut self, violation: Identity) {
        *self.0.entry(violation).or_default() += 1;
    }

    /// Whether an excuse for `violation` was left.
    pub fn use_up(&mut self, violation: Identity) -> bool {
        let left = self.0.get_mut(&violation).filter(|left| **left > 0);
        left.map(|left| *left -= 1).is_some()
    }
}
