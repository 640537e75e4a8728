//! What `resize` found, plans and has done, as text and as JSON.

use serde::Serialize;

use super::request::TemplateClaim;
use crate::cluster::ApiError;
use crate::commands::output::{PlanState, check_line, numbered};
use crate::rules::volumes::Expansion;

#[derive(Serialize)]
pub struct ResizeReport {
    pub namespace: String,
    pub name: String,
    pub state: PlanState,
    pub message: String,
    pub checks: Vec<Precondition>,
    pub plan: Vec<String>,
    pub claims: Vec<ClaimProgress>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Precondition {
    pub name: &'static str,
    /// This is None if the check could not be made.
    pub ok: Option<bool>,
    pub detail: String,
}

#[derive(PartialEq, Serialize)]
pub struct ClaimProgress {
    pub name: String,
    pub capacity: String,
    pub wanted: String,
    pub state: ClaimState,
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ClaimState {
    ToGrow,
    Growing,
    AwaitsPodRestart,
    Failed,
    Done,
}

/// Why a resize ended before it was done.
#[derive(Debug, thiserror::Error)]
pub enum Stopped {
    #[error("Not finished: {0}. The same command goes on from here.")]
    Api(#[from] ApiError),
    #[error("The StatefulSet is as it was: {0}. Its claims keep the new size.")]
    Undone(ApiError),
    #[error(
        "The StatefulSet was changed meanwhile, so it was not replaced. Run this command again."
    )]
    Changed,
    #[error("Stopped: {0}.")]
    Deleted(String),
    #[error(
        "The StatefulSet is not yet replaced, and may be deleted: {why}. Its Pods run, but none would be replaced. \
         The ConfigMap {journal} holds it; run this command again to finish."
    )]
    NotReplaced { why: String, journal: String },
    #[error("{0}")]
    Other(String),
}

impl ResizeReport {
    pub fn plan_as_text(&self) -> String {
        let check = |it: &Precondition| check_line(it.ok, it.name, 10, &it.detail);
        let checks = String::from_iter(self.checks.iter().map(check));
        let steps = numbered(&self.plan);
        let gap = if steps.is_empty() { "" } else { "\n" };
        format!("{checks}\n{steps}{gap}")
    }
}

impl Precondition {
    /// The check has passed, with the words `otherwise`, unless there are `problems`.
    pub fn of(
        name: &'static str,
        problems: impl IntoIterator<Item = String>,
        otherwise: &str,
    ) -> Self {
        let (ok, detail) = match Vec::from_iter(problems) {
            problems if problems.is_empty() => (Some(true), otherwise.to_owned()),
            problems => (Some(false), problems.join("; ")),
        };
        Self { name, ok, detail }
    }

    pub fn not_checked(name: &'static str, why: &str) -> Self {
        let (ok, detail) = (None, format!("not checked: {why}"));
        Self { name, ok, detail }
    }

    pub fn has_failed(&self) -> bool {
        self.ok == Some(false)
    }
}

impl ClaimProgress {
    /// Until the driver answers a new request, a failure in the status is about the size before.
    pub fn of(claim: &TemplateClaim, is_answered: bool) -> Self {
        let (wanted, requested) = (claim.wanted, claim.requested());
        let capacity = claim.object.at(&["status", "capacity", "storage"]).text();
        let (state, detail) = match Expansion::of(claim.object, wanted) {
            _ if claim.needs_new_size() => (
                ClaimState::ToGrow,
                format!("asks for {requested}, and is to ask for {wanted}"),
            ),
            Expansion::Done => (ClaimState::Done, format!("has {}", claim.capacity())),
            Expansion::AwaitsPod => (
                ClaimState::AwaitsPodRestart,
                format!("has grown to {requested}, and its file system has yet to follow"),
            ),
            Expansion::Failed(why) if is_answered => (
                ClaimState::Failed,
                format!("has failed to grow to {requested}: {why}"),
            ),
            Expansion::Failed(_) | Expansion::UnderWay => (
                ClaimState::Growing,
                format!("waits for its storage driver to grow it from {capacity} to {wanted}"),
            ),
        };
        Self {
            name: claim.name().to_owned(),
            capacity: capacity.to_owned(),
            wanted: wanted.to_string(),
            state,
            detail,
        }
    }

    pub fn is_pending(&self) -> bool {
        matches!(self.state, ClaimState::ToGrow | ClaimState::Growing)
    }
}
