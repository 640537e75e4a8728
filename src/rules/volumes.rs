//! The PersistentVolumeClaims that were made from one claim of an object.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use regex::bytes::{Regex, RegexBuilder};

use super::facts::{Fact, Facts, OwnerRef, PodClaims, ResourceRef, Unavailable};
use crate::kinds::claim_size;
use crate::object::json::Json;
use crate::object::keys::APP_LABEL;
use crate::object::metadata::{
    created_at, is_being_deleted, is_protected, name_of, namespace_of, owners, uid_of,
};
use crate::object::names::api_group;
use crate::object::quantity::Quantity;
use crate::text::clipped;

/// These own claims only for the time of one job. CDI's scratch and prime claims belong to another claim.
const OWNERS_OF_SCRATCH_SPACE: [(&str, &str); 5] = [
    ("argoproj.io", "Workflow"),
    ("tekton.dev", "PipelineRun"),
    ("tekton.dev", "TaskRun"),
    ("velero.io", "DataUpload"),
    ("", "PersistentVolumeClaim"),
];

/// One PersistentVolumeClaim. Only writes that touch storage, and `audit`, ask for these, so they are not cached.
#[derive(Hash)]
pub struct StoredClaim {
    pub namespace: String,
    pub name: String,
    /// This is empty until the claim is bound.
    pub volume: String,
    pub created: Option<Timestamp>,
    pub storage: Volumes,
    pub owners: Vec<OwnerRef>,
    /// Its label `app.kubernetes.io/name`.
    pub app: String,
    pub is_protected: bool,
    pub is_being_deleted: bool,
    is_scratch: bool,
    /// Its volume is made for it, and nothing is copied into that.
    pub has_no_source: bool,
}

impl Fact for StoredClaim {
    const FIELDS: &[&str] = &[
        "metadata.namespace",
        "metadata.name",
        "metadata.uid",
        "metadata.labels",
        "metadata.ownerReferences",
        "metadata.creationTimestamp",
        "metadata.deletionTimestamp",
        "spec",
        "status",
    ];

    fn resource() -> Option<ResourceRef> {
        ResourceRef::of::<PersistentVolumeClaim>()
    }

    fn of(claim: &Json) -> Option<Self> {
        let (spec, uid) = (claim.get("spec"), uid_of(claim));
        let volume = spec.get("volumeName").text();
        // A provisioner names a volume after its claim's UID, and an owner such as a DataVolume may fill that.
        let has_no_source = (volume.is_empty() || !uid.is_empty() && volume.ends_with(uid))
            && !names_a_source(spec)
            && owners(claim).is_empty();
        Some(Self {
            namespace: namespace_of(claim).to_owned(),
            name: name_of(claim).to_owned(),
            volume: volume.to_owned(),
            created: created_at(claim),
            storage: Volumes::of(claim)?,
            owners: owners(claim).iter().map(OwnerRef::of).collect(),
            app: claim
                .at(&["metadata", "labels", APP_LABEL])
                .text()
                .to_owned(),
            is_protected: is_protected(claim),
            is_being_deleted: is_being_deleted(claim),
            is_scratch: is_deleted_by_design(claim),
            has_no_source,
        })
    }
}

impl StoredClaim {
    pub fn is_bound(&self) -> bool {
        !self.volume.is_empty()
    }

    /// Whether it has a volume that is meant to last.
    pub fn holds_data(&self) -> bool {
        self.is_bound() && !self.is_scratch
    }

    /// Whether a Pod in `namespace` names it.
    pub fn is_used(&self, facts: &dyn Facts, namespace: &str) -> Result<bool, Unavailable> {
        let pods = facts.list::<PodClaims>(namespace)?;
        Ok(pods.iter().any(|pod| pod.0.contains(&self.name)))
    }

    pub fn class(&self) -> &str {
        self.storage.classes.first().map_or("", String::as_str)
    }

    /// Gives the number of its Pod, if it is a StatefulSet's.
    pub fn ordinal(&self) -> Option<u32> {
        self.name.rsplit_once('-')?.1.parse().ok()
    }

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

/// Whether a claim with this `spec` is filled from somewhere, or picks a volume that exists.
pub fn names_a_source(spec: &Json) -> bool {
    let mut fields = ["dataSource", "dataSourceRef", "selector"].into_iter();
    fields.any(|it| !spec.get(it).is_vacant()) || spec.get("storageClassName").as_str() == Some("")
}

pub fn is_deleted_by_design(claim: &Json) -> bool {
    let name = name_of(claim);
    let is_brief = |owner: &Json| {
        let [version, kind, pod] = ["apiVersion", "kind", "name"].map(|key| owner.get(key).text());
        match (api_group(version), kind) {
            // An ephemeral volume is named POD-VOLUME. A StatefulSet that scales down makes a Pod
            // the owner of its claims too, and those are named TEMPLATE-POD.
            ("", "Pod") => {
                name.starts_with(&format!("{pod}-")) && !name.ends_with(&format!("-{pod}"))
            }
            other => OWNERS_OF_SCRATCH_SPACE.contains(&other),
        }
    };
    !owners(claim).is_empty() && owners(claim).iter().all(is_brief)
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

    /// Gives the first alternative of `pattern`, as people write a wildcard.
    pub fn usual(pattern: &str) -> String {
        let first = pattern.split('|').next().unwrap_or_default();
        first.replace('#', "*")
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
