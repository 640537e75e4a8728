//! What a replica remembers of deleted claims, until that is written on their volumes.
//!
//! Every replica's watch shows the claim. Only the replica that reviewed the delete knows the user.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use super::plan::Deletion;
use super::saved_claim::{SavedClaim, volume_name};
use crate::object::json::Json;
use crate::object::metadata::{deleted_at, uid_of};
use crate::rules::volumes::is_deleted_by_design;
use crate::text::clipped;

const MAX_CLAIMS: usize = 20_000;
const MAX_SAVED_BYTES: usize = 24 << 20;
/// The API server's call has usually done the work by then.
const UNTIL_FIRST_LOOK: Duration = Duration::from_secs(1);
const BETWEEN_LOOKS: Duration = Duration::from_secs(60);
/// A claim is forgotten this long after the last news of it, unless it is known to be Terminating.
const LONGEST_MEMORY: Duration = Duration::from_secs(3600);

/// Each is found by the claim's UID.
#[derive(Default)]
pub struct Deletions {
    claims: HashMap<String, Remembered>,
    saved_bytes: usize,
}

#[derive(Default)]
struct Remembered {
    deletion: Deletion,
    volume: String,
    /// This is set once the claim is gone.
    look_at: Option<Instant>,
    forget_at: Option<Instant>,
}

impl Remembered {
    fn saved_bytes(&self) -> usize {
        self.deletion
            .claim
            .as_ref()
            .map_or(0, |it| it.as_str().len())
    }
}

impl Deletions {
    pub fn get(&self, uid: &str) -> Deletion {
        let known = self.claims.get(uid);
        known.map(|it| it.deletion.clone()).unwrap_or_default()
    }

    /// A later webhook may still refuse this delete, so the last one before the watch's news counts.
    pub fn note_user(&mut self, uid: &str, user: &str) {
        if let Some(known) = self.entry(uid)
            && (known.deletion.at.is_none() || known.deletion.by.is_none())
        {
            known.deletion.by = Some(clipped(user, 253).into_owned());
        }
    }

    /// `claim` is Terminating, or gone.
    pub fn note_claim(&mut self, claim: &Json, is_gone: bool) {
        let has_room = self.saved_bytes < MAX_SAVED_BYTES;
        let Some(known) = self.entry(uid_of(claim)) else {
            return;
        };
        let (now, before) = (Instant::now(), known.saved_bytes());
        if has_room {
            known.deletion.claim = SavedClaim::of(claim);
        }
        known.deletion.is_by_design = is_deleted_by_design(claim);
        known.deletion.at = deleted_at(claim);
        known.volume = volume_name(claim).to_owned();
        known.look_at = is_gone.then(|| now + UNTIL_FIRST_LOOK);
        known.forget_at = is_gone.then(|| now + LONGEST_MEMORY);
        let after = known.saved_bytes();
        self.saved_bytes = self.saved_bytes + after - before;
    }

    /// A claim may go while its watch is broken. One that is still there is noted again.
    pub fn lose_track(&mut self) {
        let now = Instant::now();
        for known in self.claims.values_mut().filter(|it| it.forget_at.is_none()) {
            (known.look_at, known.forget_at) = (Some(now), Some(now + LONGEST_MEMORY));
        }
    }

    /// Gives the UID and the volume of each claim whose volume is worth a look now.
    pub fn due(&mut self) -> Vec<(String, String)> {
        let is_past = |time: Option<Instant>| time.is_some_and(|time| time <= Instant::now());
        self.claims.retain(|_, known| !is_past(known.forget_at));
        self.claims.shrink_to(2 * self.claims.len());
        self.saved_bytes = self.claims.values().map(Remembered::saved_bytes).sum();
        let due = self.claims.iter().filter(|(_, it)| is_past(it.look_at));
        Vec::from_iter(due.map(|(uid, known)| (uid.clone(), known.volume.clone())))
    }

    /// A claim is still needed while its volume is not yet released, and not held.
    pub fn looked_at(&mut self, uid: &str, is_still_needed: bool) {
        match self.claims.get_mut(uid) {
            Some(known) if is_still_needed => {
                known.look_at = known.look_at.map(|_| Instant::now() + BETWEEN_LOOKS);
            }
            _ => drop(self.claims.remove(uid)),
        }
    }

    fn entry(&mut self, uid: &str) -> Option<&mut Remembered> {
        let fits = self.claims.len() < MAX_CLAIMS || self.claims.contains_key(uid);
        let new = || Remembered {
            forget_at: Some(Instant::now() + LONGEST_MEMORY),
            ..Remembered::default()
        };
        fits.then(|| self.claims.entry(uid.to_owned()).or_insert_with(new))
    }
}
