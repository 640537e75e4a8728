//! Whose turn it is to write new conditions.
//!
//! The API server compiles a write's conditions before it finds that another write came first. So
//! replicas race for this annotation, which costs nothing, and only the winner sends its entries.

use super::configuration::{Configuration, WebhookEntry};

/// It names a replica, and goes with the entries that this writes.
pub const TURN_ANNOTATION: &str = "doorward.dev/writer";
/// Conditions of this length take the API server about 0.1 s.
const WORTH_A_TURN: usize = 25_000;

/// The API server compiles all conditions of a configuration again if any has changed.
pub fn needs_turn(live: &Configuration, new: &[WebhookEntry]) -> bool {
    let [old, new] =
        [&live.entries[..], new].map(|entries| entries.iter().flat_map(|it| &it.match_conditions));
    let length: usize = new.clone().map(|it| it.expression.len()).sum();
    length > WORTH_A_TURN && !old.eq(new)
}
