//! Owned objects in `check` and `audit`, where nobody can tell who asks.
//!
//! The API server keeps an operator's objects from doorward and sends everybody else's, whatever
//! owner they name. A file or a stored object does not say which of the two it is.

use super::case::Case;
use crate::kinds::Kind;
use crate::object::names::BUILT_IN_GROUPS;
use crate::policy::Policy;
use crate::rules::facts::Facts;
use crate::rules::facts::OwnerRef;
use crate::rules::finding::{Finding, Severity};
use crate::rules::lineage::{GapCause, Lineage};
use crate::text::{clipped, quoted};

/// What `/validate` would say, as warnings if an operator may be the author.
pub fn validate_unattributed(case: &Case) -> Vec<Finding> {
    let (subject, mut findings) = (&case.subject, case.validate());
    let owner = OwnerRef::controller_of(subject.object);
    if let Some(owner) = owner.filter(|_| subject.kind.is_made_by_controllers()) {
        let (kind, name) = (clipped(&owner.kind, 63), quoted(&owner.name));
        for finding in findings.iter_mut().filter(|finding| finding.is_error()) {
            (finding.severity, finding.accept) = (Severity::Warning, None);
            finding.problem +=
                &format!(" (refused unless the operator of its owner, {kind} {name}, writes it)");
        }
    }
    findings
}

/// An object that names a controller.
pub struct Owned<'a> {
    pub group: &'a str,
    pub kind: &'a str,
    pub namespace: &'a str,
    pub controller: &'a OwnerRef,
}

impl Owned<'_> {
    /// Whether its owner is judged for the same mistakes, and so is the place to fix them.
    /// `judged` holds the objects of this run.
    pub fn is_left_to_owner(&self, policy: &Policy, judged: &dyn Facts) -> bool {
        let has_claims = |kind: &Kind| !kind.claims.is_empty();
        let needs_claims = policy
            .kinds
            .target(self.group, self.kind)
            .is_some_and(has_claims);
        let is_claim = self.kind == "PersistentVolumeClaim";
        let can_be_the_source = policy
            .kinds
            .target(self.controller.group(), &self.controller.kind)
            .is_some_and(|owner| {
                has_claims(owner) || !needs_claims || is_claim && !owner.ephemeral_claims.is_empty()
            });
        if !BUILT_IN_GROUPS.contains(&self.group) || !can_be_the_source {
            return false;
        }
        let Lineage { ancestors, gap } =
            Lineage::trace(judged, &policy.kinds, self.namespace, Some(self.controller));
        // Objects that own each other would each be left to the other.
        let is_endless =
            gap.is_some_and(|gap| matches!(gap.cause, GapCause::Cycle | GapCause::TooDeep));
        !ancestors.is_empty() && !is_endless
    }
}
