//! Grows a StatefulSet's volumes, and replaces it with one that has the new size.
//!
//! Each step is chosen from what the cluster holds, so a run that was killed is finished by the next.
//! While the StatefulSet is gone, a ConfigMap beside it holds the journal from which it is made again.

mod checks;
mod client;
mod plan;
mod report;
mod request;
mod steps;

use std::time::Instant;

use self::client::{CLAIMS, Client};
use self::report::{Check, Progress};
pub use self::report::{Report, State};
pub use self::request::Request;
use self::request::{Journal, Object, is_being_deleted, uid_of};
use self::steps::{Interruption, Steps};
use super::{ApiError, Cluster};
use crate::kinds::Kinds;

/// A resize that has been looked at.
pub struct Resize<'a> {
    client: Client<'a>,
    stage: Stage,
    pub report: Report,
}

enum Stage {
    Refused,
    /// The StatefulSet is as it was.
    Intact {
        set: Object,
        has_journal: bool,
    },
    /// An earlier run has deleted it.
    Deleted {
        journal: Journal,
        is_made_again: bool,
    },
}

impl Stage {
    fn stateful_set(&self) -> Option<Object> {
        match self {
            Self::Refused => None,
            Self::Intact { set, .. } => Some(set.clone()),
            Self::Deleted { journal, .. } => Some(journal.stateful_set.clone().into()),
        }
    }
}

impl<'a> Resize<'a> {
    /// It writes nothing.
    pub async fn plan(
        cluster: &'a Cluster,
        request: &'a Request,
        kinds: &Kinds,
    ) -> Result<Self, ApiError> {
        let client = Client {
            cluster,
            request,
            is_dry_run: false,
        };
        let (set, journal) = (client.stateful_set().await?, client.journal().await?);
        let all = client.list(CLAIMS).await?;
        let is_same = |journal: &Journal| {
            set.as_ref().is_some_and(|set| {
                journal.stateful_set["metadata"]["uid"] == uid_of(set) && !is_being_deleted(set)
            })
        };
        let refused = |name, why| (Stage::Refused, vec![Check::failed(name, why)]);
        let (stage, checks) = match (journal, &set) {
            (Some(None), _) => refused(
                "journal",
                format!(
                    "the ConfigMap {} is in the way, and holds no journal that this version can read",
                    client.journal_name()
                ),
            ),
            (Some(Some(journal)), _) if !is_same(&journal) => {
                match journal.request == request.to_string() {
                    true => (
                        Stage::Deleted {
                            is_made_again: set.as_ref().is_some_and(|set| !is_being_deleted(set)),
                            journal,
                        },
                        vec![Check::passed(
                            "journal",
                            "an earlier run has deleted the StatefulSet, and kept a copy",
                        )],
                    ),
                    false => refused(
                        "journal",
                        format!(
                            "another resize is not finished; first run `doorward resize {} --yes`",
                            journal.request
                        ),
                    ),
                }
            }
            (_, None) => refused(
                "StatefulSet",
                format!(
                    "there is none named {} in {}",
                    request.name, request.namespace
                ),
            ),
            (journal, Some(set)) => {
                let has_journal = journal.is_some();
                let checks = client.checks(set, &all, has_journal, kinds).await?;
                match checks.iter().any(|check| check.ok == Some(false)) {
                    true => (Stage::Refused, checks),
                    false => (
                        Stage::Intact {
                            set: set.clone(),
                            has_journal,
                        },
                        checks,
                    ),
                }
            }
        };
        let claims = Vec::from_iter(
            request
                .claims_among(&all, &stage.stateful_set().or(set).unwrap_or_default())
                .iter()
                .map(Progress::of),
        );
        let plan = steps::describe(client, &stage, &claims);
        let (state, message) = match stage {
            Stage::Refused => (State::Refused, "Refused. Nothing was changed."),
            _ if plan.is_empty() => (State::Planned, "There is nothing to change."),
            _ => (
                State::Planned,
                "Nothing was changed. To carry this out, add --yes.",
            ),
        };
        let (namespace, name) = (request.namespace.clone(), request.name.clone());
        let report = Report {
            namespace,
            name,
            state,
            message: message.to_owned(),
            checks,
            plan,
            claims,
        };
        Ok(Self {
            client,
            stage,
            report,
        })
    }

    /// `say` is told of each step, and of each change in a claim.
    pub async fn carry_out(mut self, deadline: Instant, say: &mut dyn FnMut(&str)) -> Report {
        let mut steps = Steps {
            client: self.client,
            deadline,
            set: self.stage.stateful_set().unwrap_or_default(),
            say,
            claims: &mut self.report.claims,
        };
        let outcome = match self.stage {
            Stage::Refused => return self.report,
            Stage::Intact { has_journal, .. } => steps.start(has_journal).await,
            Stage::Deleted { journal, .. } => steps.resume(journal).await,
        };
        (self.report.state, self.report.message) = match outcome {
            Ok(message) => (State::Done, message),
            Err(Interruption::Stopped(why)) => (State::Pending, why),
            Err(Interruption::Api(error)) => (
                State::Pending,
                format!("Not finished: {error}. The same command goes on from here."),
            ),
        };
        self.report
    }
}
