//! One place in an object that holds claims.

use std::borrow::Cow;

use super::claim::{Claim, claim_name};
use super::claim_path::{ClaimPath, Shape};
use super::condition::Condition;
use super::kind::Kind;
use super::on_change::Outcome;
use super::removal::{AllOf, Removal, WhenRemoved, deletes_claims};
use crate::object::identity::Identity;
use crate::object::json::Json;
use crate::object::place::Place;

pub struct Slot<'a> {
    pub place: Place<'a>,
    pub options: &'a ClaimPath,
    pub(super) object: &'a Json<'a>,
}

impl<'a> Slot<'a> {
    /// Also those that are empty, or not in use.
    pub fn all(options: &'a ClaimPath, object: &'a Json<'a>) -> Vec<Self> {
        let places = options.path.places(object, options.item_key()).into_iter();
        places
            .map(|place| Self {
                place,
                options,
                object,
            })
            .collect()
    }

    /// Those that hold something and are in use.
    pub fn written(kind: &'a Kind, object: &'a Json<'a>) -> Vec<Self> {
        let slots = kind.all_claims().flat_map(|options| {
            let places = options
                .path
                .places_where(object, options.item_key(), &|value| !value.is_null());
            places.into_iter().map(move |place| Self {
                place,
                options,
                object,
            })
        });
        slots.filter(Self::is_in_use).collect()
    }

    /// Stands for the slot of an object that lacks the fields on the way to it.
    pub fn vacant(options: &'a ClaimPath, object: &'a Json<'a>) -> Self {
        Self {
            place: options.path.vacant_place(),
            options,
            object,
        }
    }

    pub fn is_in_use(&self) -> bool {
        self.options
            .when
            .iter()
            .all(|condition| self.meets(condition))
    }

    pub fn meets(&self, condition: &Condition) -> bool {
        condition.holds(|path| match self.options.shape {
            _ if condition.starts_at_the_top() => self.place.value_along(path, self.object),
            Shape::Fields => path.value_in(self.place.value),
            _ => path.value_in(self.place.parent),
        })
    }

