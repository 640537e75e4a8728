//! Follows claims, to remember those that are deleted, and volumes, to know those in the trash.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use memchr::memmem;
use serde_json::value::RawValue;

use super::disks::Disks;
use super::keeper::{Keeper, Memory, Watched};
use super::saved_claim::volume_name;
use super::volume::{State, Volume};
use crate::cluster::{CLAIMS, VOLUMES, WatchEvent};
use crate::object::metadata::is_being_deleted;
use crate::object::selection::Selection;

impl Keeper {
    pub async fn watch_forever(&self) {
        let [claims, volumes] = [CLAIMS, VOLUMES].map(|it| self.cluster.api(it, None).collection);
        let (of_claims, of_volumes) = (
            Selection::of(&["metadata", "spec"]),
            Selection::of(Volume::FIELDS),
        );
        let unconfirmed = Mutex::default();
        let on_claim = |event: WatchEvent| {
            self.note_start(0, &event);
            self.on_claim(event, &of_claims);
        };
        let on_volume = |event: WatchEvent| {
            self.note_start(1, &event);
            let mut unconfirmed = unconfirmed.lock().unwrap_or_else(PoisonError::into_inner);
            self.on_volume(event, &of_volumes, &mut unconfirmed);
        };
        let cluster = &self.cluster;
        tokio::join!(
            cluster.follow(&claims, &on_claim),
            cluster.follow(&volumes, &on_volume)
        );
    }

    fn note_start(&self, watch: usize, event: &WatchEvent) {
        let has_started = match event {
            WatchEvent::Current(_) => true,
            WatchEvent::Broken(error) => error.is_forbidden(),
            WatchEvent::Put(_) | WatchEvent::Removed(_) => false,
        };
        if has_started {
            self.has_started.send_modify(|both| both[watch] = true);
        }
    }

    fn on_claim(&self, event: WatchEvent, fields: &Selection) {
        let (text, is_gone) = match event {
            WatchEvent::Put(text) if mentions(text, "deletionTimestamp") => (text, false),
            WatchEvent::Removed(text) => (text, true),
            WatchEvent::Broken(_) => return self.memory().deletions.lose_track(),
            WatchEvent::Put(_) | WatchEvent::Current(_) => return,
        };
        if let Ok(claim) = fields.parse(text.get().as_bytes())
            && (is_gone || is_being_deleted(&claim))
            && !volume_name(&claim).is_empty()
        {
            self.memory().deletions.note_claim(&claim, is_gone);
        }
    }

    /// The volumes stay listed while their watch is broken. `unconfirmed` are those that the next
    /// list has not yet shown again.
    fn on_volume(&self, event: WatchEvent, fields: &Selection, unconfirmed: &mut BTreeSet<String>) {
        let Memory { volumes, disks, .. } = &mut *self.memory();
        let (text, is_gone) = match event {
            WatchEvent::Put(text) => (text, false),
            WatchEvent::Removed(text) => (text, true),
            WatchEvent::Broken(_) => {
                *disks = Disks::default();
                return unconfirmed.extend(volumes.keys().cloned());
            }
            WatchEvent::Current(_) => {
                disks.is_complete = true;
                let gone = std::mem::take(unconfirmed);
                return volumes.retain(|name, _| !gone.contains(name));
            }
        };
        let Ok(volume) = fields.parse(text.get().as_bytes()).as_ref().map(Volume::of) else {
            return;
        };
        unconfirmed.remove(&volume.name);
        disks.note(&volume.name, volume.disk.filter(|_| !is_gone));
        if is_gone && volume.state() == State::Held {
            tracing::warn!(
                "the volume {} was deleted while in the trash, so its disk is left behind",
                volume.name
            );
        }
        match volume.record.is_some() && !is_gone {
            true => volumes.insert(volume.name.clone(), Box::new(Watched::of(&volume))),
            false => volumes.remove(&volume.name),
        };
    }
}

/// To search the text is much quicker than to parse it.
fn mentions(text: &RawValue, word: &str) -> bool {
    memmem::find(text.get().as_bytes(), word.as_bytes()).is_some()
}
