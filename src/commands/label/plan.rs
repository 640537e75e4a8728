//! What is to be labelled, and in which order. Nothing here does I/O.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::object::json::Json;
use crate::rules::Addition;
use crate::rules::ownership::{Backfill, Hindrance};

/// Of each object, the plan keeps only the name and the version, so that a large cluster fits.
#[derive(Default)]
pub struct LabelPlan {
    pub examined: usize,
    /// The objects that get the same labels.
    pub writes: BTreeMap<(KindInNamespace, Vec<Addition>), Vec<Unlabelled>>,
    /// The names of the objects that are left alone for the same reason.
    pub left_out: BTreeMap<(KindInNamespace, Hindrance), Vec<String>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct KindInNamespace {
    pub namespace: String,
    /// The kind's position among those that were listed, which is also the order of the report.
    #[serde(skip)]
    pub position: usize,
    pub kind: String,
}

pub struct Unlabelled {
    pub name: Box<str>,
    pub version: Box<str>,
    /// How many owners the object has above it.
    depth: usize,
}

pub type LabelWrite<'p> = (&'p (KindInNamespace, Vec<Addition>), &'p Unlabelled);

impl LabelPlan {
    pub fn add(&mut self, position: usize, kind: &str, object: &Json, backfill: Backfill) {
        let text = |field| object.at(&["metadata", field]).text();
        let group = KindInNamespace {
            namespace: text("namespace").to_owned(),
            position,
            kind: kind.to_owned(),
        };
        self.examined += 1;
        if let Some(hindrance) = backfill.hindrance {
            let names = self.left_out.entry((group, hindrance)).or_default();
            names.push(text("name").to_owned());
        } else if !backfill.labels.is_empty() {
            let objects = self.writes.entry((group, backfill.labels)).or_default();
            objects.push(Unlabelled {
                name: text("name").into(),
                version: text("resourceVersion").into(),
                depth: backfill.depth,
            });
        }
    }

    pub fn count(&self) -> usize {
        self.writes.values().map(Vec::len).sum()
    }

    /// Returns the writes in rounds, so that each owner is labelled before what it owns.
    pub fn rounds(&self) -> impl Iterator<Item = impl Iterator<Item = LabelWrite<'_>>> {
        let groups = self.writes.iter();
        let all = groups.flat_map(|(group, objects)| objects.iter().map(move |it| (group, it)));
        let depths = BTreeSet::from_iter(all.clone().map(|(_, object)| object.depth));
        let round = move |depth| all.clone().filter(move |(_, it)| it.depth == depth);
        depths.into_iter().map(round)
    }
}
