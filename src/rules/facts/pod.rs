//! The facts about Pods.

use std::sync::Arc;

use k8s_openapi::api::core::v1;

use super::fact::{Caching, Fact, ResourceRef};
use super::owner::{Parents, requested_by};
use crate::object::json::Json;

/// What tells which node labels a Pod asks for. Only a Pod without a node is cached.
#[derive(Debug, Hash)]
pub struct Pod {
    pub parents: Parents,
    pub requested: Box<[String]>,
}

impl Pod {
    pub fn new(object: &Json) -> Self {
        Self {
            parents: Parents::of(object),
            requested: requested_by(object),
        }
    }
}

impl Fact for Pod {
    const FIELDS: &[&str] = &["metadata.annotations", "metadata.ownerReferences"];
    const CACHING: Caching = Caching::Watched("spec.nodeName=");

    fn resource() -> Option<ResourceRef> {
        ResourceRef::of::<v1::Pod>()
    }

    fn of(object: &Json) -> Option<Self> {
        Some(Self::new(object))
    }
}

/// A Pod that has left that cache, since it is bound or deleted.
pub struct Departure {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub cached: Option<Arc<Pod>>,
}

/// A Pod with the keys of its annotations, which no cache holds.
#[derive(Hash)]
pub struct AnnotatedPod {
    pub pod: Arc<Pod>,
    pub annotations: std::collections::BTreeSet<String>,
}

impl Fact for AnnotatedPod {
    const FIELDS: &[&str] = Pod::FIELDS;

    fn resource() -> Option<ResourceRef> {
        Pod::resource()
    }

    fn of(object: &Json) -> Option<Self> {
        let annotations = object.at(&["metadata", "annotations"]).entries().iter();
        Some(Self {
            pod: Arc::new(Pod::new(object)),
            annotations: annotations.map(|(key, _)| key.to_string()).collect(),
        })
    }
}

/// The names of the PersistentVolumeClaims among a Pod's volumes.
#[derive(Hash)]
pub struct PodClaims(pub Vec<String>);

impl Fact for PodClaims {
    const FIELDS: &[&str] = &["spec.volumes.persistentVolumeClaim.claimName"];

    fn resource() -> Option<ResourceRef> {
        Pod::resource()
    }

    fn of(pod: &Json) -> Option<Self> {
        let volumes = pod.at(&["spec", "volumes"]).items().iter();
        let names = volumes.map(|volume| volume.at(&["persistentVolumeClaim", "claimName"]));
        let names = Vec::from_iter(names.filter_map(Json::as_str).map(str::to_owned));
        (!names.is_empty()).then_some(Self(names))
    }
}
