//! What must hold before anything is written. Nothing here does I/O.

use std::collections::{BTreeMap, BTreeSet};

use super::dependents::Ties;
use super::handover::{FINALIZER, finalizers};
use super::report::Check;
use super::request::{Claim, Object, Request, is_being_deleted, name_of, templates};
use crate::kinds::{CLAIM_SIZE, ClaimPath, Kinds, Shape, claim_name};
use crate::object::json::Json;
use crate::object::quantity::Quantity;
use crate::rules::facts::{OwnerRef, ordinals};
use crate::rules::volumes::{Expansion, VolumeNames};
use crate::text::{clipped, counted, first_few, nearest, quoted, shell_word};

/// In a ResourceQuota.
pub const COUNT: &str = "count/statefulsets.apps";

/// An operator would make its StatefulSet again, as its own object has it.
pub fn owner(
    request: &Request,
    set: &Object,
    claims: &[Claim],
    ties: &Ties,
    kinds: &Kinds,
) -> Check {
    const NAME: &str = "owner";
    let problem = match (
        OwnerRef::parent_of(set, kinds).or(ties.maker.clone()),
        managing_operator(set),
    ) {
        (Some(owner), _) => field_of_owner(set, &owner, kinds),
        (None, Some(manager)) => format!(
            "{} manages the StatefulSet, and would undo this; change the size in that operator's own object",
            quoted(manager)
        ),
        (None, None) => return Check::passed(NAME, "no operator owns the StatefulSet"),
    };
    let grow = |claim: &Claim| {
        let (name, namespace) = (shell_word(claim.name()), &request.namespace);
        let patch = claim.size_patch();
        format!("`kubectl patch persistentvolumeclaims {name} -n {namespace} -p '{patch}'`")
    };
    let commands = Vec::from_iter(claims.iter().filter(|it| it.needs_new_size()).map(grow));
    let way = match commands.is_empty() {
        true => String::new(),
        false => format!(
            ". If the operator does not then grow the claims, run {}",
            commands.join(", ")
        ),
    };
    Check::failed(NAME, problem + &way)
}

/// The field manager of the claim templates, if its name is an operator's.
fn managing_operator(set: &Object) -> Option<&str> {
    let entries = set.at(&["metadata", "managedFields"]).items().iter();
    let of_templates = entries.filter(|it| {
        it.at(&["fieldsV1", "f:spec", "f:volumeClaimTemplates"])
            .is_map()
    });
    let mut managers = of_templates.map(|entry| entry.get("manager").text());
    managers.find(|manager| manager.ends_with("operator"))
}

fn field_of_owner(set: &Object, owner: &OwnerRef, kinds: &Kinds) -> String {
    let paths = kinds
        .target(owner.group(), &owner.kind)
        .map_or(&[][..], |kind| &kind.claims);
    let paths = Vec::from_iter(paths.iter().filter(|path| !path.on_change.is_free()));
    let makes_it = |path: &&ClaimPath| {
        let Some(pattern) = &path.stateful_set else {
            return false;
        };
        VolumeNames::new(&pattern.replace("{name}", &owner.name).replace("{set}", "*"))
            .include(name_of(set))
    };
    let likely = Vec::from_iter(paths.iter().copied().filter(makes_it));
    let fields = Vec::from_iter(
        if likely.is_empty() { paths } else { likely }
            .into_iter()
            .map(size_field),
    );
    let field = if fields.is_empty() {
        "the size".to_owned()
    } else {
        fields.join(" or ")
    };
    let owner = format!("{} {}", clipped(&owner.kind, 63), quoted(&owner.name));
    format!("the {owner} owns the StatefulSet, and would undo this; change {field} in that object")
}

/// What is not listed loses its owner, and so would outlive the StatefulSet.
pub fn dependents(ties: &Ties) -> Check {
    const NAME: &str = "dependents";
    let found = counted(ties.dependents.len(), "object");
    match first_few(&ties.unlisted, 5) {
        none if none.is_empty() => Check::passed(
            NAME,
            &format!("it owns {found} besides its Pods, and will again"),
        ),
        unlisted => Check::not_made(
            NAME,
            &format!("you may not list {unlisted}, so any that it owns would lose their owner"),
        ),
    }
}

