//! The ratchet, by counting: an old violation excuses only one new one, so an object is refused if
//! it surely has more of them than its old version can have had.

use crate::cel::{Expr, Gathered, UNSURE};
use crate::kinds::Kind;
use crate::rules::Guard;
use crate::rules::Operation;

/// This is the count for what cannot be read.
pub const UNKNOWN: &str = "(old ? 1000000 : 0)";

/// `count` says how many mistakes there are in the value `it`.
pub fn guard<'k>(
    mistake: &str,
    values: &Gathered<'k>,
    count: &str,
    operations: fn(&Kind) -> &'static [Operation],
) -> Guard<'k> {
    let counts = values.in_both_versions(&format!("it == {UNSURE} ? {UNKNOWN} : {count}"), "sum()");
    let has_more = Expr::new("counts[0] > counts[1]");
    let kinds = values.kinds.iter().map(|kind| (*kind, operations(kind)));
    Guard {
        is_possible: values.is_touched.clone(),
        ..Guard::new(mistake, kinds, Expr::exists(&counts, "counts", has_more))
    }
}

/// A step of `map` over a list of one: `x` becomes its field, or null, or unsure if it is no map.
pub fn step(field: &str) -> String {
    format!(
        ".map(x, type(x) == map ? (has(x.{field}) ? x.{field} : null) : x == null ? null : dyn({UNSURE}))"
    )
}
