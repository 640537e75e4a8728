//! What becomes of the volumes when what they belong to goes. The doc comments become the JSON
//! Schema's descriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::condition::Condition;
use super::on_change::Outcome;

/// What the operator does with the volumes when their list item or the whole object goes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct WhenRemoved {
    /// The outcome if the list item is removed or renamed. It defaults to `onChange.remove` if that loses data, and else to `harmless`.
    pub set: Option<Outcome>,
    /// The outcome if the object is deleted: `deletes`, `leftBehind` or, by default, `unknown`.
    pub object: Option<Outcome>,
    /// If one of these held before, the volumes are deleted, whatever those two say.
    pub deletes_if: Vec<Condition>,
    /// If one of these held before, `deletes` leaves the volumes behind.
    pub keeps_if: Vec<Condition>,
    /// While one of these holds, removing a list item or changing one of `otherFields` is harmless.
    pub harmless_if: Vec<Condition>,
}

/// What goes, and takes volumes out of use.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Removal {
    /// The StatefulSet stays, or is replaced with its claims orphaned.
    Claim,
    /// The StatefulSet goes too, so its retention policy counts.
    Set,
}
