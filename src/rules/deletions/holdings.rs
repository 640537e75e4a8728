//! The PersistentVolumeClaims that an object's own fields lead to.

use std::sync::Arc;

use crate::kinds::{Kind, Migration, Slot};
use crate::object::json::Json;
use crate::object::metadata::{name_of, uid_of};
use crate::object::path::PathPattern;
use crate::rules::facts::ordinals;
use crate::rules::volumes::{StoredClaim, VolumeNames};
use crate::rules::{Subject, retention};
use crate::text::first_few;

/// The volumes of further claim templates are not looked for.
const MOST_HOLDINGS: usize = 64;

/// One claim of an object, whose volumes are meant to last.
pub struct Holding {
    /// These are the [names](VolumeNames) of its PersistentVolumeClaims, if they are known.
    names: Option<String>,
    class: Option<String>,
    /// They are deleted with the object.
    pub is_deleted: bool,
    /// When this count falls, those of the Pods that go are deleted.
    pub scaled_by: Option<PathPattern>,
}

pub fn holds_data(kind: &Kind, object: &Json) -> bool {
    !of(kind, object).is_empty()
}

pub fn of(kind: &Kind, object: &Json) -> Vec<Holding> {
    let slots = kind
        .lasting_claims()
        .flat_map(|path| match Slot::all(path, object) {
            // An operator may make its default claims for an object that says nothing of them.
            slots if slots.is_empty() && path.path.last_item().is_none() => {
                vec![Slot::vacant(path, object)]
            }
            slots => slots,
        });
    let all = slots.filter(Slot::is_in_use).flat_map(|slot| {
        let default_name = slot.default_name();
        let claims = slot.claims_in_effect(default_name.as_deref());
        let is_stateful_set = slot.options.migration == Some(Migration::OrphanDelete);
        let usual = |claim| is_stateful_set.then(|| slot.filled("{claim}-{name}-#", claim));
        Vec::from_iter(claims.iter().take(MOST_HOLDINGS).map(|claim| {
            let names = slot.volume_names(claim.name).or_else(|| usual(claim.name));
            Holding {
                // Names of wildcards alone would take in other objects' claims.
                names: names.filter(|it| it.contains(char::is_alphanumeric)),
                class: claim.class().map(str::to_owned),
                is_deleted: slot.goes_with_its_object(claim.name),
                scaled_by: slot
                    .options
                    .scaled_by()
                    .filter(|_| slot.deletes_when_scaled())
                    .cloned(),
            }
        }))
    });
    all.take(MOST_HOLDINGS).collect()
}

/// Picks the claims that have the names of `holdings`.
pub fn named<'h>(
    holdings: impl IntoIterator<Item = &'h Holding>,
    claims: &[Arc<StoredClaim>],
) -> Vec<Arc<StoredClaim>> {
    let names = Vec::from_iter(holdings.into_iter().filter_map(|it| it.names.as_deref()));
    let names = VolumeNames::new(&names.join("|"));
    Vec::from_iter(claims.iter().filter(|it| names.include(&it.name)).cloned())
}

/// Picks the claims of its namespace that are deleted with `object`.
pub fn taken_along(
    kind: &Kind,
    object: &Json,
    claims: &[Arc<StoredClaim>],
) -> Vec<Arc<StoredClaim>> {
    let mut all = named(of(kind, object).iter().filter(|it| it.is_deleted), claims);
    // A StatefulSet lets go of the claims that it has scaled away from.
    let has_pod = |claim: &StoredClaim| {
        claim
            .ordinal()
            .is_some_and(|it| ordinals(object).contains(&it))
    };
    let is_owned = |claim: &StoredClaim| claim.owners.iter().any(|it| it.uid == uid_of(object));
    let is_anothers = |claim: &StoredClaim| {
        let mut owners = claim.owners.iter();
        owners.any(|it| it.kind == kind.name && it.name != name_of(object))
    };
    all.retain(|it| !is_owned(it) && !is_anothers(it) && (!kind.is_built_in() || has_pod(it)));
    all.extend(claims.iter().filter(|it| is_owned(it)).cloned());
    all.sort_by(|a, b| a.name.cmp(&b.name));
    all
}

/// Words the claims of `holdings` where none can be seen.
pub fn described(holdings: &[&Holding]) -> String {
    let names = holdings.iter().filter_map(|it| it.names.as_deref());
    match first_few(names.map(VolumeNames::usual), 3) {
        names if names.is_empty() => "its PersistentVolumeClaims".to_owned(),
        names => format!("the PersistentVolumeClaims named {names}"),
    }
}

pub fn outlook(subject: &Subject, holdings: &[&Holding]) -> String {
    let class = holdings.first().and_then(|it| it.class.as_deref());
    retention::outlook(subject, &[], class)
}
