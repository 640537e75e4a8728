//! What an operator does with each kind of change to a claim. The doc comments become the JSON
//! Schema's descriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::condition::Condition;
use crate::object::json::Json;
use crate::object::path::PathPattern;

/// What the operator does with each kind of change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(
    default = "OnChange::unknown",
    deny_unknown_fields,
    rename_all = "camelCase"
)]
pub struct OnChange {
    /// While one of these holds, growth is `expanded`, whatever `grow` says.
    pub expands_if: Vec<Condition>,
    pub switch_since: Option<Box<SwitchSince>>,
    /// Growth of the claim with this name is `expanded`, whatever `grow` says.
    pub expands_claim: Option<String>,
    /// While one of these holds, the operator may do otherwise, so doorward only warns.
    pub unsure_if: Vec<Condition>,
    /// While all of these hold, the outcome of every change is `recreates`.
    pub recreates_if: Vec<Condition>,
    pub grow: Outcome,
    pub shrink: Outcome,
    pub class: Outcome,
    /// The outcome for the other settings that a volume is made with. It defaults to that of `class`.
    pub other: Option<Outcome>,
    /// The outcome for all the rest of a template, such as its labels and limits.
    pub rest: Option<Outcome>,
    /// This defaults to `harmless`.
    pub add: Option<Outcome>,
    pub remove: Outcome,
}

/// An object that names an earlier version of its operator is advised the last of `expandsIf`, and not the first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SwitchSince {
    pub field: PathPattern,
    pub version: String,
}

/// A short way to write `onChange`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) enum Changes {
    /// Growth is `expanded`, and all else `refused`.
    #[default]
    Grow,
    /// All is `refused`.
    Fixed,
    /// All is `recreates`.
    Recreate,
    /// All is `harmless`, since no volume that exists depends on the claim.
    Free,
}

impl From<Changes> for OnChange {
    fn from(changes: Changes) -> Self {
        let (grow, others) = match changes {
            Changes::Grow => (Outcome::Expanded, Outcome::Refused),
            Changes::Fixed => (Outcome::Refused, Outcome::Refused),
            Changes::Recreate => (Outcome::Recreates, Outcome::Recreates),
            Changes::Free => (Outcome::Harmless, Outcome::Harmless),
        };
        Self {
            grow,
            shrink: others,
            class: others,
            rest: Some(others),
            add: Some(others),
            remove: others,
            ..Self::unknown()
        }
    }
}

impl Default for OnChange {
    fn default() -> Self {
        Changes::default().into()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    Unknown,
    Harmless,
    /// It expands the volumes that exist.
    Expanded,
    /// Its own webhook refuses the change.
    Refused,
    /// It accepts the change, and then fails on it until it is undone.
    Stalls,
    /// It writes the old size back.
    Reverted,
    /// It leaves the volumes as they are.
    Ignored,
    /// It ignores the change, and every other one to that storage.
    IgnoredWithAll,
    /// The change is meant for the volumes that are made from then on.
    NewVolumes,
    /// It deletes its StatefulSet and makes another, whose new volumes get the change.
    Recreates,
    /// The Pods keep the volumes, and look for their data in another folder.
    Moves,
    /// The Pods lose the volumes, whose claims stay.
    LeftBehind,
    /// It deletes the volumes, unless it is told not to.
    Deletes,
}

impl OnChange {
    fn unknown() -> Self {
        Self {
            expands_if: Vec::new(),
            switch_since: None,
            expands_claim: None,
            unsure_if: Vec::new(),
            recreates_if: Vec::new(),
            grow: Outcome::Unknown,
            shrink: Outcome::Unknown,
            class: Outcome::Unknown,
            other: None,
            rest: None,
            add: None,
            remove: Outcome::Unknown,
        }
    }

    /// Says what to set so that the operator of `object` expands its volumes.
    pub fn way_to_expand(&self, object: &Json) -> Option<String> {
        let (new, old) = (
            self.expands_if.first()?.way_to(true),
            self.expands_if.last()?.way_to(true),
        );
        let Some(SwitchSince { field, version }) = self.switch_since.as_deref() else {
            return Some(new);
        };
        let numbers = |version: &str| {
            Vec::from_iter(version.split('.').map_while(|it| it.parse::<u32>().ok()))
        };
        Some(match numbers(field.value_in(object).text()) {
            own if own.is_empty() => format!("{new}, or before {version} {old}"),
            own if own < numbers(version) => old,
            _ => new,
        })
    }

    /// Whether its templates must stay as they were made, apart from the size.
    pub fn is_frozen(&self) -> bool {
        self.rest == Some(Outcome::Refused)
    }

    /// Whether not even the size can change.
    pub fn is_immutable(&self) -> bool {
        self.is_frozen() && self.grow == Outcome::Refused
    }

    pub fn is_free(&self) -> bool {
        *self == Changes::Free.into()
    }

    pub fn other(&self) -> Outcome {
        self.other.unwrap_or(self.class)
    }

    pub fn add(&self) -> Outcome {
        self.add.unwrap_or(Outcome::Harmless)
    }
}

impl Outcome {
    /// Whether the change is in the way of others until it is undone.
    pub fn blocks(self) -> bool {
        matches!(self, Self::Refused | Self::Stalls | Self::IgnoredWithAll)
    }

    pub fn loses_data(self) -> bool {
        matches!(self, Self::LeftBehind | Self::Deletes)
    }

    /// Whether somebody who knows the outcome may still want the change. Manuals have steps by hand
    /// that finish what an operator ignores, reverts or stalls on.
    pub fn may_be_meant(self) -> bool {
        !matches!(self, Self::Refused | Self::IgnoredWithAll | Self::Expanded)
    }

    /// Whether a smaller size gets its author nothing.
    pub fn defeats_shrinking(self) -> bool {
        self.blocks() || matches!(self, Self::Reverted | Self::Ignored)
    }
}
