//! The PersistentVolumeClaims that were made from one claim of an object.

use std::collections::BTreeSet;

use regex::bytes::{Regex, RegexBuilder};

use crate::kinds::claim_size;
use crate::object::json::Json;
use crate::object::quantity::Quantity;

/// What [`Volumes::of`] reads.
pub const VOLUME_FIELDS: [&str; 4] = [
    "metadata.name",
    "spec.resources.requests.storage",
    "spec.storageClassName",
    "status.capacity.storage",
];

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Volumes {
    pub smallest: Quantity,
    pub largest: Quantity,
    /// `""` stands for none.
    pub classes: BTreeSet<String>,
}

impl Volumes {
    /// Of one PersistentVolumeClaim. A failed expansion leaves the request above the capacity, and
    /// a provisioner that rounds up leaves it below.
    pub fn of(claim: &Json) -> Option<Self> {
        let capacity = Quantity::from_json(claim.at(&["status", "capacity", "storage"]));
        let size = claim_size(claim).into_iter().chain(capacity).min()?;
        let class = claim.at(&["spec", "storageClassName"]).text();
        Some(Self {
            smallest: size,
            largest: size,
            classes: [class.to_owned()].into(),
        })
    }

    pub fn and(mut self, others: Self) -> Self {
        self.classes.extend(others.classes);
        Self {
            smallest: self.smallest.min(others.smallest),
            largest: self.largest.max(others.largest),
            classes: self.classes,
        }
    }
}

/// Names in which `#` stands for digits, `*` for anything and `|` for "or".
pub struct VolumeNames(Option<Regex>);

impl VolumeNames {
    pub fn new(pattern: &str) -> Self {
        let text = regex::escape(pattern)
            .replace(r"\#", "[0-9]+")
            .replace(r"\*", ".*")
            .replace(r"\|", "|");
        Self(
            RegexBuilder::new(&format!("^(?:{text})$"))
                .unicode(false)
                .build()
                .ok(),
        )
    }

    /// Those of `claims` that have such a name.
    pub fn among<'a>(&self, claims: impl IntoIterator<Item = &'a Json<'a>>) -> Option<Volumes> {
        let names = self.0.as_ref()?;
        let is_named =
            |claim: &&Json| names.is_match(claim.at(&["metadata", "name"]).text().as_bytes());
        claims
            .into_iter()
            .filter(is_named)
            .filter_map(Volumes::of)
            .reduce(Volumes::and)
    }
}
