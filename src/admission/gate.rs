//! A policy and the facts that go with it: all that is needed to answer a review.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use super::case::Case;
use super::mode::{FailureMode, Modes};
use super::review::{NotAReview, Request, Review, ReviewFields};
use super::verdict::Verdict;
use crate::object::keys::OWN_PREFIX;
use crate::policy::Policy;
use crate::rules::facts::OwnerRef;
use crate::rules::facts::{FactSource, Facts, with_facts};
use crate::rules::{Origin, Terms};

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Validate,
    Mutate,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Validate => "validate",
            Self::Mutate => "mutate",
        }
    }
}

pub struct Gate {
    pub policy: Arc<Policy>,
    pub facts: Arc<dyn FactSource>,
}

impl Gate {
    pub fn new(policy: Arc<Policy>, facts: Arc<dyn FactSource>) -> Self {
        Self { policy, facts }
    }

    pub fn parse<'a>(&self, stage: Stage, body: &'a [u8]) -> Result<Review<'a>, NotAReview> {
        let of_kind = |group: &str, kind: &str, resource: &str| {
            let (_, coverage) = self.policy.coverage_as(group, kind, resource)?;
            Some(match stage {
                Stage::Validate => coverage.fields_to_validate(body),
                Stage::Mutate => &coverage.mutate_fields,
            })
        };
        Review::parse(body, &ReviewFields::new(&of_kind))
    }

    /// Lookups that are not done by `deadline` count as facts that cannot be had.
    pub async fn decide(
        &self,
        stage: Stage,
        request: &Request<'_>,
        modes: Modes,
        deadline: Instant,
    ) -> Verdict {
        let is_write = matches!(request.operation, "CREATE" | "UPDATE");
        if !is_write || !matches!(request.subresource, "" | "binding") {
            return Verdict::default();
        }
        let terms = Terms {
            is_required: request.requires_node_labels,
            is_emergency: modes.is_emergency(),
        };
        // Apart from that, adding labels always fails open.
        let holds_pod = terms.is_required && !terms.is_emergency;
        with_facts(&*self.facts, deadline, |facts| {
            let case = self.case(request, terms, facts);
            let can_refuse =
                || stage == Stage::Validate && case.is_some_and(|case| case.may_be_refused());
            if let Some(limit) = request.unreadable {
                return Verdict::failed(
                    format!("doorward cannot read this object: {limit}"),
                    holds_pod || can_refuse(),
                );
            }
            let Some(case) = &case else {
                return Verdict::default();
            };
            // The rules hold no state, so nothing is left half done.
            catch_unwind(AssertUnwindSafe(|| apply(stage, case))).unwrap_or_else(|_| {
                let refuses = holds_pod || modes.in_force == FailureMode::Closed && can_refuse();
                let outcome = if refuses {
                    "fails closed"
                } else {
                    "admits it unchecked"
                };
                let message = format!(
                    "doorward had an internal error with this object, and {outcome}; see its log"
                );
                Verdict::failed(message, refuses)
            })
        })
        .await
    }

    /// Whether to validate a Pod's update in the call that mutates it. The API server
    /// makes that call for a dropped label without asking whether the user is the Pod's operator.
    pub fn checks_pod_update(&self, request: &Request) -> bool {
        let may_be_operator = request.user.service_account().is_some()
            && OwnerRef::controller_of(request.object).is_some();
        let is_unasked = may_be_operator && drops_own_label(request);
        self.policy.has_one_call_for_pod_updates() && !is_unasked
    }

    fn case<'a>(
        &'a self,
        request: &'a Request<'a>,
        terms: Terms,
        facts: &'a dyn Facts,
    ) -> Option<Case<'a>> {
        let covered = self
            .policy
            .coverage_as(request.group, request.kind, request.resource)?;
        let mut case = Case::new(
            &self.policy,
            covered,
            Origin::Review,
            &request.user,
            request.object,
            facts,
        );
        case.subject.field_manager = request.field_manager;
        case.subject.terms = terms;
        case.subject.namespace = request.namespace;
        case.subject.old = request.old;
        Some(case)
    }
}

fn drops_own_label(request: &Request) -> bool {
    let [old, new] = [request.old.unwrap_or(request.object), request.object]
        .map(|pod| pod.at(&["metadata", "labels"]));
    old.string_entries()
        .any(|(key, _)| key.starts_with(OWN_PREFIX) && new.entry(key).is_none())
}

fn apply(stage: Stage, case: &Case) -> Verdict {
    match stage {
        Stage::Validate => case.validate().into(),
        Stage::Mutate => case.mutate(),
    }
}
