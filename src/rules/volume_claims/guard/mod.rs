//! What the API server can refuse alone. Each of these follows a check of this rule, and may be
//! less sure than that, but never more.

mod conditions;
mod count;
mod names;
mod quantity;
mod shrink;
mod size;

use crate::kinds::Kind;
use crate::rules::Guard;

pub fn all<'k>(kinds: &[&'k Kind]) -> Vec<Guard<'k>> {
    let counted = [names::guard(kinds), size::guard(kinds)]
        .into_iter()
        .flatten();
    counted.chain(shrink::guards(kinds)).collect()
}
