//! An object's controller, that one's controller, and so on.

use std::sync::Arc;

use crate::kinds::Kinds;
use crate::rules::facts::{Facts, Owner, OwnerRef, Unavailable};
use crate::text::{clipped, quoted};

const MAX_GENERATIONS: usize = 16;

#[derive(Debug, Default)]
pub struct Lineage {
    /// The nearest owner comes first.
    pub ancestors: Vec<Arc<Owner>>,
    /// This is set if the chain goes on where it could not be followed.
    pub gap: Option<Gap>,
}

#[derive(Debug)]
pub struct Gap {
    pub owner: OwnerRef,
    pub cause: GapCause,
}

#[derive(Debug, PartialEq)]
pub enum GapCause {
    Unavailable(Unavailable),
    Gone,
    Cycle,
    TooDeep,
}

impl Lineage {
    pub fn trace(
        facts: &dyn Facts,
        kinds: &Kinds,
        namespace: &str,
        controller: Option<&OwnerRef>,
    ) -> Self {
        let mut ancestors: Vec<Arc<Owner>> = Vec::new();
        let gap = loop {
            let next = ancestors
                .last()
                .map_or(controller, |a| a.parents.nearest(kinds));
            let Some(owner) = next else { break None };
            let references = ancestors
                .iter()
                .flat_map(|a| a.parents.nearest(kinds))
                .chain(controller);
            let cause = if references.filter(|seen| seen.uid == owner.uid).count() > 1 {
                GapCause::Cycle
            } else if ancestors.len() == MAX_GENERATIONS {
                GapCause::TooDeep
            } else {
                match facts.owner(namespace, owner) {
                    Ok(Some(found)) => {
                        ancestors.push(found);
                        continue;
                    }
                    Ok(None) => GapCause::Gone,
                    Err(reason) => GapCause::Unavailable(reason),
                }
            };
            let owner = owner.clone();
            break Some(Gap { owner, cause });
        };
        Self { ancestors, gap }
    }

    /// The lineage of an object that `parent` made without naming itself as the owner.
    pub fn through(facts: &dyn Facts, kinds: &Kinds, namespace: &str, parent: Arc<Owner>) -> Self {
        let mut lineage = Self::trace(facts, kinds, namespace, parent.parents.nearest(kinds));
        lineage.ancestors.insert(0, parent);
        lineage
    }
}

impl std::fmt::Display for Gap {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (kind, name) = (clipped(&self.owner.kind, 63), quoted(&self.owner.name));
        write!(formatter, "the owner {kind} {name} ")?;
        match &self.cause {
            GapCause::Unavailable(reason) => write!(formatter, "could not be read: {reason}"),
            GapCause::Gone => write!(formatter, "was not found with the UID that is referred to"),
            GapCause::Cycle => write!(formatter, "is part of an ownership cycle"),
            GapCause::TooDeep => write!(formatter, "is more than {MAX_GENERATIONS} owners away"),
        }
    }
}
