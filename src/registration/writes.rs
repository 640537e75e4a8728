//! The writes that the rules want the API server to send.

use std::collections::BTreeSet;

use crate::cel::{Expr, USER, is_among, literal};
use crate::kinds::Kind;
use crate::policy::Policy;
use crate::rules::{Hook, Operation, reasons_to_call};
use crate::text::grouped;

/// One operation on one kind, which some rule has an interest in.
#[derive(Clone, PartialEq)]
pub struct MatchedWrites<'a> {
    pub kind: &'a Kind,
    pub subresource: &'static str,
    /// Only an object that has this label, with the value `true`, is sent.
    pub label: Option<&'static str>,
    pub operation: Operation,
    /// A write is sent if one of these holds.
    pub reasons: Vec<Expr>,
}

impl<'a> MatchedWrites<'a> {
    pub fn all(policy: &'a Policy, hook: Hook) -> Vec<Self> {
        let mut all = Vec::new();
        for kind in policy.kinds.all() {
            let interests = policy.rules().flat_map(|rule| rule.interests(kind));
            let interests = Vec::from_iter(interests.filter(|interest| interest.hook == hook));
            let parts = interests.iter().map(|one| (one.subresource, one.label));
            for (subresource, label) in BTreeSet::from_iter(parts) {
                all.extend(Operation::ALL.map(|operation| {
                    let here = interests.iter().filter(|interest| {
                        (interest.subresource, interest.label) == (subresource, label)
                            && interest.operations.contains(&operation)
                    });
                    Self {
                        kind,
                        subresource,
                        label,
                        operation,
                        reasons: reasons_to_call(kind, operation, &Vec::from_iter(here)),
                    }
                }));
            }
        }
        all.retain(|writes| !writes.reasons.is_empty());
        all
    }

    /// The subresource `scale` is judged only for the claims that it deletes.
    pub fn is_deletion(&self) -> bool {
        self.operation == Operation::Delete || !self.subresource.is_empty()
    }

    pub fn send_all(&mut self) {
        self.reasons = vec![Expr::ALWAYS];
    }

    /// One call makes all additions to a Pod that is created on its node, for which no user is exempt.
    pub fn for_additions(policy: &'a Policy) -> Vec<Self> {
        let mut all = Self::all(policy, Hook::Add);
        for reason in all.iter_mut().flat_map(|writes| &mut writes.reasons) {
            *reason = reason.clone().and(!is_exempt(policy));
        }
        let placed = Self::all(policy, Hook::Placement).into_iter();
        all.extend(placed.filter(|writes| writes.kind.is("", "Pod")));
        all
    }
}

/// Whether a write that an entry's `rules` match is one to send. Each reason is spelt once.
pub fn has_reason(all: &[MatchedWrites]) -> Expr {
    let alike = grouped(
        all.iter()
            .flat_map(|writes| writes.reasons.iter().map(move |reason| (reason, writes))),
    );
    Expr::any(alike.into_iter().map(|(reason, own)| {
        let kinds = Vec::from_iter(own.iter().map(|writes| writes.kind));
        let operations = BTreeSet::from_iter(own.iter().map(|writes| writes.operation.name()));
        let has_kind =
            |writes: &MatchedWrites| kinds.iter().any(|own| std::ptr::eq(*own, writes.kind));
        let has_operation = |writes: &MatchedWrites| operations.contains(writes.operation.name());
        let is_kind = (!all.iter().all(has_kind)).then(|| is_among(&kinds));
        let is_operation = (!all.iter().all(has_operation))
            .then(|| Expr::new(format!("request.operation in {}", literal(&operations))));
        Expr::all(is_kind.into_iter().chain(is_operation)).and(reason.clone())
    }))
}

pub fn is_exempt(policy: &Policy) -> Expr {
    let exempt = &policy.file.exempt;
    let is_among = |name: &str, names: &[String]| {
        (!names.is_empty()).then(|| Expr::new(format!("{name} in {}", literal(names))))
    };
    let in_group = is_among("g", &exempt.groups)
        .map(|test| Expr::exists("request.userInfo.?groups.orValue([])", "g", test));
    Expr::any(is_among(USER, &exempt.users).into_iter().chain(in_group))
}
