//! Replaces the StatefulSet. Each step follows from what the cluster holds, and may be taken twice.

use std::time::{Duration, Instant};

use serde_json::json;
use tokio::time::sleep;

use super::client::{CLAIMS, Client, PODS, STATEFUL_SETS};
use super::handover::{self, FINALIZER, ORPHAN_FINALIZER, finalizers, holder_of, owners_after};
use super::journal::{Dependent, Journal};
use super::plan::is_over_quota;
use super::request::{Object, is_being_deleted, is_owned_by, uid_of};
use crate::cluster::ApiError;
use crate::rules::facts::{OwnerRef, deletes_claims};

const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

pub struct Replacement<'a> {
    pub client: Client<'a>,
    pub journal: Journal,
    pub say: &'a mut dyn FnMut(&str),
    pub history: History,
}

/// What this run has done.
#[derive(Default)]
pub struct History {
    has_deleted: bool,
    /// The UID of the StatefulSet that it has created.
    created: Option<String>,
    /// It has put the Pods' own template back into somebody else's StatefulSet.
    pub has_reverted_template: bool,
}

pub enum Ending {
    /// This StatefulSet has the Pods now.
    Replaced(Object),
    /// A write was refused before the delete, and all is as it was.
    Undone(ApiError),
    /// Somebody else has deleted the StatefulSet.
    Abandoned,
    /// This is why it got no further.
    Unfinished(String),
}

enum Step {
    Taken,
    WaitsFor(&'static str),
    Last(Ending),
}

impl Replacement<'_> {
    pub async fn run(&mut self, deadline: Instant) -> Ending {
        loop {
            let obstacle = match self.step().await {
                Ok(Step::Last(ending)) => return ending,
                Ok(Step::Taken) if Instant::now() < deadline => continue,
                Ok(Step::Taken) => "the time was up".to_owned(),
                Ok(Step::WaitsFor(what)) => format!("it waits for {what}"),
                Err(error) if error.is_forbidden() && !is_over_quota(&error) => {
                    return Ending::Unfinished(error.to_string());
                }
                Err(error) => error.to_string(),
            };
            if Instant::now() >= deadline {
                return Ending::Unfinished(obstacle);
            }
            sleep(BETWEEN_LOOKS).await;
        }
    }

    async fn step(&mut self) -> Result<Step, ApiError> {
        let Some(set) = self.client.stateful_set().await? else {
            return self.create().await;
        };
        match (self.journal.is_of(&set), is_being_deleted(&set)) {
            (true, false) => match self.delete(&set).await {
                Err(error)
                    if error.is_refusal() && !error.is_conflict() && !error.is_not_found() =>
                {
                    self.client.set_finalizer(false).await?;
                    self.hand_over(&set).await?;
                    Ok(Step::Last(Ending::Undone(error)))
                }
                deleted => deleted.map(|()| Step::Taken),
            },
            (true, true) => self.let_go(&set).await,
            (false, true) => Ok(Step::WaitsFor("another StatefulSet of its name to go")),
            (false, false) => self.take_over(set).await,
        }
    }

    async fn delete(&mut self, set: &Object) -> Result<(), ApiError> {
        self.journal.is_deleted = false;
        self.record(set).await?;
        self.client.set_finalizer(true).await?;
        self.detach().await?;
        // The request may be carried out even if its answer is lost.
        (self.journal.is_deleted, self.history.has_deleted) = (true, true);
        self.client.orphan_delete(set).await?;
        (self.say)("deleted the StatefulSet, and left its Pods and claims");
        Ok(())
    }

    /// The API server takes changes to a StatefulSet that is being deleted. The finalizer is removed
    /// only from the version that the journal holds, so none is lost.
    async fn let_go(&mut self, set: &Object) -> Result<Step, ApiError> {
        if finalizers(set).any(|name| name == ORPHAN_FINALIZER) {
            return Ok(Step::WaitsFor(
                "the garbage collector to release the StatefulSet",
            ));
        } else if finalizers(set).ne([FINALIZER]) {
            return Ok(Step::WaitsFor(
                "somebody else's finalizer on the StatefulSet",
            ));
        }
        self.journal.is_deleted = true;
        self.record(set).await?;
        self.detach().await?;
        self.client.set_finalizers(set, &[]).await?;
        Ok(Step::Taken)
    }

    async fn create(&mut self) -> Result<Step, ApiError> {
        if !self.journal.is_deleted {
            self.abandon().await?;
            return Ok(Step::Last(Ending::Abandoned));
        }
        self.detach().await?;
        let new = self.client.request.replacement(&self.journal.set());
        let new = self.client.create(STATEFUL_SETS, &new).await?;
        self.history.created = Some(uid_of(&new).to_owned());
        (self.say)("created it again with the new size");
        Ok(Step::Taken)
    }

