//! Refuses a label value in a pod template or a claim template. Controllers copy it to Pods and
//! claims, and are not judged for those.

use super::conditions::breaks_a_rule_in;
use super::labels;
use super::required::unsound;
use super::settings::{LabelRule, Ownership};
use crate::cel::Watch;
use crate::kinds::{ClaimPath, Kind, Outcome, Shape, Slot};
use crate::object::json::Json;
use crate::object::path::PathPattern;
use crate::rules::finding::Findings;
use crate::rules::{Interest, Origin, Subject};

pub fn interest(checked: &[(&str, &LabelRule)], kind: &Kind) -> Interest {
    let claims = || kind.all_claims().filter(|claims| claims.has_templates());
    let of_claims = Vec::from_iter(claims().flat_map(ClaimPath::fields));
    let of_pods = kind.pod_labels.iter();
    let of_pods = of_pods.flat_map(|map| checked.iter().map(|(key, _)| map.then(key)));
    let interest = Interest::reading(of_pods.chain(of_claims));
    if !kind.has_builtin_schema() {
        // Whole maps keep the condition as short for many keys as for one.
        let maps = kind.pod_labels.iter().cloned();
        let templates = claims().map(|claims| claims.path.clone());
        let conditions = claims().flat_map(|claims| {
            let conditions = claims.when.iter().chain(&claims.overridden_by);
            conditions.map(|one| Watch::of(claims.field_of(one)).in_context())
        });
        return interest
            .watching(maps.chain(templates).map(Watch::of))
            .watching(conditions);
    }
    let of_claims = claims().map(|claims| match claims.shape {
        Shape::List => claims.path.each_item(),
        _ => claims.path.clone(),
    });
    let of_claims = of_claims.map(|claim| claim.join(&PathPattern::of("metadata.labels")));
    let maps = Vec::from_iter(kind.pod_labels.iter().cloned().chain(of_claims));
    let interest = interest.on_create(breaks_a_rule_in(&maps, checked, false));
    // No update can change a Pod's volumes.
    match kind.is("", "Pod") {
        true => interest,
        false => interest.on_update(breaks_a_rule_in(&maps, checked, true)),
    }
}

pub fn check(settings: &Ownership, subject: &Subject, findings: &mut Findings) {
    for map in &subject.kind.pod_labels {
        for place in map.places_where(subject.object, None, &|labels| labels.is_map()) {
            let refused = refused_in(settings, subject.kind, place.value);
            findings.extend(refused.map(|(key, rule, value)| {
                let finding = unsound(place.field().key(key), rule, value);
                finding.identified((place.identity(), key, value))
            }));
        }
    }
    let slots = Slot::written(subject.kind, subject.object);
    let is_copied = |slot: &&Slot| slot.options.has_templates() && slot.overridden_by().is_none();
    let exists = subject.old.is_some() || subject.origin == Origin::Stored;
    for claim in slots.iter().filter(is_copied).flat_map(Slot::claims) {
        let map = claim.template.at(&["metadata", "labels"]);
        findings.extend(
            refused_in(settings, subject.kind, map).map(|(key, rule, value)| {
                let mut finding = unsound(claim.source_of(&labels::field(key)), rule, value);
                if exists && claim.options.outcome_for_metadata() != Outcome::Harmless {
                    finding.fix += " on the claims, and here when this object is next created, \
                                since an existing claim template cannot change";
                }
                finding.identified((claim.identity(), key, value))
            }),
        );
    }
}

fn refused_in<'a>(
    settings: &'a Ownership,
    kind: &'a Kind,
    labels: &'a Json,
) -> impl Iterator<Item = (&'a str, &'a LabelRule, &'a str)> {
    settings.labels().filter_map(|(key, rule)| {
        let value = labels.get(key).as_str()?;
        (!rule.allows(value) && !kind.has_placeholder_in(value)).then_some((key, rule, value))
    })
}
