//! The objects that are checked together, as far as they bear on each other.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use super::Manifest;
use crate::admission::owned::Owned;
use crate::model::facts::{Answer, Facts, Question};
use crate::model::finding::Identity;
use crate::model::selection::Selection;
use crate::model::summary::{OwnerRef, Summary};
use crate::policy::Policy;

/// Each target by its group, kind, namespace and name, with its controller.
#[derive(Default)]
pub struct Batch(HashMap<Identity, Option<OwnerRef>>);

impl Batch {
    pub fn add(&mut self, manifest: &Manifest, policy: &Policy) {
        let (group, kind) = (manifest.group(), manifest.kind.as_str());
        if policy.target(group, kind).is_some() {
            let key = Identity::of((group, kind, manifest.namespace(), manifest.name()));
            self.0.insert(key, controller_of(manifest));
        }
    }

    /// Whether the verdict on `manifest` has to wait until the whole batch is known.
    pub fn bears_on(manifest: &Manifest) -> bool {
        controller_of(manifest).is_some()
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
        let found = [namespace, ""]
            .into_iter()
            .find_map(|namespace| self.0.get(&Identity::of((group, kind, namespace, name))));
        Ok(found.map(|controller| {
            Arc::new(Summary {
                controller: controller.clone(),
                ..Summary::default()
            })
        }))
    }
}

fn controller_of(manifest: &Manifest) -> Option<OwnerRef> {
    static OWNERS: LazyLock<Selection> =
        LazyLock::new(|| Selection::of(&["metadata.ownerReferences"]));
    OwnerRef::controller_of(&manifest.node.to_json(&OWNERS))
}
