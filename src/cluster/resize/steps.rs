//! The writes of a resize, in their order.

use std::time::{Duration, Instant};

use serde_json::json;

use super::Stage;
use super::checks;
use super::client::{CLAIMS, Client, STATEFUL_SETS};
use super::plan::is_over_quota;
use super::report::{ClaimState, Progress};
use super::request::{Claim, Journal, Object, is_being_deleted, is_owned_by, name_of, uid_of};
use crate::cluster::ApiError;
use crate::object::keys::RESIZE_MANAGER;
use crate::rules::summary::deletes_claims;

const BETWEEN_LOOKS: Duration = Duration::from_millis(250);
const BETWEEN_LISTS: Duration = Duration::from_secs(1);
/// Even past the timeout: the Pods should not be left without their StatefulSet.
const FOR_THE_REPLACEMENT: Duration = Duration::from_secs(15);

#[derive(Debug, thiserror::Error)]
pub enum Interruption {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error("{0}")]
    Stopped(String),
}

pub struct Steps<'a> {
    pub client: Client<'a>,
    pub deadline: Instant,
    /// The StatefulSet as it was.
    pub set: Object,
    pub say: &'a mut dyn FnMut(&str),
    /// As they were last seen.
    pub claims: &'a mut Vec<Progress>,
}

pub fn describe(client: Client, stage: &Stage, claims: &[Progress]) -> Vec<String> {
    let to_grow = claims
        .iter()
        .filter(|claim| claim.state == ClaimState::ToGrow);
    let mut plan = Vec::from_iter(to_grow.map(|claim| {
        format!(
            "grow the claim {} from {} to {}",
            claim.name, claim.capacity, claim.wanted
        )
    }));
    let sizes = client
        .request
        .sizes
        .iter()
        .map(|(name, size)| format!("{name} at {size}"));
    let create = format!(
        "create it again with {}, and all else as it was",
        Vec::from_iter(sizes).join(" and ")
    );
    match stage {
        Stage::Refused => return Vec::new(),
        Stage::Intact { set, .. } if client.request.changes(set).is_empty() => {}
        Stage::Intact { .. } => plan.extend([
            format!(
                "keep a copy of the StatefulSet in the ConfigMap {}, until it is made again",
                client.journal_name()
            ),
            "delete the StatefulSet alone: its Pods keep running, and its claims stay".to_owned(),
            create,
        ]),
        Stage::Deleted {
            is_made_again: true,
            ..
        } => plan.push(format!(
            "tidy up after the StatefulSet that was made again, and delete the ConfigMap {}",
            client.journal_name()
        )),
        Stage::Deleted { .. } => plan.push(create.replacen(" it ", " the StatefulSet ", 1)),
    }
    if claims.iter().any(|claim| claim.state != ClaimState::Done) {
        plan.push("wait for the volumes".to_owned());
    }
    plan
}

