//! The deletion of a CustomResourceDefinition. Its objects go without passing any webhook.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{DELETION, holdings, name_field, protection, unchecked};
use crate::kinds::Kind;
use crate::object::json::Json;
use crate::object::metadata::{is_being_deleted, namespace_of};
use crate::rules::facts::{Query, Unavailable, WholeObject};
use crate::rules::finding::Finding;
use crate::rules::volumes::StoredClaim;
use crate::rules::{Subject, retention};
use crate::text::first_few;

pub const FIELDS: [&str; 2] = ["spec.group", "spec.names.kind"];

/// The claims of a kind's objects.
#[derive(Default)]
struct Held {
    deleted: Vec<Arc<StoredClaim>>,
    left_behind: Vec<Arc<StoredClaim>>,
}

/// Gives the group and the name of the kind that it defines.
fn defined<'a>(definition: &'a Json) -> [&'a str; 2] {
    FIELDS.map(|path| path.split('.').fold(definition, Json::get).text())
}

pub fn target<'a>(subject: &Subject<'a>) -> Option<&'a Kind> {
    let [group, name] = defined(subject.object);
    subject.kinds.target(group, name)
}

pub fn check(subject: &Subject) -> Option<Finding> {
    let protected = target(subject).map_or(Ok(None), |kind| {
        protection::of_kind(subject, kind, "", |_| true)
    });
    let found = match held(subject) {
        Ok(held) => {
            let protected = protection::of_claims(subject, &name_field(), &held.deleted);
            protection::prevailing(protected, refusal(subject, held))
        }
        Err(why) => unchecked("whether its objects hold volumes", why),
    };
    protection::prevailing(protected, found)
}

fn held(subject: &Subject) -> Result<Held, Unavailable> {
    let (facts, [group, name]) = (subject.facts, defined(subject.object));
    let kind = target(subject).filter(|kind| kind.has_lasting_claims());
    let objects =
        kind.map(|kind| facts.ask::<WholeObject>(&Query::of_kind::<WholeObject>(kind, "")));
    let mut claims = facts.ask::<StoredClaim>(&Query::everywhere::<StoredClaim>())?;
    claims.retain(|claim| !claim.is_being_deleted);
    let (mut held, mut by_namespace) = (Held::default(), BTreeMap::<_, Vec<_>>::new());
    for claim in claims {
        match claim
            .owners
            .iter()
            .any(|it| it.group() == group && it.kind == name)
        {
            true => held.deleted.push(claim),
            false => by_namespace
                .entry(claim.namespace.clone())
                .or_default()
                .push(claim),
        }
    }
    let Some((kind, objects)) = kind.zip(objects.transpose()?) else {
        return Ok(held);
    };
    for object in objects.iter().map(|it| Json::from(it.0.clone())) {
        if let Some(claims) = by_namespace
            .get(namespace_of(&object))
            .filter(|_| !is_being_deleted(&object))
        {
            let all = holdings::of(kind, &object);
            held.deleted.extend(holdings::named(
                all.iter().filter(|it| it.is_deleted),
                claims,
            ));
            held.left_behind.extend(holdings::named(&all, claims));
        }
    }
    Ok(held)
}

fn refusal(subject: &Subject, mut held: Held) -> Option<Finding> {
    held.deleted.retain(|claim| claim.holds_data());
    held.left_behind.retain(|claim| claim.holds_data());
    let (claims, fate) = match held.deleted.is_empty() {
        true => (&held.left_behind, "leaves behind"),
        false => (&held.deleted, "with them"),
    };
    let mut namespaces = Vec::from_iter(claims.iter().map(|claim| &claim.namespace));
    namespaces.dedup();
    let mut problem = format!(
        "this deletes every {} in the cluster, and {fate} the PersistentVolumeClaims {} in {}",
        defined(subject.object)[1],
        retention::listed(claims),
        first_few(&namespaces, 3),
    );
    if !held.deleted.is_empty() {
        problem += &format!("; {}", retention::outlook(subject, claims, None));
    }
    let fix = "keep the definition, or delete those objects one by one first";
    (!claims.is_empty())
        .then(|| Finding::error(name_field(), problem, fix).acceptable(subject, DELETION))
}
