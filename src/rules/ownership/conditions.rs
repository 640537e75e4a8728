//! When the API server calls for an object's own labels. This rule acts on what an object lacks, which
//! cannot be derived from the fields that it reads.

use super::job;
use super::settings::LabelRule;
use crate::cel::{Expr, LABELS, is_unchanged, literal};
use crate::kinds::Kind;
use crate::object::keys::{OWN_PREFIX, PROTECT_LABEL};
use crate::object::path::PathPattern;

/// Whether a new object may break a rule.
pub fn breaks_a_rule(checked: &[(&str, &LabelRule)], kind: &Kind) -> Expr {
    Expr::any(checked.iter().map(|(key, rule)| !is_sound(key, rule, kind)))
}

/// Whether an update may break a rule that the old version kept.
pub fn newly_breaks_a_rule(checked: &[(&str, &LabelRule)], kind: &Kind) -> Expr {
    Expr::any(checked.iter().map(|(key, rule)| {
        let is_changed = !is_unchanged(&PathPattern::of("metadata.labels").then(key));
        (is_changed.or(job::changes_held_labels(kind))).and(!is_sound(key, rule, kind))
    }))
}

/// It may miss a sound label, which then only costs a call.
fn is_sound(key: &str, rule: &LabelRule, kind: &Kind) -> Expr {
    let value = format!("{LABELS}[?{}].orValue('')", literal(key));
    let is_good = is_good(&value, rule);
    let is_there = Expr::new(format!("{} in {LABELS}", literal(key))).or(job::holds_labels(kind));
    match rule.required {
        true => is_good,
        false => is_good.or(!is_there),
    }
}

/// The patterns are joined into one, since a condition holds them several times.
pub fn is_good(value: &str, rule: &LabelRule) -> Expr {
    let portable = rule.allowed.iter().filter(|pattern| pattern.is_portable());
    let portable = Vec::from_iter(portable.map(|pattern| format!("(?:{pattern})")));
    let whole = literal(format!("^(?:{})$", portable.join("|")));
    let is_allowed = match rule.allowed.is_empty() {
        true => Expr::ALWAYS,
        false => Expr::new(format!("{value}.matches({whole})")),
    };
    Expr::new(format!("{value} != ''")).and(is_allowed)
}

pub fn lacks_any(keys: &[&str]) -> Expr {
    match keys {
        [] => Expr::NEVER,
        _ => Expr::exists(&literal(keys), "k", !Expr::new(format!("k in {LABELS}"))),
    }
}

/// Whether an update drops one of `required`, or a label that [is put back](crate::object::keys::is_put_back).
pub fn drops(required: &[&str]) -> Expr {
    let is_own = Expr::new(format!("k.startsWith('{OWN_PREFIX}')"))
        .and(Expr::new(format!("k != '{PROTECT_LABEL}'")));
    let must_stay = is_own.or(Expr::new(format!("k in {}", literal(required))));
    let is_dropped = !Expr::new(format!("k in {LABELS}"));
    let old = "oldObject.metadata.?labels.orValue({})";
    (!is_unchanged(&PathPattern::of("metadata.labels"))).and(Expr::exists(
        old,
        "k",
        must_stay.and(is_dropped),
    ))
}
