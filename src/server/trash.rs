//! The trash, as the metrics and the status page show it.

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::trash::{Keeper, Listing};

/// The page lists this many volumes.
const MOST_LISTED: usize = 100;
/// A volume that had existed for this long is unlikely to be scratch space.
const LONG_LIFE: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TrashSummary {
    pub count: usize,
    pub storage_bytes: u64,
    #[serde(skip)]
    pub next_long_lived_expiry: Option<Timestamp>,
    /// The most recently deleted come first.
    newest: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    listing: Listing,
    command: String,
}

impl TrashSummary {
    pub fn of(trash: &Keeper) -> Self {
        let mut summary = Self::default();
        trash.each(|held| summary.add(held));
        summary
    }

    fn add(&mut self, held: &Listing) {
        self.count += 1;
        self.storage_bytes = self.storage_bytes.saturating_add(held.storage_bytes);
        let age = held.deleted_at.map(|at| at.duration_since(held.created_at));
        let expiry = held.delete_after.filter(|_| age >= Some(LONG_LIFE));
        self.next_long_lived_expiry = expiry.into_iter().chain(self.next_long_lived_expiry).min();
        let place = self
            .newest
            .partition_point(|row| row.listing.deleted_at >= held.deleted_at);
        if place < MOST_LISTED {
            let (listing, command) = (held.clone(), held.restore_command());
            self.newest.truncate(MOST_LISTED - 1);
            self.newest.insert(place, Row { listing, command });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trash::Volume;

    #[test]
    fn only_a_long_lived_volume_is_worth_an_alert_and_the_page_gets_the_newest() {
        let day = |count: i64| Timestamp::from_second(count * 86_400).ok();
        let mut summary = TrashSummary::default();
        for deleted in (1..=150).rev().step_by(2).chain((1..=150).step_by(2)) {
            summary.add(&Listing {
                storage_bytes: 2,
                deleted_at: day(deleted),
                delete_after: day(deleted + 1),
                ..Volume::default().listing()
            });
        }
        let totals = (summary.count, summary.storage_bytes);
        assert_eq!(
            (totals, summary.next_long_lived_expiry),
            ((150, 300), day(8))
        );
        let listed = summary.newest.iter().map(|row| row.listing.deleted_at);
        assert!(listed.eq((51..=150).rev().map(day)));
    }
}
