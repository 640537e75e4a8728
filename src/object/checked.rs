//! Strings of the policy that are checked as they are read, so that an error has a line.

use std::ops::Deref;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::path::is_field_name;
use crate::object::names::{is_dns_label, is_dns_subdomain, is_label_key, is_label_value};
use crate::object::quantity::Quantity;
use crate::text::quoted;

macro_rules! checked_string {
    ($name:ident, $is_valid:expr, $expected:literal) => {
        #[derive(
            Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
        )]
        #[serde(try_from = "String")]
        #[schemars(inline)]
        pub struct $name(String);

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                let is_valid: fn(&str) -> bool = $is_valid;
                if !is_valid(&text) {
                    return Err(format!("{} is not {}", quoted(&text), $expected));
                }
                Ok(Self(text))
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }
    };
}

checked_string!(
    LabelKey,
    is_label_key,
    "a label key: write an optional domain and a slash, then up to 63 letters, digits, '-', '_' or '.'"
);
checked_string!(
    LabelValue,
    is_label_value,
    "a label value: write up to 63 letters, digits, '-', '_' or '.', with a letter or digit at each end"
);
checked_string!(
    NamespaceName,
    is_dns_label,
    "a namespace's name: write it in full, without patterns"
);
checked_string!(
    Group,
    |group| group.is_empty() || is_dns_subdomain(group),
    "an API group: write it without a version or wildcards, such as example.com"
);
checked_string!(
    KindName,
    |kind| kind.starts_with(|c: char| c.is_ascii_alphabetic()) && is_field_name(kind),
    "a kind: write it as manifests do, such as Database"
);
checked_string!(
    Resource,
    is_dns_label,
    "a resource: write the lowercase plural, without wildcards or subresources, such as databases"
);
checked_string!(
    Version,
    is_dns_label,
    "an API version, such as v1 or v1beta1"
);
checked_string!(FieldName, is_field_name, "a field's name");
checked_string!(
    Size,
    |size| size.parse::<Quantity>().is_ok(),
    "a size, such as 10Gi"
);

/// What has all its lines commented out is null. That is only an error where it could mean
/// either "none" or "the defaults".
pub fn or_default<'de, D: serde::Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}
