//! What the trash does with a volume. Nothing here does I/O.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::saved_claim::SavedClaim;
use super::volume::{RETAIN, Record, State, Volume};
use crate::object::keys::{DELETE_AFTER_ANNOTATION, SAVED_CLAIM_ANNOTATION, TRASH_ANNOTATION};
use crate::object::metadata::is_protected;
use crate::rules::TrashSettings;

/// A provisioner takes its finalizer off a volume that is retained, and never puts it back on a
/// released one. Without it, the object can go before its disk.
const PROVISIONERS_FINALIZERS: [&str; 2] = [
    "external-provisioner.volume.kubernetes.io/finalizer",
    "kubernetes.io/pv-controller",
];

/// What is known of the deletion of a volume's claim.
#[derive(Debug, Clone, Default)]
pub struct Deletion {
    pub claim: Option<SavedClaim>,
    pub is_by_design: bool,
    pub at: Option<Timestamp>,
    pub by: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Change {
    Held,
    /// The record has gained what another replica, or a later event, knew.
    Completed,
    Expired,
    TakenOut,
    /// It was due to expire, but another volume leads to its disk.
    Shared,
}

/// Gives the merge patch that is due. `is_waiting` says that the volume is to be held.
pub fn next(
    volume: &Volume,
    is_waiting: bool,
    deletion: &Deletion,
    settings: &TrashSettings,
    now: Timestamp,
) -> Option<(Change, Value)> {
    match volume.state() {
        _ if is_waiting => {
            let until = Some(deadline(volume, settings, now));
            Some((Change::Held, hold(volume, deletion, until, now)))
        }
        State::Held if volume.is_released() && volume.delete_after.is_some_and(|at| at <= now) => {
            Some((Change::Expired, give_back(volume)))
        }
        State::Held if adds_to_record(volume, deletion) => Some((
            Change::Completed,
            hold(volume, deletion, volume.delete_after, now),
        )),
        State::TakenOut => Some((Change::TakenOut, annotated(None, None, None))),
        _ => None,
    }
}

/// A volume expires only once it is known that no other one leads to its disk.
pub fn sparing(
    next: (Change, Value),
    is_shared: impl Fn() -> Option<bool>,
) -> Option<(Change, Value)> {
    match next.0 == Change::Expired && is_shared()? {
        true => Some((Change::Shared, annotated(None, None, None))),
        false => Some(next),
    }
}

fn adds_to_record(volume: &Volume, deletion: &Deletion) -> bool {
    let lacks_user = volume.record.iter().any(|it| it.deleted_by.is_none());
    lacks_user && deletion.by.is_some() || volume.saved_claim.is_none() && deletion.claim.is_some()
}

/// It is rounded up to a second, so that no volume goes early. With the trash off, only a restore
/// holds a volume, and that loses nothing.
pub fn deadline(volume: &Volume, settings: &TrashSettings, now: Timestamp) -> Timestamp {
    let age = Duration::try_from(now.duration_since(volume.created)).unwrap_or_default();
    let time = match settings.is_on() {
        true => settings.time_to_hold(age),
        false => TrashSettings::default().time_to_hold(age),
    };
    let end = now.saturating_add(time + Duration::from_secs(1));
    end.map_or(Timestamp::MAX, to_the_second)
}

fn to_the_second(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}

/// Gives the record that the volume has, or else a new one.
pub fn record_of(volume: &Volume) -> Record {
    let mut finalizers = volume.finalizers.clone();
    finalizers.retain(|name| PROVISIONERS_FINALIZERS.contains(&name.as_str()));
    volume.valid_record().cloned().unwrap_or(Record {
        claim: volume.claim_ref.clone(),
        reclaim_policy: volume.reclaim_policy.clone(),
        finalizers,
        ..Record::default()
    })
}

/// Gives the saved claim, unless it is left from an earlier stay in the trash.
pub fn saved_claim_of(volume: &Volume) -> Option<&SavedClaim> {
    volume.valid_record().and(volume.saved_claim.as_ref())
}

/// Holds a volume whose claim is gone. Without a deadline, it is kept for good.
/// So is that of a protected claim, which only a cascade can have deleted.
pub fn hold(
    volume: &Volume,
    deletion: &Deletion,
    until: Option<Timestamp>,
    now: Timestamp,
) -> Value {
    let mut record = record_of(volume);
    record.deleted_at = record
        .deleted_at
        .or(deletion.at)
        .or(Some(to_the_second(now)));
    record.deleted_by = record.deleted_by.or(deletion.by.clone());
    let claim = saved_claim_of(volume).or(deletion.claim.as_ref());
    let was_protected = (claim.and_then(SavedClaim::parse)).is_some_and(|it| is_protected(&it));
    retain(&record, until.filter(|_| !was_protected), claim)
}

pub fn retain(record: &Record, until: Option<Timestamp>, claim: Option<&SavedClaim>) -> Value {
    let mut patch = annotated(Some(record), until, claim);
    patch["spec"] = json!({"persistentVolumeReclaimPolicy": RETAIN});
    patch
}

/// Makes the volume as it was before the trash. If it is released, its provisioner deletes it.
pub fn give_back(volume: &Volume) -> Value {
    let (record, mut finalizers) = (record_of(volume), volume.finalizers.clone());
    let lost = record.finalizers.into_iter();
    finalizers.extend(lost.filter(|name| !volume.finalizers.contains(name)));
    let mut patch = annotated(None, None, None);
    patch["metadata"]["finalizers"] = json!(finalizers);
    patch["spec"] = json!({"persistentVolumeReclaimPolicy": record.reclaim_policy});
    patch
}

/// What is none is removed.
fn annotated(
    record: Option<&Record>,
    until: Option<Timestamp>,
    claim: Option<&SavedClaim>,
) -> Value {
    json!({"metadata": {"annotations": {
        TRASH_ANNOTATION: record.map(|record| json!(record).to_string()),
        DELETE_AFTER_ANNOTATION: until,
        SAVED_CLAIM_ANNOTATION: claim.map(SavedClaim::as_str),
    }}})
}
