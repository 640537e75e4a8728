//! `--old`: keeps the earlier versions of objects, and finds the one of a new object.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::inputs::Input;
use super::pairing::{FilePlace, Namesake, Pairing, pair_all};
use crate::manifest::{Manifest, Node, Packed};
use crate::object::identity::Identity;
use crate::object::selection::Selection;
use crate::policy::Policy;

const MAX_KEPT_BYTES: usize = 96 << 20;
/// What it takes to pair an object, beside its text.
const BYTES_PER_OBJECT: usize = 384;

#[derive(Debug, thiserror::Error)]
pub enum NotCompared {
    #[error("cannot tell whether this object was {} or {}; give --old just one of them, the same folders as the new files, or name the namespace", .0[0], .0[1])]
    TwoOld([String; 2]),
    #[error("cannot tell whether {} became this object or {}; check one of them at a time, or give --old the same folders as the new files", .0[0], .0[1])]
    TwoNew([String; 2]),
    #[error("what the rules read of the old objects is past the limit of {} MiB; compare fewer at a time", MAX_KEPT_BYTES >> 20)]
    TooMuch,
    #[error("the old version of this object cannot be read: {0}")]
    Unreadable(String),
}

pub struct OldObjects<'a> {
    /// There is none with `--server`, since the server's policy may read any field.
    policy: Option<&'a Policy>,
    packed: Vec<Packed>,
    kept_bytes: usize,
    /// The old and the new objects, by group, kind and name.
    namesakes: HashMap<Identity, Vec<Namesake>>,
    pairings: HashMap<usize, Pairing>,
}

impl<'a> OldObjects<'a> {
    pub fn new(policy: Option<&'a Policy>) -> Self {
        Self {
            policy,
            packed: Vec::new(),
            kept_bytes: 0,
            namesakes: HashMap::new(),
            pairings: HashMap::new(),
        }
    }

    pub fn add_old(
        &mut self,
        input: &Input,
        place: &Rc<FilePlace>,
        old: &Manifest,
    ) -> Result<(), NotCompared> {
        let packed = self.pack(old);
        self.kept_bytes += BYTES_PER_OBJECT + packed.bytes();
        if self.kept_bytes > MAX_KEPT_BYTES {
            return Err(NotCompared::TooMuch);
        }
        let namesake = Namesake {
            is_old: true,
            ..namesake(self.packed.len(), input, place, old, &packed)
        };
        let namesakes = self.namesakes.entry(key(old));
        namesakes
            .or_insert_with(|| Vec::with_capacity(2))
            .push(namesake);
        self.packed.push(packed);
        Ok(())
    }

    /// Call this after the last [`add_old`](Self::add_old), with an `id` that is this object's alone.
    /// Returns whether an old object has its name.
    pub fn add_new(
        &mut self,
        id: usize,
        input: &Input,
        place: &Rc<FilePlace>,
        new: &Manifest,
    ) -> bool {
        let has_namesake = self.namesakes.contains_key(&key(new));
        if has_namesake {
            let covered = self
                .policy
                .and_then(|it| it.coverage(new.group(), &new.kind));
            let namesake = Namesake {
                is_target: covered.is_some_and(|(kind, _)| kind.is_target),
                ..namesake(id, input, place, new, &self.pack(new))
            };
            self.namesakes.entry(key(new)).or_default().push(namesake);
        }
        has_namesake
    }

    /// This is the id of the next old object.
    pub fn count(&self) -> usize {
        self.packed.len()
    }

    /// Call this after the last [`add_new`](Self::add_new). Returns the ids of the old objects that are gone.
    pub fn pair(&mut self) -> BTreeSet<usize> {
        pair_all(&std::mem::take(&mut self.namesakes), &mut self.pairings)
    }

    pub fn find(&self, id: usize, new: &Manifest) -> Result<Option<Node<'_>>, NotCompared> {
        match self.pairings.get(&id) {
            None => Ok(None),
            Some(Pairing::Old(old)) => self.get(*old),
            // An object whose name is generated is created each time.
            Some(_) if new.node.text(&["metadata", "name"]).is_empty() => Ok(None),
            Some(Pairing::TwoOld(places)) => Err(NotCompared::TwoOld(places.clone())),
            Some(Pairing::TwoNew(places)) => Err(NotCompared::TwoNew(places.clone())),
        }
    }

    pub fn get(&self, old_id: usize) -> Result<Option<Node<'_>>, NotCompared> {
        let old = self.packed.get(old_id).map(Packed::unpack).transpose();
        old.map_err(|error| NotCompared::Unreadable(error.fault.to_string()))
    }

    fn pack(&self, manifest: &Manifest) -> Packed {
        match self
            .policy
            .map(|policy| policy.coverage(manifest.group(), &manifest.kind))
        {
            None => Packed::of(&manifest.node, &Selection::All),
            Some(Some((_, coverage))) => Packed::of(&manifest.node, &coverage.all_fields),
            Some(None) => Packed::of(&manifest.node, &Selection::of(&[])),
        }
    }
}

fn namesake(
    id: usize,
    input: &Input,
    place: &Rc<FilePlace>,
    manifest: &Manifest,
    packed: &Packed,
) -> Namesake {
    let namespace = manifest.namespace();
    Namesake {
        id,
        is_old: false,
        is_target: false,
        place: Rc::clone(place),
        line: input.source.position(manifest.node.span.start).line,
        namespace: (!namespace.is_empty()).then(|| Identity::of(namespace)),
        content: Identity::of(packed),
    }
}

fn key(manifest: &Manifest) -> Identity {
    Identity::of((manifest.group(), &manifest.kind, manifest.name()))
}
