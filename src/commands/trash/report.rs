//! What `trash` prints.

use indicatif::HumanBytes;
use jiff::Timestamp;
use serde::Serialize;

use super::Action;
use super::contents::{Chosen, Contents, TerminatingClaim};
use crate::commands::output::{BOLD, PlanState, RED, table};
use crate::text::{counted, first_few, printable, short_duration};
use crate::trash::{Listing, Volume};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct List {
    volumes: Vec<Listing>,
    waiting: Vec<Listing>,
    terminating_claims: Vec<TerminatingClaim>,
}

/// What `keep` or `empty` plans, or has done.
#[derive(Serialize)]
pub struct Outcome {
    pub state: PlanState,
    message: String,
    volumes: Vec<Listing>,
    /// `--all` leaves these out.
    kept: Vec<String>,
    errors: Vec<String>,
}

impl List {
    pub fn of(contents: &Contents, terminating_claims: Vec<TerminatingClaim>) -> Self {
        Self {
            volumes: contents.held.iter().map(Volume::listing).collect(),
            waiting: contents.waiting.iter().map(Volume::listing).collect(),
            terminating_claims,
        }
    }

    pub fn as_text(&self, now: Timestamp) -> String {
        let mut parts = vec![match self.volumes.is_empty() {
            true => "The trash is empty.".to_owned(),
            false => format!(
                "{}\n\nThe trash holds {}.",
                volume_table(&self.volumes, now),
                total(&self.volumes)
            ),
        }];
        if !self.waiting.is_empty() {
            let row = |it: &Listing| [claim_name(it), size(it), it.volume.clone()];
            let rows = table(
                ["CLAIM", "SIZE", "VOLUME"],
                1..2,
                self.waiting.iter().map(row),
            );
            parts.push(format!(
                "These claims are gone, and their volumes wait for a replica to hold them:\n{rows}"
            ));
        }
        if !self.terminating_claims.is_empty() {
            let row = |it: &TerminatingClaim| {
                [
                    format!("{}/{}", it.namespace, it.claim),
                    first_few(&it.pods, 3),
                    it.volume.clone(),
                ]
            };
            let rows = table(
                ["CLAIM", "PODS", "VOLUME"],
                0..0,
                self.terminating_claims.iter().map(row),
            );
            parts.push(format!(
                "These claims are Terminating, and go as soon as their Pods stop:\n{rows}"
            ));
        }
        if parts.len() > 1 || !self.volumes.is_empty() {
            parts.push("`doorward restore NAMESPACE/CLAIM` brings one back.".to_owned());
        }
        parts.join("\n\n") + "\n"
    }
}

impl Outcome {
    pub fn planned(action: Action, chosen: &Chosen) -> Self {
        let volumes = Vec::from_iter(chosen.volumes.iter().map(|it| it.listing()));
        let errors = chosen.errors.clone();
        let (state, message) = match action {
            _ if !errors.is_empty() => (PlanState::Refused, "Nothing was changed.".to_owned()),
            Action::Empty if !volumes.is_empty() => (
                PlanState::Planned,
                format!(
                    "This deletes {}, and the data cannot be brought back. To do it, add --yes.",
                    total(&volumes)
                ),
            ),
            _ => (PlanState::Planned, "There is nothing to delete.".to_owned()),
        };
        let kept = chosen.left_out.iter().map(|it| it.name.clone()).collect();
        Self {
            state,
            message,
            volumes,
            kept,
            errors,
        }
    }

    pub fn finish(&mut self, action: Action, errors: Vec<String>) {
        let total = total(&self.volumes);
        (self.state, self.message) = match action {
            _ if !errors.is_empty() => (PlanState::Pending, "Not finished.".to_owned()),
            _ if self.volumes.is_empty() => (PlanState::Done, self.message.clone()),
            Action::Keep => {
                self.volumes
                    .iter_mut()
                    .for_each(|it| it.delete_after = None);
                (
                    PlanState::Done,
                    format!("Done. The trash keeps {total} for good."),
                )
            }
            Action::Empty => (
                PlanState::Done,
                format!(
                    "Done. Kubernetes now deletes {total}; each leaves `kubectl get pv` once its disk is gone."
                ),
            ),
        };
        self.errors = errors;
    }

    pub fn as_text(&self, now: Timestamp) -> String {
        let mut text = String::new();
        if self.state == PlanState::Planned && !self.volumes.is_empty() {
            text = volume_table(&self.volumes, now) + "\n\n";
        }
        text.extend(
            self.errors
                .iter()
                .map(|it| format!("{RED}error{RED:#}: {}\n", printable(it))),
        );
        if !self.kept.is_empty() {
            text += &format!(
                "What is kept for good is deleted only by name: {}\n",
                self.kept.join(" ")
            );
        }
        format!("{text}{BOLD}{}{BOLD:#}\n", self.message)
    }
}

/// Such as "pvc-1 (1.00 GiB, deleted 5m ago by alice)".
pub fn describe(volume: &Listing, now: Timestamp) -> String {
    let when = volume
        .deleted_at
        .map(|at| format!(", deleted {} ago", between(at, now)));
    let who = volume.deleted_by.as_ref().map(|user| format!(" by {user}"));
    format!(
        "{} ({}{}{})",
        volume.volume,
        size(volume),
        when.unwrap_or_default(),
        who.unwrap_or_default()
    )
}

fn volume_table(volumes: &[Listing], now: Timestamp) -> String {
    let row = |it: &Listing| {
        let unknown = || "-".to_owned();
        let left = match (&it.restoring_as, it.delete_after, it.deleted_at) {
            (Some(_), ..) => "being restored".to_owned(),
            (None, Some(end), _) => between(now, end),
            (None, None, Some(_)) => "kept for good".to_owned(),
            (None, None, None) => unknown(),
        };
        let when = it
            .deleted_at
            .map_or_else(unknown, |at| format!("{} ago", between(at, now)));
        [
            claim_name(it),
            size(it),
            when,
            it.deleted_by.clone().unwrap_or_else(unknown),
            left,
            it.volume.clone(),
        ]
    };
    table(
        ["CLAIM", "SIZE", "DELETED", "BY", "TIME LEFT", "VOLUME"],
        1..2,
        volumes.iter().map(row),
    )
}

/// Such as "2 volumes (3.00 GiB)".
fn total(volumes: &[Listing]) -> String {
    let bytes = volumes
        .iter()
        .map(|it| it.storage_bytes)
        .fold(0, u64::saturating_add);
    format!(
        "{} ({})",
        counted(volumes.len(), "volume"),
        HumanBytes(bytes)
    )
}

fn claim_name(volume: &Listing) -> String {
    format!("{}/{}", volume.namespace, volume.claim)
}

fn size(volume: &Listing) -> String {
    HumanBytes(volume.storage_bytes).to_string()
}

fn between(start: Timestamp, end: Timestamp) -> String {
    short_duration(end.duration_since(start).try_into().unwrap_or_default())
}
