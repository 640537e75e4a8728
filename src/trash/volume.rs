//! A PersistentVolume, and what the trash has written on it.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::disks::disk_of;
use super::saved_claim::SavedClaim;
use crate::object::identity::Identity;
use crate::object::json::Json;
use crate::object::keys::{
    CLASS_ANNOTATION, DELETE_AFTER_ANNOTATION, SAVED_CLAIM_ANNOTATION, TRASH_ANNOTATION,
};
use crate::object::metadata::{
    annotation, created_at, finalizers, is_being_deleted, is_protected, name_of, uid_of, version_of,
};
use crate::object::quantity::Quantity;
use crate::text::shell_word;

const DELETE: &str = "Delete";
pub const RETAIN: &str = "Retain";

#[derive(Debug, Clone, Default)]
pub struct Volume {
    pub name: String,
    pub uid: String,
    pub version: String,
    pub created: Timestamp,
    pub is_being_deleted: bool,
    pub finalizers: Vec<String>,
    pub phase: String,
    pub reclaim_policy: String,
    pub class: String,
    pub attributes_class: String,
    pub disk: Option<Identity>,
    pub capacity: String,
    pub access_modes: Vec<String>,
    pub is_block: bool,
    /// Its `uid` is empty while the volume is only reserved for that name.
    pub claim_ref: ClaimRef,
    pub record: Option<Record>,
    /// A deadline that cannot be read is none, so a slip of the pen deletes nothing. A protected
    /// volume has none either.
    pub delete_after: Option<Timestamp>,
    pub saved_claim: Option<SavedClaim>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ClaimRef {
    pub namespace: String,
    pub name: String,
    pub uid: String,
}

/// The annotation `doorward.dev/trash`. Later releases read it, so no field may change.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    /// The record counts only while the volume names this very claim.
    pub claim: ClaimRef,
    /// The volume gets this policy and these finalizers back when it leaves.
    pub reclaim_policy: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub finalizers: Vec<String>,
    /// This is none while the volume is [displaced](State::Displaced).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deleted_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deleted_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restore: Option<Journal>,
}

/// What an unfinished restore must know that the cluster no longer shows.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Journal {
    /// The name of the claim that is to have the volume.
    pub claim: String,
    /// The volumes that this one displaces.
    pub displaced: BTreeSet<String>,
    /// The UIDs of the Pods that use those.
    pub pods: BTreeSet<String>,
    /// The owner references of the claim that it replaces.
    pub owners: Vec<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum State {
    /// The trash has nothing to do with it.
    Outside,
    Held,
    /// A restore is taking its claim away, and sets its deadline once no Pod is left on it.
    Displaced,
    Restoring,
    /// Somebody has bound it again, or changed its policy. Its annotations no longer count.
    TakenOut,
}

/// A volume as `doorward trash` and the status page list it.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    pub volume: String,
    pub namespace: String,
    pub claim: String,
    pub storage_bytes: u64,
    pub created_at: Timestamp,
    pub deleted_at: Option<Timestamp>,
    pub deleted_by: Option<String>,
    pub delete_after: Option<Timestamp>,
    /// An unfinished restore is giving it to the claim of this name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restoring_as: Option<String>,
}

impl Volume {
    pub const FIELDS: &[&str] = &["metadata", "spec", "status.phase"];

    pub fn of(object: &Json) -> Self {
        let text = |path: &[&str]| object.at(path).text().to_owned();
        let claim_ref = |field| text(&["spec", "claimRef", field]);
        let class = annotation(object, CLASS_ANNOTATION).map(str::to_owned);
        let modes = object.at(&["spec", "accessModes"]).items().iter();
        let [record, delete_after, saved_claim] =
            Self::ANNOTATIONS.map(|it| annotation(object, it));
        Self {
            name: name_of(object).to_owned(),
            uid: uid_of(object).to_owned(),
            version: version_of(object).to_owned(),
            created: created_at(object).unwrap_or_default(),
            is_being_deleted: is_being_deleted(object),
            finalizers: finalizers(object).into_iter().map(str::to_owned).collect(),
            phase: text(&["status", "phase"]),
            reclaim_policy: text(&["spec", "persistentVolumeReclaimPolicy"]),
            class: class.unwrap_or_else(|| text(&["spec", "storageClassName"])),
            attributes_class: text(&["spec", "volumeAttributesClassName"]),
            disk: disk_of(object.get("spec")),
            capacity: text(&["spec", "capacity", "storage"]),
            access_modes: modes.map(|mode| mode.text().to_owned()).collect(),
            is_block: text(&["spec", "volumeMode"]) == "Block",
            claim_ref: ClaimRef {
                namespace: claim_ref("namespace"),
                name: claim_ref("name"),
                uid: claim_ref("uid"),
            },
            record: record.and_then(|text| serde_json::from_str(text).ok()),
            delete_after: delete_after
                .filter(|_| !is_protected(object))
                .and_then(|text| text.parse().ok()),
            saved_claim: saved_claim.map(SavedClaim::from),
        }
    }

