//! Whether the claims at a path are in effect.

use super::quantity;
use crate::cel::{Expr, literal};
use crate::kinds::{ClaimPath, Condition, Shape};
use crate::object::path::{PathPattern, Segment};
use crate::object::quantity::Quantity;

/// Fields with a test of each as `x`. All pass if the new version's claims are surely in effect,
/// or if the old version's may have been.
pub fn in_effect(claims: &ClaimPath) -> Vec<(PathPattern, Expr)> {
    let used = claims.when.iter().map(|one| (true, one));
    let kept = claims.overridden_by.iter().map(|one| (false, one));
    let tests = used.chain(kept).map(|(holds, condition)| {
        let is_sure = surely(holds, condition, claims);
        let is_possible = match holds || claims.wins_if.is_empty() {
            true => !surely(!holds, condition, claims),
            false => Expr::ALWAYS,
        };
        let test = match is_sure == is_possible {
            true => is_sure,
            false => is_sure.or(Expr::new("old").and(is_possible)),
        };
        (claims.field_of(condition), test)
    });
    tests.collect()
}

/// Passes only if `condition` holds, or only if it does not.
fn surely(holds: bool, condition: &Condition, claims: &ClaimPath) -> Expr {
    let is_beside_list = claims.shape != Shape::Fields
        && !condition.starts_at_the_top()
        && claims.path.segments().last() == Some(&Segment::EachItem);
    if is_beside_list {
        return Expr::NEVER;
    }
    let is = |value: &str| Expr::new(format!("x == {value}"));
    let (is_met, is_unmet) = match condition.value() {
        None => {
            let is_unset = Expr::any(["null", "''", "[]"].map(is));
            (!is_unset.clone(), is_unset)
        }
        // Any spelling of that size meets it, as anything that is no string meets `""`.
        Some(size) if size.is_empty() || size.parse::<Quantity>().is_ok() => {
            let differs = match quantity::is_plain(size) && size.trim() == size {
                true => quantity::is_readable("x").and(Expr::new(format!(
                    "{}.compareTo(quantity({})) != 0",
                    quantity::read("x"),
                    literal(size)
                ))),
                false => Expr::NEVER,
            };
            (is(&literal(size)), is("null").or(differs))
        }
        Some(word) => {
            let as_flag = word.parse::<bool>().map_or(Expr::NEVER, |_| is(word));
            let is_met = is(&literal(word)).or(as_flag);
            (is_met.clone(), !is_met)
        }
    };
    match holds == condition.is_negated() {
        true => is_unmet,
        false => is_met,
    }
}
