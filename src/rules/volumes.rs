//! The PersistentVolumeClaims that were made from one claim of an object.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use regex::bytes::{Regex, RegexBuilder};

use super::facts::{Fact, Facts, ResourceRef, Unavailable};
use crate::kinds::claim_size;
use crate::object::json::Json;
use crate::object::metadata::{created_at, name_of};
use crate::object::quantity::Quantity;
use crate::text::clipped;

/// One PersistentVolumeClaim. Only a change of storage and `audit` ask for these, so they are not cached.
#[derive(Hash)]
pub struct StoredClaim {
    pub name: String,
    /// This is empty until the claim is bound.
    pub volume: String,
    pub created: Option<Timestamp>,
    pub storage: Volumes,
}

impl Fact for StoredClaim {
    const FIELDS: &[&str] = &[
        "metadata.name",
        "metadata.creationTimestamp",
        "spec.resources.requests.storage",
        "spec.storageClassName",
        "spec.volumeName",
        "status",
    ];

    fn resource() -> Option<ResourceRef> {
        ResourceRef::of::<PersistentVolumeClaim>()
    }

    fn of(claim: &Json) -> Option<Self> {
        Some(Self {
            name: name_of(claim).to_owned(),
            volume: claim.at(&["spec", "volumeName"]).text().to_owned(),
            created: created_at(claim),
            storage: Volumes::of(claim)?,
        })
    }
}

impl StoredClaim {
    /// Gives the claims in `namespace` that have one of these [names](VolumeNames).
    pub fn named(
        facts: &dyn Facts,
        namespace: &str,
        names: &str,
    ) -> Result<Vec<Arc<Self>>, Unavailable> {
        let (mut all, names) = (facts.list::<Self>(namespace)?, VolumeNames::new(names));
        all.retain(|claim| names.include(&claim.name));
        Ok(all)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Volumes {
    pub smallest: Quantity,
    pub largest: Quantity,
    /// They ask for these sizes, whatever they have yet.
    pub requests: BTreeSet<Quantity>,
    /// One of them has failed to grow to what it asks for.
    pub has_failed: bool,
    /// A claim without a class counts as `""`.
    pub classes: BTreeSet<String>,
}

impl Volumes {
    /// Reads one PersistentVolumeClaim. A failed expansion leaves the request above the capacity, and
    /// a provisioner that rounds up leaves it below.
    pub fn of(claim: &Json) -> Option<Self> {
        let capacity = Quantity::from_json(claim.at(&["status", "capacity", "storage"]));
        let size = claim_size(claim).into_iter().chain(capacity).min()?;
        let class = claim.at(&["spec", "storageClassName"]).text();
        Some(Self {
            smallest: size,
            largest: size,
            requests: claim_size(claim).into_iter().collect(),
            has_failed: claim_size(claim)
                .is_some_and(|asked| matches!(Expansion::of(claim, asked), Expansion::Failed(_))),
            classes: [class.to_owned()].into(),
        })
    }

    /// Sums up the claims in `namespace` that have one of these [names](VolumeNames).
    pub fn named(
        facts: &dyn Facts,
        namespace: &str,
        names: &str,
    ) -> Result<Option<Self>, Unavailable> {
        let named = StoredClaim::named(facts, namespace, names)?;
        Ok(named.iter().map(|it| it.storage.clone()).reduce(Self::and))
    }

    fn and(mut self, others: Self) -> Self {
        self.classes.extend(others.classes);
        self.requests.extend(others.requests);
        Self {
            smallest: self.smallest.min(others.smallest),
            largest: self.largest.max(others.largest),
            has_failed: self.has_failed || others.has_failed,
            ..self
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

    pub fn include(&self, name: &str) -> bool {
        self.0
            .as_ref()
            .is_some_and(|names| names.is_match(name.as_bytes()))
    }
}

/// How far a PersistentVolumeClaim is from a size.
#[derive(Debug, Clone, PartialEq)]
pub enum Expansion {
    Done,
    UnderWay,
    /// The volume has grown, and the kubelet has yet to grow its file system.
    AwaitsPod,
    Failed(String),
}

impl Expansion {
    pub fn of(claim: &Json, size: Quantity) -> Self {
        let status = claim.get("status");
        let condition = |is_wanted: fn(&str) -> bool| {
            let mut all = status.get("conditions").items().iter();
            all.find(|one| is_wanted(one.get("type").text()) && one.get("status").text() == "True")
        };
        let stage = status.at(&["allocatedResourceStatuses", "storage"]).text();
        let error = condition(|kind| kind.ends_with("ResizeError"))
            .map(|error| error.get("message").text());
        let has_failed =
            error.is_some() || stage.ends_with("Infeasible") || stage.ends_with("Failed");
        let amount = |field| Quantity::from_json(status.at(&[field, "storage"])).ok();
        if amount("capacity").is_none_or(|capacity| capacity >= size) {
            Self::Done
        } else if amount("allocatedResources")
            .is_some_and(|begun| begun < size || has_failed && begun > size)
        {
            // Its conditions are still those of an earlier expansion.
            Self::UnderWay
        } else if has_failed {
            Self::Failed(
                clipped(error.filter(|text| !text.is_empty()).unwrap_or(stage), 300).into_owned(),
            )
        } else if condition(|kind| kind == "FileSystemResizePending").is_some() {
            Self::AwaitsPod
        } else {
            Self::UnderWay
        }
    }
}
