//! What the two webhook configurations should hold, and what to write to get there.

mod address;
mod conditions;
mod configuration;
mod entries;
mod groups;
mod guards;
mod last_good_policy;
mod names;
mod operators;
mod plan;
mod scope;
mod stamp;
mod switch;
#[cfg(test)]
mod tests;
mod trash;
mod turn;
mod writes;

pub use address::Address;
pub use configuration::{
    Configuration, ConfigurationKind, ConfigurationPatch, Configurations, FailurePolicy,
    WebhookEntry,
};
pub use entries::{
    DesiredWebhooks, Destination, INSTANCE_LABEL, PROBE_SECONDS, RegistrationInputs,
    probed_namespace,
};
pub use guards::warnings as guard_warnings;
pub use last_good_policy::{LAST_GOOD_POLICY_ANNOTATION, MAX_KEPT_POLICY_BYTES};
pub use names::{PROBE_ENTRY, guarded_mistake, keeps_disks};
pub use plan::{PlanInputs, plan};
pub use stamp::Stamp;
pub use switch::{SWITCH_ANNOTATION, opened_releases, switch_to};
pub use turn::{TURN_ANNOTATION, needs_turn};
