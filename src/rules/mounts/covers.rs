//! Volumes that an update mounts inside a persistent folder, and that so hide what the claim holds there.

use std::cell::LazyCell;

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
    let is_data = |it: &Mount| data.iter().any(|folder| folder.starts_with(&it.path));
    let may_hide =
        |it: &&Mount| it.source.is_claim() && !it.is_read_only || it.source.starts_empty();
    let added = (now.mounts.values()).filter(|it| !before.mounts.contains_key(&it.path));
    let covers = added.filter(may_hide).filter_map(|new| {
        let old = before.mount_of(&new.path).filter(|it| it.source.is_claim() && !it.is_read_only)?;
        now.mounts.get(&old.path).filter(|it| it.source == old.source)?;
        let (files, is_claim) = (old.in_volume(&new.path)?, new.source.is_claim());
        let is_sure = !is_claim && is_data(new);
        let mut steps = new.path.strip_prefix(&old.path).ok()?.iter();
        let is_scratch = steps.any(|step| SCRATCH_NAMES.iter().any(|it| step.to_string_lossy().trim_start_matches('.') == *it));
        if new.source == old.source && new.in_volume(&new.path)? == files || !is_claim && !is_sure && is_scratch {
            return None;
        }
        let (hidden, fix) = match (is_claim, is_sure) {
            (true, _) => ("any old files", "if there are any, copy them first"),
            (_, true) => ("the image's data", "take that mount out"),
            _ => ("any old files", "take that mount out, unless they may be lost with each Pod"),
        };
        let problem = format!(
            "{} is newly mounted at {} in the container {}, and hides {hidden} in the folder {} of {}",
            new.source.title(), shown(&new.path), quoted(now.name), shown(&files), old.source.title()
        );
        let finding = Finding::error(now.field_of(new), problem, fix).refusing_if(is_sure);
        Some(finding.acceptable(subject, (old.source, new.source, shown(&new.path), now.name)))
    });
    covers.collect()
}