    /// `set` follows the old one, whoever has made it.
    async fn take_over(&mut self, set: Object) -> Result<Step, ApiError> {
        let (client, old) = (self.client, self.journal.set());
        let has_held_pods = (client.pods(&old).await?.iter()).any(|pod| holder_of(pod).is_some());
        let is_own = self.history.created.as_deref() == Some(uid_of(&set));
        let corrections = handover::corrections(&old, &set);
        // Once an earlier run has handed the Pods over, each difference is somebody's own wish.
        if !is_own && (has_held_pods || self.history.has_deleted) && !corrections.is_empty() {
            client.correct(&set, &corrections).await?;
            let fields = Vec::from_iter(corrections.iter().map(|([_, field], _)| *field));
            self.history.has_reverted_template |= fields.contains(&"template");
            (self.say)(&format!(
                "somebody else has made the StatefulSet again; set these as they were: {}",
                fields.join(", ")
            ));
            return Ok(Step::Taken);
        }
        client.restore_managers(&set, &old).await?;
        if has_held_pods && !handover::is_observed(&set) {
            return Ok(Step::WaitsFor("its controller to see the new StatefulSet"));
        }
        self.hand_over(&set).await?;
        Ok(Step::Last(Ending::Replaced(set)))
    }

    /// The journal stays, since it may be the only copy of the StatefulSet.
    pub async fn abandon(&self) -> Result<(), ApiError> {
        self.client.set_finalizer(false).await?;
        self.release_pods().await
    }

    async fn record(&mut self, set: &Object) -> Result<(), ApiError> {
        self.journal.stateful_set = json!(set);
        self.client.store(&self.journal).await
    }

    /// An orphan delete would do most of this. But a `kubectl replace` wipes the finalizer by which
    /// that works, and the garbage collector may miss what was only just made.
    async fn detach(&self) -> Result<(), ApiError> {
        let (client, old) = (self.client, self.journal.set());
        let (uid, hold) = (uid_of(&old), handover::hold(&client.namespace().await?));
        for pod in client.pods(&old).await? {
            if OwnerRef::controller_of(&pod).is_none_or(|owner| owner.uid == uid) {
                let owners = owners_after(&pod, uid, Some(hold.clone()));
                client.set_owners(PODS, &pod, owners).await?;
            }
        }
        let claims = client.list_metadata(CLAIMS).await?.into_iter();
        let mut all = Vec::from_iter(claims.map(|claim| (CLAIMS, claim)));
        for dependent in self
            .journal
            .dependents
            .iter()
            .filter(|it| it.kind() != CLAIMS)
        {
            let found = client.dependent(dependent).await?;
            all.extend(found.map(|object| (dependent.kind(), object)));
        }
        for (kind, object) in all.iter().filter(|(_, object)| is_owned_by(object, uid)) {
            let owners = owners_after(object, uid, None);
            client.set_owners(*kind, object, owners).await?;
        }
        Ok(())
    }

    async fn hand_over(&self, set: &Object) -> Result<(), ApiError> {
        let owns_claims = deletes_claims(set.at(&["spec", "persistentVolumeClaimRetentionPolicy"]));
        let is_owed = |dependent: &&Dependent| owns_claims || dependent.kind() != CLAIMS;
        for dependent in self.journal.dependents.iter().filter(is_owed) {
            let found = self.client.dependent(dependent).await?;
            // No object can have two controllers.
            let has_room = |object: &Object| {
                dependent.owner["controller"] != true || OwnerRef::controller_of(object).is_none()
            };
            if let Some(object) = found.filter(|it| has_room(it) && !is_owned_by(it, uid_of(set))) {
                let mut owner = dependent.owner.clone();
                json_patch::merge(&mut owner, &json!({"uid": uid_of(set)}));
                let owners = owners_after(&object, uid_of(&self.journal.set()), Some(owner));
                (self.client.set_owners(dependent.kind(), &object, owners)).await?;
            }
        }
        self.release_pods().await?;
        self.client.discard_journal().await
    }

    async fn release_pods(&self) -> Result<(), ApiError> {
        for pod in self.client.pods(&self.journal.set()).await? {
            if let Some(holder) = holder_of(&pod) {
                let owners = owners_after(&pod, &holder, None);
                self.client.set_owners(PODS, &pod, owners).await?;
            }
        }
        Ok(())
    }
}
