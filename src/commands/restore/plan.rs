//! The steps that are left of one claim's restore. Nothing here does I/O.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::claim::{self, NamespacePhase};
use crate::cluster::Object;
use crate::object::keys::{ACCEPT_ANNOTATION, PROTECT_LABEL, RESTORED_ANNOTATION};
use crate::object::metadata::{
    annotation, is_being_deleted, is_protected, name_of, owners, uid_of,
};
use crate::rules::TrashSettings;
use crate::text::short_duration;
use crate::trash::plan::{Deletion, deadline, give_back, hold, record_of, retain, saved_claim_of};
use crate::trash::{Journal, RETAIN, Record, SavedClaim, State, Volume, volume_name};

/// What the cluster holds. The volume is read before the claim.
#[derive(Clone, Default)]
pub struct Observed {
    /// The name that the claim is to have.
    pub name: String,
    pub volume: Volume,
    pub claim: Option<Object>,
    /// The live claim's volume, and those that the journal names.
    pub other_volumes: Vec<Volume>,
    /// The Pods that name the claim.
    pub pods: Vec<Object>,
    pub namespace: NamespacePhase,
    pub now: Timestamp,
}

/// Only the first of a plan's steps is carried out, and then the plan is made again.
pub struct Step<'a> {
    pub action: Action<'a>,
    pub text: String,
    pub phase: Phase,
}

/// All claims of one restore finish a phase before any begins the next. So no volume expires while
/// it waits, and no Pod restarts with only some of its volumes back.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Phase {
    Reserve,
    Replace,
    Bind,
    Restart,
    Finish,
}

impl Phase {
    pub const ALL: [Self; 5] = [
        Self::Reserve,
        Self::Replace,
        Self::Bind,
        Self::Restart,
        Self::Finish,
    ];
}

/// A write to an object that was read is a conflict if that has changed.
pub enum Action<'a> {
    Wait,
    PatchVolume(&'a Volume, Value),
    PatchClaim(&'a Object, Value),
    DeleteClaim(&'a Object),
    CreateNamespace,
    /// The claim gets those of the owners that still exist.
    CreateClaim {
        claim: Value,
        owners: Vec<Value>,
    },
    DeletePod(&'a Object),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("the volume has been deleted, or given to another claim, meanwhile")]
    VolumeChanged,
    #[error("the live claim and the volume differ in volumeMode; look at the data with --as")]
    VolumeMode,
    #[error("the live claim's volume {0} is Terminating, so it would go with that claim; use --as")]
    WouldDelete(String),
    #[error("another restore is giving this claim the volume {0}")]
    OtherRestore(String),
    #[error(
        "the Pod {0} uses the live claim, and nothing would make it again; delete it yourself first, or use --as"
    )]
    BarePod(String),
    #[error(
        "the live claim has the label {PROTECT_LABEL}; take that off for the time of the restore, or use --as"
    )]
    Protected,
}