    pub(super) const ANNOTATIONS: [&str; 3] = [
        TRASH_ANNOTATION,
        DELETE_AFTER_ANNOTATION,
        SAVED_CLAIM_ANNOTATION,
    ];

    pub fn state(&self) -> State {
        let Some(record) = &self.record else {
            return State::Outside;
        };
        let is_reserved_for = |journal: &Journal| {
            (&self.claim_ref.namespace, &self.claim_ref.name)
                == (&record.claim.namespace, &journal.claim)
        };
        match &record.restore {
            _ if !self.is_retained() => State::TakenOut,
            Some(journal) if is_reserved_for(journal) => State::Restoring,
            None if record.claim == self.claim_ref => match record.deleted_at {
                Some(_) => State::Held,
                None => State::Displaced,
            },
            _ => State::TakenOut,
        }
    }

    /// Gives the record, if it still counts.
    pub fn valid_record(&self) -> Option<&Record> {
        let record = self.record.as_ref();
        record.filter(|_| self.state() != State::TakenOut)
    }

    pub fn journal(&self) -> Option<&Journal> {
        self.valid_record()?.restore.as_ref()
    }

    /// The claim whose data this is. A restore may have reserved the volume for another name.
    pub fn origin(&self) -> &ClaimRef {
        self.valid_record().map_or(&self.claim_ref, |it| &it.claim)
    }

    pub fn is_released(&self) -> bool {
        self.phase == "Released"
    }

    /// Whether its disk would be deleted once its claim is gone, and that can still be stopped.
    /// A volume that is itself being deleted goes with its claim, whatever its policy.
    pub fn goes_with_its_claim(&self) -> bool {
        self.reclaim_policy == DELETE
            && !self.claim_ref.uid.is_empty()
            && !matches!(&*self.phase, "Released" | "Failed")
            && !self.is_being_deleted
    }

    /// A claim that was gone stays gone, so the same reference means that the volume has none.
    pub fn still_waits_as(&self, before: &Self) -> bool {
        self.claim_ref == before.claim_ref && self.goes_with_its_claim()
    }

    /// Whether its disk is sure to be there, as long as the volume stays as it was read.
    pub fn has_its_disk(&self) -> bool {
        self.goes_with_its_claim() || self.is_retained() && !self.is_being_deleted
    }

    pub fn is_retained(&self) -> bool {
        self.reclaim_policy == RETAIN
    }

    pub fn is_kept_for_good(&self) -> bool {
        self.state() == State::Held && self.delete_after.is_none()
    }

    pub fn is_in_trash(&self) -> bool {
        match self.state() {
            State::Held | State::Restoring => true,
            State::Displaced => self.is_released(),
            State::Outside | State::TakenOut => false,
        }
    }

    pub fn listing(&self) -> Listing {
        let (record, origin) = (self.valid_record(), self.origin());
        Listing {
            volume: self.name.clone(),
            namespace: origin.namespace.clone(),
            claim: origin.name.clone(),
            storage_bytes: self.capacity.parse().map_or(0, Quantity::whole_bytes),
            created_at: self.created,
            deleted_at: record.and_then(|it| it.deleted_at),
            deleted_by: record.and_then(|it| it.deleted_by.clone()),
            delete_after: self.delete_after.filter(|_| self.state() == State::Held),
            restoring_as: self.journal().map(|journal| journal.claim.clone()),
        }
    }
}

impl Listing {
    /// The command that brings this volume back.
    pub fn restore_command(&self) -> String {
        let claim = shell_word(&format!("{}/{}", self.namespace, self.claim));
        let other_name = self.restoring_as.iter().filter(|name| **name != self.claim);
        let other_name =
            String::from_iter(other_name.map(|it| format!(" --as {}", shell_word(it))));
        format!(
            "doorward restore {claim} --volume {}{other_name}",
            shell_word(&self.volume)
        )
    }

    /// Such as "until 2026-01-02T03:04:05Z".
    pub fn how_long(&self) -> String {
        let until = self.delete_after.map(|time| format!("until {time}"));
        until.unwrap_or("for good".to_owned())
    }
}
