//! Replaces the StatefulSet. Each step follows from what the cluster holds, and may be taken twice.

use std::time::{Duration, Instant};

use serde_json::json;
use tokio::time::sleep;

use super::handover::{self, FINALIZER, ORPHAN_FINALIZER, Observation, controlling_namespace};
use super::journal::{Dependent, Journal};
use super::object::{STATEFUL_SETS, owner_reference};
use super::plan::deleted_on_purpose;
use super::preflight::is_over_quota;
use super::report::Stopped;
use super::session::Session;
use crate::cluster::{ApiError, CLAIMS, Object, PODS, optional};
use crate::kinds::deletes_claims;
use crate::object::metadata::{finalizers, is_being_deleted, name_of, uid_of};
use crate::rules::facts::OwnerRef;

const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

pub struct Replacement<'a> {
    session: Session<'a>,
    journal: Journal,
    say: &'a dyn Fn(&str),
    /// This run has sent the delete.
    has_deleted: bool,
    /// The UID of the StatefulSet that this run has created.
    created: Option<String>,
    observation: Observation,
    /// This run has put the Pods' own template back into somebody else's StatefulSet.
    pub has_reverted_template: bool,
}

enum Step {
    Taken,
    WaitsFor(&'static str),
    /// This StatefulSet has the Pods now.
    Done(Object),
}

impl<'a> Replacement<'a> {
    pub fn new(session: Session<'a>, journal: Journal, say: &'a dyn Fn(&str)) -> Self {
        Self {
            session,
            journal,
            say,
            has_deleted: false,
            created: None,
            observation: Observation::default(),
            has_reverted_template: false,
        }
    }

    /// Returns the StatefulSet that has the Pods in the end.
    pub async fn run(&mut self, deadline: Instant) -> Result<Object, Stopped> {
        loop {
            let obstacle = match self.step().await {
                Ok(Step::Done(set)) => return Ok(set),
                Ok(Step::Taken) if Instant::now() < deadline => continue,
                Ok(Step::Taken) => "the time was up".to_owned(),
                Ok(Step::WaitsFor(what)) => format!("it waits for {what}"),
                Err(Stopped::Api(error)) if error.is_forbidden() && !is_over_quota(&error) => {
                    return Err(self.unfinished(error.to_string()));
                }
                Err(Stopped::Api(error)) => error.to_string(),
                Err(stopped) => return Err(stopped),
            };
            if Instant::now() >= deadline {
                return Err(self.unfinished(obstacle));
            }
            sleep(BETWEEN_LOOKS).await;
        }
    }

    pub fn unfinished(&self, why: String) -> Stopped {
        let journal = self.session.resize.journal_name();
        Stopped::NotReplaced { why, journal }
    }

    /// Lets go of a StatefulSet that somebody else has deleted. The journal stays, since it may be
    /// the only copy.
    pub async fn abandon<T>(&self) -> Result<T, Stopped> {
        self.set_finalizer(false).await?;
        self.release_pods().await?;
        Err(Stopped::Deleted(deleted_on_purpose(self.session.resize)))
    }

    async fn step(&mut self) -> Result<Step, Stopped> {
        let Some(set) = self.session.stateful_set().await? else {
            return self.create().await;
        };
        Ok(match (self.journal.is_of(&set), is_being_deleted(&set)) {
            (true, false) => match self.delete(&set).await {
                Err(error)
                    if error.is_refusal() && !error.is_conflict() && !error.is_not_found() =>
                {
                    self.set_finalizer(false).await?;
                    self.hand_over(&set).await?;
                    return Err(Stopped::Undone(error));
                }
                deleted => deleted?,
            },
            (true, true) => self.finalize(&set).await?,
            (false, true) => Step::WaitsFor("another StatefulSet of its name to go"),
            (false, false) => self.take_over(set).await?,
        })
    }

    async fn delete(&mut self, set: &Object) -> Result<Step, ApiError> {
        self.record(set, false).await?;
        self.set_finalizer(true).await?;
        self.detach().await?;
        // The request may be carried out even if its answer is lost.
        (self.journal.is_deleted, self.has_deleted) = (true, true);
        self.session.orphan_delete(set).await?;
        (self.say)("deleted the StatefulSet, and left its Pods and claims");
        Ok(Step::Taken)
    }

    /// The API server takes changes to a StatefulSet that is being deleted. The finalizer is removed
    /// only from the version that the journal holds, so none is lost.
    async fn finalize(&mut self, set: &Object) -> Result<Step, ApiError> {
        if finalizers(set).contains(&ORPHAN_FINALIZER) {
            return Ok(Step::WaitsFor(
                "the garbage collector to release the StatefulSet",
            ));
        } else if finalizers(set) != [FINALIZER] {
            return Ok(Step::WaitsFor(
                "somebody else's finalizer on the StatefulSet",
            ));
        }
        self.record(set, true).await?;
        self.detach().await?;
        self.session.set_finalizers(set, &[]).await?;
        Ok(Step::Taken)
    }

    async fn create(&mut self) -> Result<Step, Stopped> {
        if !self.journal.is_deleted {
            return self.abandon().await;
        }
        self.detach().await?;
        let new = self.session.resize.replacement(&self.journal.set());
        let new = self.session.api(STATEFUL_SETS).create(&new).await?;
        self.created = Some(uid_of(&new).to_owned());
        (self.say)("created it again with the new size");
        Ok(Step::Taken)
    }

