//! A StatefulSet whose Pods get other numbers, and so other claims.

use crate::kinds::{ClaimPath, Migration, claim_name};
use crate::object::field::FieldPath;
use crate::object::path::PathPattern;
use crate::rules::facts::ordinals;
use crate::rules::finding::Finding;
use crate::rules::volumes::StoredClaim;
use crate::rules::{Subject, retention};

const START: &str = "spec.ordinals.start";

pub fn field(path: &ClaimPath) -> Option<PathPattern> {
    (path.migration == Some(Migration::OrphanDelete)).then(|| PathPattern::of(START))
}

pub fn check(subject: &Subject) -> Option<Finding> {
    let path = subject
        .kind
        .claims
        .iter()
        .find(|path| field(path).is_some())?;
    let [before, after] = [subject.old?, subject.object].map(ordinals);
    let template = claim_name(path.path.value_in(subject.old?).items().first()?);
    let is_lost = |ordinal: &u32| before.contains(ordinal) && !after.contains(ordinal);
    let first = [before.start, after.end].into_iter().find(is_lost)?;
    if before.start == after.start {
        return None;
    }
    let templates = path.path.value_in(subject.old?).items();
    let is_of_lost_pod = |name: &str| {
        let (stem, ordinal) = name.rsplit_once('-').unwrap_or_default();
        let template = stem
            .strip_suffix(subject.name())
            .and_then(|it| it.strip_suffix('-'));
        templates.iter().any(|it| Some(claim_name(it)) == template)
            && ordinal.parse().is_ok_and(|it| is_lost(&it))
    };
    let mut claims = subject
        .facts
        .list::<StoredClaim>(subject.namespace)
        .unwrap_or_default();
    claims.retain(|claim| is_of_lost_pod(&claim.name));
    let (names, outlook) = match claims.is_empty() {
        true => (
            format!("{template}-{}-{first} and the like", subject.name()),
            retention::outlook_by_policy(subject, None),
        ),
        false => (
            retention::listed(&claims),
            retention::outlook(subject, &claims),
        ),
    };
    let what = format!(
        "the Pods' numbers start at {} in place of {}",
        after.start, before.start
    );
    let mut policy = path.retention_policy.iter();
    let field = FieldPath::new(START);
    Some(match policy.any(|it| it.value_in(subject.object).get("whenScaled").text() == "Delete") {
        true => Finding::error(
            field,
            format!("{what}, so whenScaled: Delete deletes the volumes of the Pods that go: {names}; {outlook}"),
            "undo it, or set whenScaled to Retain",
        )
        .acceptable(subject, &what),
        false => Finding::warning(
            field,
            format!("{what}, so the data of the Pods that go is left behind: {names}"),
            "a Pod with a new number starts on empty volumes",
        ),
    })
}
