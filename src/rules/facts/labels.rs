//! The objects of which only the labels are read.

use k8s_openapi::api::core::v1;

use super::fact::{Caching, Fact, ResourceRef};
use crate::object::json::Json;
use crate::object::keys::PROTECT_LABEL;
use crate::object::metadata::{is_being_deleted, is_protected, name_of, namespace_of, owners};

#[derive(Debug, Clone, Default, Hash)]
pub struct KeptLabels(Vec<(String, String)>);

impl KeptLabels {
    pub fn new<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        Self(pairs.map(|(k, v)| (k.to_owned(), v.to_owned())).collect())
    }

    pub fn of(object: &Json) -> Self {
        Self::new(object.at(&["metadata", "labels"]).string_entries())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        let (_, value) = self.0.iter().find(|(name, _)| name == key)?;
        Some(value)
    }

    pub fn keep(&mut self, is_needed: &dyn Fn(&str) -> bool) {
        self.0.retain(|(key, _)| is_needed(key));
        self.0.shrink_to_fit();
    }
}

/// The labels of an object of Kubernetes' kind `K`.
pub struct Labelled<K> {
    pub labels: KeptLabels,
    kind: std::marker::PhantomData<fn() -> K>,
}

pub type LabelledNamespace = Labelled<v1::Namespace>;
pub type LabelledNode = Labelled<v1::Node>;

impl<K> std::hash::Hash for Labelled<K> {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        self.labels.hash(hasher);
    }
}

impl<K: k8s_openapi::Resource + 'static> Fact for Labelled<K> {
    const FIELDS: &[&str] = &["metadata.labels"];
    const CACHING: Caching = Caching::Watched("");

    fn resource() -> Option<ResourceRef> {
        ResourceRef::of::<K>()
    }

    fn of(object: &Json) -> Option<Self> {
        Some(Self {
            labels: KeptLabels::of(object),
            kind: Default::default(),
        })
    }

    fn keep_labels(&mut self, is_needed: &dyn Fn(&str) -> bool) {
        self.labels.keep(is_needed);
    }
}

/// An object of any kind that has the label `doorward.dev/protect`, and is not yet deleted.
#[derive(Hash)]
pub struct Protected {
    pub namespace: String,
    pub name: String,
    /// These are the UIDs of its owners.
    pub owners: Vec<String>,
}

impl Fact for Protected {
    const FIELDS: &[&str] = &[
        "metadata.namespace",
        "metadata.name",
        "metadata.labels",
        "metadata.ownerReferences",
        "metadata.deletionTimestamp",
    ];
    const LABELS: &str = PROTECT_LABEL;

    fn resource() -> Option<ResourceRef> {
        None
    }

    fn of(object: &Json) -> Option<Self> {
        let owners = owners(object).iter().map(|it| it.get("uid").text());
        (is_protected(object) && !is_being_deleted(object)).then(|| Self {
            namespace: namespace_of(object).to_owned(),
            name: name_of(object).to_owned(),
            owners: owners.map(str::to_owned).collect(),
        })
    }
}
