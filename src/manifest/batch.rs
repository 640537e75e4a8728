//! The objects that are checked together, as far as they bear on each other.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use super::Manifest;
use crate::admission::Owned;
use crate::kinds::Kind;
use crate::object::identity::Identity;
use crate::object::selection::Selection;
use crate::policy::Policy;
use crate::rules::facts::{Answer, Facts, Question};
use crate::rules::summary::{OwnerRef, Summary};

#[derive(Default)]
pub struct Batch {
    /// Each target by its group, kind, namespace and name, with its controller.
    targets: HashMap<Identity, Option<Box<OwnerRef>>>,
    /// Each autoscaler by its kind, its namespace and the name of what it scales.
    autoscalers: HashSet<Identity>,
}

impl Batch {
    pub fn add(&mut self, manifest: &Manifest, policy: &Policy) {
        let (group, kind, namespace) = (manifest.group(), &*manifest.kind, manifest.namespace());
        if policy.kinds.target(group, kind).is_some() {
            let key = Identity::of((group, kind, namespace, manifest.name()));
            self.targets
                .insert(key, controller_of(manifest).map(Box::new));
        }
        let autoscalers = policy.kinds.targets().flat_map(Kind::autoscalers);
        for autoscaler in autoscalers.filter(|known| *known.kind == *kind && *known.group == *group)
        {
            let object = manifest.node.to_json(&Selection::All);
            let key = Identity::of((autoscaler, namespace, autoscaler.target_of(&object)));
            self.autoscalers.insert(key);
        }
    }

    /// Whether the verdict on creating `manifest` has to wait until the whole batch is known.
    pub fn may_hold_owner_of(manifest: &Manifest) -> bool {
        controller_of(manifest).is_some()
    }

    /// The facts of `cluster`, as if the batch's autoscalers were in it already.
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

impl Facts for Batch {
    fn ask(&self, question: Question) -> Answer {
        let Question::Owner { namespace, owner } = question else {
            return Ok(None);
        };
        let (group, kind, name) = (owner.group(), owner.kind.as_str(), owner.name.as_str());
        let found = [namespace, ""].into_iter().find_map(|namespace| {
            self.targets
                .get(&Identity::of((group, kind, namespace, name)))
        });
        Ok(found.map(|controller| {
            Arc::new(Summary {
                controller: controller.as_deref().cloned(),
                ..Summary::default()
            })
        }))
    }
}

struct Applied<'a> {
    batch: &'a Batch,
    cluster: &'a dyn Facts,
}

impl Facts for Applied<'_> {
    fn ask(&self, question: Question) -> Answer {
        if let Question::Autoscaler {
            kind,
            namespace,
            name,
        } = question
        {
            let keys = [namespace, ""].map(|namespace| Identity::of((kind, namespace, name)));
            if keys.iter().any(|key| self.batch.autoscalers.contains(key)) {
                return Ok(Some(Arc::default()));
            }
        }
        self.cluster.ask(question)
    }

    fn peek(&self, question: Question) -> Option<Arc<Summary>> {
        self.cluster.peek(question)
    }
}

fn controller_of(manifest: &Manifest) -> Option<OwnerRef> {
    static OWNERS: LazyLock<Selection> =
        LazyLock::new(|| Selection::of(&["metadata.ownerReferences"]));
    OwnerRef::controller_of(&manifest.node.to_json(&OWNERS))
}
