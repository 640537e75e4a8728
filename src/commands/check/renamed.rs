//! Which added workload is an old one under another name or kind.

use std::collections::{BTreeSet, HashMap};

use crate::manifest::Manifest;
use crate::object::identity::Identity;
use crate::object::names::program_of;

const CONTAINERS: [&[&str]; 2] = [
    &["spec", "template", "spec", "containers"],
    &[
        "spec",
        "jobTemplate",
        "spec",
        "template",
        "spec",
        "containers",
    ],
];
const SIGNS: usize = 4;

pub struct Workload {
    pub id: usize,
    /// Each may tell it in the other version, and the surest comes first.
    signs: [Identity; SIGNS],
}

impl Workload {
    /// An image alone tells nothing, since a chart's server, workers and jobs share one.
    pub fn of(id: usize, manifest: &Manifest) -> Option<Self> {
        let containers = CONTAINERS.iter().find_map(|it| manifest.node.at(it))?;
        let first = containers.items().first()?;
        let program = (manifest.namespace(), program_of(first.text(&["image"])));
        let (container, role) = (first.text(&["name"]), manifest.name().rsplit('-').next());
        let mounts = first.at(&["volumeMounts"]).into_iter();
        let folders = mounts.flat_map(|all| all.items().iter().map(|it| it.text(&["mountPath"])));
        // Unrelated jobs often have one image and one container name, such as alpine and main.
        let job = manifest.kind.ends_with("Job").then(|| manifest.name());
        let signs = [
            Identity::of((manifest.namespace(), manifest.name())),
            Identity::of((program, container, role)),
            Identity::of((program, container, job)),
            Identity::of((program, BTreeSet::from_iter(folders))),
        ];
        Some(Self { id, signs })
    }
}

/// Gives for each `added` workload that alone shares a sign with one that is `gone` the id of that one.
pub fn pair<'w>(
    gone: impl Iterator<Item = &'w Workload>,
    added: &'w [Workload],
) -> HashMap<usize, usize> {
    let (mut left, mut pairs) = (
        [Vec::from_iter(gone), Vec::from_iter(added)],
        HashMap::new(),
    );
    for sign in 0..SIGNS {
        let mut alike = HashMap::<_, [Vec<&Workload>; 2]>::new();
        for (side, workloads) in left.iter_mut().enumerate() {
            for workload in workloads.drain(..) {
                alike.entry(workload.signs[sign]).or_default()[side].push(workload);
            }
        }
        for [old, new] in alike.into_values() {
            if let ([old], [new]) = (&old[..], &new[..]) {
                pairs.insert(new.id, old.id);
            } else {
                left[0].extend(old);
                left[1].extend(new);
            }
        }
    }
    pairs
}
