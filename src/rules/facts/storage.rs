//! The facts that tell what a change of storage would do.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::{apps, core, storage};

use super::fact::{Caching, Fact, ResourceRef};
use super::owner::Owner;
use crate::kinds::{claim_name, claim_size, deletes_claims};
use crate::object::json::Json;
use crate::object::metadata::{created_at, is_being_deleted, is_protected};
use crate::object::quantity::Quantity;

pub const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";
const DEFAULT_CLASS_ANNOTATIONS: [&str; 2] = [
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
];

#[derive(Hash)]
pub struct StatefulSet {
    /// Its claims inherit from it, though they name no owner.
    pub as_owner: Owner,
    /// The name and the size of each claim template.
    pub claims: Box<[(String, Option<Quantity>)]>,
    /// It takes its claims with it when it is deleted.
    pub deletes_claims: bool,
    pub ordinals: Range<u32>,
}

impl Fact for StatefulSet {
    const FIELDS: &[&str] = &[
        "metadata.labels",
        "metadata.annotations",
        "metadata.ownerReferences",
        "spec.selector",
        "spec.volumeClaimTemplates.metadata.name",
        "spec.volumeClaimTemplates.spec.resources.requests.storage",
        "spec.persistentVolumeClaimRetentionPolicy.whenDeleted",
        "spec.replicas",
        "spec.ordinals.start",
    ];
    const CACHING: Caching = Caching::Watched("");

    fn resource() -> Option<ResourceRef> {
        ResourceRef::of::<apps::v1::StatefulSet>()
    }

    fn of(set: &Json) -> Option<Self> {
        let claims = set.at(&["spec", "volumeClaimTemplates"]).items().iter();
        let claims = claims.map(|claim| (claim_name(claim).to_owned(), claim_size(claim)));
        let retention_policy = set.at(&["spec", "persistentVolumeClaimRetentionPolicy"]);
        Some(Self {
            as_owner: Owner::new(set),
            claims: claims.collect(),
            deletes_claims: deletes_claims(retention_policy),
            ordinals: ordinals(set),
        })
    }

    fn keep_labels(&mut self, is_needed: &dyn Fn(&str) -> bool) {
        self.as_owner.keep_labels(is_needed);
    }
}

impl StatefulSet {
    pub fn has_template(&self, template: &str) -> bool {
        self.claims.iter().any(|(name, _)| name == template)
    }
}

/// Gives the ordinals of a StatefulSet's Pods.
pub fn ordinals(set: &Json) -> Range<u32> {
    let count = |path: &[&str]| u32::try_from(set.at(path).as_u64()?).ok();
    let first = count(&["spec", "ordinals", "start"]).unwrap_or(0);
    first..first.saturating_add(count(&["spec", "replicas"]).unwrap_or(1))
}

#[derive(Hash)]
pub struct StorageClass {
    pub name: String,
    pub expandable: bool,
    /// It makes a volume only once a Pod uses the claim.
    pub waits_for_pod: bool,
    /// Its volumes are made by hand.
    pub is_fixed_pool: bool,
    /// Only a default class has this, which is its creation time.
    default_since: Option<String>,
}

impl Fact for StorageClass {
    const FIELDS: &[&str] = &[
        "metadata.name",
        "metadata.creationTimestamp",
        "metadata.annotations",
        "allowVolumeExpansion",
        "volumeBindingMode",
        "provisioner",
    ];
    const CACHING: Caching = Caching::Watched("");

    fn resource() -> Option<ResourceRef> {
        ResourceRef::of::<storage::v1::StorageClass>()
    }

    fn of(class: &Json) -> Option<Self> {
        let metadata = class.get("metadata");
        let says_default = |key: &&str| metadata.get("annotations").get(key).text() == "true";
        Some(Self {
            name: metadata.get("name").text().to_owned(),
            expandable: class.get("allowVolumeExpansion").is_true(),
            waits_for_pod: class.get("volumeBindingMode").text() == "WaitForFirstConsumer",
            is_fixed_pool: class.get("provisioner").text() == NO_PROVISIONER,
            default_since: (DEFAULT_CLASS_ANNOTATIONS.iter().any(says_default))
                .then(|| metadata.get("creationTimestamp").text().to_owned()),
        })
    }
}

impl StorageClass {
    /// A claim that names no class gets the newest default, and of those the first by name.
    pub fn chosen(named: Option<&str>, all: Vec<Arc<Self>>) -> Option<Arc<Self>> {
        let is_meant = |class: &Arc<Self>| match named {
            Some(name) => class.name == name,
            None => class.default_since.is_some(),
        };
        let meant = all.into_iter().filter(is_meant);
        meant.max_by_key(|class| (class.default_since.clone(), Reverse(class.name.clone())))
    }
}

/// The fields that can never change, of a StatefulSet that takes its claims along when it is deleted.
#[derive(Hash)]
pub struct FixedSpec(pub serde_json::Value);

impl Fact for FixedSpec {
    const FIELDS: &[&str] = &[
        "metadata.name",
        "metadata.ownerReferences",
        "spec.serviceName",
        "spec.podManagementPolicy",
        "spec.volumeClaimTemplates",
        "spec.persistentVolumeClaimRetentionPolicy",
    ];

    fn resource() -> Option<ResourceRef> {
        StatefulSet::resource()
    }

    fn of(set: &Json) -> Option<Self> {
        let policy = set.at(&["spec", "persistentVolumeClaimRetentionPolicy"]);
        deletes_claims(policy).then(|| Self(serde_json::json!(set)))
    }
}

#[derive(Hash)]
pub struct StoredVolume {
    pub is_retained: bool,
    pub is_being_deleted: bool,
    pub is_protected: bool,
    pub created: Option<Timestamp>,
}

impl Fact for StoredVolume {
    const FIELDS: &[&str] = &[
        "metadata.labels",
        "metadata.creationTimestamp",
        "metadata.deletionTimestamp",
        "spec.persistentVolumeReclaimPolicy",
    ];

    fn resource() -> Option<ResourceRef> {
        ResourceRef::of::<core::v1::PersistentVolume>()
    }

    fn of(volume: &Json) -> Option<Self> {
        Some(Self {
            is_retained: volume.at(&["spec", "persistentVolumeReclaimPolicy"]).text() == "Retain",
            is_being_deleted: is_being_deleted(volume),
            is_protected: is_protected(volume),
            created: created_at(volume),
        })
    }
}

/// An object of a kind that the catalog describes, whose paths say what to read of it.
#[derive(Hash)]
pub struct WholeObject(pub serde_json::Value);

impl Fact for WholeObject {
    const FIELDS: &[&str] = &["metadata", "spec"];

    fn resource() -> Option<ResourceRef> {
        None
    }

    fn of(object: &Json) -> Option<Self> {
        serde_json::to_value(object).ok().map(Self)
    }
}
