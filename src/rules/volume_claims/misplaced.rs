//! Claim templates that stand where nothing reads them.

use super::last_applied;
use crate::kinds::{ClaimPath, Kind};
use crate::object::json::Json;
use crate::object::path::PathPattern;
use crate::object::place::Place;
use crate::rules::Subject;
use crate::rules::finding::{Finding, Findings};

/// `applied` is what the last-applied annotation holds.
pub fn check(subject: &Subject, applied: &Json, findings: &mut Findings) {
    for path in subject.wrong_places {
        let kept = written(path, subject.object);
        let dropped = written(path, applied)
            .into_iter()
            .filter(|_| kept.is_empty());
        findings.extend(
            kept.iter()
                .map(|place| misplaced(subject.kind, path, place)),
        );
        findings.extend(
            dropped.map(|place| last_applied::dropped(misplaced(subject.kind, path, &place))),
        );
    }
}

fn written<'a>(path: &'a PathPattern, object: &'a Json<'a>) -> Vec<Place<'a>> {
    path.places_where(object, None, &|value| !value.is_vacant())
}

fn misplaced(kind: &Kind, path: &PathPattern, place: &Place) -> Finding {
    let in_spec = PathPattern::of("spec").join(path);
    let closeness = |right: &&ClaimPath| {
        right
            .path
            .shared_steps(path)
            .max(right.path.shared_steps(&in_spec))
    };
    // Of several that are as close, the first.
    let (problem, fix) = match kind.claims.iter().rev().max_by_key(closeness) {
        Some(right) => (
            "no volume is made from claims in this field".to_owned(),
            match &right.size {
                Some(size) => format!("write the size at {}", right.path.join(size)),
                None => format!("write them at {}", right.path),
            },
        ),
        None => (
            format!(
                "the kind {} has no claim templates, so no volume is made from this field",
                kind.name
            ),
            "make a PersistentVolumeClaim and name it under the Pod's volumes".to_owned(),
        ),
    };
    let finding = Finding::error(place.field(), problem, fix).blaming_key();
    finding.identified((place.identity(), "misplaced"))
}
