//! What is asked for, and how it applies to a StatefulSet and its claims.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::kinds::{CLAIM_SIZE, claim_name, claim_size};
use crate::object::json::Json;
use crate::object::keys::CLASS_ANNOTATION;
use crate::object::quantity::Quantity;
use crate::rules::summary::{Summary, ordinals};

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

/// All that is needed to finish once the StatefulSet is deleted.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Journal {
    /// The arguments of the command that wrote it.
    pub request: String,
    /// As it was, with its UID and its field managers.
    pub stateful_set: serde_json::Value,
    /// Those that it owned and that no Pod of it uses. Its controller adopts only the others again.
    pub owned_claims: Vec<String>,
}

impl Request {
    /// Of all the claims in its namespace, those of `set` at any ordinal.
    pub fn claims_among(&self, all: &[Object], set: &Object) -> Vec<Claim> {
        // A number far past its Pods may be a date, unless the controller has labelled that claim.
        let (summary, near) = (
            Summary::of(set),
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

    /// Each template of `set` that is to grow: its position, its name, its size and the new one.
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
        Json::from(serde_json::json!({"apiVersion": "apps/v1", "kind": "StatefulSet"}))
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

    pub fn must_grow(&self) -> bool {
        self.requested() < self.wanted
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
