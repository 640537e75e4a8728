//! What must hold before anything is written. Nothing here does I/O.

use std::collections::{BTreeMap, BTreeSet};

use super::handover::FINALIZER;
use super::object::claim_templates;
use super::report::Precondition;
use super::request::{Resize, SizeChange, TemplateClaim};
use crate::cluster::Object;
use crate::kinds::claim_name;
use crate::object::metadata::{finalizers, is_being_deleted, name_of};
use crate::object::quantity::Quantity;
use crate::rules::facts::ordinals;
use crate::rules::volumes::Expansion;
use crate::text::{counted, nearest, quoted};

/// A ResourceQuota limits the number of StatefulSets under this name.
pub const SET_COUNT: &str = "count/statefulsets.apps";

pub fn sizes(resize: &Resize, set: &Object, claims: &[TemplateClaim]) -> Precondition {
    let known = Vec::from_iter(claim_templates(set).iter().map(claim_name));
    let mut problems = Vec::new();
    for name in resize
        .sizes
        .keys()
        .filter(|it| !known.contains(&it.as_str()))
    {
        let hint = match nearest(name, known.iter().copied()) {
            Some(meant) => format!("did you mean {}?", quoted(meant)),
            None if known.is_empty() => "it has none".to_owned(),
            None => format!("it has {}", known.join(", ")),
        };
        let name = quoted(name);
        problems.push(format!(
            "the StatefulSet has no claim template {name}; {hint}"
        ));
    }
    for SizeChange { name, from, to, .. } in resize.changes(set) {
        // A template may go back to a size that one of its volumes has not outgrown.
        let fits = |claim: &TemplateClaim| claim.template == name && claim.capacity() <= to;
        if to < from && !claims.iter().any(fits) {
            problems.push(format!(
                "a volume cannot shrink, here {name} from {from} to {to}"
            ));
        }
    }
    problems.extend(claims.iter().find_map(|claim| {
        let (name, requested, capacity) = (claim.name(), claim.requested(), claim.capacity());
        let has_failed = matches!(Expansion::of(claim.object, requested), Expansion::Failed(_));
        (has_failed && claim.wanted <= capacity).then(|| {
            format!("{name} has failed to grow to {requested}, and Kubernetes lowers that only to a size above its {capacity}")
        })
    }));
    Precondition::of("sizes", problems, "no volume shrinks")
}

/// A new StatefulSet knows only its last revision, so it must not start in the middle of a change.
pub fn rollout(set: &Object) -> Precondition {
    let count = |part, field| set.at(&[part, field]).as_u64().unwrap_or(0);
    let pods = count("status", "replicas");
    let updated = count("status", "updatedReplicas");
    let mut others = finalizers(set);
    others.retain(|name| *name != FINALIZER);
    let problem = if is_being_deleted(set) {
        "the StatefulSet is being deleted".to_owned()
    } else if !others.is_empty() {
        let others = others.join(", ");
        format!("its finalizers may act on the delete, or hold it up: {others}")
    } else if count("status", "observedGeneration") < count("metadata", "generation") {
        "a rollout may be under way: its controller has not yet seen the last change".to_owned()
    } else if pods > count("spec", "replicas") {
        "it is being scaled down; wait for that rollout to end".to_owned()
    } else if updated < pods && set.at(&["spec", "updateStrategy", "type"]).text() != "OnDelete" {
        format!(
            "a rollout is under way, with {updated} of {pods} Pods updated; finish it or roll it back"
        )
    } else {
        return Precondition::of("rollout", None, "none is under way");
    };
    Precondition::of("rollout", [problem], "")
}

pub fn bound(claims: &[TemplateClaim], set: &Object) -> Precondition {
    let problem = |claim: &TemplateClaim| match (claim.name(), claim.phase()) {
        (name, _) if is_being_deleted(claim.object) => Some(format!("{name} is being deleted")),
        (_, "Bound") => None,
        (name, phase) => Some(format!(
            "{name} is not bound but {phase}, so it cannot grow"
        )),
    };
    let is_spare = |claim: &&TemplateClaim| !ordinals(set).contains(&claim.ordinal);
    let all = counted(claims.len(), "claim");
    let detail = match claims.iter().filter(is_spare).count() {
        0 => format!("{all}, all bound"),
        spare => format!("{all}, all bound, {spare} of them left from scaling down"),
    };
    Precondition::of("claims", claims.iter().filter_map(problem), &detail)
}

/// `classes` is None if the user may not list them.
pub fn expansion(claims: &[TemplateClaim], classes: Option<&[Object]>) -> Precondition {
    let Some(classes) = classes else {
        let why = "you may not list storageclasses, so only the dry run tells whether they expand";
        return Precondition::not_checked("class", why);
    };
    let growing = claims.iter().filter(|claim| claim.needs_new_size());
    let names = BTreeSet::from_iter(growing.map(TemplateClaim::class));
    let problems = names.into_iter().filter_map(|name| {
        let problem = match classes.iter().find(|class| name_of(class) == name) {
            None if name.is_empty() => return Some("a claim without a storage class cannot expand".to_owned()),
            None => "does not exist, so its claims cannot expand",
            Some(class) if class.get("allowVolumeExpansion").is_true() => return None,
            Some(_) => "does not allow expansion; have allowVolumeExpansion: true set on it, if its driver can do that",
        };
        Some(format!("the storage class {} {problem}", quoted(name)))
    });
    Precondition::of("class", problems, "each claim that must grow can expand")
}

/// A dry run tries one claim at a time, and so misses what the claims need together.
pub fn quota(claims: &[TemplateClaim], replaces: bool, quotas: Option<&[Object]>) -> Precondition {
    let Some(quotas) = quotas else {
        return Precondition::not_checked("quota", "you may not list resourcequotas");
    };
    let mut needs = BTreeMap::new();
    for claim in claims {
        let of_class = format!("{}.storageclass.storage.k8s.io/", claim.class());
        for prefix in [String::new(), of_class] {
            let need = needs
                .entry(prefix + "requests.storage")
                .or_insert(Quantity::ZERO);
            *need = need.plus(claim.wanted.minus(claim.requested()));
        }
    }
    let mut problems = Vec::new();
    for quota in quotas {
        let name = quoted(name_of(quota));
        let hard = |of: &str| Quantity::from_json(quota.at(&["spec", "hard", of])).ok();
        let used = |of: &str| Quantity::from_json(quota.at(&["status", "used", of])).ok();
        problems.extend(needs.iter().filter_map(|(resource, need)| {
            let left = hard(resource)?.minus(used(resource).unwrap_or(Quantity::ZERO));
            (*need > left).then(|| {
                format!("the quota {name} leaves {left} of {resource}, and this needs {need}")
            })
        }));
        if replaces && hard(SET_COUNT).is_some_and(|hard| used(SET_COUNT) > Some(hard)) {
            problems.push(format!("the quota {name} allows fewer StatefulSets than there are, so this one could not be made again"));
        }
    }
    Precondition::of("quota", problems, "no quota is in the way")
}
