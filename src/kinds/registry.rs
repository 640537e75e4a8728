//! Every kind that a policy covers.

use kube::api::{ApiResource, GroupVersionKind};

use super::catalog::{self, OperatorName};
use super::kind::Kind;
use super::target::Target;

#[derive(Debug, Clone, PartialEq)]
pub struct Kinds(Vec<Kind>);

#[derive(Debug, thiserror::Error)]
#[error("targets[{index}] ({kind}): {objection}")]
pub struct InvalidTarget {
    index: usize,
    kind: String,
    objection: &'static str,
}

impl Kinds {
    /// The catalog, or `only` those operators of it; then what the policy declares; then the
    /// `others` that rules ask for.
    pub fn new(
        only: Option<&[OperatorName]>,
        declared: &[Target],
        others: impl IntoIterator<Item = Kind>,
    ) -> Result<Self, InvalidTarget> {
        let mut kinds = Self::of_catalog(only);
        for (index, target) in declared.iter().enumerate() {
            kinds.declare(target).map_err(|objection| InvalidTarget {
                index,
                kind: target.kind.to_string(),
                objection,
            })?;
        }
        for other in others {
            let is_it = |kind: &Kind| {
                kind.group == other.group && kind.resource == other.resource
                    || !other.is_listed() && kind.is(&other.group, &other.name)
            };
            if !kinds.0.iter().any(is_it) {
                kinds.0.push(other);
            }
        }
        Ok(kinds)
    }

    pub fn built_in() -> Self {
        Self::of_catalog(None)
    }

    fn of_catalog(only: Option<&[OperatorName]>) -> Self {
        Self(
            catalog::operators(only)
                .flat_map(|operator| operator.kinds())
                .collect(),
        )
    }

    pub fn all(&self) -> &[Kind] {
        &self.0
    }

    pub fn targets(&self) -> impl Iterator<Item = &Kind> {
        self.0.iter().filter(|kind| kind.is_target)
    }

    pub fn get(&self, group: &str, name: &str) -> Option<&Kind> {
        self.0.get(self.position(group, name, "")?)
    }

    /// A listed kind is told by its `resource`. Where that is empty, as in a manifest or an owner
    /// reference, the usual plural of the kind's name stands in.
    pub fn position(&self, group: &str, name: &str, resource: &str) -> Option<usize> {
        let is_listed_as_it = |kind: &Kind| {
            let plural = || ApiResource::from_gvk(&GroupVersionKind::gvk(group, "", name)).plural;
            kind.is_listed()
                && kind.group == group
                && match resource {
                    "" => kind.resource.eq_ignore_ascii_case(name) || kind.resource == plural(),
                    known => kind.resource == known,
                }
        };
        let by_name = self.0.iter().position(|kind| kind.is(group, name));
        by_name.or_else(|| self.0.iter().position(is_listed_as_it))
    }

    pub fn target(&self, group: &str, name: &str) -> Option<&Kind> {
        self.get(group, name).filter(|kind| kind.is_target)
    }

    /// Whether an owner reference to it counts as a controller's.
    pub fn owns_without_control(&self, group: &str, name: &str) -> bool {
        self.get(group, name)
            .is_some_and(|kind| kind.owns_without_control)
    }

    fn declare(&mut self, target: &Target) -> Result<(), &'static str> {
        let is_meant = |kind: &Kind| {
            kind.group == *target.group
                && (kind.name == *target.kind || kind.resource == *target.resource)
        };
        // With a misspelt kind, the API server would send objects that no rule knows. An operator's kind
        // is taken to mean the catalog's, so that a policy stays valid when the catalog grows.
        let is_exact = |kind: &&Kind| kind.is_built_in() || kind.is_declared;
        let spelt_first = self.0.iter().filter(is_exact).filter(|kind| is_meant(kind));
        for other in spelt_first {
            if other.resource != *target.resource {
                return Err("this kind is already a target, with another resource");
            } else if other.name != *target.kind {
                return Err("this resource is already a target, with another kind");
            }
        }
        let kind = match self.0.iter().position(is_meant) {
            Some(known) => {
                self.0[known].extend(target);
                &mut self.0[known]
            }
            None => self.0.push_mut(Kind::of(target)),
        };
        kind.is_declared = true;
        let objection = kind.objection().or_else(|| target.claims.objection());
        objection.map_or(Ok(()), Err)
    }
}
