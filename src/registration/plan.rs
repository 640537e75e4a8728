//! What one replica should write, given what the configurations hold.
//!
//! The shape of the entries belongs to whoever stamped them, so replicas that disagree do not
//! fight. `caBundle` and the failure policies follow from what all replicas share, so any
//! replica keeps those up to date.

use k8s_openapi::ByteString;

use super::address::Address;
use super::configuration::{
    Configuration, ConfigurationKind, ConfigurationPatch, Configurations, FailurePolicy,
    WebhookEntry,
};
use super::entries::DesiredWebhooks;
use super::names::{OWNERSHIP_ENTRY, PROBE_ENTRY, REQUIRED_DELIVERY_ENTRY, VALIDATING_ENTRY};
use super::stamp::{STAMP_ANNOTATION, Stamp, terms_of};
use crate::admission::mode::{FailureMode, Modes};

#[derive(Debug, Clone, Copy)]
pub struct PlanInputs<'a> {
    pub desired: &'a DesiredWebhooks,
    /// The replica has just started, its policy has changed, or the last writer is gone.
    pub takes_over: bool,
    /// Only `caBundle` and the failure policies may change.
    pub keeps_shape: bool,
    /// Where the probe was last answered.
    pub proven_address: Option<&'a Address>,
    /// A self-check has shown that the API server can reach doorward.
    pub is_reachable: bool,
    /// The mode that a self-check has passed for, since it was asked for.
    pub strictest_allowed_mode: FailureMode,
    pub bundle: &'a [u8],
    /// `bundle` is only for entries that have none: another tool owns `caBundle`.
    pub keeps_live_bundle: bool,
}

pub fn plan(
    live: &Configurations,
    inputs: &PlanInputs,
) -> Vec<(ConfigurationKind, ConfigurationPatch)> {
    let is_intact = |found: &Configuration| {
        Stamp::of(found).is_some_and(|stamp| stamp.describes(&found.entries))
    };
    // Both at once, or they could end up with different writers.
    let takes_over = inputs.takes_over || !live.iter().all(is_intact);
    let writes = |found: &Configuration| {
        let is_mine = Stamp::of(found).is_some_and(|stamp| stamp.wants == inputs.desired.digest);
        (takes_over || is_mine) && !inputs.keeps_shape
    };
    // Once registered, never unregistered: that would be failing open.
    let is_registered =
        inputs.is_reachable || live.entries().any(|entry| entry.name != PROBE_ENTRY);
    let mut modes = live.modes(inputs.desired.failure_mode);
    if live.validating.as_ref().is_some_and(writes) {
        modes.configured = inputs.desired.failure_mode;
    }

    // The switch went with the validating configuration, but what it opened stays open.
    let required = live
        .entries()
        .find(|entry| entry.name == REQUIRED_DELIVERY_ENTRY);
    if live.validating.is_none()
        && required.is_some_and(|entry| entry.failure_policy == FailurePolicy::Ignore)
    {
        modes.switch = Some(FailureMode::Open);
    }

    let mode = match modes.is_waiting() && inputs.strictest_allowed_mode < modes.asked() {
        true => modes.in_force,
        false => modes.asked(),
    };
    let share = |entries: &mut [WebhookEntry], found: &Configuration| {
        entries
            .iter_mut()
            .for_each(|entry| set_bundle(entry, found, inputs));
        set_failure_policies(entries, found, mode, modes);
    };

    let change = |found: &Configuration| {
        let old_stamp = Stamp::of(found);
        let (mut entries, mut stamp) = (found.entries.clone(), old_stamp.clone());
        if writes(found) {
            let mut desired = inputs.desired.entries(found.kind, mode);
            desired.retain(|entry| is_registered || entry.name == PROBE_ENTRY);
            for entry in &mut desired {
                stay_until_proven(entry, found, inputs);
            }
            share(&mut desired, found);
            stamp = Some(Stamp::new(inputs.desired, &desired));
            let differs = stamp
                .as_ref()
                .is_some_and(|new| !new.describes(&found.entries));
            if differs || stamp.as_ref().map(|s| &s.terms) != old_stamp.as_ref().map(|s| &s.terms) {
                entries = desired
                    .into_iter()
                    .map(|entry| keeping_others_terms(entry, found, old_stamp.as_ref()))
                    .collect();
            }
        }
        share(&mut entries, found);
        let change = ConfigurationPatch {
            entries: (entries != found.entries).then_some(entries),
            annotations: Vec::from_iter(
                (stamp != old_stamp)
                    .then(|| (STAMP_ANNOTATION, serde_json::to_string(&stamp).ok())),
            ),
        };
        (change.entries.is_some() || stamp != old_stamp).then_some((found.kind, change))
    };
    live.iter().filter_map(change).collect()
}

