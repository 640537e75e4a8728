//! Resources, and entries of `claimTemplates`, that the policy refuses.

use super::claim_path::{ClaimPath, Shape};
use crate::object::path::Segment;

/// A webhook in front of such a resource can keep a cluster from recovering.
pub(super) fn recovery_needs(group: &str, resource: &str) -> bool {
    matches!(
        (group, resource),
        (
            "",
            "nodes" | "namespaces" | "endpoints" | "events" | "bindings"
        ) | (
            "coordination.k8s.io"
                | "admissionregistration.k8s.io"
                | "discovery.k8s.io"
                | "authentication.k8s.io"
                | "authorization.k8s.io",
            _,
        )
    )
}

impl ClaimPath {
    /// Why this can never work, if so.
    pub(super) fn objection(&self) -> Option<&'static str> {
        let has_other_placeholder = |pattern: &String, own: &[&str]| {
            let rest = own
                .iter()
                .fold(pattern.clone(), |rest, word| rest.replace(word, ""));
            rest.contains(['{', '}'])
        };
        let leaves_the_way = |condition| {
            let item = self.field_of(condition).last_item();
            item.is_some_and(|item| !self.path.is_within(&item))
        };
        let mut single_values = [
            &self.size,
            &self.class,
            &self.spec,
            &self.key,
            &self.replicas,
            &self.retention_policy,
        ]
        .into_iter()
        .flatten();
        let is_fields = self.shape == Shape::Fields;
        if self.path.segments().is_empty() {
            Some("an entry of claimTemplates needs its path")
        } else if self.shape == Shape::List
            && self.path.segments().last() == Some(&Segment::EachItem)
        {
            Some("a path in claimTemplates names the list itself; drop the [] at its end")
        } else if is_fields != self.size.is_some()
            || !is_fields && (self.class.is_some() || self.spec.is_some() || self.zero_is_unset)
        {
            Some("size, class, spec and zeroIsUnset go with shape: fields, which needs size")
        } else if self.conditions().any(leaves_the_way) {
            Some("a condition can only lead through the lists that the path of its claims does")
        } else if single_values.any(|path| path.last_item().is_some())
            || self.paused.iter().any(|it| it.path().last_item().is_some())
        {
            Some(
                "size, class, spec, key, replicas, retentionPolicy and paused each name one value, so they hold no []",
            )
        } else if self
            .stateful_set
            .iter()
            .chain(&self.default_name)
            .any(|name| has_other_placeholder(name, &["{name}", "{set}"]))
        {
            Some("statefulSet and defaultName can only hold the placeholders {name} and {set}")
        } else if self
            .volumes
            .iter()
            .any(|names| has_other_placeholder(names, &["{name}", "{set}", "{claim}", "{uid}"]))
        {
            Some("volumes can only hold the placeholders {name}, {set}, {claim} and {uid}")
        } else {
            None
        }
    }
}