impl Steps<'_> {
    /// Returns the last words.
    pub async fn start(&mut self, has_journal: bool) -> Result<String, Interruption> {
        let set = self.set.clone();
        self.grow().await?;
        if !self.client.request.changes(&set).is_empty() {
            let journal = self.delete(&set, has_journal).await?;
            return self.resume(journal).await;
        } else if has_journal {
            self.client.discard_journal().await?;
        }
        self.await_volumes().await
    }

    pub async fn resume(&mut self, journal: Journal) -> Result<String, Interruption> {
        let (client, old) = (self.client, Object::from(journal.stateful_set));
        let set = self.create(&old).await?;
        let mut managers = set.at(&["metadata", "managedFields"]).items().iter();
        if managers.any(|entry| entry.get("manager").text() == RESIZE_MANAGER) {
            client
                .restore_managers(&set, old.at(&["metadata", "managedFields"]))
                .await?;
        }
        for claim in client.list(CLAIMS).await? {
            let was_owned = journal
                .owned_claims
                .iter()
                .any(|name| name == name_of(&claim));
            if was_owned
                && claim.at(&["metadata", "ownerReferences"]).is_vacant()
                && deletes_claims(set.at(&["spec", "persistentVolumeClaimRetentionPolicy"]))
            {
                let owner = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "name": name_of(&set), "uid": uid_of(&set), "controller": true});
                client.set_owner(name_of(&claim), owner).await?;
            }
        }
        client.discard_journal().await?;
        // A claim may have been made from the old template meanwhile.
        self.grow().await?;
        match checks::made_again(client.request, &set) {
            Some(advice) => Err(Interruption::Stopped(advice)),
            None => self.await_volumes().await,
        }
    }

    async fn grow(&mut self) -> Result<(), ApiError> {
        let is_bound = |claim: &&Claim| claim.object.at(&["status", "phase"]).text() == "Bound";
        for claim in self
            .look()
            .await?
            .iter()
            .filter(|claim| claim.must_grow())
            .filter(is_bound)
        {
            self.client.grow(claim).await?;
            (self.say)(&format!("asked for {} on {}", claim.wanted, claim.name()));
        }
        Ok(())
    }

    /// The journal holds the very version that is deleted.
    async fn delete(
        &mut self,
        checked: &Object,
        mut has_journal: bool,
    ) -> Result<Journal, Interruption> {
        let (client, deadline) = (
            self.client,
            self.deadline.max(Instant::now() + FOR_THE_REPLACEMENT),
        );
        loop {
            let is_as_checked = |set: &Object| {
                uid_of(set) == uid_of(checked) && set.get("spec") == checked.get("spec")
            };
            let set = client.stateful_set().await?.filter(is_as_checked).ok_or_else(|| {
                Interruption::Stopped("The StatefulSet was changed meanwhile, so it was not replaced. Run this command again.".to_owned())
            })?;
            let journal = client.journal_of(&set, &client.list(CLAIMS).await?);
            client.store(&journal, has_journal).await?;
            has_journal = true;
            match client.orphan_delete(&set).await {
                Err(error) if error.is_conflict() && Instant::now() < deadline => {
                    tokio::time::sleep(BETWEEN_LOOKS).await
                }
                Err(error) if error.is_refusal() || !self.may_be_deleted(&set).await => {
                    return Err(error.into());
                }
                _ => {
                    (self.say)("deleted the StatefulSet, and left its Pods and claims");
                    return Ok(journal);
                }
            }
        }
    }

    /// A request whose answer was lost may have been carried out.
    async fn may_be_deleted(&self, set: &Object) -> bool {
        let now = self.client.stateful_set().await;
        !matches!(now, Ok(Some(now)) if uid_of(&now) == uid_of(set) && !is_being_deleted(&now))
    }

    /// Returns the one that follows `old`, whoever makes it.
    async fn create(&mut self, old: &Object) -> Result<Object, Interruption> {
        let deadline = self.deadline.max(Instant::now() + FOR_THE_REPLACEMENT);
        loop {
            let obstacle = match self.try_to_create(old).await {
                Ok(Some(set)) => return Ok(set),
                Ok(None) => "the garbage collector has not yet released its Pods".to_owned(),
                Err(error) if error.is_forbidden() && !is_over_quota(&error) => {
                    return Err(self.without_stateful_set(&error.to_string()));
                }
                Err(error) => error.to_string(),
            };
            if Instant::now() >= deadline {
                return Err(self.without_stateful_set(&obstacle));
            }
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
    }

    async fn try_to_create(&mut self, old: &Object) -> Result<Option<Object>, ApiError> {
        if let Some(set) = self.client.stateful_set().await? {
            return Ok((uid_of(&set) != uid_of(old)).then_some(set));
        }
        self.release_claims(old).await?;
        let set = self
            .client
            .create(STATEFUL_SETS, &self.client.request.replacement(old))
            .await?;
        (self.say)("created it again with the new size");
        Ok(Some(set))
    }

    /// One that the garbage collector has missed would be deleted after its owner.
    async fn release_claims(&self, old: &Object) -> Result<(), ApiError> {
        for claim in self
            .client
            .list(CLAIMS)
            .await?
            .iter()
            .filter(|claim| is_owned_by(claim, uid_of(old)))
        {
            self.client
                .set_owner(
                    name_of(claim),
                    json!({"$patch": "delete", "uid": uid_of(old)}),
                )
                .await?;
        }
        Ok(())
    }

    fn without_stateful_set(&self, why: &str) -> Interruption {
        Interruption::Stopped(format!(
            "The StatefulSet is deleted and not yet made again: {why}. Its Pods run, but none would be replaced. \
             The ConfigMap {} holds it; run this command again to finish.",
            self.client.journal_name()
        ))
    }

    async fn await_volumes(&mut self) -> Result<String, Interruption> {
        const MANIFEST: &str =
            "Write the new size in your manifest or values, or their next apply is refused.";
        loop {
            self.grow().await?;
            let named = |states: &[ClaimState]| {
                let claims = self
                    .claims
                    .iter()
                    .filter(|claim| states.contains(&claim.state));
                Some(Vec::from_iter(claims.map(|claim| &*claim.name)).join(", "))
                    .filter(|names| !names.is_empty())
            };
            let is_late = Instant::now() >= self.deadline;
            let pending = named(&[ClaimState::ToGrow, ClaimState::Growing]).filter(|_| !is_late);
            if pending.is_some() {
                tokio::time::sleep(BETWEEN_LISTS).await;
                continue;
            }
            return match (
                named(&[ClaimState::ToGrow, ClaimState::Growing, ClaimState::Failed]),
                named(&[ClaimState::AwaitsPodRestart]),
            ) {
                (Some(pending), _) => Err(Interruption::Stopped(format!(
                    "The StatefulSet has the new size, but still pending: {pending}. `kubectl describe persistentvolumeclaims -n {}` \
                     says why, and the same command waits again. {MANIFEST}",
                    self.client.request.namespace
                ))),
                (_, Some(waiting)) => Ok(format!(
                    "Done, but a file system may wait for its Pod to restart: {waiting}. {MANIFEST}"
                )),
                _ => Ok(format!("Done. {MANIFEST}")),
            };
        }
    }

    /// Tells of each claim that has changed.
    async fn look(&mut self) -> Result<Vec<Claim>, ApiError> {
        let claims = self
            .client
            .request
            .claims_among(&self.client.list(CLAIMS).await?, &self.set);
        let now = Vec::from_iter(claims.iter().map(Progress::of));
        for claim in now.iter().filter(|claim| !self.claims.contains(claim)) {
            (self.say)(&format!("{} {}", claim.name, claim.detail));
        }
        *self.claims = now;
        Ok(claims)
    }
}
