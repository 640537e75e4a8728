//! The rules. Each is one module, and a pure function of its settings, an object and the facts
//! that it asks for.

pub mod accept;
pub mod claim_lineage;
mod commands;
pub mod deletions;
pub mod facts;
pub mod finding;
mod guard;
mod interest;
pub mod lineage;
pub mod mounts;
pub mod node_labels;
pub mod ownership;
pub mod pattern;
mod ratchet;
mod retention;
mod rule;
mod subject;
mod trash_settings;
pub mod user;
pub mod volume_claims;
pub mod volumes;

pub use guard::Guard;
pub use interest::{Field, Hook, Interest, Operation, reasons_to_call};
pub use rule::{Action, Addition, Additions, Rule};
pub use subject::{DeliveryMode, Origin, Subject};
pub use trash_settings::TrashSettings;

/// The one list of rules, in the order in which they run. It is handed to the macro `$consumer`,
/// since a rule's type is also its section of the policy file, under its module's name.
macro_rules! list_of_rules {
    ($consumer:ident) => {
        $consumer! {
            node_labels::NodeLabels,
            volume_claims::VolumeClaims,
            mounts::Mounts,
            deletions::Deletions,
            ownership::Ownership,
        }
    };
}
pub(crate) use list_of_rules;
