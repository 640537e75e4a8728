//! Annotations that were meant to ask for node labels, and ask for nothing.

use crate::cel::{Expr, has_type, literal};
use crate::object::field::FieldPath;
use crate::object::json::Json;
use crate::object::keys::REQUEST_ANNOTATIONS;
use crate::object::path::PathPattern;
use crate::rules::Field;
use crate::rules::finding::{Finding, Findings};
use crate::text::quoted;

const NAME: &str = "downward-node-labels";
/// One slip leaves one of these halves whole, so the API server can tell which objects to send.
const MAY_BE_ONE: &str = "downward|-node-label";
const MAX_SLIPS: usize = 5;

/// A map of annotations counts as a whole while it may hold a misspelt request.
pub fn field(map: PathPattern) -> Field {
    let is_near = Expr::new(format!("k.matches('{MAY_BE_ONE}')"));
    let is_right = Expr::new(format!("k in {}", literal(REQUEST_ANNOTATIONS)));
    let has_one = Expr::exists("x", "k", is_near.and(!is_right));
    Field::only_if(map, has_type("x", "map").and(has_one))
}

pub fn check(annotations: &Json, field: impl Fn() -> FieldPath, findings: &mut Findings) {
    for (key, _) in annotations
        .entries()
        .iter()
        .filter(|(key, _)| is_misspelt(key))
    {
        let [elastics, own] = REQUEST_ANNOTATIONS;
        let meant = if key.contains("elastic") {
            elastics
        } else {
            own
        };
        let problem = format!("the annotation {} asks for no node label", quoted(key));
        findings.push(
            Finding::warning(field().key(key), problem, format!("write {meant}")).blaming_key(),
        );
    }
}

fn is_misspelt(key: &str) -> bool {
    let name = key.rsplit('/').next().unwrap_or_default();
    MAY_BE_ONE.split('|').any(|half| key.contains(half))
        && !REQUEST_ANNOTATIONS.contains(&key)
        && name.len().abs_diff(NAME.len()) <= MAX_SLIPS
        && strsim::osa_distance(name, NAME) <= MAX_SLIPS
}
