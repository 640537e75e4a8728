//! The fields that this rule reads, the writes that it is called for, and its guards.

use super::scaling::REPLICAS;
use super::{DEFINITIONS, NAMESPACES, VOLUMES, definitions, volumes};
use crate::cel::{Expr, literal, value_at};
use crate::kinds::{ClaimPath, Kind};
use crate::object::keys::{ACCEPT_ANNOTATION, PROTECT_LABEL};
use crate::object::path::PathPattern;
use crate::rules::Operation::{Delete, Update};
use crate::rules::facts::Fact;
use crate::rules::volumes::StoredClaim;
use crate::rules::{Guard, Hook, Interest};

pub fn all(kind: &Kind) -> Vec<Interest> {
    let on_delete = || Interest::new(Hook::Check, &[Delete]);
    let terminating = || Interest::new(Hook::Audit, &[Delete]);
    let lasting = Vec::from_iter(kind.lasting_claims());
    let fields = || lasting.iter().flat_map(|path| path.deletion_fields());
    let mut all = match &*kind.qualified_resource() {
        NAMESPACES => return vec![on_delete()],
        DEFINITIONS => {
            return vec![
                on_delete()
                    .reading(definitions::FIELDS)
                    .only_when(Expr::ALWAYS),
            ];
        }
        VOLUMES => vec![
            on_delete()
                .reading(volumes::FIELDS)
                .only_when(goes_with_its_claim()),
            terminating(),
        ],
        _ if !kind.is_target => return Vec::new(),
        _ if kind.is_claim() => {
            let is_bound = Expr::new("oldObject.spec.?volumeName.orValue('') != ''");
            let fields = fields().chain(StoredClaim::FIELDS.iter().map(|it| PathPattern::of(it)));
            vec![
                on_delete().reading(fields).only_when(is_bound),
                terminating(),
            ]
        }
        _ if lasting.is_empty() => Vec::new(),
        _ => {
            // An operator may own claims whatever its resource says.
            let takes_claims = match kind.has_builtin_schema() {
                true => Expr::any(
                    lasting
                        .iter()
                        .map(|it| deletes(it, "oldObject", "whenDeleted")),
                ),
                false => Expr::ALWAYS,
            };
            let start = PathPattern::of("spec.ordinals.start");
            let mut all = vec![
                on_delete()
                    .reading(fields().chain([start]))
                    .only_when(takes_claims),
            ];
            all.extend(lasting.iter().flat_map(|path| scaling(path)));
            all
        }
    };
    all.push(on_delete().labelled(PROTECT_LABEL));
    all
}

fn scaling(path: &ClaimPath) -> Vec<Interest> {
    let Some(count) = path.scaled_by() else {
        return Vec::new();
    };
    // A custom resource may hold anything there, and a comparison of other types fails.
    let is_fewer = |unset| {
        let [new, old] = ["object", "oldObject"].map(|it| value_at(it, count.fields()));
        let counts = format!("[[{new}, {old}].map(n, type(n) == int ? n : {unset})]");
        Expr::exists(&counts, "both", Expr::new("both[0] < both[1]"))
    };
    let on_update = || Interest::new(Hook::Check, &[Update]);
    let mut all =
        vec![on_update().only_when(deletes(path, "object", "whenScaled").and(is_fewer(1)))];
    // The scale of a kind with shards may be their number, as a Prometheus's is.
    if count.to_string() == REPLICAS && !path.other_fields.iter().any(|it| it.is_count) {
        all.push(on_update().of_subresource("scale").only_when(is_fewer(0)));
    }
    all
}

/// Whether the retention policy of `version` deletes claims on this occasion.
fn deletes(path: &ClaimPath, version: &str, occasion: &str) -> Expr {
    Expr::any(path.retention_policy.iter().map(|policy| {
        let value = value_at(version, policy.fields().chain([occasion]));
        Expr::new(format!("{value} == 'Delete'"))
    }))
}

fn goes_with_its_claim() -> Expr {
    Expr::new("oldObject.?status.?phase.orValue('') == 'Bound'").and(Expr::new(
        "oldObject.spec.?persistentVolumeReclaimPolicy.orValue('') == 'Delete'",
    ))
}

/// These are the guards' mistakes, with which their entries' names start.
pub const PROTECTED_DELETION: &str = "deletion-of-what-is-protected";
pub const BOUND_VOLUME_DELETION: &str = "deletion-of-a-bound-volume";

pub fn guards<'k>(kinds: &[&'k Kind]) -> Vec<Guard<'k>> {
    let deletes = |kind: &&'k Kind| (*kind, &[Delete][..]);
    let protected = Guard {
        object_has: Some(PROTECT_LABEL),
        ..Guard::new(PROTECTED_DELETION, kinds.iter().map(deletes), Expr::ALWAYS)
    };
    // While doorward is dead, a volume stays Bound even once its claim is gone, and waits for the trash.
    let may_be_accepted = Expr::new(format!(
        "{} in oldObject.metadata.?annotations.orValue({{}})",
        literal(ACCEPT_ANNOTATION)
    ));
    let volumes = kinds
        .iter()
        .filter(|kind| kind.qualified_resource() == VOLUMES);
    let is_made = goes_with_its_claim().and(!may_be_accepted);
    vec![
        protected,
        Guard::new(BOUND_VOLUME_DELETION, volumes.map(deletes), is_made),
    ]
}
