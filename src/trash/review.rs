//! Answers the reviews that the trash's entries send.
//!
//! Anybody who can reach doorward can make up a review. So one only names a volume to look at.

use std::sync::Arc;
use std::time::Instant;

use tokio::time::timeout_at;

use super::events::{to_namesake, warn_namesake};
use super::keeper::Keeper;
use super::store::{Volumes, may_hold};
use super::volume::{Listing, State, Volume};
use crate::admission::{Request, Verdict};
use crate::object::field::FieldPath;
use crate::object::metadata::uid_of;
use crate::object::names::is_dns_subdomain;
use crate::rules::finding::{Finding, Findings};
use crate::text::shell_word;

const MAX_UID_BYTES: usize = 128;

impl Keeper {
    pub async fn review(self: &Arc<Self>, request: &Request<'_>, deadline: Instant) -> Verdict {
        let (name, uid) = (request.name, uid_of(request.object));
        let mut findings = Findings::of("trash");
        findings.extend(match (request.kind, request.operation) {
            _ if !is_dns_subdomain(name) || uid.len() > MAX_UID_BYTES => None,
            ("PersistentVolume", "DELETE") => self.review_deletion(name, deadline).await,
            ("PersistentVolumeClaim", "CREATE") => self.review_new_claim(request),
            _ if request.dry_run => None,
            ("PersistentVolume", "UPDATE") => self.review_release(name, deadline).await,
            ("PersistentVolumeClaim", "DELETE") => {
                self.memory().deletions.note_user(uid, request.user.name);
                None
            }
            _ => None,
        });
        findings.into_vec().into()
    }

    /// The release is admitted only if the volume is known not to be one to hold. Kubernetes tries
    /// again after a refusal, and that passes once the volume is retained.
    async fn review_release(self: &Arc<Self>, name: &str, deadline: Instant) -> Option<Finding> {
        let (keeper, name) = (self.clone(), name.to_owned());
        // The work goes on past the deadline, so that a slow API server only delays it.
        let work = tokio::spawn(async move {
            match keeper.reconcile(&name).await {
                Err(error)
                    if error.is_forbidden() && may_hold(&keeper.cluster).await == Ok(false) =>
                {
                    Ok(None)
                }
                outcome => outcome.inspect_err(|error| {
                    tracing::warn!("the volume {name} is not yet in the trash: {error}")
                }),
            }
        });
        let problem = match timeout_at(deadline.into(), work).await {
            Ok(Ok(Ok(Some(volume)))) if volume.is_in_trash() => {
                "the volume has just gone to the trash".to_owned()
            }
            Ok(Ok(Ok(_))) => return None,
            Ok(Ok(Err(error))) => format!("the volume is not yet in the trash: {error}"),
            Ok(Err(_)) | Err(_) => "the volume is not yet in the trash".to_owned(),
        };
        let phase = FieldPath::new("status.phase");
        Some(Finding::error(phase, problem, "its release is tried again"))
    }

    /// The policy `Retain` is the trash's and not the user's, so neither deleting the disk nor
    /// leaving it can be taken for what they mean.
    async fn review_deletion(&self, name: &str, deadline: Instant) -> Option<Finding> {
        let field = FieldPath::new("spec.persistentVolumeReclaimPolicy");
        let read = timeout_at(deadline.into(), Volumes(&self.cluster).get(name)).await;
        let volume: Volume = match read {
            Ok(Ok(volume)) => volume.filter(Volume::is_in_trash)?,
            Ok(Err(error)) if error.is_forbidden() => return None,
            _ => {
                return Some(Finding::error(
                    field,
                    "the volume may be in the trash, and cannot be read",
                    "try again",
                ));
            }
        };
        let name = shell_word(name);
        let problem =
            "the volume is in the trash, and its disk stays behind if only the object is deleted";
        Some(match (volume.state(), volume.delete_after) {
            (State::Restoring, _) => {
                let fix = format!(
                    "finish that with `{} --yes`",
                    volume.listing().restore_command()
                );
                Finding::error(field, "the volume is being restored", fix)
            }
            (State::Held, None) => Finding::warning(
                field,
                problem,
                "delete that in the storage system once you are done with it",
            ),
            _ => Finding::error(
                field,
                problem,
                format!(
                    "`doorward trash empty {name} --yes` deletes both, and after `doorward trash keep {name}` the object alone can be deleted"
                ),
            ),
        })
    }

    fn review_new_claim(self: &Arc<Self>, request: &Request) -> Option<Finding> {
        let mut newest: Option<Listing> = None;
        self.each(|held| {
            let is_namesake = held.claim == request.name && held.namespace == request.namespace;
            if is_namesake && newest.iter().all(|it| it.deleted_at < held.deleted_at) {
                newest = Some(held.clone());
            }
        });
        let held = newest.filter(|held| held.restoring_as.is_none())?;
        let [problem, fix] = to_namesake(&held);
        // Nobody reads a controller's warnings.
        let user = &request.user;
        if !request.dry_run && (user.service_account().is_some() || user.is_kubernetes_itself()) {
            let (keeper, uid) = (self.clone(), uid_of(request.object).to_owned());
            tokio::spawn(async move {
                warn_namesake(&keeper.cluster, &keeper.reporter, &held, &uid).await
            });
        }
        Some(Finding::warning(
            FieldPath::new("metadata.name"),
            problem,
            fix,
        ))
    }
}
