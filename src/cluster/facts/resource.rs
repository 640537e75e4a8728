//! Which resources are watched, and for which facts.

use kube::api::{ApiResource, GroupVersionKind};

use crate::cluster::list::Collection;
use crate::kinds::Kind;
use crate::object::names::group_and_version;
use crate::object::selection::Selection;
use crate::policy::Policy;
use crate::rules::facts::{Caching, FactType, ResourceRef};

/// One watch fills the stores of all facts that are read from the same objects.
#[derive(Debug, Clone, PartialEq)]
pub struct CachedKind {
    pub resource: ResourceRef,
    field_selector: &'static str,
    pub facts: Vec<FactType>,
    /// A CRD may go away.
    pub is_custom: bool,
}

impl CachedKind {
    /// Gives the watches that a policy needs from the start. Kubernetes' workloads are the owners among them.
    pub fn built_in(policy: &Policy) -> Vec<Self> {
        let targets = policy.kinds.targets();
        let workloads = targets.filter(|kind| kind.is_built_in() && !kind.pod_templates.is_empty());
        let workloads = Vec::from_iter(workloads.map(|kind| resource_of(kind, "v1")));
        Self::watches(policy, false, |own| {
            own.map_or_else(|| workloads.clone(), |own| vec![own])
        })
    }

    /// Gives the watches of a custom resource that has turned out to own something.
    pub fn custom(policy: &Policy, owner: &ResourceRef) -> Vec<Self> {
        let target = policy.kinds.target(owner.group(), &owner.kind);
        let target = target.filter(|kind| !kind.is_built_in());
        let (_, version) = group_and_version(&owner.api_version);
        Self::watches(policy, true, |own| {
            let target = target.filter(|_| own.is_none());
            Vec::from_iter(target.map(|kind| resource_of(kind, version)))
        })
    }

    /// `resources` is given the resource that a fact has of its own, if any.
    fn watches(
        policy: &Policy,
        is_custom: bool,
        resources: impl Fn(Option<ResourceRef>) -> Vec<ResourceRef>,
    ) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for fact in policy.needs.0.iter().map(|need| need.fact) {
            let Caching::Watched(field_selector) = fact.caching else {
                continue;
            };
            for resource in resources((fact.resource)()) {
                let is_it = |known: &&mut Self| {
                    known.resource == resource && known.field_selector == field_selector
                };
                match all.iter_mut().find(is_it) {
                    Some(known) if known.facts.contains(&fact) => {}
                    Some(known) => known.facts.push(fact),
                    None => all.push(Self {
                        resource,
                        field_selector,
                        facts: vec![fact],
                        is_custom,
                    }),
                }
            }
        }
        all
    }

    pub fn collection(&self) -> Collection {
        let all = collection_of(&self.resource, None, &self.facts);
        match self.field_selector {
            "" => all,
            selector => all.with_fields(selector),
        }
    }
}

fn resource_of(kind: &Kind, version: &str) -> ResourceRef {
    let api_version = format!("{}/{version}", kind.group);
    ResourceRef::named(
        api_version.trim_start_matches('/'),
        &kind.name,
        &kind.resource,
    )
}

/// The API server sends only the metadata if `facts` read nothing else.
pub fn collection_of(of: &ResourceRef, namespace: Option<&str>, facts: &[FactType]) -> Collection {
    let (group, version) = group_and_version(&of.api_version);
    let kind = GroupVersionKind::gvk(group, version, &of.kind);
    let kind = ApiResource::from_gvk_with_plural(&kind, &of.plural);
    let mut fields = facts.iter().flat_map(|fact| fact.fields);
    let is_metadata_only = fields.all(|field| field.starts_with("metadata"));
    Collection::of(&kind, namespace).metadata_only(is_metadata_only)
}

/// Selects what `facts` read, and what identifies an object.
pub fn fields_of(facts: &[FactType]) -> Selection {
    let mut fields = vec!["metadata.namespace", "metadata.name", "metadata.uid"];
    fields.extend(facts.iter().flat_map(|fact| fact.fields));
    Selection::of(&fields)
}
