//! What an operator does with each kind of change to a claim. The doc comments become the JSON
//! Schema's descriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::condition::Condition;

/// What the operator does with each kind of change.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct OnChange {
    /// While one of these holds, growth is `expanded`, whatever `grow` says.
    pub expands_if: Vec<Condition>,
    /// Likewise for the claim of this name.
    pub expands_claim: Option<String>,
    /// While one of these holds, the operator may do otherwise, so doorward only warns.
    pub unsure_if: Vec<Condition>,
    pub grow: Outcome,
    pub shrink: Outcome,
    pub class: Outcome,
    /// For the other settings of a claim. By default as `class`.
    pub other: Option<Outcome>,
    /// By default `harmless`.
    pub add: Option<Outcome>,
    pub remove: Outcome,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    #[default]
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
    /// The Pods lose the volumes, whose claims stay.
    LeftBehind,
    /// It deletes the volumes, unless it is told not to.
    Deletes,
}

impl OnChange {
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

    /// Whether a smaller size gets its author nothing.
    pub fn defeats_shrinking(self) -> bool {
        self.blocks() || matches!(self, Self::Reverted | Self::Ignored)
    }
}
