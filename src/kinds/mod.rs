//! Where each kind keeps its Pods and claims, and what its operator does with them.

pub mod catalog;
mod claim;
mod claim_path;
mod condition;
mod kind;
mod listed;
mod objection;
mod on_change;
mod other_field;
mod registry;
mod removal;
pub mod selectors;
mod slot;
mod slot_names;
mod target;
mod used_by;
mod wrong_places;

pub use claim::{CLAIM_SIZE, Claim, claim_name, claim_size};
pub use claim_path::{ClaimPath, DataFolder, Filled, Migration, Mounts, Shape};
pub use condition::Condition;
pub use kind::Kind;
pub use listed::{Listed, Unserved};
pub use on_change::{OnChange, Outcome};
pub use other_field::OtherField;
pub use registry::{InvalidTarget, Kinds};
pub use removal::{Removal, deletes_claims};
pub use slot::Slot;
pub use target::Target;
pub use wrong_places::CLAIM_FIELDS;
