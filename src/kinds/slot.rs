//! One place in an object that holds claims.

use serde_json::json;

use super::claim::{Claim, claim_name};
use super::claim_path::{ClaimPath, Shape};
use super::kind::Kind;
use crate::object::json::Json;
use crate::object::path::Place;

pub struct Slot<'a> {
    pub place: Place<'a>,
    pub options: &'a ClaimPath,
}

impl<'a> Slot<'a> {
    pub fn all(options: &'a ClaimPath, object: &'a Json<'a>) -> Vec<Self> {
        let places = options.path.places(object, options.item_key()).into_iter();
        places.map(|place| Self { place, options }).collect()
    }

    pub fn all_of(kind: &'a Kind, object: &'a Json<'a>) -> Vec<Self> {
        kind.claims
            .iter()
            .flat_map(|path| Self::all(path, object))
            .collect()
    }

    /// Stands for the slot of an object that lacks the fields on the way to it.
    pub fn vacant(options: &'a ClaimPath) -> Self {
        Self {
            place: options.path.vacant_place(),
            options,
        }
    }

    /// The claims, even where they are in the wrong container, so that one round of fixes is enough.
    pub fn claims(&'a self) -> Vec<Claim<'a>> {
        match self.place.value {
            Json::List(items) => (0..)
                .zip(items)
                .map(|(index, item)| Claim::written(&self.place, self.options, Some(index), item))
                .collect(),
            value
                if value.is_map()
                    && (!value.is_vacant() || self.options.shape == Shape::Fields) =>
            {
                vec![Claim::written(&self.place, self.options, None, value)]
            }
            _ => Vec::new(),
        }
    }

    /// The claims that the operator gives its StatefulSet.
    pub fn claims_in_effect(&'a self, default_name: Option<&'a str>) -> Vec<Claim<'a>> {
        let mut claims = if self.overridden_by().is_some() {
            Vec::new()
        } else {
            self.claims()
        };
        for claim in claims.iter_mut().filter(|claim| claim.name.is_empty()) {
            claim.name = default_name.unwrap_or_default();
        }
        if let Some(default) = self
            .options
            .default_claim
            .as_ref()
            .filter(|_| self.gets_default_claim())
        {
            let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": default.size}}});
            claims.push(Claim::implied(
                &self.place,
                self.options,
                &default.name,
                json!({"spec": spec}).into(),
            ));
        }
        claims
    }

    /// What decides, besides the claims themselves, which ones are in effect.
    pub fn substitutes(&self) -> (bool, bool) {
        (self.overridden_by().is_some(), self.gets_default_claim())
    }

    pub fn has_right_container(&self) -> bool {
        match self.place.value {
            Json::Null => true,
            Json::List(_) => self.options.shape == Shape::List,
            Json::Map(_) => self.options.shape != Shape::List,
            _ => false,
        }
    }

    /// The field beside the claims that takes their place.
    pub fn overridden_by(&self) -> Option<&'a str> {
        let mut fields = self.options.overridden_by.iter().map(|field| &**field);
        fields.find(|field| !self.place.parent.get(field).is_null())
    }

    fn gets_default_claim(&self) -> bool {
        self.options.default_claim.as_ref().is_some_and(|default| {
            let volumes = self
                .place
                .parent
                .at(&[&default.pod_template, "spec", "volumes"]);
            let mut claims = self.place.value.items().iter();
            volumes
                .items()
                .iter()
                .all(|volume| volume.get("name").text() != default.name)
                && claims.all(|claim| default.beside_others && claim_name(claim) != default.name)
        })
    }
}