    /// `set` has taken the old StatefulSet's place, whoever has made it.
    async fn take_over(&mut self, set: Object) -> Result<Step, ApiError> {
        let (session, old) = (self.session, self.journal.set());
        let pods = session.made_by(&old, PODS).await?;
        let has_held_pods = pods.iter().any(|pod| controlling_namespace(pod).is_some());
        let is_own = self.created.as_deref() == Some(uid_of(&set));
        let corrections = handover::corrections(&old, &set);
        // Once an earlier run has handed the Pods over, each difference is somebody's own wish.
        if !is_own && (has_held_pods || self.has_deleted) && !corrections.is_empty() {
            let patch = handover::correcting_patch(&old, &set, &corrections);
            let sets = session.api(STATEFUL_SETS);
            let corrected = sets.json_patch(name_of(&set), &patch).await?;
            self.observation.note_change(&corrected);
            self.has_reverted_template |= corrections.contains(&["spec", "template"]);
            let fields = Vec::from_iter(corrections.iter().map(|[_, field]| *field)).join(", ");
            (self.say)(&format!(
                "somebody else has made the StatefulSet again; set these as they were: {fields}"
            ));
            return Ok(Step::Taken);
        }
        if let Some(managers) = handover::managers_to_restore(&old, &set) {
            let restore = session.set_metadata(STATEFUL_SETS, &set, "managedFields", managers);
            restore.await?;
        }
        if has_held_pods && !self.observation.is_complete(&set, Instant::now()) {
            return Ok(Step::WaitsFor("its controller to see the new StatefulSet"));
        }
        self.hand_over(&set).await?;
        Ok(Step::Done(set))
    }

    async fn record(&mut self, set: &Object, is_deleted: bool) -> Result<(), ApiError> {
        (self.journal.stateful_set, self.journal.is_deleted) = (json!(set), is_deleted);
        self.session.store(&self.journal).await
    }

    /// Puts this command's finalizer on the StatefulSet, or takes it off.
    async fn set_finalizer(&self, is_wanted: bool) -> Result<(), ApiError> {
        let set = self.session.stateful_set().await?.unwrap_or_default();
        let mut names = finalizers(&set);
        if names.contains(&FINALIZER) == is_wanted {
            return Ok(());
        }
        names.retain(|name| *name != FINALIZER);
        names.extend(is_wanted.then_some(FINALIZER));
        self.session.set_finalizers(&set, &names).await
    }

    /// An orphan delete would do most of this. But a `kubectl replace` wipes the finalizer by which
    /// that works, and the garbage collector may miss what was only just made.
    async fn detach(&self) -> Result<(), ApiError> {
        let (session, old) = (self.session, self.journal.set());
        let (uid, namespace) = (uid_of(&old), session.namespace_as_controller().await?);
        for pod in session.made_by(&old, PODS).await? {
            if OwnerRef::controller_of(&pod).is_none_or(|owner| owner.uid == uid) {
                let namespace = Some(namespace.clone());
                session.change_owner(PODS, &pod, uid, namespace).await?;
            }
        }
        let claims = session.api(CLAIMS).list_metadata().await?.into_iter();
        let mut all = Vec::from_iter(claims.map(|claim| (CLAIMS, claim)));
        let dependents = self.journal.dependents.iter();
        for dependent in dependents.filter(|it| it.resource() != CLAIMS) {
            let found = self.find(dependent).await?;
            all.extend(found.map(|object| (dependent.resource(), object)));
        }
        for (resource, object) in all {
            if owner_reference(&object, uid).is_some() {
                session.change_owner(resource, &object, uid, None).await?;
            }
        }
        Ok(())
    }

    async fn hand_over(&self, set: &Object) -> Result<(), ApiError> {
        let (session, old) = (self.session, self.journal.set());
        let owns_claims = deletes_claims(set.at(&["spec", "persistentVolumeClaimRetentionPolicy"]));
        let is_owed = |dependent: &&Dependent| owns_claims || dependent.resource() != CLAIMS;
        for dependent in self.journal.dependents.iter().filter(is_owed) {
            // No object can have two controllers.
            if let Some(object) = &self.find(dependent).await?
                && (dependent.owner["controller"] != true
                    || OwnerRef::controller_of(object).is_none())
                && owner_reference(object, uid_of(set)).is_none()
            {
                let (resource, mut owner) = (dependent.resource(), dependent.owner.clone());
                json_patch::merge(&mut owner, &json!({"uid": uid_of(set)}));
                let change = session.change_owner(resource, object, uid_of(&old), Some(owner));
                change.await?;
            }
        }
        self.release_pods().await?;
        session.discard_journal().await
    }

    async fn release_pods(&self) -> Result<(), ApiError> {
        for pod in self.session.made_by(&self.journal.set(), PODS).await? {
            if let Some(uid) = controlling_namespace(&pod) {
                self.session.change_owner(PODS, &pod, &uid, None).await?;
            }
        }
        Ok(())
    }

    /// Returns the dependent's metadata, unless it is gone.
    async fn find(&self, dependent: &Dependent) -> Result<Option<Object>, ApiError> {
        let api = self.session.api(dependent.resource());
        let found = optional(api.get_metadata(&dependent.name).await)?;
        Ok(found.filter(|object| dependent.uid.iter().all(|uid| uid == uid_of(object))))
    }
}
