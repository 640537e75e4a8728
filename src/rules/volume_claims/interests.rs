//! The fields that this rule reads, and the writes that it is called for.

use super::{
    advice, api_version, forewarning, last_applied, mounts, ordinals, other_fields, pending,
};
use crate::cel::{Expr, has_type, value_at};
use crate::kinds::{ClaimPath, Filled, Kind, Shape};
use crate::object::path::PathPattern;
use crate::rules::Operation::{Create, Update};
use crate::rules::{Field, Hook, Interest};

pub fn all(kind: &Kind) -> Vec<Interest> {
    let mut all = checks(kind, Hook::Check);
    if kind.is("apps", "StatefulSet") {
        all.extend(forewarning::interests());
        let as_checked = checks(kind, Hook::Add).into_iter();
        all.extend(as_checked.map(|interest| interest.only_when(Expr::NEVER)));
    }
    if kind.is("apps", "StatefulSet") || kind.is_claim() {
        all.push(Interest::new(Hook::Audit, &[Create]));
    }
    all
}

fn checks(kind: &Kind, hook: Hook) -> Vec<Interest> {
    let wrong_places = kind.wrong_places();
    if kind.all_claims().next().is_none() && wrong_places.is_empty() {
        return Vec::new();
    }
    // The API server drops a misplaced field, unless a CRD has no schema for the pod template that holds it.
    let may_be_kept = |place: &PathPattern| {
        !kind.is_built_in() && kind.pod_templates.iter().any(|pod| place.is_within(pod))
    };
    let (kept, dropped): (Vec<_>, _) = wrong_places.into_iter().partition(may_be_kept);
    let wording = kind.claims.iter();
    let wording = wording.flat_map(|path| {
        [
            pending::fields(path),
            advice::fields(path),
            path.removal_fields(),
        ]
        .concat()
    });
    let status = kind.is_claim().then(|| PathPattern::of("status"));
    // The API server checks the updates of a claim itself, and storage drivers must not wait for doorward.
    let called = match kind.is_claim() {
        true => &[Create][..],
        false => &[Create, Update],
    };
    vec![
        Interest::new(hook, called)
            .reading(kind.claims.iter().flat_map(lasting))
            .reading(
                kind.claims
                    .iter()
                    .flat_map(|path| other_fields::fields(kind, path)),
            )
            .reading(kind.ephemeral_claims.iter().map(ephemeral))
            .reading(ordinals::fields(kind))
            .reading(kept),
        Interest::new(hook, called).only_when(last_applied::may_hold_dropped_field(kind)),
        Interest::new(hook, &[Create, Update])
            .reading(wording.chain(dropped).chain(status))
            .reading([api_version::field(), last_applied::field()])
            .only_when(Expr::NEVER),
    ]
}

fn lasting(path: &ClaimPath) -> impl Iterator<Item = Field> {
    // With the names of the list items, claims cannot pass to another item unseen.
    let names = path.path.items().map(|item| item.then("name")).collect();
    let fields = [
        path.fields(),
        names,
        mounts::fields(path),
        path.paused.iter().map(|it| it.path()).collect(),
    ];
    // The map around an operator's own fields may hold an image too, so it counts only without a size.
    let around = path.size.as_ref().filter(|_| path.shape == Shape::Fields);
    let around = around.map(|size| {
        let lacks_size = match path.may_lack(Filled::Size) {
            true => !has_type("x", "map"),
            false => Expr::new(format!("{} == null", value_at("x", size.fields()))),
        };
        Field::only_if(path.path.clone(), lacks_size)
    });
    fields.concat().into_iter().map(Field::from).chain(around)
}

/// Gives the volume that holds the claim, since its other sources decide whether that is used.
fn ephemeral(path: &ClaimPath) -> Field {
    let is_ephemeral = has_type("x", "map").and(Expr::new("has(x.ephemeral)"));
    Field::only_if(path.path.parent().parent(), is_ephemeral)
}