fn size_field(claims: &ClaimPath) -> String {
    let (path, size) = (&claims.path, CLAIM_SIZE.join("."));
    match (claims.shape, &claims.size) {
        (_, Some(own)) => path.join(own).to_string(),
        (Shape::List, _) => format!("{path}[].{size}"),
        (Shape::Spec, _) => format!("{path}.{}", CLAIM_SIZE[1..].join(".")),
        _ => format!("{path}.{size}"),
    }
}

pub fn sizes(request: &Request, set: &Object, claims: &[Claim]) -> Check {
    let known = || templates(set).iter().map(claim_name);
    let unknown = request
        .sizes
        .iter()
        .filter(|(name, _)| known().all(|known| known != name))
        .map(|(name, _)| {
            let hint = match nearest(name, known()) {
                Some(meant) => format!("did you mean {}?", quoted(meant)),
                None if known().next().is_none() => "it has none".to_owned(),
                None => format!("it has {}", known().collect::<Vec<_>>().join(", ")),
            };
            format!(
                "the StatefulSet has no claim template {}; {hint}",
                quoted(name)
            )
        });
    // A template may go back to a size that one of its volumes has not outgrown.
    let fits = |name: &str, size| {
        let is_made_from = |claim: &&Claim| request.ordinal_of(name, claim.name()).is_some();
        (claims.iter().filter(is_made_from)).any(|claim| claim.capacity() <= size)
    };
    let changes = request.changes(set);
    let smaller = (changes.iter()).filter(|(_, name, from, to)| to < from && !fits(name, *to));
    let smaller = smaller.map(|(_, name, from, to)| {
        format!("a volume cannot shrink, here {name} from {from} to {to}")
    });
    let stuck = claims.iter().find(|claim| {
        let expansion = Expansion::of(&claim.object, claim.requested());
        matches!(expansion, Expansion::Failed(_)) && claim.wanted <= claim.capacity()
    });
    let stuck = stuck.map(|claim| {
        let (name, requested, capacity) = (claim.name(), claim.requested(), claim.capacity());
        format!("{name} has failed to grow to {requested}, and Kubernetes lowers that only to a size above its {capacity}")
    });
    Check::of(
        "sizes",
        unknown.chain(smaller).chain(stuck),
        "no volume shrinks",
    )
}

/// A new StatefulSet knows only its last revision, so it must not start in the middle of a change.
pub fn rollout(set: &Object) -> Check {
    let count = |path: &[&str]| match set.at(path) {
        Json::Number(count) => count.as_u64().unwrap_or_default(),
        _ => 0,
    };
    let (pods, updated) = (
        count(&["status", "replicas"]),
        count(&["status", "updatedReplicas"]),
    );
    let finalizers = Vec::from_iter(finalizers(set).filter(|name| *name != FINALIZER));
    let problem = if is_being_deleted(set) {
        Some("the StatefulSet is being deleted".to_owned())
    } else if !finalizers.is_empty() {
        Some(format!(
            "its finalizers may act on the delete, or hold it up: {}",
            finalizers.join(", ")
        ))
    } else if count(&["status", "observedGeneration"]) < count(&["metadata", "generation"]) {
        Some(
            "a rollout may be under way: its controller has not yet seen the last change"
                .to_owned(),
        )
    } else if pods > count(&["spec", "replicas"]) {
        Some("it is being scaled down; wait for that rollout to end".to_owned())
    } else if updated < pods && set.at(&["spec", "updateStrategy", "type"]).text() != "OnDelete" {
        Some(format!(
            "a rollout is under way, with {updated} of {pods} Pods updated; finish it or roll it back"
        ))
    } else {
        None
    };
    Check::of("rollout", problem, "none is under way")
}

pub fn bound(claims: &[Claim], set: &Object) -> Check {
    let problems =
        claims
            .iter()
            .filter_map(|claim| match claim.object.at(&["status", "phase"]).text() {
                _ if is_being_deleted(&claim.object) => {
                    Some(format!("{} is being deleted", claim.name()))
                }
                "Bound" => None,
                phase => Some(format!(
                    "{} is not bound but {phase}, so it cannot grow",
                    claim.name()
                )),
            });
    let spare = claims
        .iter()
        .filter(|claim| !ordinals(set).contains(&claim.ordinal))
        .count();
    let detail = match spare {
        0 => format!("{}, all bound", counted(claims.len(), "claim")),
        _ => format!(
            "{}, all bound, {spare} of them left from scaling down",
            counted(claims.len(), "claim")
        ),
    };
    Check::of("claims", problems, &detail)
}

