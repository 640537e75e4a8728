//! The reads and writes of one claim's restore.

use std::time::{Duration, Instant};

use kube::api::{DeleteParams, Preconditions};
use serde_json::{Value, json};

use super::claim::{NamespacePhase, deletion_code};
use super::plan::{Action, Observed, Phase, Refusal};
use super::report::{Plan, Stopped};
use crate::cluster::{
    ApiError, CLAIMS, Clock, Cluster, NAMESPACES, Object, PODS, VOLUMES, optional, unless_forbidden,
};
use crate::commands::trash::pods_using;
use crate::object::keys::RESTORE_MANAGER;
use crate::object::metadata::{is_being_deleted, name_of, uid_of, version_of};
use crate::rules::TrashSettings;
use crate::trash::{Volume, Volumes, volume_name};

const BETWEEN_LOOKS: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// Each claim that takes the name costs a new volume.
const MOST_DELETIONS: usize = 5;

pub struct Session<'a> {
    pub cluster: &'a Cluster,
    pub settings: &'a TrashSettings,
    pub clock: Clock,
    /// The name that the claim is to have.
    pub name: String,
    pub chosen: Volume,
    /// `--as` has given the name.
    pub is_beside: bool,
}

/// Whoever may not read a namespace may not create it either.
pub async fn namespace_phase(cluster: &Cluster, name: &str) -> Result<NamespacePhase, ApiError> {
    let found = optional(cluster.api(NAMESPACES, None).get_metadata(name).await);
    Ok(match unless_forbidden(found)? {
        Some(None) => NamespacePhase::Gone,
        Some(Some(namespace)) if is_being_deleted(&namespace) => NamespacePhase::Terminating,
        _ => NamespacePhase::Active,
    })
}

