//! Refuses a label value in a pod template or a claim template. Controllers copy it to Pods and
//! claims, and are not judged for those.

use super::conditions::is_good;
use super::labels;
use super::required::unsound;
use super::settings::{LabelRule, Ownership};
use crate::cel::{Expr, literal};
use crate::kinds::{ClaimPath, Kind, Outcome, Shape, Slot};
use crate::object::json::Json;
use crate::object::path::PathPattern;
use crate::rules::Operation::{Create, Update};
use crate::rules::finding::Findings;
use crate::rules::{Field, Hook, Interest, Origin, Subject};

pub fn interests(checked: &[(&str, &LabelRule)], kind: &Kind) -> [Interest; 2] {
    let claims = kind.all_claims().filter(|claims| claims.has_templates());
    let of_claims = claims.clone().map(|claims| match claims.shape {
        Shape::List => claims.path.each_item(),
        _ => claims.path.clone(),
    });
    let of_claims = of_claims.map(|claim| claim.join(&PathPattern::of("metadata.labels")));
    let maps = kind.pod_labels.iter().cloned().chain(of_claims);
    // The test is spelt for each map, which would make the catalog's conditions too long.
    let may_be_refused = match kind.has_builtin_schema() {
        true => Expr::any(checked.iter().map(|(key, rule)| {
            let value = format!("x[{}]", literal(key));
            Expr::new(format!("{} in x", literal(key))).and(!is_good(&value, rule))
        })),
        false => Expr::ALWAYS,
    };
    let lasting = kind.claims.iter().filter(|claims| claims.has_templates());
    let switches = lasting.flat_map(|claims| claims.conditions().map(|one| claims.field_of(one)));
    let check = || Interest::new(Hook::Check, &[Create, Update]);
    [
        check()
            .reading(maps.map(|map| Field::only_if(map, may_be_refused.clone())))
            .reading(switches),
        check()
            .reading(claims.flat_map(ClaimPath::fields))
            .only_when(Expr::NEVER),
    ]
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