    /// The name of each list item on the way, as the operator has it.
    pub fn set_names(&self) -> impl Iterator<Item = Cow<'a, str>> {
        self.place
            .items()
            .map(|(position, name)| match &self.options.unnamed_set {
                Some(pattern) if name.is_empty() => {
                    let start = pattern.trim_end_matches('#');
                    format!(
                        "{start}{position:0digits$}",
                        digits = (pattern.len() - start.len()).min(20)
                    )
                    .into()
                }
                _ => name,
            })
    }

    /// The name of the innermost list item, or none if the path has no list.
    pub fn set_name(&self) -> Option<Cow<'a, str>> {
        self.set_names().last()
    }

    /// Tells it among the slots of its path in another version of the object.
    pub fn identity(&self) -> Identity {
        self.set_names()
            .fold(Identity::of(()), |outer, name| outer.named(&name))
    }

    pub fn is_paused(&self) -> bool {
        self.options
            .paused
            .iter()
            .any(|paused| match paused.value() {
                None => paused.path().value_in(self.object).is_true(),
                Some(_) => paused.holds(|path| path.value_in(self.object)),
            })
    }

    /// Whether the operator makes its StatefulSet anew for any change that it cannot apply.
    pub fn recreates_for_all(&self) -> bool {
        let conditions = &self.options.on_change.recreates_if;
        !conditions.is_empty() && conditions.iter().all(|it| self.meets(it))
    }

    /// Whether the StatefulSet of this version takes its claims along when it is deleted.
    pub fn has_deleting_policy(&self) -> bool {
        let mut policy = self.options.retention_policy.iter();
        policy.any(|path| deletes_claims(path.value_in(self.object)))
    }

    /// Whether the volumes of this version's `claim` are deleted, and not just left behind.
    pub fn deletes_volumes(&self, claim: &str, outcome: Outcome, removal: Removal) -> bool {
        let meets = |condition: &Condition| self.meets_for(claim, condition);
        match outcome {
            _ if removal == Removal::Set && self.has_deleting_policy() => true,
            Outcome::Deletes => !self.meets_one_of(|it| &it.keeps_if, meets),
            _ => self.meets_one_of(|it| &it.deletes_if, meets),
        }
    }

    pub fn may_have_claims_elsewhere(&self) -> bool {
        self.meets_one_of(|it| &it.elsewhere_if, |it| self.meets(it))
    }

    pub fn makes_removal_harmless(&self) -> bool {
        self.meets_one_of(|it| &it.harmless_if, |it| self.meets(it))
    }

    /// Whether an entry in one `list` of `whenRemoved` has only conditions that are met.
    fn meets_one_of(
        &self,
        list: fn(&WhenRemoved) -> &[AllOf],
        is_met: impl Fn(&Condition) -> bool,
    ) -> bool {
        let mut entries = self.options.when_removed.iter().flat_map(|it| list(it));
        entries.any(|all| all.0.iter().all(&is_met))
    }

    /// Whether the volumes of `claim` are deleted when the whole object is.
    pub fn goes_with_its_object(&self, claim: &str) -> bool {
        let mut on_delete = self.options.on_delete.iter();
        self.has_deleting_policy()
            || on_delete.any(|it| {
                let is_excepted = it.unless.iter().any(|it| self.meets_for(claim, it));
                (it.outcome == Outcome::Deletes) != is_excepted
            })
    }

    /// Whether the Pods that go take their claims along when it scales down.
    pub fn deletes_when_scaled(&self) -> bool {
        let mut policy = self.options.retention_policy.iter();
        policy.any(|path| path.value_in(self.object).get("whenScaled").text() == "Delete")
    }

    /// A condition may lead into the list of claims, and is then about this one.
    fn meets_for(&self, claim: &str, condition: &Condition) -> bool {
        let (items, key) = (self.options.path.each_item(), self.options.name_in_claim());
        let claims = self.place.value.items().iter();
        let mut claims = claims.filter(|_| condition.path().is_within(&items));
        match claims.find(|it| key.value_in(it).text() == claim) {
            Some(own) => {
                condition.holds(|path| path.below(&items).unwrap_or_default().value_in(own))
            }
            None => self.meets(condition),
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
                    && (self.options.shape == Shape::Fields || self.asks_for_something()) =>
            {
                vec![Claim::written(&self.place, self.options, None, value)]
            }
            _ => Vec::new(),
        }
    }

    pub fn has_claims(&'a self) -> bool {
        self.is_in_use() && !self.claims_in_effect(None).is_empty()
    }

    /// The claims that the operator gives its StatefulSet.
    pub fn claims_in_effect(&'a self, default_name: Option<&'a str>) -> Vec<Claim<'a>> {
        if self.overridden_by().is_some() {
            return Vec::new();
        }
        let mut claims = self.claims();
        for claim in claims.iter_mut().filter(|claim| claim.name.is_empty()) {
            claim.name = default_name.unwrap_or_default();
        }
        let implied = |name, size| Claim::implied(&self.place, self.options, name, size);
        for (name, size) in &self.options.default_sizes {
            match claims.iter_mut().find(|claim| claim.name == name) {
                Some(claim) => claim.fill(size),
                None => claims.push(implied(name, size)),
            }
        }
        let default = self
            .options
            .default_claim
            .as_ref()
            .filter(|_| self.gets_default_claim());
        claims.extend(default.map(|default| implied(&default.name, &default.size)));
        claims
    }

    /// What decides, besides the claims themselves, which ones are in effect.
    pub fn substitutes(&self) -> [bool; 2] {
        [self.overridden_by().is_some(), self.gets_default_claim()]
    }

    pub fn has_right_container(&self) -> bool {
        match self.place.value {
            Json::Null => true,
            Json::List(_) => self.options.shape == Shape::List,
            Json::Map(_) => self.options.shape != Shape::List,
            _ => false,
        }
    }

    /// Why no volume is made from the claims, if so.
    pub fn overridden_by(&self) -> Option<&'a Condition> {
        self.options
            .overridden_by
            .iter()
            .find(|condition| self.meets(condition))
            .filter(|_| !self.options.wins_if.iter().any(|it| self.meets(it)))
    }

    /// A Go client writes an empty claim where there is none, and the operator's own fields make none.
    fn asks_for_something(&self) -> bool {
        let is_extra = |name: &str| {
            self.options
                .extra_fields
                .iter()
                .any(|extra| extra.fields().eq([name]))
        };
        let mut entries = self.place.value.entries().iter();
        entries.any(|(name, value)| !value.is_vacant() && !is_extra(name))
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
