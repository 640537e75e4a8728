//! Persistent folders that an update puts somewhere else.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::contents::{Contents, claim_name, contents, is_new_template};
use super::images;
use super::pairs::Pair;
use super::pods::{Container, Mount, PodSpec, Source, shown};
use crate::kinds::Outcome;
use crate::object::field::FieldPath;
use crate::rules::Subject;
use crate::rules::finding::{Finding, Findings};
use crate::text::{first_few, quoted};

/// Each costs a search through the other mounts, so no more are looked at.
const MOST_MOVED: usize = 64;

/// A folder that was on a claim, and no longer leads to the same files.
struct Move<'m, 'a> {
    old: &'m Mount<'a>,
    before: &'m Container<'a>,
    now: &'m Container<'a>,
    /// The folder lies on this today.
    new: Option<&'m Mount<'a>>,
}

pub fn check(subject: &Subject, pods: [&PodSpec; 2], pairs: &[Pair], findings: &mut Findings) {
    let moves = pairs.iter().flat_map(|&(before, now)| {
        before.persistent_mounts().map(move |old| Move {
            old,
            before,
            now,
            new: now.mount_of(&old.path),
        })
    });
    let moves = moves.filter(|it| !it.stays(subject) && !it.is_left_to_others(pods));
    let mut to_other_volumes = BTreeMap::<_, Vec<_>>::new();
    for mut one in moves
        .take(MOST_MOVED)
        .filter(|it| !it.is_of_a_helper(subject, pods[0]))
    {
        match one.within_its_claim(subject) {
            Some(finding) => findings.push(finding),
            None => {
                one.new = one.new.or_else(|| one.added_claim());
                let sources = (one.old.source, one.new.map(|it| it.source));
                to_other_volumes.entry(sources).or_default().push(one);
            }
        }
    }
    let refusals = to_other_volumes.values();
    findings.extend(refusals.filter_map(|moves| leaving_its_claim(subject, pods, moves)));
}

impl<'m, 'a> Move<'m, 'a> {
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
    fn is_left_to_others(&self, [before, now]: [&PodSpec; 2]) -> bool {
        let Source::Template(name) = self.old.source else {
            return self.before.is_operators() && self.new.is_none();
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

    /// An init container only prepares a claim that another container mounts, and that one speaks for it.
    fn is_of_a_helper(&self, subject: &Subject, before: &PodSpec) -> bool {
        let servers = before.containers.iter().filter(|it| !it.is_init);
        let mut mounts = servers.flat_map(Container::persistent_mounts);
        self.before.is_init && mounts.any(|it| self.is_on_its_claim(subject, it))
    }

    fn is_added(&self, mount: &Mount) -> bool {
        let old = self.before.mounts.get(&mount.path);
        old.is_none_or(|old| old.source != mount.source || old.sub_path != mount.sub_path)
    }

    /// Gives a claim that the container did not have, which may be the folder's under another path.
    fn added_claim(&self) -> Option<&'m Mount<'a>> {
        let had = BTreeSet::from_iter(self.before.mounts.values().map(|it| it.source));
        let mut mounts = self.now.persistent_mounts();
        mounts.find(|it| !had.contains(&it.source) && !self.before.mounts.contains_key(&it.path))
    }

    /// Gives the claim's only new mount, if this is the only one that it has lost and no data is known to be here.
    fn replacement(&self) -> Option<&'m Mount<'a>> {
        let only_in = |own: &'m Container<'a>, other: &Container| {
            let all = own
                .mounts
                .values()
                .filter(|it| it.source == self.old.source);
            let mut all = all.filter(|it| !other.mounts.contains_key(&it.path));
            all.next().filter(|_| all.next().is_none())
        };
        let is_data =
            || images::data_folder(self.now).is_some_and(|it| it.starts_with(&self.old.path));
        only_in(self.before, self.now).filter(|_| !is_data())?;
        only_in(self.now, self.before)
    }

    /// Words a change of `subPath` or `mountPath`, which real upgrades make on purpose.
    fn within_its_claim(&self, subject: &Subject) -> Option<Finding> {
        let (folder, claim) = (&self.old.path, self.old.source.title());
        let (files, container) = (self.old.in_volume(folder)?, quoted(self.now.name));
        let own = || {
            self.now
                .mounts
                .values()
                .filter(|it| self.is_on_its_claim(subject, it))
        };
        let (mount, what) = match self.new {
            Some(new) if self.is_on_its_claim(subject, new) => {
                let key = if new.path == *folder {
                    "subPath"
                } else {
                    "mountPath"
                };
                let (folder, shows) = (shown(folder), shown(&new.in_volume(folder)?));
                (
                    new,
                    format!(
                        "the {key} changes, so {folder} in the container {container} now shows the folder {shows} of {claim}"
                    ),
                )
            }
            Some(new) if self.is_added(new) => return None,
            _ => {
                let shows_them = |it: &Mount| it.in_container(&files).is_some();
                let shows_a_part = |it: &Mount| {
                    it.in_volume(&it.path)
                        .is_some_and(|it| it.starts_with(&files))
                };
                let new =
                    own().find(|it| self.is_added(it) && (shows_them(it) || shows_a_part(it)));
                let new = new.or_else(|| self.replacement())?;
                let paths = [folder, &new.path].map(|it| shown(it)).join(" to ");
                (
                    new,
                    format!(
                        "the mountPath of {claim} changes from {paths} in the container {container}"
                    ),
                )
            }
        };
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
    let place = match first.before.is_operators() {
        true => format!(
            "the volume {}",
            quoted(&first.old.path.file_name()?.to_string_lossy())
        ),
        false => format!(
            "{} in the container {}",
            first_few(&folders, 3),
            quoted(first.before.name)
        ),
    };
    let claim = from.title();
    let what = format!(
        "{place} {} on {claim}, and would now be on {}",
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
    let containers = BTreeSet::from_iter(moves.iter().map(|it| it.before.name));
    let change = (from, to, &folders, containers);
    Some(Finding::error(first.field(), problem, fix).acceptable(subject, change))
}
