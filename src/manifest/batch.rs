//! The objects that are checked together, as far as they bear on each other.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use super::Manifest;
use crate::admission::Owned;
use crate::kinds::Kind;
use crate::object::identity::Identity;
use crate::object::selection::Selection;
use crate::policy::Policy;
use crate::rules::facts::{
    Answer, Fact, FactList, FactType, Facts, Owner, OwnerRef, Query, WholeObject,
};
use crate::rules::volumes::StoredClaim;

#[derive(Default)]
pub struct Batch {
    /// Each target by its group, kind, namespace and name, with its controller.
    targets: HashMap<Identity, Option<Box<OwnerRef>>>,
    /// The autoscalers are found by their group, kind and namespace.
    autoscalers: HashMap<Identity, FactList>,
    /// The claims that the old version lacks are found by their namespace and name.
    new_claims: HashMap<Identity, FactList>,
    /// A PersistentVolume waits for each claim of these names.
    reserved: HashSet<Identity>,
}

impl Batch {
    pub fn add(&mut self, manifest: &Manifest, policy: &Policy) {
        let (group, kind, namespace) = (manifest.group(), &*manifest.kind, manifest.namespace());
        if policy.kinds.target(group, kind).is_some() {
            let key = Identity::of((group, kind, namespace, manifest.name()));
            self.targets
                .insert(key, controller_of(manifest).map(Box::new));
        }
        if (group, kind) == ("", "PersistentVolume") {
            let claim = manifest.node.text(&["spec", "claimRef", "name"]);
            self.reserved.insert(Identity::of(claim));
        }
        let mut autoscalers = policy.kinds.targets().flat_map(Kind::autoscalers);
        if autoscalers.any(|known| *known.kind == *kind && *known.group == *group)
            && let Some(fact) = WholeObject::of(&manifest.node.to_json(&Selection::All))
        {
            let key = Identity::of((group, kind, namespace));
            self.autoscalers
                .entry(key)
                .or_default()
                .push(Arc::new(fact));
        }
    }

    /// The old version has no object of this kind and name.
    pub fn add_as_new(&mut self, manifest: &Manifest) {
        if (manifest.group(), &*manifest.kind) == ("", "PersistentVolumeClaim")
            && let Some(fact) = StoredClaim::of(&manifest.node.to_json(&Selection::All))
        {
            let key = Identity::of((manifest.namespace(), manifest.name()));
            self.new_claims.insert(key, vec![Arc::new(fact)]);
        }
    }

    /// Whether the verdict on creating `manifest` has to wait until the whole batch is known.
    pub fn may_hold_owner_of(manifest: &Manifest) -> bool {
        controller_of(manifest).is_some()
    }

    /// The facts of `cluster`, as if the batch's autoscalers and new claims were in it already.
    pub fn applied_to<'a>(&'a self, cluster: &'a dyn Facts) -> impl Facts {
        Applied {
            batch: self,
            cluster,
        }
    }

    /// Whether `manifest` has its owner here, which is judged in its place.
    pub fn judges_owner_of(&self, manifest: &Manifest, policy: &Policy) -> bool {
        controller_of(manifest).is_some_and(|controller| {
            let owned = Owned {
                group: manifest.group(),
                kind: &manifest.kind,
                namespace: manifest.namespace(),
                controller: &controller,
            };
            owned.is_left_to_owner(policy, self)
        })
    }
}

/// A batch is asked only for owners.
impl Facts for Batch {
    fn answer(&self, query: &Query) -> Answer {
        let (group, kind) = (query.resource.group(), &*query.resource.kind);
        let name = query.name.as_deref().unwrap_or_default();
        let keys = [&*query.namespace, ""].map(|at| Identity::of((group, kind, at, name)));
        let found = keys.iter().find_map(|key| self.targets.get(key));
        let owner = found.map(|above| Owner::with_controller(above.as_deref().cloned()));
        Ok(Vec::from_iter(owner.map(|owner| Arc::new(owner) as _)))
    }
}

struct Applied<'a> {
    batch: &'a Batch,
    cluster: &'a dyn Facts,
}

impl Facts for Applied<'_> {
    fn answer(&self, query: &Query) -> Answer {
        self.cluster.answer(query)
    }

    fn cached(&self, query: &Query) -> FactList {
        let (group, kind) = (query.resource.group(), &*query.resource.kind);
        let own = [&*query.namespace, ""]
            .into_iter()
            .filter_map(|at| match &query.name {
                Some(name) if query.fact == FactType::of::<StoredClaim>() => {
                    let new = self
                        .batch
                        .new_claims
                        .get(&Identity::of((at, name.as_str())));
                    new.filter(|_| !self.batch.reserved.contains(&Identity::of(name.as_str())))
                }
                _ => self.batch.autoscalers.get(&Identity::of((group, kind, at))),
            });
        (own.flatten().cloned().chain(self.cluster.cached(query))).collect()
    }
}

fn controller_of(manifest: &Manifest) -> Option<OwnerRef> {
    static OWNERS: LazyLock<Selection> =
        LazyLock::new(|| Selection::of(&["metadata.ownerReferences"]));
    OwnerRef::controller_of(&manifest.node.to_json(&OWNERS))
}
