//! What the rules may ask about the cluster. A [`Fact`] is the little that they keep of one object.
//!
//! Rules are pure and never wait. A question that the caches cannot answer is noted; the caller
//! looks it up and runs the rules again.

mod fact;
mod labels;
mod need;
mod owner;
mod pod;
mod storage;

use std::any::Any;
use std::sync::Arc;
use std::time::Instant;

use futures::future::BoxFuture;

use crate::kinds::Kind;

pub use self::fact::{AnyFact, Caching, Fact, FactType, ResourceRef};
pub use self::labels::{LabelledNamespace, LabelledNode, Protected};
pub use self::need::{Need, Needs};
pub use self::owner::{Owner, OwnerRef};
pub use self::pod::{AnnotatedPod, Departure, Pod, PodClaims};
pub use self::storage::{
    FixedSpec, NO_PROVISIONER, StatefulSet, StorageClass, StoredVolume, WholeObject, ordinals,
};

/// A question for the facts of one object, or of all objects of a resource in a namespace.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Query {
    pub fact: FactType,
    pub resource: ResourceRef,
    /// This is empty for a cluster-scoped resource.
    pub namespace: String,
    pub name: Option<String>,
    /// An object with another UID is not the one that is meant.
    pub uid: Option<String>,
}

pub type FactList = Vec<Arc<dyn AnyFact>>;
pub type Answer = Result<FactList, Unavailable>;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Unavailable {
    #[error("doorward is not connected to a cluster")]
    NoCluster,
    #[error("doorward may not read {resource}")]
    Forbidden { resource: String },
    #[error("the API server did not answer in time")]
    NotInTime,
    #[error("the API server failed: {0}")]
    Failed(String),
}

/// Rules use the typed methods of `dyn Facts`.
pub trait Facts {
    fn answer(&self, query: &Query) -> Answer;

    /// Gives what is known without a lookup. A cache may lag, so a miss proves nothing.
    fn cached(&self, query: &Query) -> FactList {
        self.answer(query).unwrap_or_default()
    }
}

impl Query {
    pub fn all<T: Fact>(namespace: &str) -> Self {
        Self {
            fact: FactType::of::<T>(),
            resource: T::resource().unwrap_or_default(),
            namespace: namespace.to_owned(),
            name: None,
            uid: None,
        }
    }

    /// Asks for the objects of all namespaces.
    pub fn everywhere<T: Fact>() -> Self {
        let mut query = Self::all::<T>("");
        query.resource.is_namespaced = false;
        query
    }

    /// Without a namespace, it asks for the objects of all. A kind that is not served has none.
    pub fn of_kind<T: Fact>(kind: &Kind, namespace: &str) -> Self {
        let api_version = match &*kind.group {
            "" => "v1".to_owned(),
            group if kind.has_builtin_schema() => format!("{group}/v1"),
            group => format!("{group}/"),
        };
        Self {
            resource: ResourceRef {
                is_namespaced: !namespace.is_empty(),
                ..ResourceRef::named(&api_version, &kind.name, &kind.resource)
            },
            ..Self::all::<T>(namespace)
        }
    }

    /// Asks for one object of a covered kind, with all its metadata and its `spec`.
    pub fn whole(kind: &Kind, namespace: &str, name: &str) -> Self {
        Self {
            name: Some(name.to_owned()),
            ..Self::of_kind::<WholeObject>(kind, namespace)
        }
    }

    fn one<T: Fact>(namespace: &str, name: &str) -> Self {
        Self {
            name: Some(name.to_owned()),
            ..Self::all::<T>(namespace)
        }
    }
}

impl dyn Facts + '_ {
    /// `Ok(None)` says that there is no such object.
    pub fn get<T: Fact>(&self, namespace: &str, name: &str) -> Result<Option<Arc<T>>, Unavailable> {
        self.get_with_uid(namespace, name, "")
    }

    /// An empty `uid` matches any.
    pub fn get_with_uid<T: Fact>(
        &self,
        namespace: &str,
        name: &str,
        uid: &str,
    ) -> Result<Option<Arc<T>>, Unavailable> {
        let query = Query {
            uid: (!uid.is_empty()).then(|| uid.to_owned()),
            ..Query::one::<T>(namespace, name)
        };
        self.find(&query, |mut found| found.pop())
    }

    /// Like `get`, but a miss is not worth a lookup.
    pub fn peek<T: Fact>(&self, namespace: &str, name: &str) -> Option<Arc<T>> {
        typed(self.cached(&Query::one::<T>(namespace, name))).pop()
    }

    pub fn owner(&self, namespace: &str, of: &OwnerRef) -> Result<Option<Arc<Owner>>, Unavailable> {
        let query = Query {
            resource: ResourceRef::named(&of.api_version, &of.kind, ""),
            uid: Some(of.uid.clone()),
            ..Query::one::<Owner>(namespace, &of.name)
        };
        self.find(&query, |mut found| found.pop())
    }

    /// A list is always looked up, since a cache may lack its newest objects.
    pub fn list<T: Fact>(&self, namespace: &str) -> Result<Vec<Arc<T>>, Unavailable> {
        self.ask(&Query::all::<T>(namespace))
    }

    /// No cache answers this.
    pub fn ask<T: Fact>(&self, query: &Query) -> Result<Vec<Arc<T>>, Unavailable> {
        self.answer(query).map(typed)
    }

    /// Gives what `pick` finds in the cache, or else in what is looked up.
    pub fn find<T: Fact, U>(
        &self,
        query: &Query,
        pick: impl Fn(Vec<Arc<T>>) -> Option<U>,
    ) -> Result<Option<U>, Unavailable> {
        match pick(typed(self.cached(query))) {
            None => Ok(pick(typed(self.answer(query)?))),
            found => Ok(found),
        }
    }
}

pub fn typed<T: Fact>(found: FactList) -> Vec<Arc<T>> {
    let as_type = |fact: Arc<dyn AnyFact>| (fact as Arc<dyn Any + Send + Sync>).downcast().ok();
    found.into_iter().filter_map(as_type).collect()
}

/// The facts for one review.
pub trait Inquiry: Facts + Send {
    /// Looks up what was asked in vain, or returns nothing if there is no such question.
    fn look_up_misses(&mut self, _deadline: Instant) -> Option<BoxFuture<'_, ()>> {
        None
    }
}

pub trait FactSource: Send + Sync {
    fn inquiry(&self) -> Box<dyn Inquiry + '_>;
}

/// Runs `rules` until they have had every answer that can be had by `deadline`.
pub async fn with_facts<T>(
    source: &dyn FactSource,
    deadline: Instant,
    mut rules: impl FnMut(&dyn Facts) -> T,
) -> T {
    let mut inquiry = source.inquiry();
    loop {
        let outcome = rules(&*inquiry);
        match inquiry.look_up_misses(deadline) {
            Some(lookups) => lookups.await,
            None => return outcome,
        }
    }
}

/// A standalone server and `check` have no cluster to ask.
pub struct NoCluster;

impl Facts for NoCluster {
    fn answer(&self, _: &Query) -> Answer {
        Err(Unavailable::NoCluster)
    }
}

impl Inquiry for NoCluster {}

impl FactSource for NoCluster {
    fn inquiry(&self) -> Box<dyn Inquiry + '_> {
        Box::new(Self)
    }
}
