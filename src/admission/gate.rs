//! A policy and the facts that go with it: all that is needed to answer a review.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use super::case::Case;
use super::mode::{FailureMode, Modes};
use super::review::{NotAReview, Request, Review, ReviewFields};
use super::route::{Route, Stage};
use super::verdict::Verdict;
use crate::kinds::Kind;
use crate::object::json::Json;
use crate::object::keys::is_put_back;
use crate::object::selection::Selection;
use crate::policy::{Coverage, Policy};
use crate::rules::facts::OwnerRef;
use crate::rules::facts::{FactSource, Facts, with_facts};
use crate::rules::{DeliveryMode, Operation, Origin};

/// The subresource `scale` of every resource has this kind, whose objects are tiny.
const SCALE: &str = "Scale";

pub struct Gate {
    pub policy: Arc<Policy>,
    pub facts: Arc<dyn FactSource>,
}

impl Gate {
    pub fn new(policy: Arc<Policy>, facts: Arc<dyn FactSource>) -> Self {
        Self { policy, facts }
    }

    pub fn parse<'a>(&self, route: Route, body: &'a [u8]) -> Result<Review<'a>, NotAReview> {
        let of_kind = |kind: &Json, resource: &Json| {
            if kind.get("kind").text() == SCALE {
                return Some(&Selection::All);
            }
            let (_, coverage) = self.coverage([kind, resource])?;
            Some(match route.stage {
                _ if route.validates_too => &coverage.all_fields,
                Stage::Validate => coverage.fields_to_validate(body),
                Stage::Mutate => &coverage.mutate_fields,
            })
        };
        Review::parse(body, &ReviewFields::new(&of_kind))
    }

    /// Lookups that are not done by `deadline` count as facts that cannot be had.
    pub async fn decide(
        &self,
        route: Route,
        request: &Request<'_>,
        modes: Modes,
        deadline: Instant,
    ) -> Verdict {
        let delivery = DeliveryMode {
            is_required: route.requires_node_labels,
            is_emergency: modes.is_emergency(),
        };
        let run = |stage| self.run(stage, request, delivery, modes.in_force, deadline);
        let verdict = run(route.stage).await;
        match route.validates_too && self.checks_pod_update(request) {
            true => verdict.followed_by(run(Stage::Validate).await),
            false => verdict,
        }
    }

    async fn run(
        &self,
        stage: Stage,
        request: &Request<'_>,
        delivery: DeliveryMode,
        in_force: FailureMode,
        deadline: Instant,
    ) -> Verdict {
        // Apart from that, adding labels always fails open.
        let holds_pod = delivery.is_required && !delivery.is_emergency;
        with_facts(&*self.facts, deadline, |facts| {
            let case = self.case(request, delivery, facts);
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
                let refuses = holds_pod || in_force == FailureMode::Closed && can_refuse();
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
    fn checks_pod_update(&self, request: &Request) -> bool {
        let may_be_operator = request.user.service_account().is_some()
            && OwnerRef::controller_of(request.object).is_some();
        let is_unasked = may_be_operator && drops_own_label(request);
        self.policy.has_one_call_for_pod_updates() && !is_unasked
    }

    fn coverage(&self, [kind, resource]: [&Json; 2]) -> Option<(&Kind, &Coverage)> {
        let (group, name) = (kind.get("group").text(), kind.get("kind").text());
        let plural = resource.get("resource").text();
        match name {
            SCALE => (self.policy).coverage_of_resource(resource.get("group").text(), plural),
            _ => self.policy.coverage_as(group, name, plural),
        }
    }

    fn case<'a>(
        &'a self,
        request: &'a Request<'a>,
        delivery: DeliveryMode,
        facts: &'a dyn Facts,
    ) -> Option<Case<'a>> {
        let mut operations = Operation::ALL.into_iter();
        let operation = operations.find(|one| one.name() == request.operation)?;
        let covered = self.coverage(request.addressed)?;
        let mut case = Case::new(
            &self.policy,
            covered,
            Origin::Review,
            &request.user,
            request.object,
            facts,
        );
        case.subject.operation = operation;
        case.subject.subresource = request.subresource;
        case.subject.options = request.options;
        case.subject.delivery = delivery;
        case.subject.namespace = request.namespace;
        case.subject.old = request.old;
        Some(case)
    }
}

fn drops_own_label(request: &Request) -> bool {
    let [old, new] = [request.old.unwrap_or(request.object), request.object]
        .map(|pod| pod.at(&["metadata", "labels"]));
    old.string_entries()
        .any(|(key, _)| is_put_back(key) && new.entry(key).is_none())
}

fn apply(stage: Stage, case: &Case) -> Verdict {
    match stage {
        Stage::Validate => case.validate().into(),
        Stage::Mutate => case.mutate(),
    }
}
