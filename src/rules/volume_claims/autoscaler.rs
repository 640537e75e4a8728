//! An autoscaler sets the sizes, both ways, and the operator waits for it to do so.

use crate::kinds::Claim;
use crate::rules::Subject;
use crate::rules::facts::{Question, Unavailable};
use crate::rules::finding::{Finding, Severity};

/// `finding` is about the claim's size.
pub fn unless_autoscaled(
    subject: &Subject,
    claim: &Claim,
    mut finding: Finding,
) -> Option<Finding> {
    let Some(kind) = &claim.options.autoscaler else {
        return Some(finding);
    };
    let (namespace, name) = (subject.namespace, subject.name());
    match subject.facts.ask(Question::Autoscaler {
        kind,
        namespace,
        name,
    }) {
        Ok(Some(_)) => return None,
        Ok(None) | Err(Unavailable::NoCluster) => {}
        Err(reason) => {
            finding.severity = Severity::Warning;
            finding.problem += &format!(" (unless an autoscaler sets it: {reason})");
        }
    }
    Some(finding)
}
