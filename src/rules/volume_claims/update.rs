//! The update of one slot.

use std::sync::Arc;

use super::bare_claim;
use super::settings::VolumeClaims;
use crate::kinds::{Claim, Slot};
use crate::object::json::Json;
use crate::object::names::{MAX_NAME_LENGTH, is_dns_subdomain};
use crate::object::quantity::Quantity;
use crate::rules::Subject;
use crate::rules::facts::{Question, Unavailable};
use crate::rules::summary::Summary;
use crate::rules::volumes::Volumes;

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

    /// In the template of that StatefulSet.
    pub fn live_size(&self, claim: &Claim) -> Option<Quantity> {
        self.live()?
            .claims
            .iter()
            .find(|(name, _)| name == claim.name)?
            .1
    }

    /// The volumes that were made from `claim`. None if there are none, or their names are not known.
    pub fn volumes(&self, claim: &Claim) -> Result<Option<Volumes>, Unavailable> {
        if bare_claim::is(self.subject.kind) {
            return Ok(Volumes::of(self.old));
        }
        let Some(names) = &self.volume_names(claim) else {
            return Ok(None);
        };
        let namespace = self.subject.namespace;
        let found = self
            .subject
            .facts
            .ask(Question::Volumes { namespace, names })?;
        Ok(found.and_then(|found| found.volumes.as_deref().cloned()))
    }

    fn volume_names(&self, claim: &Claim) -> Option<String> {
        let options = self.slot.options;
        let of_stateful_set = || Some(format!("{{claim}}-{}-#", options.stateful_set.as_ref()?));
        let mut names = options.volumes.clone().or_else(of_stateful_set)?;
        let set = self.slot.place.set_name().unwrap_or_default();
        let uid = self.old.at(&["metadata", "uid"]).text();
        for (placeholder, value) in [
            ("{name}", self.subject.name()),
            ("{set}", &set),
            ("{claim}", claim.name),
            ("{uid}", uid),
        ] {
            // The operator makes up a name for what has none, and respells one that no claim can have.
            names = names.replace(
                placeholder,
                if is_dns_subdomain(value) { value } else { "*" },
            );
        }
        Some(names)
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
