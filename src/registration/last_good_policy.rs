//! The last policy file that a replica accepted, kept for those that start on a bad one.

use super::configuration::Configurations;

/// On the validating configuration, which every replica may read and no upgrade replaces.
pub const LAST_GOOD_POLICY_ANNOTATION: &str = "doorward.dev/last-good-policy";
/// An object's annotations may hold 256 KiB in all.
pub const MAX_KEPT_POLICY_BYTES: usize = 200 << 10;

impl Configurations {
    pub fn last_good_policy(&self) -> Option<&str> {
        self.validating
            .as_ref()?
            .annotation(LAST_GOOD_POLICY_ANNOTATION)
    }
}
