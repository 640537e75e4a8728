//! Kubernetes objects as JSON: their fields, names and quantities.

pub mod checked;
pub mod field;
pub mod identity;
pub mod json;
pub mod keys;
pub mod metadata;
pub mod names;
pub mod path;
pub mod place;
pub mod quantity;
pub mod selection;

pub type Labels = std::collections::BTreeMap<String, String>;
