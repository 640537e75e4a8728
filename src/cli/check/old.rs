//! `--old`: finds an object's earlier version.

use std::collections::HashMap;

use crate::manifest::{Manifest, Node};

/// By group, kind and name, and then by namespace.
#[derive(Default)]
pub struct OldObjects<'a>(HashMap<[String; 3], HashMap<String, Node<'a>>>);

impl<'a> OldObjects<'a> {
    pub fn add(&mut self, old: Manifest<'a>) {
        let namespace = old.namespace().to_owned();
        self.0
            .entry(key(&old))
            .or_default()
            .insert(namespace, old.node);
    }

    /// A manifest often leaves its namespace to `kubectl -n`, while `kubectl get` always gives it.
    pub fn find(&self, new: &Manifest) -> Option<&Node<'a>> {
        if self.0.is_empty() {
            return None;
        }
        let namesakes = self.0.get(&key(new))?;
        let the_only_one = namesakes
            .values()
            .next()
            .filter(|_| namesakes.len() == 1 && new.namespace().is_empty());
        namesakes
            .get(new.namespace())
            .or(namesakes.get(""))
            .or(the_only_one)
    }
}

fn key(manifest: &Manifest) -> [String; 3] {
    [manifest.group(), &manifest.kind, manifest.name()].map(str::to_owned)
}
