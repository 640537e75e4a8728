//! The three rules. Each is a pure function of an object, the policy and the facts it asks for.

pub mod facts;
pub mod finding;
pub mod lineage;
pub mod node_labels;
pub mod ownership;
pub mod pattern;
pub mod summary;
pub mod user;
pub mod volume_claims;

use crate::object::json::Json;
use crate::policy::{Policy, Target};
use crate::rules::facts::Facts;
use crate::rules::user::User;

/// Where an object comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// It has passed `/mutate` and the API server's own validation.
    Review,
    /// It is as its author wrote it.
    Manifest,
    /// It is as the cluster holds it, perhaps from before doorward.
    Stored,
}

/// An object under review, with all that a rule may know about it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub policy: &'a Policy,
    pub facts: &'a dyn Facts,
    pub origin: Origin,
    pub user: &'a User<'a>,
    /// The one that the request names, if any.
    pub field_manager: &'a str,
    pub group: &'a str,
    pub kind: &'a str,
    pub namespace: &'a str,
    pub object: &'a Json<'a>,
    /// The object as it was, on an update.
    pub old: Option<&'a Json<'a>>,
}

impl<'a> Subject<'a> {
    pub fn target(&self) -> Option<&'a Target> {
        self.policy.target(self.group, self.kind)
    }

    pub fn is_core(&self, kind: &str) -> bool {
        self.group.is_empty() && self.kind == kind
    }

    pub fn metadata(&self, field: &str) -> &'a Json<'a> {
        self.object.get("metadata").get(field)
    }

    pub fn name(&self) -> &'a str {
        self.metadata("name").text()
    }

    pub fn is_being_deleted(&self) -> bool {
        !self.metadata("deletionTimestamp").is_null()
    }
}

/// A label or an annotation to set on the object's own metadata.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Addition {
    pub key: String,
    pub value: String,
}

impl Addition {
    pub fn new(key: impl Into<String>, value: impl Into<String>) -> Self {
        Self {
            key: key.into(),
            value: value.into(),
        }
    }
}
