//! Which volume each claim is to get. Nothing here does I/O.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::claim::{NamespacePhase, is_restored};
use crate::cluster::Object;
use crate::commands::trash::describe;
use crate::object::metadata::{name_of, uid_of};
use crate::rules::volumes::is_deleted_by_design;
use crate::trash::{Volume, volume_name};

#[derive(Default)]
pub struct Request {
    pub claim: Option<String>,
    pub volume: Option<String>,
    pub new_name: Option<String>,
}

pub enum Choice<'a> {
    Restore(&'a Volume),
    /// The claim already has the volume of this name.
    Done(&'a str),
    Refused(String),
}

/// The volumes and claims of one namespace.
#[derive(Clone, Copy)]
struct Namespace<'a> {
    volumes: &'a [Volume],
    claims: &'a [Object],
    phase: NamespacePhase,
    now: Timestamp,
}

impl Request {
    /// Gives a choice for each name that a claim is to have.
    pub fn choose<'a>(
        &self,
        volumes: &'a [Volume],
        claims: &'a [Object],
        phase: NamespacePhase,
        now: Timestamp,
    ) -> BTreeMap<String, Choice<'a>> {
        let namespace = Namespace {
            volumes,
            claims,
            phase,
            now,
        };
        let named = volumes
            .iter()
            .find(|it| Some(&it.name) == self.volume.as_ref());
        let deleted = match (&self.claim, &self.volume) {
            (Some(claim), _) => vec![claim.as_str()],
            (None, Some(_)) => Vec::from_iter(named.map(wanted_name)),
            (None, None) => namespace.deleted_claims().collect(),
        };
        let choose = |deleted: &str| {
            let name = self.new_name.as_deref().unwrap_or(deleted);
            (name.to_owned(), self.choose_for(deleted, name, namespace))
        };
        deleted.into_iter().map(choose).collect()
    }

    fn choose_for<'a>(&self, deleted: &str, name: &str, namespace: Namespace<'a>) -> Choice<'a> {
        let is_named = |volume: &str| self.volume.as_ref().is_none_or(|it| it == volume);
        let unfinished = |volume: &Volume| {
            let command = volume.listing().restore_command();
            Choice::Refused(format!(
                "another restore is unfinished; first run `{command} --yes`"
            ))
        };
        let is_begun = |volume: &&Volume| volume.journal().is_some_and(|it| it.claim == name);
        let begun = namespace.volumes.iter().filter(is_begun);
        if let Some(volume) = begun.max_by_key(|it| is_named(&it.name)) {
            return if is_named(&volume.name) {
                Choice::Restore(volume)
            } else {
                unfinished(volume)
            };
        }
        let found = Vec::from_iter(namespace.restorable().filter(|it| match &self.volume {
            Some(volume) => it.name == *volume,
            None => it.origin().name == deleted,
        }));
        let (live, is_beside) = (namespace.claim(name), name != deleted);
        if let Some(claim) = live.filter(|it| !namespace.phase.is_leaving(it)) {
            // The volume that a restore displaced has the same name, and must not come back by itself.
            let is_done = match self.volume {
                Some(_) => found.is_empty() && is_named(volume_name(claim)),
                None => is_restored(claim) && (found.is_empty() || !is_beside),
            };
            let is_bound = namespace
                .volumes
                .iter()
                .any(|it| it.claim_ref.uid == uid_of(claim));
            if is_done && is_bound {
                return Choice::Done(volume_name(claim));
            }
        }
        Choice::Refused(match (&found[..], &self.volume) {
            _ if is_beside && live.is_some() => "a claim of this name exists; give --as another name".to_owned(),
            ([volume], _) if volume.journal().is_some() => return unfinished(volume),
            ([volume], _) if is_beside && namespace.claim_of(volume).is_some() => {
                "its claim is Terminating, and Pods may still use the volume; restore that claim without --as".to_owned()
            }
            ([volume], _) => return Choice::Restore(volume),
            ([], Some(volume)) => format!("{volume} is not the volume of a deleted claim in this namespace; `doorward trash` lists those"),
            ([], None) => format!("no volume is left of a deleted claim named {deleted}; `doorward trash` lists those that are"),
            (several, _) => {
                let each = several.iter().map(|it| describe(&it.listing(), namespace.now));
                format!("it has had {} volumes; choose one with --volume: {}", several.len(), Vec::from_iter(each).join(", "))
            }
        })
    }
}

impl<'a> Namespace<'a> {
    fn claim(self, name: &str) -> Option<&'a Object> {
        self.claims.iter().find(|claim| name_of(claim) == name)
    }

    fn claim_of(self, volume: &Volume) -> Option<&'a Object> {
        self.claims
            .iter()
            .find(|claim| uid_of(claim) == volume.claim_ref.uid)
    }

    /// The volumes whose claims are gone or going, and those that are being restored.
    fn restorable(self) -> impl Iterator<Item = &'a Volume> {
        self.volumes.iter().filter(move |volume| {
            let is_left = self
                .claim_of(volume)
                .is_none_or(|it| self.phase.is_leaving(it));
            volume.has_its_disk()
                && (volume.journal().is_some() || is_left && !volume.claim_ref.uid.is_empty())
        })
    }

    /// Such a volume may have been left on purpose, long ago. So it displaces no claim unasked.
    fn is_retained_by_user(self, volume: &Volume) -> bool {
        volume.is_retained() && volume.valid_record().is_none() && self.claim_of(volume).is_none()
    }

    /// Those that are already restored count, so that the same command again says that it is done.
    fn deleted_claims(self) -> impl Iterator<Item = &'a str> {
        let is_missed = move |volume: &&Volume| match self.claim_of(volume) {
            Some(claim) => !is_deleted_by_design(claim),
            None => {
                !self.is_retained_by_user(volume) || self.claim(&volume.claim_ref.name).is_none()
            }
        };
        let restored = self.claims.iter().filter(|claim| is_restored(claim));
        self.restorable()
            .filter(is_missed)
            .map(wanted_name)
            .chain(restored.map(name_of))
    }
}

/// That is the name of its claim, or the one that an unfinished restore has reserved it for.
fn wanted_name(volume: &Volume) -> &str {
    &volume.claim_ref.name
}
