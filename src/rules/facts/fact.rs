//! What a type of fact states about itself. Its lookups, its cache and its rights follow from that.

use std::any::{Any, TypeId};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use k8s_openapi::NamespaceResourceScope;

use crate::object::json::Json;
use crate::object::names::api_group;

/// A fact that is cached holds no name or UID, so that siblings can share one.
pub trait Fact: Any + Hash + Send + Sync + Sized {
    /// [`Fact::of`] is given these fields alone.
    const FIELDS: &[&str];
    const CACHING: Caching = Caching::Off;
    /// A list is of the objects that match this label selector.
    const LABELS: &str = "";

    /// Without a resource of its own, each query names one.
    fn resource() -> Option<ResourceRef>;

    /// An object that is of no interest gives none.
    fn of(object: &Json) -> Option<Self>;

    /// A cache keeps only the labels that some rule [needs](super::Need).
    fn keep_labels(&mut self, _is_needed: &dyn Fn(&str) -> bool) {}
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Caching {
    /// Each query is looked up.
    Off,
    /// A watch keeps the objects that match this field selector, which may be empty.
    Watched(&'static str),
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct ResourceRef {
    /// If this is a group and a slash, the API server is asked which version it serves.
    pub api_version: String,
    pub kind: String,
    /// If this is empty, the API server is asked for it and for the scope.
    pub plural: String,
    pub is_namespaced: bool,
}

impl ResourceRef {
    pub fn of<K: k8s_openapi::Resource<Scope: 'static>>() -> Option<Self> {
        Some(Self {
            is_namespaced: TypeId::of::<K::Scope>() == TypeId::of::<NamespaceResourceScope>(),
            ..Self::named(K::API_VERSION, K::KIND, K::URL_PATH_SEGMENT)
        })
    }

    pub fn named(api_version: &str, kind: &str, plural: &str) -> Self {
        Self {
            api_version: api_version.to_owned(),
            kind: kind.to_owned(),
            plural: plural.to_owned(),
            is_namespaced: true,
        }
    }

    pub fn group(&self) -> &str {
        api_group(&self.api_version)
    }

    pub fn is_of_any_version(&self) -> bool {
        self.api_version.ends_with('/') && !self.plural.is_empty()
    }

    /// Versions do not count, since each serves the same objects.
    pub fn is_same_kind(&self, other: &Self) -> bool {
        self.kind == other.kind && self.group() == other.group()
    }
}

type Read = fn(&Json, &dyn Fn(&str) -> bool) -> Option<Arc<dyn AnyFact>>;

/// A [`Fact`] type as a value, for the code that serves all of them.
#[derive(Debug, Clone, Copy)]
pub struct FactType {
    id: TypeId,
    pub fields: &'static [&'static str],
    pub caching: Caching,
    pub labels: &'static str,
    pub resource: fn() -> Option<ResourceRef>,
    /// Makes the fact of an object, with the labels that pass the test.
    pub read: Read,
}

impl FactType {
    pub fn of<T: Fact>() -> Self {
        Self {
            id: TypeId::of::<T>(),
            fields: T::FIELDS,
            caching: T::CACHING,
            labels: T::LABELS,
            resource: T::resource,
            read: |object, is_needed| {
                let mut fact = T::of(object)?;
                fact.keep_labels(is_needed);
                Some(Arc::new(fact))
            },
        }
    }
}

impl PartialEq for FactType {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for FactType {}

impl Hash for FactType {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.id.hash(hasher);
    }
}

/// A fact of any type.
pub trait AnyFact: Any + Send + Sync {
    fn hash_into(&self, hasher: &mut dyn Hasher);
}

impl<T: Fact> AnyFact for T {
    fn hash_into(&self, mut hasher: &mut dyn Hasher) {
        self.hash(&mut hasher);
    }
}

impl Hash for dyn AnyFact {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.hash_into(hasher);
    }
}

impl dyn AnyFact {
    /// Whether it may be kept. Whoever writes an object can make its fact as large as that is.
    pub fn is_small(&self) -> bool {
        let mut size = Size(0);
        self.hash_into(&mut size);
        size.finish() <= 8 << 10
    }
}

/// Estimates a value's memory from what it would hash. A string makes two writes.
struct Size(usize);

impl Hasher for Size {
    fn write(&mut self, bytes: &[u8]) {
        self.0 += bytes.len() + size_of::<String>() / 2;
    }

    fn finish(&self) -> u64 {
        self.0 as u64
    }
}