impl Session<'_> {
    /// Makes the plan, and tries each of its writes.
    pub async fn dry_run(&self) -> Result<Result<Plan, Stopped>, ApiError> {
        let plan = async {
            let observed = self.observe().await?;
            let steps = observed.steps(&self.chosen, self.settings)?;
            let plan = Plan::of(&observed, &steps, self.is_beside);
            // A Terminating namespace takes no claim.
            let is_leaving = observed.namespace == NamespacePhase::Terminating;
            for step in steps
                .into_iter()
                .take(if is_leaving { 1 } else { usize::MAX })
            {
                match self.write(step.action, true).await {
                    // The live claim's deletion will make room in the quota.
                    Err(error) if is_over_quota(&error) && observed.claim.is_some() => {}
                    // The step that accepts this was a dry run too.
                    Err(error) if error.reason.contains(&deletion_code(&self.name)) => {}
                    Err(error) if error.is_conflict() || error.is_not_found() => {}
                    Err(error) if error.is_refusal() => return Err(Stopped::DryRun(error)),
                    other => other?,
                }
            }
            Ok(plan)
        };
        match plan.await {
            Err(Stopped::Api(error)) => Err(error),
            other => Ok(other),
        }
    }

    /// Carries out the steps up to the end of `phase`.
    pub async fn carry_out(
        &self,
        phase: Phase,
        deadline: Instant,
        say: impl Fn(&str),
    ) -> Result<(), Stopped> {
        let (mut said, mut pause, mut deletions) = (String::new(), BETWEEN_LOOKS, 0);
        loop {
            let observed = self.observe().await?;
            let Some(step) = observed
                .steps(&self.chosen, self.settings)?
                .into_iter()
                .next()
                .filter(|step| step.phase <= phase)
            else {
                return Ok(());
            };
            let (is_new, is_wait) = (step.text != said, matches!(step.action, Action::Wait));
            if is_new {
                say(&step.text);
                (said, pause) = (step.text, BETWEEN_LOOKS);
                deletions += usize::from(matches!(step.action, Action::DeleteClaim(_)));
            }
            if deletions > MOST_DELETIONS {
                return Err(Stopped::Contested);
            }
            let why = match self.write(step.action, false).await {
                Ok(()) if is_new && !is_wait => continue,
                Ok(()) => String::new(),
                // A quota counts a deleted claim for a moment longer.
                Err(error)
                    if error.is_conflict() || error.is_not_found() || is_over_quota(&error) =>
                {
                    format!(" ({error})")
                }
                Err(error) => return Err(error.into()),
            };
            if Instant::now() > deadline {
                return Err(Stopped::TimedOut(said + &why));
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 3 / 2);
        }
    }

    fn namespace(&self) -> &str {
        &self.chosen.origin().namespace
    }

    async fn observe(&self) -> Result<Observed, Stopped> {
        let (volumes, namespace) = (Volumes(self.cluster), self.namespace());
        let volume = volumes
            .get(&self.chosen.name)
            .await?
            .ok_or(Refusal::VolumeChanged)?;
        let claim = optional(
            self.cluster
                .api(CLAIMS, Some(namespace))
                .get(&self.name)
                .await,
        )?;
        let journal = volume.journal().cloned().unwrap_or_default();
        let mut others = journal.displaced;
        others.extend(claim.iter().map(|it| volume_name(it).to_owned()));
        others.retain(|name| !name.is_empty() && *name != volume.name);
        let mut other_volumes = Vec::new();
        for name in &others {
            other_volumes.extend(volumes.get(name).await?);
        }
        let pods = match others.is_empty() && journal.pods.is_empty() {
            true => Vec::new(),
            false => pods_using(self.cluster, namespace, &[&self.name]).await?,
        };
        Ok(Observed {
            name: self.name.clone(),
            volume,
            claim,
            other_volumes,
            pods,
            namespace: namespace_phase(self.cluster, namespace).await?,
            now: self.clock.now(),
        })
    }

    async fn write(&self, action: Action<'_>, dry_run: bool) -> Result<(), ApiError> {
        let api = |resource, namespace| {
            self.cluster
                .api(resource, namespace)
                .writing_as(RESTORE_MANAGER, dry_run)
        };
        let namespace = Some(self.namespace());
        let at = |version: &str, mut patch: Value| {
            patch["metadata"]["resourceVersion"] = json!(version);
            patch
        };
        let only = |object: &Object, version: Option<&str>| {
            DeleteParams::default().preconditions(Preconditions {
                uid: Some(uid_of(object).to_owned()),
                resource_version: version.map(str::to_owned),
            })
        };
        match action {
            Action::Wait => Ok(()),
            Action::PatchVolume(volume, patch) => api(VOLUMES, None)
                .merge_patch(&volume.name, at(&volume.version, patch))
                .await
                .map(drop),
            Action::PatchClaim(claim, patch) => api(CLAIMS, namespace)
                .merge_patch(&self.name, at(version_of(claim), patch))
                .await
                .map(drop),
            Action::DeleteClaim(claim) => {
                api(CLAIMS, namespace)
                    .delete(&self.name, only(claim, Some(version_of(claim))))
                    .await
            }
            Action::DeletePod(pod) => {
                api(PODS, namespace)
                    .delete(name_of(pod), only(pod, None))
                    .await
            }
            Action::CreateNamespace => {
                let new = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
                api(NAMESPACES, None).create(&new).await.map(drop)
            }
            Action::CreateClaim { mut claim, owners } => {
                claim["metadata"]["ownerReferences"] = json!(self.existing(owners).await?);
                api(CLAIMS, namespace).create(&claim).await.map(drop)
            }
        }
    }

    /// The garbage collector would delete a claim that names an owner which is gone.
    async fn existing(&self, owners: Vec<Value>) -> Result<Vec<Object>, ApiError> {
        let mut existing = Vec::new();
        for owner in owners.into_iter().map(Object::from) {
            let found = unless_forbidden(self.cluster.owner(self.namespace(), &owner).await)?;
            existing.extend(
                found
                    .flatten()
                    .filter(|it| !is_being_deleted(it))
                    .map(|_| owner),
            );
        }
        Ok(existing)
    }
}

fn is_over_quota(error: &ApiError) -> bool {
    error.is_forbidden() && error.reason.contains("exceeded quota")
}
