//! An object under review, with all that a rule may know about it.

use jiff::Timestamp;

use super::facts::Facts;
use super::interest::Operation;
use super::trash_settings::TrashSettings;
use super::user::User;
use crate::kinds::{Kind, Kinds};
use crate::object::json::Json;
use crate::object::path::PathPattern;
use crate::object::selection::Selection;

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

/// What decides whether a Pod waits for its labels.
#[derive(Debug, Clone, Copy, Default)]
pub struct DeliveryMode {
    /// The API server has matched the namespace's label, so no lookup can cast doubt on it.
    pub is_required: bool,
    /// The switch says `open`.
    pub is_emergency: bool,
}

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub kinds: &'a Kinds,
    pub kind: &'a Kind,
    /// What is read of an object of this kind.
    pub fields: &'a Selection,
    /// These are [`Kind::wrong_places`], worked out once.
    pub wrong_places: &'a [PathPattern],
    pub facts: &'a dyn Facts,
    pub trash: &'a TrashSettings,
    pub now: Timestamp,
    pub origin: Origin,
    pub user: &'a User<'a>,
    pub operation: Operation,
    pub subresource: &'a str,
    /// The request's options, such as `fieldManager` and `propagationPolicy`.
    pub options: &'a Json<'a>,
    pub delivery: DeliveryMode,
    pub namespace: &'a str,
    /// On a delete, this is the object that would go.
    pub object: &'a Json<'a>,
    /// On an update, this is the object as it was.
    pub old: Option<&'a Json<'a>>,
}

impl<'a> Subject<'a> {
    pub fn is_core(&self, kind: &str) -> bool {
        self.kind.is("", kind)
    }

    pub fn metadata(&self, field: &str) -> &'a Json<'a> {
        self.object.get("metadata").get(field)
    }

    pub fn field_manager(&self) -> &'a str {
        self.options.get("fieldManager").text()
    }

    pub fn name(&self) -> &'a str {
        self.metadata("name").text()
    }

    /// Only the API server's `deletionTimestamp` counts: it drops one that a new object brings.
    pub fn is_being_deleted(&self) -> bool {
        let is_marked = |version: &Json| !version.at(&["metadata", "deletionTimestamp"]).is_null();
        match self.origin {
            _ if self.operation == Operation::Delete => is_marked(self.object),
            Origin::Stored => is_marked(self.object),
            Origin::Review => self.old.is_some_and(is_marked),
            // Without the mark, the manifest may be meant for when the old object is gone.
            Origin::Manifest => self.old.is_some_and(is_marked) && is_marked(self.object),
        }
    }
}
