//! Which container of the new version is which of the old.

use std::collections::{BTreeSet, HashMap};

use super::pods::{Container, PodSpec};

/// Each renamed container costs a search through the others, so no more are looked for.
const MOST_RENAMED: usize = 16;

pub type Pair<'m, 'a> = (&'m Container<'a>, &'m Container<'a>);

/// Pairs the containers that had persistent folders. One that is renamed is told by those, by its image,
/// or by being the first.
pub fn all<'m, 'a>(before: &'m PodSpec<'a>, now: &'m PodSpec<'a>) -> Vec<Pair<'m, 'a>> {
    let mut unpaired = HashMap::<_, _>::from_iter(now.containers.iter().map(|it| (it.name, it)));
    let (mut pairs, mut gone) = (Vec::new(), Vec::new());
    for old in &before.containers {
        match unpaired.remove(old.name) {
            _ if old.persistent_mounts().next().is_none() => {}
            Some(new) => pairs.push((old, new)),
            None => gone.push(old),
        }
    }
    let staying = pairs.iter().filter(|(old, _)| !old.is_init);
    let mounted = staying.flat_map(|(_, new)| new.persistent_mounts().map(|it| it.source));
    let mounted = BTreeSet::from_iter(mounted);
    let is_first = |pod: &PodSpec, name| pod.containers.first().is_some_and(|it| it.name == name);
    for old in gone.into_iter().take(MOST_RENAMED) {
        let is_sidecar = !is_first(before, old.name)
            && (old.persistent_mounts()).all(|it| mounted.contains(&it.source));
        let is_main = mounted.is_empty() && is_first(before, old.name);
        let likeness = |new: &Container<'a>| {
            let mut folders = new.mounts.keys();
            [
                folders.any(|it| old.mounts.get(it).is_some_and(|it| it.source.is_claim())),
                // Init containers and sidecars share an image such as busybox by chance.
                !old.is_init
                    && !is_sidecar
                    && (is_main && is_first(now, new.name) || old.program() == new.program()),
            ]
        };
        let others = unpaired.values().filter(|new| new.is_init == old.is_init);
        let best = others.map(|new| (likeness(new), new.name)).max();
        let best = best.filter(|(likeness, _)| likeness.contains(&true));
        let renamed = best.and_then(|(_, name)| unpaired.remove(name));
        // An entry without an image only adds to a container that the operator runs anyway.
        let stays = old.image().0.is_empty() && !old.name.is_empty();
        pairs.extend(
            renamed
                .or(stays.then_some(&now.unlisted))
                .map(|new| (old, new)),
        );
    }
    pairs
}
