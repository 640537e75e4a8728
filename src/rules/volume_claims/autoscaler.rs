//! An autoscaler sets the sizes, both ways, and the operator waits for it to do so.

use std::sync::Arc;

use crate::kinds::Claim;
use crate::rules::Subject;
use crate::rules::facts::{Query, ResourceRef, Unavailable, WholeObject};
use crate::rules::finding::Finding;

/// Takes back a finding about the claim's size if an autoscaler sets that.
pub fn unless_autoscaled(subject: &Subject, claim: &Claim, finding: Finding) -> Option<Finding> {
    let Some(kind) = &claim.options.autoscaler else {
        return Some(finding);
    };
    let api_version = format!("{}/{}", &*kind.group, &*kind.version);
    let query = Query {
        resource: ResourceRef::named(&api_version, &kind.kind, &kind.resource),
        ..Query::all::<WholeObject>(subject.namespace)
    };
    let names_it = |one: &Arc<WholeObject>| {
        let target = kind.target_name.fields().fold(&one.0, |at, key| &at[key]);
        target == subject.name()
    };
    match (subject.facts).find(&query, |all| all.into_iter().find(names_it)) {
        Ok(Some(_)) => None,
        Ok(None) | Err(Unavailable::NoCluster) => Some(finding),
        Err(reason) => Some(finding.in_doubt(format!("unless an autoscaler sets it: {reason}"))),
    }
}
