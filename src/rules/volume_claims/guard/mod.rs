//! What the API server can refuse alone. Each of these follows a check of this rule, and may be
//! less sure than that, but never more.

mod conditions;
mod count;
mod names;
mod quantity;
mod size;

use crate::kinds::Kind;
use crate::rules::Guard;

pub fn all<'k>(kinds: &[&'k Kind]) -> Vec<Guard<'k>> {
    let guards = [names::guard(kinds), size::guard(kinds)];
    guards.into_iter().flatten().collect()
}
