//! Where each kind keeps its Pods and claims, and what its operator does with them.

pub mod catalog;
mod claim;
mod claim_path;
mod kind;
mod registry;
mod slot;
mod target;

pub use claim::{CLAIM_SIZE, Claim, claim_name, claim_size};
pub use claim_path::{AutoscalerKind, Changes, ClaimPath, Filled, Migration, Shape};
pub use kind::Kind;
pub use registry::{InvalidTarget, Kinds};
pub use slot::Slot;
pub use target::Target;