impl Observed {
    /// `chosen` is the volume as it was when it was chosen.
    pub fn steps(
        &self,
        chosen: &Volume,
        settings: &TrashSettings,
    ) -> Result<Vec<Step<'_>>, Refusal> {
        let volume = &self.volume;
        let is_untouched = volume.claim_ref == chosen.claim_ref && chosen.journal().is_none();
        match volume.journal() {
            None if self.is_bound() => return Ok(Vec::new()),
            None if is_untouched && volume.has_its_disk() => {}
            Some(journal) if journal.claim == self.name && volume.has_its_disk() => {}
            _ => return Err(Refusal::VolumeChanged),
        }
        let (journal, saved) = (self.journal()?, self.saved_claim());
        let mut steps = self.reserve(&journal, saved.as_ref());
        steps.extend(self.clear_the_way());
        steps.extend(self.bind(
            &journal,
            saved.as_ref().and_then(SavedClaim::parse).as_ref(),
        ));
        steps.extend(self.restart(&journal));
        let finish = self.finish(settings).into_iter();
        steps.extend(finish.map(|it| it.in_phase(Phase::Finish)));
        Ok(steps)
    }

    /// The claim that the volume is to have. Without one, it is made from the volume alone.
    pub fn saved_claim(&self) -> Option<SavedClaim> {
        let volume = &self.volume;
        let saved = match volume.journal().is_some() || volume.origin().name == self.name {
            true => saved_claim_of(volume).cloned(),
            false => saved_claim_of(volume).and_then(|it| it.under(&self.name)),
        };
        let live = self.claim_in_the_way();
        live.and_then(|live| claim::copy_of(live, saved.as_ref()))
            .or(saved)
    }

    fn own_claim(&self) -> Option<&Object> {
        let claim = self.claim.as_ref();
        claim.filter(|it| !self.namespace.is_leaving(it) && claim::gets(it, &self.volume))
    }

    fn claim_in_the_way(&self) -> Option<&Object> {
        self.claim.as_ref().filter(|_| self.own_claim().is_none())
    }

    fn volume_in_the_way(&self) -> Option<&Volume> {
        let uid = uid_of(self.claim_in_the_way()?);
        self.other_volumes.iter().find(|it| it.claim_ref.uid == uid)
    }

    fn is_its_claim(&self) -> bool {
        self.own_claim().map(uid_of) == Some(&self.volume.claim_ref.uid)
    }

    fn is_bound(&self) -> bool {
        let is_bound = |claim: &Object| claim.at(&["status", "phase"]).text() == "Bound";
        self.is_its_claim()
            && self.volume.phase == "Bound"
            && self.own_claim().is_some_and(is_bound)
    }

    /// Gives the volume's journal, with all that will be lost when the live claim goes.
    fn journal(&self) -> Result<Journal, Refusal> {
        let mut journal = self.volume.journal().cloned().unwrap_or_default();
        journal.claim.clone_from(&self.name);
        let Some(live) = self.claim_in_the_way() else {
            return Ok(journal);
        };
        if claim::is_block(live) != self.volume.is_block {
            return Err(Refusal::VolumeMode);
        }
        if is_protected(live) && !is_being_deleted(live) {
            return Err(Refusal::Protected);
        }
        // A StatefulSet gives a claim to its Pod in order to delete both.
        let lasting = owners(live)
            .iter()
            .filter(|it| it.get("kind").text() != "Pod");
        journal.owners = lasting.map(|owner| json!(owner)).collect();
        match self.volume_in_the_way() {
            Some(other) if other.journal().is_some() => {
                return Err(Refusal::OtherRestore(other.name.clone()));
            }
            Some(other) if other.is_being_deleted => {
                return Err(Refusal::WouldDelete(other.name.clone()));
            }
            Some(other) if other.is_retained() => {}
            other => journal.displaced.extend(other.map(|it| it.name.clone())),
        }
        let has_other_data = !["", &self.volume.name].contains(&volume_name(live));
        if has_other_data && self.namespace == NamespacePhase::Active {
            for pod in self.pods.iter().filter(|pod| !is_being_deleted(pod)) {
                if owners(pod).iter().any(|it| it.get("controller").is_true()) {
                    journal.pods.insert(uid_of(pod).to_owned());
                } else if !pod.at(&["spec", "nodeName"]).text().is_empty() {
                    return Err(Refusal::BarePod(name_of(pod).to_owned()));
                }
            }
        }
        Ok(journal)
    }

    /// A look at a volume that is kept for good must not give it a deadline once the second claim goes.
    fn record(&self) -> Record {
        let mut record = record_of(&self.volume);
        if self.volume.is_kept_for_good() && record.claim.name != self.name {
            RETAIN.clone_into(&mut record.reclaim_policy);
            record.finalizers.clear();
        }
        record
    }

    /// From the first step on, the volume cannot expire, and no claim of another name can get it.
    fn reserve(&self, journal: &Journal, saved: Option<&SavedClaim>) -> Vec<Step<'_>> {
        let (volume, mut steps) = (&self.volume, Vec::new());
        let record = Record {
            restore: Some(journal.clone()),
            ..self.record()
        };
        let is_reserved = volume.claim_ref.uid.is_empty() || self.is_its_claim();
        if !is_reserved
            || volume.valid_record() != Some(&record)
            || volume.saved_claim.as_ref() != saved
        {
            let mut patch = retain(&record, None, saved);
            if !is_reserved {
                patch["spec"]["claimRef"] =
                    json!({"name": self.name, "uid": null, "resourceVersion": null});
            }
            steps.push(
                step(
                    Action::PatchVolume(volume, patch),
                    "Reserve the volume for the claim, so that it no longer expires",
                )
                .in_phase(Phase::Reserve),
            );
        }
        if !self.is_its_claim() && volume.phase != "Available" {
            steps.push(step(Action::Wait, "Wait until the volume is Available"));
        }
        steps
    }

    /// The Pods run on meanwhile, so that their controller makes no claim of its own.
    fn clear_the_way(&self) -> Vec<Step<'_>> {
        let mut steps = Vec::new();
        let (live, other) = (self.claim_in_the_way(), self.volume_in_the_way());
        if let Some((live, other)) = live.zip(other.filter(|it| !it.is_retained())) {
            let record = Record {
                deleted_by: Some("doorward restore".to_owned()),
                ..record_of(other)
            };
            let patch = retain(&record, None, SavedClaim::of(live).as_ref());
            steps.push(step(
                Action::PatchVolume(other, patch),
                format!("Retain the live claim's volume {}", other.name),
            ));
        }
        match (self.namespace, live) {
            (NamespacePhase::Terminating, _) => steps.push(step(
                Action::Wait,
                "Wait until the Terminating namespace is gone",
            )),
            (_, Some(live)) if is_being_deleted(live) => {
                let patch = json!({"metadata": {"finalizers": null}});
                steps.push(step(
                    Action::PatchClaim(live, patch),
                    "Let the Terminating claim go, while its Pods run on",
                ));
            }
            (_, Some(live)) => {
                let code = claim::deletion_code(&self.name);
                if other.is_some() && annotation(live, ACCEPT_ANNOTATION) != Some(&code) {
                    let patch = json!({"metadata": {"annotations": {ACCEPT_ANNOTATION: code}}});
                    steps.push(step(
                        Action::PatchClaim(live, patch),
                        "Accept the deletion of the live claim",
                    ));
                }
                let kept = other.map(|it| format!(", whose data stays in {}", it.name));
                steps.push(step(
                    Action::DeleteClaim(live),
                    format!("Delete the live claim{}", kept.unwrap_or_default()),
                ));
            }
            (_, None) => {}
        }
        if self.namespace != NamespacePhase::Active {
            steps.push(step(
                Action::CreateNamespace,
                "Create the namespace, without its former labels",
            ));
        }
        steps
    }

    fn bind(&self, journal: &Journal, saved: Option<&Object>) -> Vec<Step<'_>> {
        let wait = || step(Action::Wait, "Wait until the claim is Bound").in_phase(Phase::Bind);
        let Some(own) = self.own_claim() else {
            let claim = claim::to_create(&self.name, &self.volume, saved);
            let owners = journal.owners.clone();
            return vec![
                step(
                    Action::CreateClaim { claim, owners },
                    "Create the claim on the volume",
                ),
                wait(),
            ];
        };
        let mut steps = Vec::new();
        // Any write also makes Kubernetes look at a Pending claim at once.
        if annotation(own, RESTORED_ANNOTATION) != Some(&self.volume.name) {
            steps.push(step(
                Action::PatchClaim(own, claim::marked(&self.volume)),
                "Mark the live claim, which gets the volume",
            ));
        }
        if !self.is_bound() {
            steps.push(wait());
        } else if let Some(managers) = claim::former_managers(own, saved) {
            let patch = json!({"metadata": {"managedFields": managers}});
            steps.push(
                step(
                    Action::PatchClaim(own, patch),
                    "Give the claim's fields back to their managers",
                )
                .in_phase(Phase::Bind),
            );
        }
        steps
    }

    /// A Pod is on the other volume until it is gone, so the restore is not done before that.
    fn restart(&self, journal: &Journal) -> Vec<Step<'_>> {
        let pods = || {
            self.pods
                .iter()
                .filter(|pod| journal.pods.contains(uid_of(pod)))
        };
        let deletions = pods().filter(|pod| !is_being_deleted(pod)).map(|pod| {
            step(
                Action::DeletePod(pod),
                format!("Restart the Pod {}", name_of(pod)),
            )
            .in_phase(Phase::Restart)
        });
        let waits = pods().map(|pod| {
            step(
                Action::Wait,
                format!("Wait until the old Pod {} is gone", name_of(pod)),
            )
            .in_phase(Phase::Finish)
        });
        deletions.chain(waits).collect()
    }

    fn finish(&self, settings: &TrashSettings) -> Vec<Step<'_>> {
        let mut steps = Vec::new();
        let to_retain = self.volume_in_the_way().filter(|it| !it.is_retained());
        let displaced = self
            .other_volumes
            .iter()
            .filter(|it| it.state() == State::Displaced);
        for other in displaced.chain(to_retain) {
            let until = deadline(other, settings, self.now);
            let patch = hold(other, &Deletion::default(), Some(until), self.now);
            let time = short_duration(until.duration_since(self.now).unsigned_abs());
            steps.push(step(
                Action::PatchVolume(other, patch),
                format!("Put {} in the trash, for {time}", other.name),
            ));
        }
        let (volume, policy) = (&self.volume, self.record().reclaim_policy);
        steps.push(step(
            Action::PatchVolume(volume, give_back(volume)),
            format!("Take the volume out of the trash, with the reclaim policy {policy}"),
        ));
        steps
    }
}

fn step(action: Action<'_>, text: impl Into<String>) -> Step<'_> {
    Step {
        action,
        text: text.into(),
        phase: Phase::Replace,
    }
}

impl Step<'_> {
    fn in_phase(self, phase: Phase) -> Self {
        Self { phase, ..self }
    }
}
