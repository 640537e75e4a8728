//! The failure-mode switch: an annotation on the validating configuration.

use clap::ValueEnum;

use super::configuration::{
    Configuration, ConfigurationKind, ConfigurationPatch, Configurations, FailurePolicy,
    WebhookEntry,
};
use super::names::{RELEASES_ENTRY, REQUIRED_DELIVERY_ENTRY, keeps_disks};
use super::stamp::Stamp;
use crate::admission::mode::{FailureMode, Modes};

pub const SWITCH_ANNOTATION: &str = "doorward.dev/failure-mode";

impl Configurations {
    /// `configured` applies until a replica has stamped the configuration with its own flag.
    pub fn modes(&self, configured: FailureMode) -> Modes {
        let validating = self.validating.as_ref();
        let entries = validating.iter().flat_map(|found| &found.entries);
        let entries = entries.filter(|entry| !keeps_disks(&entry.name));
        let in_force = entries.map(|entry| match entry.failure_policy {
            FailurePolicy::Ignore => FailureMode::Open,
            FailurePolicy::Fail if entry.is_guard() => FailureMode::Guarded,
            FailurePolicy::Fail => FailureMode::Closed,
        });
        Modes {
            configured: validating
                .and_then(Stamp::of)
                .map_or(configured, |stamp| stamp.configured()),
            switch: self.switch().ok().flatten(),
            in_force: in_force.max().unwrap_or_default(),
        }
    }

    /// Whether a volume whose claim is deleted waits for doorward.
    pub fn delays_releases(&self) -> bool {
        let mut entries = self.entries();
        entries.any(|it| it.name == RELEASES_ENTRY && it.failure_policy == FailurePolicy::Fail)
    }

    /// The error is the annotation's text, if that is no mode.
    pub fn switch(&self) -> Result<Option<FailureMode>, &str> {
        match self
            .validating
            .as_ref()
            .and_then(|found| found.annotation(SWITCH_ANNOTATION))
        {
            None | Some("" | "default") => Ok(None),
            Some(text) => FailureMode::from_str(text.trim(), true)
                .map(Some)
                .map_err(|_| text),
        }
    }
}

/// What to write to set the switch, in that order. `open` takes effect by itself, and anything
/// else is for a replica to carry out. With `delays_releases`, the volumes that wait go on waiting.
pub fn switch_to(
    live: &Configurations,
    mode: Option<FailureMode>,
    delays_releases: bool,
) -> Vec<(&Configuration, ConfigurationPatch)> {
    let changes = live
        .validating
        .iter()
        .chain(&live.mutating)
        .filter_map(|found| {
            let is_switch = found.kind == ConfigurationKind::Validating;
            let change = ConfigurationPatch {
                entries: opened(found, delays_releases).filter(|_| mode == Some(FailureMode::Open)),
                annotations: Vec::from_iter(
                    is_switch.then(|| (SWITCH_ANNOTATION, mode.map(|mode| mode.to_string()))),
                ),
            };
            (is_switch || change.entries.is_some()).then_some((found, change))
        });
    changes.collect()
}

/// Gives the entry among `new` that stops delaying the releases which `live` delays.
pub fn opened_releases<'e>(
    live: &Configuration,
    new: &'e mut [WebhookEntry],
) -> Option<&'e mut WebhookEntry> {
    let before = live.entry(RELEASES_ENTRY)?.failure_policy;
    let after = new.iter_mut().find(|it| it.name == RELEASES_ENTRY)?;
    (before == FailurePolicy::Fail && after.failure_policy == FailurePolicy::Ignore)
        .then_some(after)
}

/// Its entries with the switchable ones open, if that changes them.
fn opened(configuration: &Configuration, delays_releases: bool) -> Option<Vec<WebhookEntry>> {
    let mut entries = configuration.entries.clone();
    let stays = |entry: &WebhookEntry| delays_releases && entry.name == RELEASES_ENTRY;
    for entry in entries.iter_mut().filter(|entry| !stays(entry)) {
        if configuration.kind == ConfigurationKind::Validating
            || entry.name == REQUIRED_DELIVERY_ENTRY
        {
            entry.failure_policy = FailurePolicy::Ignore;
        }
    }
    (entries != configuration.entries).then_some(entries)
}
