//! What becomes of the volumes when what they belong to goes. The doc comments become the JSON
//! Schema's descriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::condition::Condition;
use super::on_change::Outcome;
use crate::object::json::Json;

/// What the operator does with the volumes of a list item that goes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct WhenRemoved {
    /// The outcome if the list item is removed or renamed. It defaults to `onChange.remove` if that loses data, and else to `harmless`.
    pub set: Option<Outcome>,
    /// If one of these held before, `leftBehind` deletes the volumes.
    pub deletes_if: Vec<AllOf>,
    /// If one of these held before, `deletes` leaves the volumes behind.
    pub keeps_if: Vec<AllOf>,
    /// While one of these holds, removing a list item or changing one of `otherFields` is harmless.
    pub harmless_if: Vec<AllOf>,
    /// If one of these held before, the claims may be written in another object, so `otherFields` count even without any.
    pub elsewhere_if: Vec<AllOf>,
}

/// What becomes of the volumes when the whole object is deleted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OnDelete {
    /// `deletes` or `leftBehind`. A `retentionPolicy` may delete them too.
    pub outcome: Outcome,
    /// While one of these holds, it is the other of the two.
    #[serde(default)]
    pub unless: Vec<Condition>,
}

/// Conditions that are joined by ` && `.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct AllOf(pub Vec<Condition>);

impl TryFrom<String> for AllOf {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let each = text.split("&&").map(|it| it.trim().to_owned().try_into());
        each.collect::<Result<_, _>>().map(Self)
    }
}

impl From<AllOf> for String {
    fn from(all: AllOf) -> Self {
        Vec::from_iter(all.0.into_iter().map(Self::from)).join(" && ")
    }
}

/// What goes, and takes volumes out of use.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Removal {
    /// The StatefulSet stays, or is replaced with its claims orphaned.
    Claim,
    /// The StatefulSet goes too, so its retention policy counts.
    Set,
}

/// Whether a StatefulSet with this `persistentVolumeClaimRetentionPolicy` takes its claims along.
pub fn deletes_claims(retention_policy: &Json) -> bool {
    retention_policy.get("whenDeleted").text() == "Delete"
}
