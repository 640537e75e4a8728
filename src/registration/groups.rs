//! Which kinds share an entry.
//!
//! The API server evaluates every condition of each entry whose `rules` match, and converts the
//! object anew for each such entry. So a write meets one entry, and that holds little for other kinds.

use std::collections::BTreeMap;

use super::writes::MatchedWrites;
use crate::kinds::Kind;
use crate::rules::Operation;

/// Twice the length takes over twice as long to compile, so kinds with a longer condition are split.
pub const USUAL_CONDITION: usize = 10_000;
/// A single kind's condition may be this long. Past that, it gets a coarser one.
pub const LONGEST_CONDITION: usize = 30_000;

pub const PODS: &str = "pods";
pub const POD_UPDATES: &str = "pod-updates";

/// Sorts `members` by the name of their group. The group without a name comes first.
pub fn groups<T>(
    members: impl IntoIterator<Item = T>,
    name_of: impl Fn(&T) -> &'static str,
) -> BTreeMap<&'static str, Vec<T>> {
    let mut named = BTreeMap::<_, Vec<T>>::new();
    for member in members {
        named.entry(name_of(&member)).or_default().push(member);
    }
    named
}

/// Halves `members` until the conditions that `build` makes for each part are short.
pub fn in_parts<T, U>(members: &[T], build: &dyn Fn(&[T]) -> (usize, U)) -> Vec<U> {
    match build(members) {
        (length, _) if length > USUAL_CONDITION && members.len() > 1 => {
            let halves = members.chunks(members.len().div_ceil(2));
            halves.flat_map(|half| in_parts(half, build)).collect()
        }
        (_, built) => vec![built],
    }
}

pub fn for_checks(writes: &MatchedWrites) -> &'static str {
    let kind = writes.kind;
    match &*kind.name {
        _ if kind.is_listed() => "listed",
        _ if !kind.is_built_in() && kind.is_declared => "targets",
        _ if !kind.is_built_in() => "custom",
        "StatefulSet" => "",
        "Pod" => of_pods(writes.operation),
        "PersistentVolumeClaim" => "claims",
        _ if kind.is_declared => "built-in-targets",
        "CronJob" => "cron-jobs",
        _ if kind.is_target => "workloads",
        _ => "others",
    }
}

pub fn for_deletions(writes: &MatchedWrites) -> &'static str {
    match (writes.label, writes.kind.is_made_by_controllers()) {
        _ if !writes.subresource.is_empty() => "scale",
        (Some(_), true) => "protected",
        (Some(_), false) => "protected-custom",
        (None, true) => "",
        (None, false) => "custom",
    }
}

/// An entry without conditions is much the cheapest, so some creates have one of their own.
pub fn for_additions(writes: &MatchedWrites) -> &'static str {
    match (&*writes.kind.group, &*writes.kind.name, writes.operation) {
        ("", "Pod", operation) => of_pods(operation),
        ("apps", "StatefulSet", Operation::Update) => "statefulset-updates",
        ("apps", "StatefulSet", _) => "statefulsets",
        _ => "",
    }
}

pub fn for_guards(kind: &Kind) -> &'static str {
    match kind.is_declared {
        _ if kind.is("", "Pod") => PODS,
        true => "targets",
        false if kind.is_made_by_controllers() => "",
        false => "custom",
    }
}

fn of_pods(operation: Operation) -> &'static str {
    match operation {
        Operation::Update => POD_UPDATES,
        Operation::Create | Operation::Delete => PODS,
    }
}
