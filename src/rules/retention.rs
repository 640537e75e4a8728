//! Says which volumes a change or a deletion takes, and whether their data could be brought back.

use std::sync::Arc;
use std::time::Duration;

use super::commands::Commands;
use super::facts::{Need, StorageClass, StoredVolume, Unavailable};
use super::subject::Subject;
use super::volumes::StoredClaim;
use crate::object::quantity::Quantity;
use crate::text::{first_few, short_duration};

const NOT_HELD: &str = "the trash would not hold the data, so it goes for good";
const MOST_NAMES: usize = 3;
/// The volumes of further claims are taken to be as those claims are.
const MOST_LOOKUPS: usize = 16;

#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
enum Fate {
    Lost,
    Held(Duration),
    Retained,
}

pub fn needs() -> [Need; 3] {
    [
        Need::of::<StoredClaim>(),
        Need::of::<StoredVolume>(),
        Need::of::<StorageClass>(),
    ]
}

/// Such as "data-db-0, data-db-1 (2Gi)".
pub fn listed(claims: &[Arc<StoredClaim>]) -> String {
    let sizes = claims.iter().map(|claim| claim.storage.largest);
    let names = first_few(claims.iter().map(|claim| &claim.name), MOST_NAMES);
    format!("{names} ({})", sizes.fold(Quantity::ZERO, Quantity::plus))
}

/// Says what would become of the data if these claims were deleted.
/// If none can be seen, it goes by their `class`.
pub fn outlook(subject: &Subject, claims: &[Arc<StoredClaim>], class: Option<&str>) -> String {
    if claims.is_empty() {
        return outlook_by_policy(subject, class);
    }
    let fates = claims.iter().enumerate();
    let fates = Vec::from_iter(fates.map(|(index, it)| fate(subject, it, index < MOST_LOOKUPS)));
    let only = claims.first().filter(|_| claims.len() == 1);
    let namespace = claims.first().map(|claim| &*claim.namespace);
    let namespace = namespace.filter(|first| claims.iter().all(|it| it.namespace == *first));
    let commands = Commands::in_namespace(namespace.unwrap_or_default());
    let restore = commands.restore(only.map(|claim| &*claim.name));
    let lost = claims
        .iter()
        .zip(&fates)
        .filter(|(_, fate)| **fate == Fate::Lost);
    let lost = Vec::from_iter(lost.map(|(claim, _)| &claim.name));
    let rest = fates.iter().filter(|fate| **fate != Fate::Lost).min();
    let (data, start) = match lost.is_empty() {
        true => ("the data", String::new()),
        false => (
            "the rest",
            format!("{} would go for good; ", first_few(lost, MOST_NAMES)),
        ),
    };
    match rest {
        None | Some(Fate::Lost) => NOT_HELD.to_owned(),
        Some(Fate::Held(time)) => format!(
            "{start}the trash would hold {data} for {}, and `{restore}` brings it back",
            short_duration(*time)
        ),
        Some(Fate::Retained) => {
            format!("{start}the reclaim policy Retain keeps {data}, and `{restore}` brings it back")
        }
    }
}

fn outlook_by_policy(subject: &Subject, class: Option<&str>) -> String {
    let trash = subject.trash;
    let may_be_excepted = class.is_none() && !trash.except_classes.is_empty()
        || subject.namespace.is_empty() && !trash.except_namespaces.is_empty();
    let unless = match may_be_excepted {
        true => ", unless the policy leaves it out",
        false => "",
    };
    match trash.covers(class.unwrap_or_default(), subject.namespace) {
        true => format!(
            "doorward's trash would hold the data for at most {}{unless}",
            short_duration(trash.longest())
        ),
        false => NOT_HELD.to_owned(),
    }
}

fn fate(subject: &Subject, claim: &StoredClaim, looks_up: bool) -> Fate {
    let volume = match looks_up {
        true => subject.facts.get::<StoredVolume>("", &claim.volume),
        false => Ok(None),
    };
    let class = claim.class();
    let is_fixed_pool = || {
        subject
            .facts
            .peek::<StorageClass>("", class)
            .is_some_and(|it| it.is_fixed_pool)
    };
    let created = match volume {
        // The rights to read and to patch volumes come together.
        Err(Unavailable::Forbidden { .. }) => return Fate::Lost,
        Ok(Some(volume)) if volume.is_retained => return Fate::Retained,
        Ok(Some(volume)) if volume.is_being_deleted => return Fate::Lost,
        _ if !subject.trash.covers(class, &claim.namespace) || is_fixed_pool() => {
            return Fate::Lost;
        }
        Ok(Some(volume)) => volume.created,
        _ => claim.created,
    };
    let age = subject.now.duration_since(created.unwrap_or(subject.now));
    Fate::Held(
        subject
            .trash
            .time_to_hold(age.try_into().unwrap_or_default()),
    )
}
