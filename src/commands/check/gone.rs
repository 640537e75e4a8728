//! What `--old` must know of both versions, to judge an object that is only in the old one.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::inputs::Input;
use crate::manifest::Manifest;
use crate::object::identity::Identity;
use crate::object::keys::PROTECT_LABEL;
use crate::policy::Policy;
use crate::rules::deletions::holds_data;
use crate::text::{nearest, quoted};

/// Further new objects of one kind and namespace are not offered as a new name.
const MOST_NAMES: usize = 100;

#[derive(Default)]
pub struct Surroundings {
    /// Something in each of these namespaces holds data, in either version.
    namespaces: HashSet<Identity>,
    /// The names of the new objects that hold data are found by their kind and namespace.
    new_names: HashMap<Identity, Vec<String>>,
    /// These new files were read. Each path starts below the folder that the command line names.
    files: HashSet<PathBuf>,
}

impl Surroundings {
    /// `is_added` says that the old version has no object of this name.
    pub fn add(&mut self, manifest: &Manifest, is_added: bool, policy: &Policy) {
        let covered = policy.coverage(manifest.group(), &manifest.kind);
        let with_claims = covered.filter(|(kind, _)| !kind.claims.is_empty());
        if with_claims
            .is_some_and(|(kind, it)| holds_data(kind, &manifest.node.to_json(&it.all_fields)))
        {
            self.namespaces.insert(Identity::of(manifest.namespace()));
            let names = self.new_names.entry(siblings(manifest)).or_default();
            if is_added && names.len() < MOST_NAMES {
                names.push(manifest.name().to_owned());
            }
        }
    }

    pub fn add_new_file(&mut self, input: &Input) {
        self.files.insert(input.found.inside.clone());
    }

    /// A file that is still there, but that git ignores, was read only among the old ones.
    pub fn was_passed_over(&self, old: &Input, new_paths: &[PathBuf]) -> bool {
        let inside: &Path = &old.found.inside;
        let is_there = |folder: &PathBuf| folder.is_dir() && folder.join(inside).is_file();
        !self.files.contains(inside) && new_paths.iter().any(is_there)
    }

    pub fn is_namespace_without_data(&self, gone: &Manifest) -> bool {
        (gone.group(), &*gone.kind) == ("", "Namespace")
            && !self.namespaces.contains(&Identity::of(gone.name()))
            && gone
                .node
                .text(&["metadata", "labels", PROTECT_LABEL])
                .is_empty()
    }

    /// Gives the words to add to the finding about `gone`.
    pub fn likely_new_name(&self, gone: &Manifest) -> Option<String> {
        let name = match &self.new_names.get(&siblings(gone))?[..] {
            [only] => only,
            several => {
                let names = || several.iter().map(String::as_str);
                let mut longer =
                    names().filter(|it| it.contains(gone.name()) || gone.name().contains(it));
                nearest(gone.name(), names()).or_else(|| longer.next())?
            }
        };
        Some(format!(". Its new name seems to be {}", quoted(name)))
    }
}

fn siblings(manifest: &Manifest) -> Identity {
    Identity::of((manifest.group(), &manifest.kind, manifest.namespace()))
}
