//! What `resize` found, plans and has done. It is the command's JSON output.

use serde::Serialize;

use super::request::Claim;
use crate::rules::volumes::Expansion;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub namespace: String,
    pub name: String,
    pub state: State,
    pub message: String,
    pub checks: Vec<Check>,
    pub plan: Vec<String>,
    pub claims: Vec<Progress>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// Nothing was written.
    #[default]
    Refused,
    Planned,
    /// The same command goes on from here.
    Pending,
    Done,
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub name: &'static str,
    /// None if it could not be made.
    pub ok: Option<bool>,
    pub detail: String,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Progress {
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

impl Check {
    pub fn passed(name: &'static str, detail: &str) -> Self {
        Self {
            name,
            ok: Some(true),
            detail: detail.to_owned(),
        }
    }

    pub fn failed(name: &'static str, detail: String) -> Self {
        Self {
            name,
            ok: Some(false),
            detail,
        }
    }

    pub fn not_made(name: &'static str, why: &str) -> Self {
        Self {
            name,
            ok: None,
            detail: format!("not checked: {why}"),
        }
    }

    pub fn of(
        name: &'static str,
        problems: impl IntoIterator<Item = String>,
        otherwise: &str,
    ) -> Self {
        match Vec::from_iter(problems) {
            problems if problems.is_empty() => Self::passed(name, otherwise),
            problems => Self::failed(name, problems.join("; ")),
        }
    }
}

impl Progress {
    pub fn of(claim: &Claim) -> Self {
        let (wanted, requested) = (claim.wanted, claim.requested());
        let (state, detail) = match Expansion::of(&claim.object, wanted) {
            _ if claim.needs_new_size() => (
                ClaimState::ToGrow,
                format!("asks for {requested}, and is to ask for {wanted}"),
            ),
            Expansion::Done => (ClaimState::Done, format!("has {}", claim.capacity())),
            Expansion::UnderWay => return Self::growing(claim),
            Expansion::AwaitsPod => (
                ClaimState::AwaitsPodRestart,
                format!("has grown to {requested}, and its file system has yet to follow"),
            ),
            Expansion::Failed(why) => (
                ClaimState::Failed,
                format!("has failed to grow to {requested}: {why}"),
            ),
        };
        Self {
            state,
            detail,
            ..Self::growing(claim)
        }
    }

    pub fn growing(claim: &Claim) -> Self {
        let capacity = claim.object.at(&["status", "capacity", "storage"]).text();
        let wanted = claim.wanted;
        Self {
            name: claim.name().to_owned(),
            capacity: capacity.to_owned(),
            wanted: wanted.to_string(),
            state: ClaimState::Growing,
            detail: format!("waits for its storage driver to grow it from {capacity} to {wanted}"),
        }
    }

    pub fn is_pending(&self) -> bool {
        matches!(self.state, ClaimState::ToGrow | ClaimState::Growing)
    }
}
