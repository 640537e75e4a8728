//! Every kind that a policy covers.

use super::catalog;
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
    /// The catalog, then what the policy declares, then the `others` that rules ask for.
    pub fn new(
        declared: &[Target],
        others: impl IntoIterator<Item = Kind>,
    ) -> Result<Self, InvalidTarget> {
        let catalog = catalog::operators().flat_map(|operator| operator.targets);
        let mut kinds = Self(catalog.map(|target| Kind::of_catalog(&target)).collect());
        for (index, target) in declared.iter().enumerate() {
            kinds.declare(target).map_err(|objection| InvalidTarget {
                index,
                kind: target.kind.to_string(),
                objection,
            })?;
        }
        for other in others {
            if kinds.get(&other.group, &other.name).is_none() {
                kinds.0.push(other);
            }
        }
        Ok(kinds)
    }

    pub fn all(&self) -> &[Kind] {
        &self.0
    }

    pub fn targets(&self) -> impl Iterator<Item = &Kind> {
        self.0.iter().filter(|kind| kind.is_target)
    }

    pub fn get(&self, group: &str, name: &str) -> Option<&Kind> {
        self.0.iter().find(|kind| kind.is(group, name))
    }

    pub fn target(&self, group: &str, name: &str) -> Option<&Kind> {
        self.get(group, name).filter(|kind| kind.is_target)
    }

    fn declare(&mut self, target: &Target) -> Result<(), &'static str> {
        // With a misspelt kind, the API server would send objects that no rule knows.
        for other in self.0.iter().filter(|other| other.group == *target.group) {
            match (
                other.name == *target.kind,
                other.resource == *target.resource,
            ) {
                (true, false) => {
                    return Err("this kind is already a target, with another resource");
                }
                (false, true) => {
                    return Err("this resource is already a target, with another kind");
                }
                _ => {}
            }
        }
        let kind = match self
            .0
            .iter()
            .position(|kind| kind.is(&target.group, &target.kind))
        {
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
