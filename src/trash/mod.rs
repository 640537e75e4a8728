//! The trash holds the volume of a deleted claim for a while, so that its data can be brought back.
//!
//! Every way of losing a claim ends in one write: Kubernetes sets its volume's phase to `Released`,
//! and only then does the provisioner delete the disk. doorward refuses that write, and gives the
//! volume the policy `Retain` and a deadline. At the deadline the volume gets its policy back.
//!
//! All state is in the volume's annotations, and each patch is for the version that was read. So
//! replicas and commands need no leader, and whoever writes second reads again.

mod deletions;
mod disks;
mod events;
mod keeper;
pub mod plan;
mod review;
mod saved_claim;
mod store;
#[cfg(test)]
pub mod tests;
mod volume;
mod watches;

pub use keeper::Keeper;
pub use saved_claim::{SavedClaim, volume_name};
pub use store::{Volumes, may_hold};
pub use volume::{Journal, Listing, RETAIN, Record, State, Volume};
