//! The entries' names. The API server shows one when a call fails, so each says what it is for.

use std::collections::HashMap;

use super::configuration::WebhookEntry;
use crate::rules::Operation;

pub const PROBE_ENTRY: &str = "probe.doorward.dev";
pub const DELIVERY_ENTRY: &str = "node-labels.doorward.dev";
pub const REQUIRED_DELIVERY_ENTRY: &str = "require-node-labels.doorward.dev";
pub const POD_UPDATE_ENTRY: &str = "pod-updates.doorward.dev";
/// Each of these stands alone, and after the name of a group of kinds.
pub const OWNERSHIP_ENTRY: &str = "ownership.doorward.dev";
pub const VALIDATING_ENTRY: &str = "validate.doorward.dev";
/// This always fails open, since the trash keeps what a deletion takes.
pub const DELETIONS_ENTRY: &str = "deletions.doorward.dev";
/// This follows a mistake and a group of kinds.
const GUARD_ENTRY: &str = "guard.doorward.dev";

/// These two end like guards, since they fail closed whenever those do.
pub const RELEASES_ENTRY: &str = "releases.trash.guard.doorward.dev";
pub const HELD_VOLUMES_ENTRY: &str = "held-volumes.trash.guard.doorward.dev";
pub const TRASH_CLAIMS_ENTRY: &str = "claims.trash.doorward.dev";

/// `group` may be empty.
pub fn name_for(group: &str, entry: &str) -> String {
    format!("{group}.{entry}")
        .trim_start_matches('.')
        .to_owned()
}

pub fn guard_name(mistake: &str, group: &str) -> String {
    format!("{mistake}.{}", name_for(group, GUARD_ENTRY))
}

/// What the guard of this name refuses, in words.
pub fn guarded_mistake(name: &str) -> Option<String> {
    let start = name.strip_suffix(GUARD_ENTRY)?.strip_suffix('.');
    let start = start.filter(|_| !keeps_disks(name))?;
    Some(start.split('.').next()?.replace('-', " "))
}

/// Whether the entry of this name keeps the disks of the trash while doorward is down.
pub fn keeps_disks(name: &str) -> bool {
    [RELEASES_ENTRY, HELD_VOLUMES_ENTRY].contains(&name)
}

impl WebhookEntry {
    /// It fails closed unless the mode is `open`.
    pub fn is_guard(&self) -> bool {
        self.name.ends_with(GUARD_ENTRY)
    }

    /// Only the mode `guarded` has such an entry.
    pub fn guards_a_rule(&self) -> bool {
        self.is_guard() && !keeps_disks(&self.name) && !self.is_for_deletions()
    }

    pub fn is_for_deletions(&self) -> bool {
        let operations = self.rules.iter().flat_map(|rule| &rule.operations);
        operations
            .flatten()
            .any(|it| it == Operation::Delete.name())
    }

    /// It fails closed in the mode `closed`.
    pub fn is_validating(&self) -> bool {
        self.name.ends_with(VALIDATING_ENTRY)
    }
}

/// Numbers the entries that would share a name.
pub fn number_repeats(entries: impl IntoIterator<Item = WebhookEntry>) -> Vec<WebhookEntry> {
    let mut counts = HashMap::new();
    let numbered = entries.into_iter().map(|mut entry| {
        let count = counts.entry(entry.name.clone()).or_insert(0);
        *count += 1;
        if let (2.., Some((start, rest))) = (*count, entry.name.split_once('.')) {
            entry.name = format!("{start}.part-{count}.{rest}");
        }
        entry
    });
    numbered.collect()
}
