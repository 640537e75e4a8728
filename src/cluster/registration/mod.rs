//! What the two configurations should hold, and what to write to get there. No I/O.

mod conditions;
mod entries;
mod operators;
mod plan;
mod stamp;
#[cfg(test)]
mod tests;

pub use entries::{
    Destination, INSTANCE_LABEL, PROBE_ENTRY, PROBE_SECONDS, REQUIRED_DELIVERY_ENTRY,
    VALIDATING_ENTRY, Wanted, Wish, probed_namespace,
};
pub use plan::{Stance, has_old_route, plan};
pub use stamp::Stamp;
