//! The update of one slot.

use std::sync::Arc;

use super::settings::VolumeClaims;
use crate::kinds::Slot;
use crate::object::json::Json;
use crate::object::names::MAX_NAME_LENGTH;
use crate::rules::Subject;
use crate::rules::facts::Question;
use crate::rules::summary::Summary;

pub struct Update<'a> {
    pub settings: &'a VolumeClaims,
    pub subject: &'a Subject<'a>,
    pub old: &'a Json<'a>,
    pub slot: &'a Slot<'a>,
}

impl Update<'_> {
    /// Of a template that has no name.
    pub fn default_name(&self) -> Option<String> {
        self.name_from(self.slot.options.default_name.as_ref()?)
    }

    pub fn stateful_set_name(&self) -> Option<String> {
        self.name_from(self.slot.options.stateful_set.as_ref()?)
    }

    /// The StatefulSet that the operator has made, if it can be had.
    pub fn live(&self) -> Option<Arc<Summary>> {
        let (namespace, name) = (self.subject.namespace, &self.stateful_set_name()?);
        self.subject
            .facts
            .ask(Question::StatefulSet { namespace, name })
            .ok()?
    }

    fn name_from(&self, pattern: &str) -> Option<String> {
        let (name, set) = (
            self.subject.name(),
            self.slot.place.set_name().unwrap_or_default(),
        );
        (name.len().max(set.len()) <= MAX_NAME_LENGTH)
            .then(|| pattern.replace("{name}", name).replace("{set}", &set))
    }
}
