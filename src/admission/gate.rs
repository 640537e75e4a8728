//! A policy and the facts that go with it: all that is needed to answer a review.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use super::review::{NotAReview, Request, Review, review_fields};
use super::verdict::{Verdict, may_be_refused, mutate, validate};
use crate::admission::mode::{FailureMode, Modes};
use crate::object::selection::Selection;
use crate::policy::{COMMON_FIELDS, Policy};
use crate::rules::facts::{FactSource, Facts, with_facts};
use crate::rules::node_labels::delivery::Terms;
use crate::rules::{Origin, Subject};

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
    validate_fields: Selection,
    mutate_fields: Selection,
}

impl Gate {
    pub fn new(policy: Arc<Policy>, facts: Arc<dyn FactSource>) -> Self {
        Self {
            validate_fields: review_fields(&policy.object_fields),
            mutate_fields: review_fields(&Selection::of(&COMMON_FIELDS)),
            policy,
            facts,
        }
    }

    pub fn parse<'a>(&self, stage: Stage, body: &'a [u8]) -> Result<Review<'a>, NotAReview> {
        Review::parse(
            body,
            match stage {
                Stage::Validate => &self.validate_fields,
                Stage::Mutate => &self.mutate_fields,
            },
        )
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
            let subject = self.subject(request, facts);
            let can_refuse = || stage == Stage::Validate && may_be_refused(&subject);
            if let Some(limit) = request.unreadable {
                return Verdict::failed(
                    format!("doorward cannot read this object: {limit}"),
                    holds_pod || can_refuse(),
                );
            }
            // The rules hold no state, so nothing is left half done.
            catch_unwind(AssertUnwindSafe(|| apply(stage, &subject, terms))).unwrap_or_else(|_| {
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

    fn subject<'a>(&'a self, request: &'a Request<'a>, facts: &'a dyn Facts) -> Subject<'a> {
        Subject {
            policy: &self.policy,
            facts,
            origin: Origin::Review,
            user: &request.user,
            field_manager: request.field_manager,
            group: request.group,
            kind: request.kind,
            namespace: request.namespace,
            object: request.object,
            old: request.old,
        }
    }
}

fn apply(stage: Stage, subject: &Subject, terms: Terms) -> Verdict {
    #[cfg(feature = "internals")]
    crate::internals::panic_if_told_to(subject.name());
    match stage {
        Stage::Validate => validate(subject).into(),
        Stage::Mutate => mutate(subject, terms),
    }
}
