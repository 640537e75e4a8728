//! The label `doorward.dev/protect`. Its refusals have no code, since taking it off is the way.

use std::sync::Arc;

use super::{VOLUMES, name_field, unchecked};
use crate::kinds::Kind;
use crate::object::field::FieldPath;
use crate::object::keys::PROTECT_LABEL;
use crate::rules::Subject;
use crate::rules::commands::Commands;
use crate::rules::facts::{Protected, Query, StoredVolume, Unavailable};
use crate::rules::finding::Finding;
use crate::rules::volumes::StoredClaim;
use crate::text::quoted;

const CLAIMS: &str = "persistentvolumeclaims";

pub type Search = Result<Option<Finding>, Unavailable>;

pub fn of_itself(subject: &Subject) -> Finding {
    let command =
        Commands::for_object(subject).unprotect(&subject.kind.qualified_resource(), subject.name());
    let field = FieldPath::new("metadata.labels").key(PROTECT_LABEL);
    Finding::error(field, "it is protected from deletion", way(&command))
}

/// Refuses to delete `claims` if one of them is protected, or has a protected volume that would go with it.
pub fn of_claims(subject: &Subject, field: &FieldPath, claims: &[Arc<StoredClaim>]) -> Search {
    if let Some(claim) = claims.iter().find(|claim| claim.is_protected) {
        let command = Commands::in_namespace(&claim.namespace).unprotect(CLAIMS, &claim.name);
        return Ok(Some(refusal(
            field.clone(),
            "PersistentVolumeClaim",
            &claim.name,
            &command,
        )));
    }
    let mut volumes = Vec::from_iter(
        claims
            .iter()
            .filter(|it| it.is_bound())
            .map(|it| &it.volume),
    );
    if volumes.len() > 1 {
        let query = Query::of_kind::<Protected>(&Kind::other("", "PersistentVolume", VOLUMES), "");
        let labelled = subject.facts.ask::<Protected>(&query)?;
        volumes.retain(|name| labelled.iter().any(|it| it.name == **name));
    }
    for name in volumes {
        let volume = subject.facts.get::<StoredVolume>("", name)?;
        if volume.is_some_and(|it| it.is_protected && !it.is_retained) {
            let command = Commands::in_namespace("").unprotect(VOLUMES, name);
            return Ok(Some(refusal(
                field.clone(),
                "PersistentVolume",
                name,
                &command,
            )));
        }
    }
    Ok(None)
}

/// Looks among all targets for a protected object that `goes`.
pub fn in_namespace(
    subject: &Subject,
    namespace: &str,
    goes: impl Fn(&Protected) -> bool,
) -> Search {
    let kinds = subject
        .kinds
        .targets()
        .filter(|kind| !kind.is_cluster_scoped);
    let goes = |it: &Protected| it.namespace == namespace && goes(it);
    // Every question is asked before the first answer counts, so that they are looked up side by side.
    let answers = Vec::from_iter(kinds.map(|kind| of_kind(subject, kind, namespace, goes)));
    let found = answers.iter().flatten().flatten().next().cloned();
    match answers.into_iter().find(Result::is_err) {
        Some(failed) if found.is_none() => failed,
        _ => Ok(found),
    }
}

/// Without a namespace, it looks in all of them.
pub fn of_kind(
    subject: &Subject,
    kind: &Kind,
    namespace: &str,
    goes: impl Fn(&Protected) -> bool,
) -> Search {
    let query = Query::of_kind::<Protected>(kind, namespace);
    let all = subject.facts.ask::<Protected>(&query)?;
    Ok(all.iter().find(|it| goes(it)).map(|it| {
        let command =
            Commands::in_namespace(&it.namespace).unprotect(&kind.qualified_resource(), &it.name);
        refusal(name_field(), &kind.name, &it.name, &command)
    }))
}

/// Gives the one finding of a deletion, which has drawn `other` besides.
pub fn prevailing(search: Search, other: Option<Finding>) -> Option<Finding> {
    const WHAT: &str = "whether this takes something protected along";
    match (search, other) {
        (Ok(found), other) => found.or(other),
        (Err(Unavailable::NoCluster), other) => other,
        (Err(why), None) => unchecked(WHAT, why),
        (Err(why), Some(other)) if other.is_error() || other.problem.contains(&why.to_string()) => {
            Some(other)
        }
        (Err(why), Some(other)) => {
            Some(other.in_doubt(format!("doorward cannot tell {WHAT}: {why}")))
        }
    }
}

fn refusal(field: FieldPath, kind: &str, name: &str, command: &str) -> Finding {
    let problem = format!(
        "this would delete the {kind} {}, which is protected",
        quoted(name)
    );
    Finding::error(field, problem, way(command))
}

fn way(command: &str) -> String {
    format!("if you mean it, first run `{command}`")
}
