//! The parts of a resize, in their order.

use std::time::{Duration, Instant};

use serde_json::json;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::checks;
use super::client::{CLAIMS, Client};
use super::journal::Journal;
use super::replacement::{Ending, History, Replacement};
use super::report::{ClaimState, Progress};
use super::request::{Claim, Object, name_of, uid_of};
use crate::cluster::ApiError;
use crate::kinds::Kinds;

const BETWEEN_LISTS: Duration = Duration::from_millis(500);
/// Even past the timeout or a signal: the Pods should not be left without their StatefulSet.
const FOR_THE_REPLACEMENT: Duration = Duration::from_secs(15);
const MANIFEST: &str =
    "Write the new size in your manifest or values, or their next apply is refused.";

#[derive(Debug, thiserror::Error)]
pub enum Interruption {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error("{0}")]
    Stopped(String),
}

use Interruption::Stopped;

pub struct Steps<'a> {
    pub client: Client<'a>,
    pub deadline: Instant,
    pub stop: &'a CancellationToken,
    /// The StatefulSet as it was.
    pub set: Object,
    pub say: &'a mut dyn FnMut(&str),
    /// As they were last seen.
    pub claims: &'a mut Vec<Progress>,
    /// Each claim that this run has given a size, as it was just then.
    pub asked: Vec<Object>,
}

