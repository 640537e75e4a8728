//! Persistent folders that an update puts somewhere else.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use super::pods::{Container, Mount, PodSpec, Source, shown};
use crate::kinds::Outcome;
use crate::object::field::FieldPath;
use crate::rules::Subject;
use crate::rules::facts::{PodClaims, StorageClass};
use crate::rules::finding::{Finding, Findings};
use crate::rules::volumes::StoredClaim;
use crate::text::{first_few, quoted};

/// Each of these costs a search through the other containers or mounts, so no more are looked at.
const MOST_RENAMED: usize = 16;
const MOST_MOVED: usize = 64;
/// An older claim may have been filled by a Pod that is gone.
const NEW_FOR: jiff::SignedDuration = jiff::SignedDuration::from_hours(1);

/// A folder that was on a claim, and no longer leads to the same files.
struct Move<'m, 'a> {
    old: &'m Mount<'a>,
    before: &'m Container<'a>,
    now: &'m Container<'a>,
    /// The folder lies on this today.
    new: Option<&'m Mount<'a>>,
}

pub fn check(subject: &Subject, before: &PodSpec, now: &PodSpec, findings: &mut Findings) {
    let moves = pairs(before, now).into_iter().flat_map(|(old, new)| {
        old.persistent_mounts().map(move |mount| Move {
            old: mount,
            before: old,
            now: new,
            new: new.mount_of(&mount.path),
        })
    });
    let moves = moves.filter(|it| !it.stays(subject) && !it.is_left_to_others(before, now));
    let mut to_other_volumes = BTreeMap::<_, Vec<_>>::new();
    for one in moves.take(MOST_MOVED) {
        match one.within_its_claim(subject) {
            _ if one.is_of_a_helper(subject, before, now) => {}
            Some(finding) => findings.push(finding),
            None => {
                let sources = (one.old.source, one.new.map(|it| it.source));
                to_other_volumes.entry(sources).or_default().push(one);
            }
        }
    }
    let refusals = to_other_volumes.values();
    findings.extend(refusals.filter_map(|moves| leaving_its_claim(subject, [before, now], moves)));
}

/// Pairs containers by their names. One that is renamed is told by its image, its folders or its position.
fn pairs<'m, 'a>(
    before: &'m PodSpec<'a>,
    now: &'m PodSpec<'a>,
) -> Vec<(&'m Container<'a>, &'m Container<'a>)> {
    let mut unpaired = HashMap::<_, _>::from_iter(now.containers.iter().map(|it| (it.name, it)));
    let (mut pairs, mut gone) = (Vec::new(), Vec::new());
    for old in &before.containers {
        match unpaired.remove(old.name) {
            Some(new) => pairs.push((old, new)),
            None => gone.extend(old.persistent_mounts().next().map(|_| old)),
        }
    }
    for old in gone.into_iter().take(MOST_RENAMED) {
        let likeness = |new: &Container| {
            let mut folders = old.persistent_mounts().take(MOST_MOVED);
            [
                folders.any(|it| new.mounts.contains_key(&it.path)),
                repository(old) == repository(new),
                old.field == new.field && new.field.as_str().ends_with("containers[0]"),
            ]
        };
        let others = unpaired.values().filter(|new| new.is_init == old.is_init);
        let best = others.map(|new| (likeness(new), new.name)).max();
        let best = best.filter(|(likeness, _)| likeness.contains(&true));
        pairs.extend(best.and_then(|(_, name)| Some((old, unpaired.remove(name)?))));
    }
    pairs
}

fn repository<'a>(container: &'a Container) -> &'a str {
    super::images::repository_and_tag(container.value.get("image").text()).0
}

/// Gives the name of the PersistentVolumeClaim that the first Pod gets, if that is known.
fn claim_name(subject: &Subject, source: Source) -> Option<String> {
    match source {
        Source::Claim(name) => Some(name.to_owned()),
        Source::Template(name) if subject.kind.name == "StatefulSet" => {
            Some(format!("{name}-{}-0", subject.name()))
        }
        _ => None,
    }
}

