//! Volumes that an update mounts inside a persistent folder, and that so hide what the claim holds there.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use super::images;
use super::pods::{Container, Mount, shown};
use crate::rules::Subject;
use crate::rules::finding::Finding;
use crate::text::quoted;

/// A folder with one of these names is put on an emptyDir on purpose.
const SCRATCH_NAMES: [&str; 8] = [
    "tmp", "temp", "cache", "caches", "log", "logs", "run", "sockets",
];

pub fn check(subject: &Subject, before: &Container, now: &Container) -> Vec<Finding> {
    let data = LazyCell::new(|| images::data_folder(now));
    let findings = now.mounts.values().filter_map(|new| {
        let (old, files) = hidden_by(new, before, now)?;
        let is_data = || data.iter().any(|folder| folder.starts_with(&new.path));
        let (is_sure, fix) = match new.source.is_claim() {
            true => (false, "if there are any, copy them first"),
            false if is_data() => (true, "take that mount out"),
            false if is_scratch(new.path.strip_prefix(&old.path).ok()?) => return None,
            false => (false, "take that mount out, unless they may be lost"),
        };
        let hidden = if is_sure { "the image's data" } else { "any old files" };
        let (volume, folder) = (new.source.title(), shown(&new.path));
        let problem = format!(
            "{volume} is newly mounted at {folder} in the container {}, and hides {hidden} in the folder {} of {}",
            quoted(now.name),
            shown(&files),
            old.source.title()
        );
        let finding = Finding::error(now.field_of(new), problem, fix).refusing_if(is_sure);
        Some(finding.acceptable(subject, (old.source, new.source, folder, now.name)))
    });
    findings.collect()
}

/// Gives the mount of a claim that stays around `new`, and the folder of that claim which no longer shows.
fn hidden_by<'m, 'a>(
    new: &Mount,
    before: &'m Container<'a>,
    now: &Container,
) -> Option<(&'m Mount<'a>, PathBuf)> {
    if !new.is_persistent() && !new.source.starts_empty() {
        return None;
    }
    let old = before.mount_of(&new.path)?;
    let stays = now.mounts.get(&old.path)?.source == old.source;
    let files = old.in_volume(&new.path)?;
    let shows_them = new.source == old.source && new.in_volume(&new.path)? == files;
    (old.is_persistent() && old.path != new.path && stays && !shows_them).then_some((old, files))
}

fn is_scratch(folder: &Path) -> bool {
    let mut names = folder.iter().filter_map(|name| name.to_str());
    names.any(|name| SCRATCH_NAMES.contains(&name.trim_start_matches('.')))
}
