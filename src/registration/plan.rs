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
use super::entries::{
    CUSTOM_ENTRY, DesiredWebhooks, PROBE_ENTRY, REQUIRED_DELIVERY_ENTRY, VALIDATING_ENTRY,
};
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
    /// No replica of an older version, which would answer a new route with 404, is left.
    pub all_serve_new_routes: bool,
    /// A self-check has shown that the API server can reach doorward.
    pub is_reachable: bool,
    /// The validating entry may go from `Ignore` to `Fail`.
    pub may_close: bool,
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

    let change = |found: &Configuration| {
        let old_stamp = Stamp::of(found);
        let (mut entries, mut stamp) = (found.entries.clone(), old_stamp.clone());
        if writes(found) {
            let mut desired = inputs.desired.entries(found.kind).to_vec();
            desired.retain(|entry| is_registered || entry.name == PROBE_ENTRY);
            for entry in &mut desired {
                stay_until_proven(entry, found, inputs);
                set_shared_fields(entry, found, modes, inputs);
            }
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
        entries
            .iter_mut()
            .for_each(|entry| set_shared_fields(entry, found, modes, inputs));
        let change = ConfigurationPatch {
            entries: (entries != found.entries).then_some(entries),
            annotation: (stamp != old_stamp)
                .then(|| (STAMP_ANNOTATION, serde_json::to_string(&stamp).ok())),
        };
        (change.entries.is_some() || change.annotation.is_some()).then_some((found.kind, change))
    };
    live.iter().filter_map(change).collect()
}

/// The live entry that `entry` takes the place of, or that did its job before there was one.
fn forerunner<'a>(entry: &WebhookEntry, found: &'a Configuration) -> Option<&'a WebhookEntry> {
    found
        .entry(&entry.name)
        .or_else(|| found.entry(VALIDATING_ENTRY))
}

/// Only the probe moves to a new address at first, so that a wrong one refuses no write. Likewise
/// an entry moves to a new route only once every replica serves that.
fn stay_until_proven(entry: &mut WebhookEntry, found: &Configuration, inputs: &PlanInputs) {
    let Some(live) = forerunner(entry, found) else {
        return;
    };
    let stays = match live.address() == entry.address() {
        true => has_old_route(live) && !inputs.all_serve_new_routes,
        false => entry.name != PROBE_ENTRY && entry.address().as_ref() != inputs.proven_address,
    };
    if stays {
        entry.client_config = live.client_config.clone();
    }
}

/// The first release sent the namespaces that require node labels to `/mutate`.
pub fn has_old_route(entry: &WebhookEntry) -> bool {
    let config = &entry.client_config;
    let path = config
        .service
        .as_ref()
        .map_or(&config.url, |service| &service.path);
    entry.name == REQUIRED_DELIVERY_ENTRY
        && path.as_ref().is_some_and(|path| path.ends_with("/mutate"))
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
    entry.namespace_selector.match_expressions = Some(terms);
    entry.namespace_selector.match_labels = live.namespace_selector.match_labels.clone();
    entry
}

fn set_shared_fields(
    entry: &mut WebhookEntry,
    found: &Configuration,
    modes: Modes,
    inputs: &PlanInputs,
) {
    let live = forerunner(entry, found)
        .map(WebhookEntry::bundle)
        .filter(|bundle| !bundle.is_empty());
    let bundle = live
        .filter(|_| inputs.keeps_live_bundle)
        .unwrap_or(inputs.bundle);
    entry.client_config.ca_bundle = (!bundle.is_empty()).then(|| ByteString(bundle.to_vec()));

    let fails_closed = match entry.name.as_str() {
        VALIDATING_ENTRY | CUSTOM_ENTRY => {
            modes.asked() == FailureMode::Closed
                && (inputs.may_close || modes.in_force == FailureMode::Closed)
        }
        REQUIRED_DELIVERY_ENTRY => !modes.is_emergency(),
        _ => return,
    };
    entry.failure_policy = if fails_closed {
        FailurePolicy::Fail
    } else {
        FailurePolicy::Ignore
    };
}
