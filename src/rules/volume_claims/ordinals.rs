//! A StatefulSet whose Pods get other numbers, and so other claims.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use crate::kinds::{ClaimPath, Kind, Migration, claim_name};
use crate::object::field::FieldPath;
use crate::object::json::Json;
use crate::object::path::PathPattern;
use crate::rules::facts::ordinals;
use crate::rules::finding::Finding;
use crate::rules::volumes::StoredClaim;
use crate::rules::{Subject, retention};

const START: &str = "spec.ordinals.start";
/// OpenKruise's StatefulSet passes over these numbers.
const RESERVED: &str = "spec.reserveOrdinals";
/// Pods and reservations past these are not looked at.
const MOST_PODS: usize = 2_000;
const MOST_RESERVED: usize = 200;

pub fn fields(kind: &Kind) -> Vec<PathPattern> {
    let fields = [Some(START), (!kind.is_built_in()).then_some(RESERVED)];
    let fields = fields
        .into_iter()
        .flatten()
        .filter(|_| claims_of(kind).is_some());
    fields.map(PathPattern::of).collect()
}

pub fn check(subject: &Subject) -> Option<Finding> {
    let (path, old, new) = (claims_of(subject.kind)?, subject.old?, subject.object);
    let [before, after] = [old, new].map(ordinals);
    let [was_reserved, is_reserved] = [old, new].map(|it| reserved(subject.kind, it));
    let (field, what) = if before.start != after.start {
        (
            START,
            format!(
                "the Pods' numbers start at {} in place of {}",
                after.start, before.start
            ),
        )
    } else if was_reserved != is_reserved && after.len() >= before.len() {
        (RESERVED, "other numbers are reserved".to_owned())
    } else {
        return None;
    };
    let lost = &pods(old, &was_reserved) - &pods(new, &is_reserved);
    let templates = path.path.value_in(old).items().iter().map(claim_name);
    let stems = Vec::from_iter(templates.map(|it| format!("{it}-{}", subject.name())));
    let example = format!("{}-{} and the like", stems.first()?, lost.first()?);
    let mut claims = subject
        .facts
        .list::<StoredClaim>(subject.namespace)
        .unwrap_or_default();
    claims.retain(|claim| {
        let (stem, number) = claim.name.rsplit_once('-').unwrap_or_default();
        number.parse().is_ok_and(|it| lost.contains(&it)) && stems.iter().any(|it| it == stem)
    });
    let names = if claims.is_empty() {
        example
    } else {
        retention::listed(&claims)
    };
    let (field, mut policy) = (FieldPath::new(field), path.retention_policy.iter());
    if !policy.any(|it| it.value_in(new).get("whenScaled").text() == "Delete") {
        let problem = format!("{what}, so the data of the Pods that go is left behind: {names}");
        return Some(Finding::warning(
            field,
            problem,
            "a Pod with a new number starts on empty volumes",
        ));
    }
    let outlook = retention::outlook(subject, &claims, None);
    let problem = format!(
        "{what}, so whenScaled: Delete deletes the volumes of the Pods that go: {names}; {outlook}"
    );
    let finding = Finding::error(field, problem, "undo it, or set whenScaled to Retain");
    Some(finding.acceptable(subject, (what, was_reserved, is_reserved)))
}

fn claims_of(kind: &Kind) -> Option<&ClaimPath> {
    kind.claims
        .iter()
        .find(|path| path.migration == Some(Migration::OrphanDelete))
}

/// Each is written as a number, or as a range such as "1-3".
fn reserved(kind: &Kind, set: &Json) -> Vec<RangeInclusive<u32>> {
    let range = |item: &Json| {
        let text = serde_json::to_string(item).ok()?;
        let mut ends = text
            .trim_matches('"')
            .split('-')
            .map(|it| it.trim().parse().ok());
        let first = ends.next()??;
        Some(first..=ends.next().unwrap_or(Some(first))?)
    };
    let items = PathPattern::of(RESERVED).value_in(set).items().iter();
    items
        .filter(|_| !kind.is_built_in())
        .take(MOST_RESERVED)
        .filter_map(range)
        .collect()
}

fn pods(set: &Json, reserved: &[RangeInclusive<u32>]) -> BTreeSet<u32> {
    let usual = ordinals(set);
    let numbers = (usual.start..=u32::MAX).take(MOST_PODS);
    let free = numbers.filter(|it| !reserved.iter().any(|range| range.contains(it)));
    free.take(usual.len()).collect()
}
