//! What is asked for, and how it applies to a StatefulSet and its claims.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::{Value, json};

use super::journal::NAME_PREFIX;
use super::object::{claim_templates, has_match_labels};
use crate::cluster::Object;
use crate::kinds::{CLAIM_SIZE, claim_name, claim_size};
use crate::object::json::Json;
use crate::object::keys::CLASS_ANNOTATION;
use crate::object::metadata::name_of;
use crate::object::quantity::Quantity;
use crate::rules::facts::ordinals;
use crate::rules::volumes::Expansion;

const MOST_SCALED_DOWN: u32 = 100;
const KEPT_METADATA: [&str; 5] = [
    "name",
    "namespace",
    "labels",
    "annotations",
    "ownerReferences",
];

pub struct Resize {
    pub namespace: String,
    pub name: String,
    /// The new size of each claim template that is named.
    pub sizes: BTreeMap<String, Quantity>,
}

/// A claim template whose size is to change.
pub struct SizeChange<'a> {
    pub index: usize,
    pub name: &'a str,
    pub from: Quantity,
    pub to: Quantity,
}

/// A PersistentVolumeClaim that was made from one of the named claim templates.
pub struct TemplateClaim<'a> {
    pub object: &'a Object,
    pub template: &'a str,
    pub ordinal: u32,
    pub wanted: Quantity,
}

impl Resize {
    pub fn journal_name(&self) -> String {
        [NAME_PREFIX, &self.name].concat()
    }

    /// Picks the claims of `set`, at any ordinal, from all those in its namespace.
    pub fn claims_among<'a>(&'a self, all: &'a [Object], set: &Object) -> Vec<TemplateClaim<'a>> {
        // A number far past its Pods may be a date, unless the controller has labelled that claim.
        let near = ordinals(set).end.saturating_add(MOST_SCALED_DOWN);
        let mut claims = Vec::new();
        for (template, &wanted) in &self.sizes {
            let prefix = format!("{template}-{}-", self.name);
            claims.extend(all.iter().filter_map(|object| {
                let digits = name_of(object).strip_prefix(&prefix)?;
                let ordinal: u32 = digits.parse().ok()?;
                let is_its_own = ordinal < near || has_match_labels(object, set);
                (is_its_own && ordinal.to_string() == digits).then_some(TemplateClaim {
                    object,
                    template,
                    ordinal,
                    wanted,
                })
            }));
        }
        claims.sort_by_key(|claim| (claim.template, claim.ordinal));
        claims
    }

    pub fn changes<'a>(&self, set: &'a Object) -> Vec<SizeChange<'a>> {
        let change = |(index, template): (usize, &'a Object)| {
            let name = claim_name(template);
            let from = claim_size(template).unwrap_or(Quantity::ZERO);
            let to = *self.sizes.get(name)?;
            (from != to).then_some(SizeChange {
                index,
                name,
                from,
                to,
            })
        };
        let templates = claim_templates(set).iter();
        templates.enumerate().filter_map(change).collect()
    }

    /// A claim template cannot be changed, so a new size takes a new StatefulSet.
    pub fn replaces(&self, set: &Object) -> bool {
        !self.changes(set).is_empty()
    }

    /// Returns `set` with the new sizes, and without what the API server fills in.
    pub fn replacement(&self, set: &Object) -> Object {
        let mut templates = claim_templates(set).to_vec();
        for SizeChange { index, to, .. } in self.changes(set) {
            let size = Json::String(to.to_string().into());
            templates[index] = templates[index].clone().with(&CLAIM_SIZE, size);
        }
        let kept = BTreeMap::from(KEPT_METADATA.map(|field| (field, set.at(&["metadata", field]))));
        let new = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": kept, "spec": set.get("spec")});
        Json::from(new).with(&["spec", "volumeClaimTemplates"], Json::List(templates))
    }
}

/// A journal stores this text, and a later run compares it with its own.
impl fmt::Display for Resize {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.namespace, self.name)?;
        let mut sizes = self.sizes.iter();
        sizes.try_for_each(|(claim, size)| write!(formatter, " {claim}={size}"))
    }
}

impl TemplateClaim<'_> {
    pub fn name(&self) -> &str {
        name_of(self.object)
    }

    pub fn phase(&self) -> &str {
        self.object.at(&["status", "phase"]).text()
    }

    pub fn requested(&self) -> Quantity {
        claim_size(self.object).unwrap_or(Quantity::ZERO)
    }

    pub fn capacity(&self) -> Quantity {
        let capacity = self.object.at(&["status", "capacity", "storage"]);
        Quantity::from_json(capacity).unwrap_or(self.requested())
    }

    /// Kubernetes lets a request be lowered too, while the volume has less than the new size.
    pub fn needs_new_size(&self) -> bool {
        let has_grown = Expansion::of(self.object, self.requested()) == Expansion::AwaitsPod;
        self.requested() < self.wanted
            || self.requested() > self.wanted && self.capacity() < self.wanted && !has_grown
    }

    pub fn size_patch(&self) -> Value {
        json!({"spec": {"resources": {"requests": {"storage": self.wanted.to_string()}}}})
    }

    pub fn class(&self) -> &str {
        let annotated = self
            .object
            .at(&["metadata", "annotations", CLASS_ANNOTATION]);
        let named = self.object.at(&["spec", "storageClassName"]);
        annotated.as_str().unwrap_or(named.text())
    }
}
