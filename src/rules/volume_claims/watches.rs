//! The writes that the API server sends. What only words a finding, such as the number of replicas,
//! is not worth a call.

use super::{last_applied, misplaced, mounts, plain_set};
use crate::cel::{Expr, Watch};
use crate::kinds::{ClaimPath, Kind, Shape};
use crate::object::path::PathPattern;
use crate::rules::Interest;

pub fn interest(kind: &Kind, fields: Vec<PathPattern>) -> Interest {
    // Such a kind may get volumes, or lack them, without a claim being written.
    let is_mainly_storage = kind
        .claims
        .iter()
        .any(|path| path.on_change.rest.is_none() || !path.default_sizes.is_empty());
    let has_unwritten_claims =
        is_mainly_storage || kind.claims.iter().any(|path| path.default_claim.is_some());
    let lasting = kind.claims.iter().flat_map(context);
    // On its own kinds, the API server lets a volume have only one source.
    let ephemeral = kind.ephemeral_claims.iter().filter(|_| !kind.is_built_in());
    let ephemeral = ephemeral.flat_map(|path| path.conditions().map(|one| path.field_of(one)));
    let is_plain_kind = kind.is("apps", "StatefulSet") && !kind.is_declared;
    let own = kind.claims.iter().flat_map(claims);
    let watches = own
        .map(|watch| {
            if is_plain_kind {
                watch.only_on_update()
            } else {
                watch
            }
        })
        .chain(kind.ephemeral_claims.iter().flat_map(claims))
        .chain(lasting.map(Watch::in_context))
        // Every object has that, so the context always counts.
        .chain(has_unwritten_claims.then(|| Watch::of(PathPattern::of("kind")).only_on_update()))
        .chain(ephemeral.map(|field| Watch::of(field).in_context()))
        .chain(misplaced::watches(kind))
        .chain(last_applied::watch(kind));
    let mut interest = Interest::reading(fields).watching(watches);
    if is_mainly_storage {
        interest.on_create = Expr::ALWAYS;
    } else if is_plain_kind {
        (interest.on_create, interest.if_closed) =
            (plain_set::is_doubtful(), plain_set::has_claims());
    }
    interest
}

fn claims(path: &ClaimPath) -> impl Iterator<Item = Watch> {
    let around = (path.shape == Shape::Fields).then(|| Watch::of(path.path.clone()).only_type());
    path.sources().into_iter().map(Watch::of).chain(around)
}

/// What says whose the claims are, and whether they are used.
fn context(path: &ClaimPath) -> impl Iterator<Item = Watch> {
    let names = path.path.items().map(|item| item.then("name"));
    let fields = [path.fields(), names.collect(), mounts::fields(path)].concat();
    // In a list, the claims are here too, so that they cannot pass to another item unseen.
    let is_needed =
        |field: &PathPattern| field.last_item().is_some() || !path.sources().contains(field);
    Vec::from_iter(fields.into_iter().filter(is_needed))
        .into_iter()
        .map(Watch::of)
}
