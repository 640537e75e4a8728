//! Whether the claim that a folder moves to is surely empty.

use super::pods::{Container, PodSpec, Source};
use crate::rules::Subject;
use crate::rules::facts::StorageClass;
use crate::rules::volumes::StoredClaim;

/// An older claim may have been filled by a Pod that is gone.
const NEW_FOR: jiff::SignedDuration = jiff::SignedDuration::from_hours(1);

/// Gives the name of the PersistentVolumeClaim that the first Pod gets, if that is known.
pub fn claim_name(subject: &Subject, source: Source) -> Option<String> {
    match source {
        Source::Claim(name) => Some(name.to_owned()),
        Source::Template(name) if subject.kind.name == "StatefulSet" => {
            Some(format!("{name}-{}-0", subject.name()))
        }
        _ => None,
    }
}

pub fn is_new_template(source: Source, before: &PodSpec) -> bool {
    matches!(source, Source::Template(name) if !before.templates.contains_key(name))
}

pub enum Contents {
    /// This holds the reason.
    Empty(&'static str),
    Unknown,
    /// The old claim does not exist, as when a typo in its name is mended.
    Irrelevant,
}

pub fn contents(
    subject: &Subject,
    [before, now]: [&PodSpec; 2],
    from: Source,
    to: Source,
) -> Contents {
    let has_source = matches!(to, Source::Template(name) if now.templates.get(name).is_some_and(|it| it.has_source));
    let mounts =
        |container: &Container, source| container.mounts.values().any(|it| it.source == source);
    let may_copy =
        |it: &Container| it.is_init && !it.is_operators() && mounts(it, from) && mounts(it, to);
    let may_be_filled = has_source || now.containers.iter().any(may_copy);
    let (facts, namespace) = (subject.facts, subject.namespace);
    let look_up = |source| {
        facts
            .get::<StoredClaim>(namespace, &claim_name(subject, source)?)
            .ok()
    };
    let (old, new) = match (look_up(from), look_up(to)) {
        _ if may_be_filled => return Contents::Unknown,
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
    let is_unused = || new.is_used(facts, namespace) == Ok(false);
    let is_empty = new.has_no_source
        && !is_from_a_pool()
        && (!new.is_bound() || new.created.is_some_and(is_recent) && is_unused());
    match is_empty {
        true => Contents::Empty("is new and has no dataSource"),
        false => Contents::Unknown,
    }
}
