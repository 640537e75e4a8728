//! What `--old` must know of both versions, to judge an object that is only in the old one.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::inputs::Input;
use super::renamed::{self, Workload};
use crate::manifest::Manifest;
use crate::object::identity::Identity;
use crate::object::keys::PROTECT_LABEL;
use crate::policy::Policy;
use crate::rules::deletions::holds_data;
use crate::text::{nearest, quoted};

/// Further new objects of one kind are not offered as a new name.
const MOST_NAMES: usize = 200;

#[derive(Clone, Copy)]
pub enum Side {
    Old(usize),
    /// The old version has no object of this name.
    Added(usize),
    Kept,
}

#[derive(Default)]
pub struct Surroundings {
    /// Something in each of these namespaces holds data or is protected, in either version.
    namespaces: HashSet<Identity>,
    old_namespace_objects: usize,
    /// The namespace and the name of each added object that holds data are found by its kind.
    new_names: HashMap<Identity, Vec<[String; 2]>>,
    old_workloads: Vec<Workload>,
    added_workloads: Vec<Workload>,
    /// These new files were read. Each path starts below the folder that the command line names.
    files: HashSet<PathBuf>,
}

impl Surroundings {
    pub fn add(&mut self, manifest: &Manifest, side: Side, policy: &Policy) {
        let covered = policy.coverage(manifest.group(), &manifest.kind);
        let with_claims = covered.filter(|(kind, _)| kind.has_lasting_claims());
        let has_data = with_claims
            .is_some_and(|(kind, it)| holds_data(kind, &manifest.node.to_json(&it.all_fields)));
        if has_data || is_labelled(manifest) {
            self.namespaces.insert(Identity::of(manifest.namespace()));
        }
        match side {
            Side::Kept => {}
            Side::Old(id) => {
                self.old_namespace_objects += usize::from(is_namespace(manifest));
                self.old_workloads.extend(Workload::of(id, manifest));
            }
            Side::Added(id) => {
                self.added_workloads.extend(Workload::of(id, manifest));
                if has_data {
                    let names = self.new_names.entry(kind_of(manifest)).or_default();
                    let own = [manifest.namespace(), manifest.name()].map(str::to_owned);
                    names.extend((names.len() < MOST_NAMES).then_some(own));
                }
            }
        }
    }

    /// Gives for each added workload that seems to be one that is `gone` the id of that one.
    pub fn renamed(&self, gone: &BTreeSet<usize>) -> HashMap<usize, usize> {
        let old = self.old_workloads.iter().filter(|it| gone.contains(&it.id));
        renamed::pair(old, &self.added_workloads)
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

    /// Helm and kustomize put the objects that name no namespace into the only one that there is.
    pub fn is_namespace_without_data(&self, gone: &Manifest) -> bool {
        let holds_some = |name: &str| self.namespaces.contains(&Identity::of(name));
        let has_data = holds_some(gone.name()) || self.old_namespace_objects == 1 && holds_some("");
        is_namespace(gone) && !has_data && !is_labelled(gone)
    }

    /// Gives the words to add to the finding about `gone`.
    pub fn likely_new_name(&self, gone: &Manifest) -> Option<String> {
        let is_beside =
            |namespace: &str| [namespace, ""].contains(&gone.namespace()) || namespace.is_empty();
        let added = self.new_names.get(&kind_of(gone))?.iter();
        let names = Vec::from_iter(
            added
                .filter(|[at, _]| is_beside(at))
                .map(|[_, name]| name.as_str()),
        );
        let is_alike = |name: &&str| name.contains(gone.name()) || gone.name().contains(name);
        let name = match names[..] {
            [only] => only,
            _ => nearest(gone.name(), names.iter().copied())
                .or_else(|| names.into_iter().find(is_alike))?,
        };
        Some(format!(". Its new name seems to be {}", quoted(name)))
    }
}

fn kind_of(manifest: &Manifest) -> Identity {
    Identity::of((manifest.group(), &manifest.kind))
}

fn is_namespace(manifest: &Manifest) -> bool {
    (manifest.group(), &*manifest.kind) == ("", "Namespace")
}

fn is_labelled(manifest: &Manifest) -> bool {
    manifest.node.text(&["metadata", "labels", PROTECT_LABEL]) == "true"
}
