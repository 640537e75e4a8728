//! The ratchet, by counting: an old violation excuses only one new one, so an object is refused if
//! it surely has more of them than its old version can have had.

use super::super::bare_claim;
use crate::cel::{Expr, Gathered, UNSURE, is_operation, may_have};
use crate::kinds::Kind;
use crate::rules::{Guard, Operations};

/// The count for what cannot be read.
pub const UNKNOWN: &str = "(old ? 1000000 : 0)";

/// `count` says how many mistakes there are in the value `it`.
pub fn guard<'k>(mistake: &str, values: &Gathered<'k>, count: &str) -> Guard<'k> {
    let counts = values.in_both_versions(&format!("it == {UNSURE} ? {UNKNOWN} : {count}"), "sum()");
    let has_more = Expr::new("counts[0] > counts[1]");
    let kinds = values.kinds.iter().map(|kind| (*kind, operations(kind)));
    // The API server lets no update change the lasting claims of its own kinds.
    let is_possible = may_have(&values.kinds, |kind| {
        let lasting = kind
            .claims
            .iter()
            .map(|claims| (is_operation("CREATE"), claims.path.clone()));
        let ephemeral = kind
            .ephemeral_claims
            .iter()
            .map(|claims| (Expr::ALWAYS, claims.path.clone()));
        lasting.chain(ephemeral).collect()
    });
    Guard {
        is_possible,
        ..Guard::new(mistake, kinds, Expr::exists(&counts, "counts", has_more))
    }
}

/// A step of `map` over a list of one: `x` becomes its field, or null, or unsure if it is no map.
pub fn step(field: &str) -> String {
    format!(
        ".map(x, type(x) == map ? (has(x.{field}) ? x.{field} : null) : x == null ? null : dyn({UNSURE}))"
    )
}

/// No update of a claim is sent, and none can change a Pod's volumes.
fn operations(kind: &Kind) -> Operations {
    match bare_claim::is(kind) || kind.is("", "Pod") {
        true => Operations::Create,
        false => Operations::Both,
    }
}