/// `classes` is none if they may not be read.
pub fn expansion(claims: &[Claim], classes: Option<&[Object]>) -> Check {
    const NAME: &str = "class";
    let Some(classes) = classes else {
        return Check::not_made(
            NAME,
            "you may not list storageclasses, so only the dry run tells whether they expand",
        );
    };
    let names: BTreeSet<_> = claims
        .iter()
        .filter(|claim| claim.needs_new_size())
        .map(Claim::class)
        .collect();
    let problems = names.iter().filter_map(|name| match classes.iter().find(|class| name_of(class) == *name) {
        None if name.is_empty() => Some("a claim without a storage class cannot expand".to_owned()),
        None => Some(format!("the storage class {} does not exist, so its claims cannot expand", quoted(name))),
        Some(class) if class.get("allowVolumeExpansion").is_true() => None,
        Some(_) => Some(format!(
            "the storage class {} does not allow expansion; have allowVolumeExpansion: true set on it, if its driver can do that",
            quoted(name)
        )),
    });
    Check::of(NAME, problems, "each claim that must grow can expand")
}

/// A dry run tries one claim at a time, and so misses what they need together.
pub fn quota(claims: &[Claim], replaces: bool, quotas: Option<&[Object]>) -> Check {
    const NAME: &str = "quota";
    let Some(quotas) = quotas else {
        return Check::not_made(NAME, "you may not list resourcequotas");
    };
    let mut needs: BTreeMap<String, Quantity> = BTreeMap::new();
    for claim in claims {
        let of_class = format!(
            "{}.storageclass.storage.k8s.io/requests.storage",
            claim.class()
        );
        for resource in ["requests.storage".to_owned(), of_class] {
            let need = needs.entry(resource).or_insert(Quantity::ZERO);
            *need = need.plus(claim.wanted.minus(claim.requested()));
        }
    }
    let problems = quotas.iter().flat_map(|quota| {
        needs.iter().filter_map(move |(resource, need)| {
            let amount = |path: [&str; 2]| Quantity::from_json(quota.at(&path).get(resource)).ok();
            let left = amount(["spec", "hard"])?
                .minus(amount(["status", "used"]).unwrap_or(Quantity::ZERO));
            (*need > left).then(|| {
                format!(
                    "the quota {} leaves {left} of {resource}, and this needs {need}",
                    quoted(name_of(quota))
                )
            })
        })
    });
    let is_exceeded = |quota: &&Object| {
        let amount = |path: [&str; 2]| Quantity::from_json(quota.at(&path).get(COUNT)).ok();
        replaces
            && amount(["spec", "hard"]).is_some_and(|hard| amount(["status", "used"]) > Some(hard))
    };
    let exceeded = quotas.iter().filter(is_exceeded).map(|quota| {
        format!("the quota {} allows fewer StatefulSets than there are, so this one could not be made again", quoted(name_of(quota)))
    });
    Check::of(NAME, problems.chain(exceeded), "no quota is in the way")
}

/// What to say when somebody else has made the StatefulSet again, with other sizes.
pub fn made_again(request: &Request, set: &Object) -> Option<String> {
    let changes = request.changes(set).into_iter();
    let fields = Vec::from_iter(changes.map(|(index, name, from, to)| {
        format!(
            "spec.volumeClaimTemplates[{index}].{} ({name}) from {from} to {to}",
            CLAIM_SIZE.join(".")
        )
    }));
    let mut managers = set.at(&["metadata", "managedFields"]).items().iter();
    let author = managers.find(|entry| entry.get("subresource").is_null());
    let author = author.map_or("somebody".to_owned(), |entry| {
        quoted(entry.get("manager").text())
    });
    (!fields.is_empty()).then(|| {
        format!(
            "The StatefulSet was made again meanwhile by {author}, with another size. Its claims keep the new one. \
             In git, or wherever it comes from, change {}. Its next sync will fail until you run this command again.",
            fields.join(" and ")
        )
    })
}
