//! The policy's `volumeClaims`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::kinds::Claim;
use crate::object::checked::or_default;
use crate::object::field::FieldPath;
use crate::object::path::PathPattern;
use crate::rules::Action;

/// Checks on volume claim templates.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct VolumeClaims {
    pub action: Action,
    /// Refuse a larger size when the storage class cannot expand.
    pub check_expansion: bool,
    /// Fields of a claim that are newer than doorward, such as `spec.someNewField`.
    #[serde(deserialize_with = "or_default")]
    pub known_fields: Vec<PathPattern>,
}

impl Default for VolumeClaims {
    fn default() -> Self {
        Self {
            action: Action::Deny,
            check_expansion: true,
            known_fields: Vec::new(),
        }
    }
}

impl VolumeClaims {
    /// Whether the policy or the catalog has this field of a claim, which doorward does not know.
    pub fn knows(&self, claim: &Claim, field: &FieldPath) -> bool {
        let is_among = |known: &[PathPattern], field: &FieldPath| {
            let names = || {
                field
                    .as_str()
                    .split('.')
                    .filter_map(|part| part.split('[').next())
            };
            known.iter().any(|path| path.fields().eq(names()))
        };
        is_among(&self.known_fields, field)
            || claim
                .written_as(field)
                .is_some_and(|field| is_among(&claim.options.extra_fields, &field))
    }
}
