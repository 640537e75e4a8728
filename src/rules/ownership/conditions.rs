//! When the API server must call this rule.

use super::job;
use super::settings::LabelRule;
use crate::cel::{Expr, LABELS, is_unchanged, literal, values_along};
use crate::kinds::Kind;
use crate::object::path::PathPattern;

/// On a create.
pub fn breaks_a_rule(checked: &[(&str, &LabelRule)], kind: &Kind) -> Expr {
    Expr::any(checked.iter().map(|(key, rule)| !is_sound(key, rule, kind)))
}

/// On an update.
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

/// Whether one of Kubernetes' own kinds has a value that may be refused in one of the label `maps`.
/// On an update, the key's values there must have changed too.
pub fn breaks_a_rule_in(
    maps: &[PathPattern],
    checked: &[(&str, &LabelRule)],
    is_update: bool,
) -> Expr {
    if maps.is_empty() {
        return Expr::NEVER;
    }
    Expr::any(checked.iter().map(|(key, rule)| {
        let in_each = |version| {
            let each = maps
                .iter()
                .map(|map| values_along(version, map.then(key).segments()));
            Vec::from_iter(each)
        };
        let all = format!("({})", in_each("object").join(" + "));
        let is_broken = Expr::exists(&all, "value", !is_good("value", rule));
        let both = format!(
            "[[object, oldObject].map(v, [{}])]",
            in_each("v").join(", ")
        );
        match is_update {
            true => is_broken.and(Expr::exists(&both, "both", Expr::new("both[0] != both[1]"))),
            false => is_broken,
        }
    }))
}

/// The patterns are joined into one, since a condition holds them several times.
fn is_good(value: &str, rule: &LabelRule) -> Expr {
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

/// One of `required`, or another label `k` for which `is_protected` holds.
pub fn drops(required: &[&str], is_protected: Expr) -> Expr {
    let is_protected = is_protected.or(Expr::new(format!("k in {}", literal(required))));
    let is_dropped = !Expr::new(format!("k in {LABELS}"));
    let old = "oldObject.metadata.?labels.orValue({})";
    (!is_unchanged(&PathPattern::of("metadata.labels"))).and(Expr::exists(
        old,
        "k",
        is_protected.and(is_dropped),
    ))
}