/// The live entry that `entry` takes the place of, or that did its job before there was one.
fn forerunner<'a>(entry: &WebhookEntry, found: &'a Configuration) -> Option<&'a WebhookEntry> {
    let names = [&*entry.name, VALIDATING_ENTRY, OWNERSHIP_ENTRY];
    names.into_iter().find_map(|name| found.entry(name))
}

/// Only the probe moves to a new address at first, so that a wrong one refuses no write.
fn stay_until_proven(entry: &mut WebhookEntry, found: &Configuration, inputs: &PlanInputs) {
    let address = entry.address();
    if let Some(live) = forerunner(entry, found)
        && entry.name != PROBE_ENTRY
        && address != live.address()
        && address.as_ref() != inputs.proven_address
    {
        entry.client_config = live.client_config.clone();
    }
}

fn keeping_others_terms(
    mut entry: WebhookEntry,
    found: &Configuration,
    old_stamp: Option<&Stamp>,
) -> WebhookEntry {
    let Some(live) = forerunner(&entry, found) else {
        return entry;
    };
    let mut terms = terms_of(&entry).to_vec();
    let mut others = terms_of(live).to_vec();
    let stamped = old_stamp.map_or(&[][..], |stamp| &stamp.terms);
    for own in &terms {
        // Its counterpart is the same term, else the stamped one, else one that has been edited.
        let alike = || {
            others
                .iter()
                .enumerate()
                .filter(|(_, other)| other.key == own.key)
        };
        let counterpart = (alike().find(|(_, other)| *other == own))
            .or_else(|| alike().find(|(_, other)| stamped.contains(other)))
            .or_else(|| alike().next());
        if let Some((index, _)) = counterpart {
            others.remove(index);
        }
    }
    others.retain(|other| !stamped.contains(other) && !terms.contains(other));
    terms.append(&mut others);
    entry.namespace_selector.match_expressions = (!terms.is_empty()).then_some(terms);
    entry.namespace_selector.match_labels = live.namespace_selector.match_labels.clone();
    entry
}

fn set_bundle(entry: &mut WebhookEntry, found: &Configuration, inputs: &PlanInputs) {
    let live = forerunner(entry, found)
        .map(WebhookEntry::bundle)
        .filter(|bundle| !bundle.is_empty());
    let bundle = live
        .filter(|_| inputs.keeps_live_bundle)
        .unwrap_or(inputs.bundle);
    entry.client_config.ca_bundle = (!bundle.is_empty()).then(|| ByteString(bundle.to_vec()));
}

fn set_failure_policies(
    entries: &mut [WebhookEntry],
    found: &Configuration,
    mode: FailureMode,
    modes: Modes,
) {
    // Only the writer can add guards. Until it has, opening the rest would leave nothing.
    let lacks_guards =
        mode == FailureMode::Guarded && !entries.iter().any(WebhookEntry::guards_a_rule);
    // A replica that is further on the way to the asked mode is not undone, or the two would fight.
    let stays_closed = |name: &str| {
        let live = found.entry(name);
        modes.is_waiting() && live.is_some_and(|live| live.failure_policy == FailurePolicy::Fail)
    };
    for entry in entries {
        let fails_closed = match &*entry.name {
            REQUIRED_DELIVERY_ENTRY => !modes.is_emergency(),
            _ if entry.is_guard() => mode != FailureMode::Open || stays_closed(&entry.name),
            _ if entry.is_validating() && !lacks_guards => mode == FailureMode::Closed,
            _ => continue,
        };
        entry.failure_policy = match fails_closed {
            true => FailurePolicy::Fail,
            false => FailurePolicy::Ignore,
        };
    }
}