impl Steps<'_> {
    /// Returns the last words.
    pub async fn start(
        &mut self,
        has_journal: bool,
        kinds: &Kinds,
    ) -> Result<String, Interruption> {
        let (client, checked) = (self.client, self.set.clone());
        let replaces = !client.request.changes(&checked).is_empty();
        if has_journal && !replaces {
            client.discard_journal().await?;
        }
        // A template must not name a size that the driver refuses, or no new Pod would get a volume.
        self.await_volumes("The StatefulSet is as it was.").await?;
        if !replaces {
            return self.last_words("");
        }
        let dependents = client.ties(&checked, kinds).await?.dependents;
        let is_as_checked = |set: &Object| {
            uid_of(set) == uid_of(&checked) && set.get("spec") == checked.get("spec")
        };
        let Some(set) = client.stateful_set().await?.filter(is_as_checked) else {
            let why = "The StatefulSet was changed meanwhile, so it was not replaced. Run this command again.";
            return Err(Stopped(why.to_owned()));
        };
        self.finish(Journal {
            request: client.request.to_string(),
            stateful_set: json!(set),
            is_deleted: false,
            dependents,
        })
        .await
    }

    pub async fn finish(&mut self, journal: Journal) -> Result<String, Interruption> {
        let (client, stop) = (self.client, self.stop);
        // Each Pod and each dependent takes two writes.
        let writes =
            u32::try_from(self.claims.len() + journal.dependents.len()).unwrap_or_default();
        let enough = FOR_THE_REPLACEMENT + Duration::from_millis(100) * writes;
        let deadline = self.deadline.max(Instant::now() + enough);
        let mut replacement = self.replacement(journal);
        let ending = tokio::select! {
            ending = replacement.run(deadline) => ending,
            () = async { stop.cancelled().await; sleep(enough).await } => {
                Ending::Unfinished("it was interrupted".to_owned())
            }
        };
        let note = match replacement.history.has_reverted_template {
            true => {
                " Somebody applied another pod template meanwhile, which was set back so that no Pod restarts: apply it again."
            }
            false => "",
        };
        let why = match ending {
            Ending::Replaced(set) => match checks::made_again(client.request, &set) {
                Some(advice) => advice + note,
                None => {
                    // A claim may have been made from the old template meanwhile.
                    self.await_volumes("The StatefulSet has the new size.")
                        .await?;
                    return self.last_words(note);
                }
            },
            Ending::Undone(error) => {
                format!("The StatefulSet is as it was: {error}. Its claims keep the new size.")
            }
            Ending::Abandoned => format!("Stopped: {}.", client.deleted_on_purpose()),
            Ending::Unfinished(why) => format!(
                "The StatefulSet is not yet replaced, and may be deleted: {why}. Its Pods run, but none would be replaced. \
                 The ConfigMap {} holds it; run this command again to finish.",
                client.journal_name()
            ),
        };
        Err(Stopped(why))
    }

    pub async fn abandon(&mut self, journal: Journal) -> Result<String, Interruption> {
        self.replacement(journal).abandon().await?;
        Err(Stopped(format!(
            "Stopped: {}.",
            self.client.deleted_on_purpose()
        )))
    }

    fn replacement(&mut self, journal: Journal) -> Replacement<'_> {
        Replacement {
            client: self.client,
            journal,
            say: self.say,
            history: History::default(),
        }
    }

    /// Asks for the size, and waits until the driver has answered or the time is up. `state` is a
    /// sentence on the StatefulSet, in case this is where the resize stops.
    async fn await_volumes(&mut self, state: &str) -> Result<(), Interruption> {
        let stop = self.stop;
        let wait = async {
            loop {
                self.ask_for_size().await?;
                let is_over =
                    self.named(ClaimState::Failed).is_some() || Instant::now() >= self.deadline;
                if is_over || !self.claims.iter().any(Progress::is_pending) {
                    return Ok::<_, ApiError>(());
                }
                sleep(BETWEEN_LISTS).await;
            }
        };
        let interrupted = || {
            Stopped(format!(
                "Interrupted. {state} The same command goes on from here."
            ))
        };
        stop.run_until_cancelled(wait)
            .await
            .ok_or_else(interrupted)??;
        match self.claims.iter().find(|it| it.state == ClaimState::Failed) {
            Some(claim) => Err(Stopped(format!(
                "{} {}. {state} To go back, run this command with a smaller size that is above {}.",
                claim.name, claim.detail, claim.capacity
            ))),
            None => Ok(()),
        }
    }

    async fn ask_for_size(&mut self) -> Result<(), ApiError> {
        let is_due = |claim: &Claim| {
            claim.needs_new_size() && claim.object.at(&["status", "phase"]).text() == "Bound"
        };
        let due = Vec::from_iter(self.look().await?.into_iter().filter(is_due));
        for claim in &due {
            self.asked.push(self.client.ask_for_size(claim).await?);
            (self.say)(&format!("asked for {} on {}", claim.wanted, claim.name()));
        }
        if !due.is_empty() {
            self.look().await?;
        }
        Ok(())
    }

    /// Tells of each claim that has changed.
    async fn look(&mut self) -> Result<Vec<Claim>, ApiError> {
        let all = self.client.list(CLAIMS).await?;
        let claims = self.client.request.claims_among(&all, &self.set);
        // Until the driver writes a claim's status, that is about the size from before.
        let is_unanswered = |claim: &Claim| {
            let mut asked = self.asked.iter();
            asked.any(|it| {
                name_of(it) == claim.name() && it.get("status") == claim.object.get("status")
            })
        };
        let progress = |claim| match Progress::of(claim) {
            failed if failed.state == ClaimState::Failed && is_unanswered(claim) => {
                Progress::growing(claim)
            }
            progress => progress,
        };
        let now = Vec::from_iter(claims.iter().map(progress));
        for claim in now.iter().filter(|claim| !self.claims.contains(claim)) {
            (self.say)(&format!("{} {}", claim.name, claim.detail));
        }
        *self.claims = now;
        Ok(claims)
    }

    fn named(&self, state: ClaimState) -> Option<String> {
        let claims = self.claims.iter().filter(|claim| claim.state == state);
        Some(Vec::from_iter(claims.map(|claim| &*claim.name)).join(", "))
            .filter(|it| !it.is_empty())
    }

    fn last_words(&self, note: &str) -> Result<String, Interruption> {
        let pending = self
            .named(ClaimState::Growing)
            .or_else(|| self.named(ClaimState::ToGrow));
        match (pending, self.named(ClaimState::AwaitsPodRestart)) {
            (Some(pending), _) => Err(Stopped(format!(
                "The StatefulSet has the new size, but still pending: {pending}. `kubectl describe persistentvolumeclaims -n {}` \
                 says why, and the same command waits again. {MANIFEST}{note}",
                self.client.request.namespace
            ))),
            (_, Some(waiting)) => Ok(format!(
                "Done. Kubernetes grows these file systems by itself, within minutes if they are mounted: {waiting}. {MANIFEST}{note}"
            )),
            _ => Ok(format!("Done. {MANIFEST}{note}")),
        }
    }
}
