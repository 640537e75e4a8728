//! What is asked for, and how it applies to a StatefulSet and its claims.

use std::fmt;

use serde_json::{Value, json};

use crate::kinds::{CLAIM_SIZE, claim_name, claim_size};
use crate::object::json::Json;
use crate::object::keys::CLASS_ANNOTATION;
use crate::object::quantity::Quantity;
use crate::rules::facts::{Owner, ordinals};
use crate::rules::volumes::Expansion;

const MOST_SCALED_DOWN: u32 = 100;

pub type Object = Json<'static>;

#[derive(Debug, Clone, PartialEq)]
pub struct Request {
    pub namespace: String,
    pub name: String,
    /// By the template's name, each once, and sorted.
    pub sizes: Vec<(String, Quantity)>,
}

/// A PersistentVolumeClaim that was made from one of those templates.
#[derive(Debug, Clone)]
pub struct Claim {
    pub object: Object,
    pub ordinal: u32,
    pub wanted: Quantity,
}

impl Request {
    /// Of all the claims in its namespace, those of `set` at any ordinal.
    pub fn claims_among(&self, all: &[Object], set: &Object) -> Vec<Claim> {
        // A number far past its Pods may be a date, unless the controller has labelled that claim.
        let (summary, near) = (
            Owner::new(set),
            ordinals(set).end.saturating_add(MOST_SCALED_DOWN),
        );
        let is_its_own = |claim: &Claim| {
            claim.ordinal < near || summary.selects(claim.object.at(&["metadata", "labels"]))
        };
        let of_template = |(template, wanted): &(String, Quantity)| {
            let claims = all.iter().filter_map(|object| {
                let ordinal = self.ordinal_of(template, name_of(object))?;
                Some(Claim {
                    object: object.clone(),
                    ordinal,
                    wanted: *wanted,
                })
            });
            let mut claims = Vec::from_iter(claims.filter(is_its_own));
            claims.sort_by_key(|claim| claim.ordinal);
            claims
        };
        self.sizes.iter().flat_map(of_template).collect()
    }

    pub fn ordinal_of(&self, template: &str, claim: &str) -> Option<u32> {
        let digits = claim.strip_prefix(&format!("{template}-{}-", self.name))?;
        digits
            .parse()
            .ok()
            .filter(|ordinal: &u32| ordinal.to_string() == digits)
    }

    /// Each template of `set` that is to change: its position, its name, its size and the new one.
    pub fn changes<'a>(&self, set: &'a Object) -> Vec<(usize, &'a str, Quantity, Quantity)> {
        let changes = templates(set)
            .iter()
            .enumerate()
            .filter_map(|(index, template)| {
                let (name, size) = (
                    claim_name(template),
                    claim_size(template).unwrap_or(Quantity::ZERO),
                );
                let (_, wanted) = self.sizes.iter().find(|(known, _)| known == name)?;
                (size != *wanted).then_some((index, name, size, *wanted))
            });
        changes.collect()
    }

    /// `set` with the new sizes, and without what the API server fills in.
    pub fn replacement(&self, set: &Object) -> Object {
        let mut claims = templates(set).to_vec();
        for (index, .., wanted) in self.changes(set) {
            claims[index] = claims[index]
                .clone()
                .with(&CLAIM_SIZE, Json::String(wanted.to_string().into()));
        }
        let kept = [
            "name",
            "namespace",
            "labels",
            "annotations",
            "ownerReferences",
        ];
        let metadata = kept.map(|field| (field.into(), set.at(&["metadata", field]).clone()));
        Json::from(json!({"apiVersion": "apps/v1", "kind": "StatefulSet"}))
            .with(&["metadata"], Json::map(metadata.into()))
            .with(
                &["spec"],
                set.get("spec")
                    .clone()
                    .with(&["volumeClaimTemplates"], Json::List(claims)),
            )
    }
}

impl fmt::Display for Request {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.namespace, self.name)?;
        self.sizes
            .iter()
            .try_for_each(|(claim, size)| write!(formatter, " {claim}={size}"))
    }
}

impl Claim {
    pub fn name(&self) -> &str {
        name_of(&self.object)
    }

    pub fn requested(&self) -> Quantity {
        claim_size(&self.object).unwrap_or(Quantity::ZERO)
    }

    pub fn capacity(&self) -> Quantity {
        let capacity = self.object.at(&["status", "capacity", "storage"]);
        Quantity::from_json(capacity).unwrap_or(self.requested())
    }

    /// Kubernetes lets a request be lowered too, while the volume has less than the new size.
    pub fn needs_new_size(&self) -> bool {
        let has_grown = Expansion::of(&self.object, self.requested()) == Expansion::AwaitsPod;
        self.requested() < self.wanted
            || self.requested() > self.wanted && self.capacity() < self.wanted && !has_grown
    }

    pub fn size_patch(&self) -> Value {
        json!({"spec": {"resources": {"requests": {"storage": self.wanted.to_string()}}}})
    }

    pub fn class(&self) -> &str {
        let annotated = self
            .object
            .at(&["metadata", "annotations", CLASS_ANNOTATION])
            .as_str();
        annotated.unwrap_or(self.object.at(&["spec", "storageClassName"]).text())
    }
}

pub fn templates(set: &Object) -> &[Object] {
    set.at(&["spec", "volumeClaimTemplates"]).items()
}

pub fn name_of(object: &Object) -> &str {
    object.at(&["metadata", "name"]).text()
}

pub fn uid_of(object: &Object) -> &str {
    object.at(&["metadata", "uid"]).text()
}

pub fn is_being_deleted(object: &Object) -> bool {
    !object.at(&["metadata", "deletionTimestamp"]).is_null()
}

pub fn is_owned_by(object: &Object, uid: &str) -> bool {
    let mut owners = object.at(&["metadata", "ownerReferences"]).items().iter();
    owners.any(|owner| owner.get("uid").text() == uid)
}
