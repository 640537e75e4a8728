//! Decides which old object is the earlier version of which new one, where several share a name.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::inputs::Input;
use crate::object::identity::Identity;

/// Where a file is. Standard input has empty paths.
pub struct FilePlace {
    pub name: String,
    absolute: PathBuf,
    /// The path below the folder that the command line names.
    inside: PathBuf,
}

impl FilePlace {
    pub fn of(input: &Input) -> Rc<Self> {
        let resolved = |path: &Path| {
            let path = std::path::absolute(path).ok()?;
            Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
        };
        Rc::new(Self {
            name: input.name.clone(),
            absolute: input.path().and_then(resolved).unwrap_or_default(),
            inside: input.found.inside.clone(),
        })
    }

    /// The folders around the file, from the innermost outwards.
    fn folders(&self) -> impl Iterator<Item = &std::ffi::OsStr> {
        self.absolute.iter().rev().skip(1)
    }
}

/// One of the objects that share a group, kind and name.
pub struct Namesake {
    /// The object's number among all old objects, or among all new ones.
    pub id: usize,
    pub is_old: bool,
    /// It has Pods or claims. Two folders of one environment may both declare any other object.
    pub is_target: bool,
    pub place: Rc<FilePlace>,
    pub line: usize,
    pub namespace: Option<Identity>,
    /// A digest of what the rules read of it.
    pub content: Identity,
}

/// What a new object is compared with.
pub enum Pairing {
    Old(usize),
    /// The places of two old objects that fit it equally well.
    TwoOld([String; 2]),
    /// The places of an old object, and of a second new one that fits this just as well.
    TwoNew([String; 2]),
}

#[derive(Clone, Copy)]
struct Candidate<'a> {
    object: &'a Namesake,
    /// The object's number among the namesakes of its namespace in its file, and how many those are.
    occurrence: (usize, usize),
}

/// What decides among the objects whose folders end alike, with the weightiest first.
const TRAITS: [fn(&Candidate) -> Identity; 4] = [
    |it| Identity::of(it.object.place.absolute.file_name()),
    |it| Identity::of(&it.object.place.inside),
    |it| Identity::of(it.object.namespace),
    |it| Identity::of(it.occurrence),
];

/// `all` are by group, kind and name, and `pairings` by the ids of the new objects. Returns the ids of
/// the old objects that are left.
pub fn pair_all(
    all: &HashMap<Identity, Vec<Namesake>>,
    pairings: &mut HashMap<usize, Pairing>,
) -> BTreeSet<usize> {
    let mut left = BTreeSet::from_iter(all.values().flat_map(|it| pair(it, pairings)));
    let (mut old_folders, mut contents) = (HashMap::new(), HashMap::<_, HashSet<_>>::new());
    let objects = || (all.iter()).flat_map(|(key, all)| all.iter().map(move |it| (key, it)));
    for (key, object) in objects() {
        let folder = object.place.inside.parent();
        if object.is_old {
            old_folders.insert(object.id, folder);
        } else if object.is_target {
            let name = Identity::of((key, object.namespace));
            contents.entry(folder).or_default().insert(name);
        }
    }
    // Two folders that hold workloads of one name are two environments, and nothing moves between those.
    let mut are_apart = HashMap::new();
    for (_, new) in objects().filter(|(_, it)| !it.is_old) {
        let Some(&Pairing::Old(old)) = pairings.get(&new.id) else {
            continue;
        };
        let folders = [old_folders[&old], new.place.inside.parent()];
        let share_a_name = || matches!(folders.map(|it| contents.get(&it)), [Some(from), Some(to)] if !from.is_disjoint(to));
        if folders[0] != folders[1] && *are_apart.entry(folders).or_insert_with(share_a_name) {
            pairings.remove(&new.id);
            left.insert(old);
        }
    }
    left
}

