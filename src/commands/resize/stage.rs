//! Finds out how far an earlier run got, and says what is left to do.

use super::client::{Client, REVISIONS};
use super::handover::{FINALIZER, ORPHAN_FINALIZER, finalizers, holder_of, is_left_as_by_a_resize};
use super::journal::Journal;
use super::report::{Check, ClaimState, Progress};
use super::request::{Object, is_being_deleted};
use crate::cluster::ApiError;
use crate::kinds::Kinds;

pub enum Stage {
    Refused,
    /// The StatefulSet is as it was.
    Intact {
        set: Object,
        has_journal: bool,
    },
    /// An earlier run has begun to replace it.
    Begun {
        journal: Journal,
        is_made_again: bool,
    },
    /// Somebody has deleted it meanwhile, and it or its Pods are still held.
    Abandoned(Journal),
}

const JOURNAL: &str = "journal";

impl Client<'_> {
    /// `set` is the StatefulSet that has the name now, and `all` are the namespace's claims.
    pub(super) async fn stage(
        &self,
        set: Option<&Object>,
        all: &[Object],
        kinds: &Kinds,
    ) -> Result<(Stage, Vec<Check>), ApiError> {
        let refused = |name, why| Ok((Stage::Refused, vec![Check::failed(name, why)]));
        let has_journal = match self.journal().await? {
            None => false,
            Some(None) => {
                let name = self.journal_name();
                let why = format!(
                    "the ConfigMap {name} is in the way, and holds no journal that this version can read"
                );
                return refused(JOURNAL, why);
            }
            Some(Some(journal)) => match self.earlier_run(journal, set).await? {
                Some((stage, check)) => return Ok((stage, vec![check])),
                None => true,
            },
        };
        let Some(set) = set.cloned() else {
            let (name, namespace) = (&self.request.name, &self.request.namespace);
            return refused(
                "StatefulSet",
                format!("there is none named {name} in {namespace}"),
            );
        };
        let checks = self.checks(&set, all, kinds).await?;
        Ok(match checks.iter().any(|check| check.ok == Some(false)) {
            true => (Stage::Refused, checks),
            false => (Stage::Intact { set, has_journal }, checks),
        })
    }

    /// None if that run has changed nothing but claims and its journal.
    async fn earlier_run(
        &self,
        journal: Journal,
        set: Option<&Object>,
    ) -> Result<Option<(Stage, Check)>, ApiError> {
        let old = journal.set();
        let pods = self.pods(&old).await?;
        let has = |finalizer| set.is_some_and(|set| finalizers(set).any(|name| name == finalizer));
        let is_held = has(FINALIZER) || pods.iter().any(|pod| holder_of(pod).is_some());
        let is_left =
            is_left_as_by_a_resize(&old, &pods, &self.named_after(REVISIONS, &old).await?);
        let is_made_again = set.is_some_and(|set| !journal.is_of(set) && !is_being_deleted(set));
        let goes_on = match set {
            _ if is_made_again => true,
            Some(set) if !is_being_deleted(set) && !is_held => return Ok(None),
            Some(set) if !is_being_deleted(set) => true,
            Some(set) if journal.is_of(set) => has(ORPHAN_FINALIZER) || is_left,
            Some(_) => false,
            None => journal.is_deleted && is_left,
        };
        Ok(Some(if !goes_on {
            let stage = if is_held {
                Stage::Abandoned(journal)
            } else {
                Stage::Refused
            };
            (stage, Check::failed(JOURNAL, self.deleted_on_purpose()))
        } else if journal.request != self.request.to_string() {
            let why = format!(
                "another resize is not finished; first run `doorward resize {} --yes`",
                journal.arguments()
            );
            (Stage::Refused, Check::failed(JOURNAL, why))
        } else {
            let detail = "an earlier run has begun to replace the StatefulSet, and kept a copy";
            (
                Stage::Begun {
                    journal,
                    is_made_again,
                },
                Check::passed(JOURNAL, detail),
            )
        }))
    }

    pub(super) fn deleted_on_purpose(&self) -> String {
        format!(
            "the StatefulSet was deleted after this resize began, so it is not made again. If that was meant, drop its copy with \
             `kubectl delete configmap {} -n {}`. If not, apply its manifest, and run this command again",
            self.journal_name(),
            self.request.namespace
        )
    }
}

impl Stage {
    pub fn stateful_set(&self) -> Option<Object> {
        match self {
            Self::Refused => None,
            Self::Intact { set, .. } => Some(set.clone()),
            Self::Begun { journal, .. } | Self::Abandoned(journal) => Some(journal.set()),
        }
    }

    pub fn describe(&self, client: Client, claims: &[Progress]) -> Vec<String> {
        let to_grow = (claims.iter()).filter(|claim| claim.state == ClaimState::ToGrow);
        let mut plan = Vec::from_iter(to_grow.map(|claim| {
            format!(
                "grow the claim {} from {} to {}",
                claim.name, claim.capacity, claim.wanted
            )
        }));
        let wait = (claims.iter().any(Progress::is_pending))
            .then(|| "wait for the volumes, and stop if their driver refuses".to_owned());
        let sizes = (client.request.sizes.iter()).map(|(name, size)| format!("{name} at {size}"));
        let sizes = Vec::from_iter(sizes).join(" and ");
        let journal = client.journal_name();
        match self {
            Self::Refused => return Vec::new(),
            Self::Abandoned(_) => {
                return vec!["let go of the StatefulSet and of its Pods, which keep running".to_owned()];
            }
            Self::Intact { set, .. } if client.request.changes(set).is_empty() => plan.extend(wait),
            Self::Intact { .. } => plan.extend(wait.into_iter().chain([
                format!("keep a copy of the StatefulSet in the ConfigMap {journal}, until it is made again"),
                "delete the StatefulSet alone: its Pods keep running, and its claims stay".to_owned(),
                format!("create it again with {sizes}, and all else as it was"),
            ])),
            Self::Begun { is_made_again, .. } => {
                let first = match is_made_again {
                    true => format!("give the Pods to the StatefulSet that was made again, and delete the ConfigMap {journal}"),
                    false => format!("create the StatefulSet again with {sizes}, and all else as it was"),
                };
                plan.insert(0, first);
                plan.extend(wait);
            }
        }
        plan
    }
}
