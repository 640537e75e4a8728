//! The deletion of a claim, of a namespace, and of an object that claims belong to.

use std::sync::Arc;

use super::{holdings, name_field, protection, unchecked, users};
use crate::object::field::FieldPath;
use crate::object::metadata::uid_of;
use crate::rules::facts::Fact;
use crate::rules::finding::Finding;
use crate::rules::volumes::StoredClaim;
use crate::rules::{Subject, retention};

pub fn claim(subject: &Subject) -> Option<Finding> {
    let claim = StoredClaim::of(subject.object).filter(StoredClaim::is_bound)?;
    match taking_along(subject, name_field(), "this", vec![Arc::new(claim)]) {
        Some(warning) if !warning.is_error() => Some(users::check(subject, warning)),
        other => other,
    }
}

pub fn namespace(subject: &Subject) -> Option<Finding> {
    let namespace = subject.name();
    let claims = subject.facts.list::<StoredClaim>(namespace);
    let protected = protection::in_namespace(subject, namespace, |_| true);
    let found = match claims {
        Ok(claims) => taking_along(subject, name_field(), "deleting the namespace", claims),
        Err(why) => unchecked("which volumes go with the namespace", why),
    };
    protection::prevailing(protected, found)
}

pub fn owner(subject: &Subject) -> Option<Finding> {
    let (kind, object, options) = (subject.kind, subject.object, subject.options);
    let is_orphaning = options.get("propagationPolicy").text() == "Orphan"
        || options.get("orphanDependents").is_true();
    if is_orphaning || !kind.has_lasting_claims() {
        return None;
    }
    let claims = subject.facts.list::<StoredClaim>(subject.namespace);
    let protected = protection::in_namespace(subject, subject.namespace, |it| {
        it.owners.iter().any(|owner| owner == uid_of(object))
    });
    let what = format!("deleting the {}", kind.name);
    let found = match claims {
        Ok(claims) => {
            let claims = holdings::taken_along(kind, object, &claims);
            taking_along(subject, name_field(), &what, claims)
        }
        Err(why) => {
            let all = holdings::of(kind, object);
            let deleted = Vec::from_iter(all.iter().filter(|it| it.is_deleted));
            let problem = format!("{what} deletes {}", holdings::described(&deleted));
            let warning =
                Finding::warning(name_field(), problem, holdings::outlook(subject, &deleted));
            (!deleted.is_empty()).then(|| warning.in_doubt(why.to_string()))
        }
    };
    protection::prevailing(protected, found)
}

/// Gives the one finding about `claims`, which `what` deletes.
pub fn taking_along(
    subject: &Subject,
    field: FieldPath,
    what: &str,
    mut claims: Vec<Arc<StoredClaim>>,
) -> Option<Finding> {
    claims.retain(|claim| !claim.is_being_deleted);
    let protected = protection::of_claims(subject, &field, &claims);
    claims.retain(|claim| claim.holds_data());
    let noun = match claims.len() {
        0 => return protection::prevailing(protected, None),
        1 => "PersistentVolumeClaim",
        _ => "PersistentVolumeClaims",
    };
    let problem = format!("{what} deletes the {noun} {}", retention::listed(&claims));
    let outlook = retention::outlook(subject, &claims, None);
    protection::prevailing(protected, Some(Finding::warning(field, problem, outlook)))
}