fn is_new_template(source: Source, before: &PodSpec) -> bool {
    matches!(source, Source::Template(name) if !before.templates.contains_key(name))
}

impl Move<'_, '_> {
    fn is_on_its_claim(&self, subject: &Subject, mount: &Mount) -> bool {
        let is_named_alike = |name| claim_name(subject, mount.source) == Some(name);
        mount.source == self.old.source
            || claim_name(subject, self.old.source).is_some_and(is_named_alike)
    }

    fn stays(&self, subject: &Subject) -> bool {
        let folder = &self.old.path;
        self.new.is_some_and(|new| {
            self.is_on_its_claim(subject, new)
                && new.in_volume(folder) == self.old.in_volume(folder)
        })
    }

    /// `volume-claims` judges a template that goes or is renamed, and an operator may mount one by itself.
    fn is_left_to_others(&self, before: &PodSpec, now: &PodSpec) -> bool {
        let Source::Template(name) = self.old.source else {
            return false;
        };
        let Some(on_removal) = before.templates.get(name).map(|it| it.on_removal) else {
            return false;
        };
        let is_renamed = self
            .new
            .is_some_and(|it| is_new_template(it.source, before));
        let is_judged =
            !now.templates.contains_key(name) && (is_renamed || on_removal.loses_data());
        let is_unknown = self.new.is_none_or(|it| it.source == Source::Other);
        is_judged || on_removal == Outcome::Harmless || is_unknown && !now.is_complete
    }

    /// An init container, or a sidecar that lets go of a claim, moves no data while another container keeps that.
    fn is_of_a_helper(&self, subject: &Subject, before: &PodSpec, now: &PodSpec) -> bool {
        let is_first = before.containers.first().map(|it| it.name) == Some(self.before.name);
        let mounts_it = |container: &&Container| {
            let mut mounts = container.persistent_mounts();
            !container.is_init && mounts.any(|it| self.is_on_its_claim(subject, it))
        };
        match self.before.is_init {
            true => before.containers.iter().any(|it| mounts_it(&it)),
            false => {
                let keepers = Vec::from_iter(now.containers.iter().filter(mounts_it));
                let lets_go = keepers.iter().all(|it| it.name != self.now.name);
                !is_first && self.new.is_none() && lets_go && !keepers.is_empty()
            }
        }
    }

    /// Words a change of `subPath` or `mountPath`, which real upgrades make on purpose.
    fn within_its_claim(&self, subject: &Subject) -> Option<Finding> {
        let (folder, claim) = (&self.old.path, self.old.source.title());
        let own = || {
            let mounts = self.now.mounts.values();
            mounts.filter(|it| self.is_on_its_claim(subject, it))
        };
        let is_added = |mount: &&Mount| {
            let old = self.before.mounts.get(&mount.path);
            old.is_none_or(|old| old.source != self.old.source || old.sub_path != mount.sub_path)
        };
        let container = quoted(self.now.name);
        let (mount, what) = match self.new {
            Some(new) if self.is_on_its_claim(subject, new) => (
                new,
                format!(
                    "the subPath changes, so {} in the container {container} now shows the folder {} of {claim}",
                    shown(folder),
                    shown(&new.in_volume(folder)?)
                ),
            ),
            Some(_) => return None,
            None => {
                let new = own().find(is_added)?;
                let paths = [folder, &new.path].map(|it| shown(it)).join(" to ");
                let what = format!(
                    "the mountPath of {claim} changes from {paths} in the container {container}"
                );
                (new, what)
            }
        };
        let files = self.old.in_volume(folder)?;
        let place = match own().find_map(|it| it.in_container(&files)) {
            Some(path) => format!("at {}", shown(&path)),
            None if files == Path::new("/") => "at the top of that claim".to_owned(),
            None => format!("in the folder {} of that claim", shown(&files)),
        };
        Some(Finding::warning(
            self.now.field_of(mount),
            format!("{what}, and the old files are {place}"),
            "unless the program looks for them there, move them or undo it",
        ))
    }