/// Pairs the closest first, and each old object once. Returns the ids of the old objects that are left.
fn pair(namesakes: &[Namesake], pairings: &mut HashMap<usize, Pairing>) -> Vec<usize> {
    let mut left = Vec::new();
    for alike in grouped(namesakes, |it| {
        Identity::of((Rc::as_ptr(&it.place), it.namespace))
    }) {
        left.extend(alike.iter().enumerate().map(|(index, object)| Candidate {
            object,
            occurrence: (index, alike.len()),
        }));
    }
    let depths = namesakes.iter().map(|it| it.place.folders().count());
    for depth in (0..=depths.max().unwrap_or_default()).rev() {
        let folders =
            |it: &Candidate| Identity::of(Vec::from_iter(it.object.place.folders().take(depth)));
        let groups = grouped(left, folders).into_iter();
        left = groups
            .flat_map(|group| narrow(group, &TRAITS, pairings))
            .collect();
    }
    let old = left.into_iter().filter(|it| it.object.is_old);
    old.map(|it| it.object.id).collect()
}

/// Pairs those that share the first trait, and then those that do not. Returns who is left.
fn narrow<'a>(
    candidates: Vec<Candidate<'a>>,
    traits: &[fn(&Candidate) -> Identity],
    pairings: &mut HashMap<usize, Pairing>,
) -> Vec<Candidate<'a>> {
    let has_side = |is_old| candidates.iter().any(|it| it.object.is_old == is_old);
    match traits {
        _ if !has_side(true) || !has_side(false) => candidates,
        [] => settle(candidates, pairings),
        [first, rest @ ..] => {
            let groups = grouped(candidates, first).into_iter();
            let left = groups.flat_map(|group| narrow(group, rest, pairings));
            narrow(left.collect(), rest, pairings)
        }
    }
}

/// Pairs candidates that nothing tells apart, or finds that the choice matters. Returns who is left.
fn settle<'a>(
    candidates: Vec<Candidate<'a>>,
    pairings: &mut HashMap<usize, Pairing>,
) -> Vec<Candidate<'a>> {
    let namespaces: HashSet<_> = (candidates
        .iter()
        .map(|it| (it.object.is_old, it.object.namespace)))
    .collect();
    // A manifest often leaves its namespace to `kubectl -n`, while `kubectl get` always gives it.
    let (fitting, mut left): (Vec<_>, Vec<_>) = candidates.into_iter().partition(|it| {
        let is_opposite = |namespace| namespaces.contains(&(!it.object.is_old, namespace));
        it.object.namespace.is_none() || is_opposite(None) || is_opposite(it.object.namespace)
    });
    let (olds, news): (Vec<_>, Vec<_>) = fitting.into_iter().partition(|it| it.object.is_old);
    let (Some(old), Some(first)) = (olds.first(), news.first()) else {
        return left;
    };
    let differs = |one: &Candidate, other: &Candidate| one.object.content != other.object.content;
    let other_old = olds.iter().find(|it| differs(it, old));
    let other_new = news
        .iter()
        .find(|it| news.len() > olds.len() && differs(it, first));
    let at = |it: &Candidate| format!("{}:{}", it.object.place.name, it.object.line);
    for new in &news {
        let pairing = match (other_old, other_new) {
            (Some(other), _) => Pairing::TwoOld([old, other].map(at)),
            (_, Some(_)) if differs(new, first) => Pairing::TwoNew([old, first].map(at)),
            (_, Some(other)) => Pairing::TwoNew([old, other].map(at)),
            (None, None) => Pairing::Old(old.object.id),
        };
        pairings.insert(new.object.id, pairing);
    }
    left.extend(olds.iter().skip(news.len()));
    left
}

/// The groups, and the items in each, keep the order of `items`.
fn grouped<T>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> Identity) -> Vec<Vec<T>> {
    let (mut groups, mut numbers) = (Vec::<Vec<T>>::new(), HashMap::new());
    for item in items {
        let number = *numbers.entry(key(&item)).or_insert(groups.len());
        match groups.get_mut(number) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}
