//! What the two webhook configurations should hold, and what to write to get there.

mod address;
mod conditions;
mod configuration;
mod entries;
mod last_good_policy;
mod operators;
mod plan;
mod stamp;
mod switch;
#[cfg(test)]
mod tests;

pub use address::Address;
pub use configuration::{
    Configuration, ConfigurationKind, ConfigurationPatch, Configurations, FailurePolicy,
    WebhookEntry,
};
pub use entries::{
    DesiredWebhooks, Destination, INSTANCE_LABEL, PROBE_ENTRY, PROBE_SECONDS,
    REQUIRE_NODE_LABELS_ROUTE, RegistrationInputs, probed_namespace,
};
pub use last_good_policy::{LAST_GOOD_POLICY_ANNOTATION, MAX_KEPT_POLICY_BYTES};
pub use plan::{PlanInputs, has_old_route, plan};
pub use stamp::Stamp;
pub use switch::switch_to;