    fn field(&self) -> FieldPath {
        match self.new {
            Some(mount) => self.now.field_of(mount),
            None => self.now.field.clone().field("volumeMounts"),
        }
    }
}

/// All of `moves` lead from one claim to the same source.
fn leaving_its_claim(subject: &Subject, pods: [&PodSpec; 2], moves: &[Move]) -> Option<Finding> {
    let first = moves.first()?;
    let (from, to) = (first.old.source, first.new.map(|it| it.source));
    let folders = BTreeSet::from_iter(moves.iter().map(|it| shown(&it.old.path)));
    let (claim, container) = (from.title(), quoted(first.now.name));
    let what = format!(
        "{} in the container {container} {} on {claim}, and would now be on {}",
        first_few(&folders, 3),
        if folders.len() == 1 { "was" } else { "were" },
        to.map_or("no volume".to_owned(), Source::title),
    );
    let (problem, fix) = match to {
        None | Some(Source::Scratch(_)) => (
            format!("{what}, so the Pods would start without their data, and lose what they write"),
            "mount that claim there again",
        ),
        Some(to) => match contents(subject, pods, from, to) {
            Contents::Irrelevant => return None,
            Contents::Empty(why) => (
                format!("{what}, which {why}, so the Pods would start on an empty disk"),
                "name the old claim again, or give the new one the old as its dataSource",
            ),
            Contents::Unknown => {
                return Some(Finding::warning(
                    first.field(),
                    format!("{what}, while the old files stay on {claim}"),
                    "make sure that they have been copied before that is deleted",
                ));
            }
        },
    };
    Some(Finding::error(first.field(), problem, fix).acceptable(subject, (from, to, &folders)))
}

enum Contents {
    /// This holds the reason.
    Empty(&'static str),
    Unknown,
    /// The old claim does not exist, as when a typo in its name is mended.
    Irrelevant,
}

fn contents(subject: &Subject, [before, now]: [&PodSpec; 2], from: Source, to: Source) -> Contents {
    let has_source = matches!(to, Source::Template(name) if now.templates.get(name).is_some_and(|it| it.has_source));
    let (facts, namespace) = (subject.facts, subject.namespace);
    let look_up = |source| {
        facts
            .get::<StoredClaim>(namespace, &claim_name(subject, source)?)
            .ok()
    };
    let (old, new) = match (look_up(from), look_up(to)) {
        (_, None | Some(None)) if has_source => return Contents::Unknown,
        (_, None | Some(None)) if is_new_template(to, before) => return Contents::Empty("is new"),
        (_, None) => return Contents::Unknown,
        (_, Some(None)) => return Contents::Empty("does not exist"),
        (Some(None), Some(Some(_))) => return Contents::Irrelevant,
        (old, Some(Some(new))) => (old.flatten(), new),
    };
    let is_from_a_pool = || {
        let class = facts.peek::<StorageClass>("", new.class());
        class.is_some_and(|class| class.is_fixed_pool)
    };
    // Going back to an earlier claim is no start on a new one.
    let is_recent = |made| {
        subject.now.duration_since(made) < NEW_FOR && old.iter().all(|it| it.created <= Some(made))
    };
    let is_unused = || {
        let pods = facts.list::<PodClaims>(namespace);
        pods.is_ok_and(|pods| !pods.iter().any(|pod| pod.0.contains(&new.name)))
    };
    let is_empty = new.has_no_source
        && !is_from_a_pool()
        && (!new.is_bound() || new.created.is_some_and(is_recent) && is_unused());
    match is_empty {
        true => Contents::Empty("is new and has no dataSource"),
        false => Contents::Unknown,
    }
}
