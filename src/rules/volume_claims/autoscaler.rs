//! An autoscaler sets the sizes, both ways, and the operator waits for it to do so.

use crate::kinds::Claim;
use crate::rules::Subject;
use crate::rules::facts::{Question, Unavailable};
use crate::rules::finding::Finding;

/// `finding` is about the claim's size.
pub fn unless_autoscaled(subject: &Subject, claim: &Claim, finding: Finding) -> Option<Finding> {
    let Some(kind) = &claim.options.autoscaler else {
        return Some(finding);
    };
    let (namespace, name) = (subject.namespace, subject.name());
    match subject.facts.ask(Question::Autoscaler {
        kind,
        namespace,
        name,
    }) {
        Ok(Some(_)) => None,
        Ok(None) | Err(Unavailable::NoCluster) => Some(finding),
        Err(reason) => Some(finding.in_doubt(format!("unless an autoscaler sets it: {reason}"))),
    }
}
