//! Reads all that a plan depends on, and tries each write as a dry run.

use futures::{StreamExt, stream};
use kube::api::ApiResource;
use kube::discovery::{Scope, verbs};
use serde_json::json;

use super::checks::{self, SET_COUNT};
use super::handover::FINALIZER;
use super::journal::Journal;
use super::object::{CONFIG_MAPS, QUOTAS, REVISIONS, STATEFUL_SETS};
use super::ownership::Related;
use super::plan::ResizePlan;
use super::report::{Precondition, ResizeReport};
use super::request::TemplateClaim;
use super::session::Session;
use crate::cluster::{ApiError, CLAIMS, CLASSES, Object, PODS, optional, unless_forbidden};
use crate::kinds::Kinds;
use crate::object::json::Json;
use crate::object::metadata::uid_of;
use crate::object::names::api_group;

/// The controller adopts the first two again, and the third is large and owned by nothing.
const NO_DEPENDENTS: [&str; 3] = ["pods", "controllerrevisions", "events"];
const LISTS_IN_FLIGHT: usize = 8;

impl Session<'_> {
    pub async fn plan(self, kinds: &Kinds) -> Result<(ResizePlan, ResizeReport), ApiError> {
        let (set, all) = (self.stateful_set().await?, self.api(CLAIMS).list().await?);
        let plan = self.plan_for(set.as_ref(), &all, kinds).await?;
        let report = plan.report(self.resize, set, &all);
        Ok((plan, report))
    }

    async fn plan_for(
        self,
        set: Option<&Object>,
        all: &[Object],
        kinds: &Kinds,
    ) -> Result<ResizePlan, ApiError> {
        let (resize, name) = (self.resize, self.resize.journal_name());
        let config_map = optional(self.api(CONFIG_MAPS).get(&name).await)?;
        if let Some(config_map) = &config_map {
            let Some(journal) = Journal::in_config_map(config_map) else {
                let why = format!(
                    "the ConfigMap {name} is in the way, and holds no journal that this version can read"
                );
                return Ok(ResizePlan::refused("journal", why));
            };
            let pods = self.made_by(&journal.set(), PODS).await?;
            let revisions = self.made_by(&journal.set(), REVISIONS).await?;
            if let Some(plan) =
                ResizePlan::after_earlier_run(resize, journal, set, &pods, &revisions)
            {
                return Ok(plan);
            }
        }
        let Some(set) = set.cloned() else {
            let why = format!(
                "there is none named {} in {}",
                resize.name, resize.namespace
            );
            return Ok(ResizePlan::refused("StatefulSet", why));
        };
        let checks = self.check(&set, all, kinds).await?;
        Ok(ResizePlan::after_checks(set, config_map.is_some(), checks))
    }

    async fn check(
        self,
        set: &Object,
        all: &[Object],
        kinds: &Kinds,
    ) -> Result<Vec<Precondition>, ApiError> {
        let (resize, replaces) = (self.resize, self.resize.replaces(set));
        let claims = resize.claims_among(all, set);
        let quotas = unless_forbidden(self.api(QUOTAS).list().await)?;
        let classes = unless_forbidden(self.cluster.api(CLASSES, None).list().await)?;
        let related = self.related(set, kinds).await?;
        let mut found = vec![
            self.check_rights(&related, replaces).await?,
            related.check_owner(resize, set, &claims, kinds),
            checks::sizes(resize, set, &claims),
            checks::bound(&claims, set),
            checks::expansion(&claims, classes.as_deref()),
            checks::quota(&claims, replaces, quotas.as_deref()),
        ];
        if replaces {
            found.extend([checks::rollout(set), related.check_dependents()]);
        }
        if !found.iter().any(Precondition::has_failed) {
            let journal = replaces.then(|| Journal::new(resize, set, related.dependents));
            found.extend(self.dry_run(&claims, journal, quotas.is_some()).await?);
        }
        Ok(found)
    }

    /// Lists all that the namespace holds, since anything may name the StatefulSet as its owner.
    pub async fn related(self, set: &Object, kinds: &Kinds) -> Result<Related, ApiError> {
        let mut resources = self.cluster.resources().await?;
        resources.retain(|(resource, traits)| {
            traits.scope == Scope::Namespaced
                && traits.supports_operation(verbs::LIST)
                && traits.supports_operation(verbs::PATCH)
                && !NO_DEPENDENTS.contains(&&*resource.plural)
        });
        let list = async |(resource, _): (ApiResource, _)| {
            let api = self.api((&resource.api_version, &resource.plural));
            (api.list_metadata().await, resource)
        };
        let mut lists = stream::iter(resources).map(list).buffered(LISTS_IN_FLIGHT);
        let mut related = Related::default();
        while let Some((listed, resource)) = lists.next().await {
            match unless_forbidden(optional(listed))? {
                None => related.unlisted.push(resource.plural),
                Some(objects) => {
                    for object in objects.iter().flatten() {
                        related.add(&resource, object, set, kinds);
                    }
                }
            }
        }
        Ok(related)
    }

    async fn check_rights(
        self,
        related: &Related,
        replaces: bool,
    ) -> Result<Precondition, ApiError> {
        let (set, journal) = (Some(&*self.resize.name), self.resize.journal_name());
        let mut needed = vec![("patch", CLAIMS, None)];
        if replaces {
            needed.extend([
                ("delete", STATEFUL_SETS, set),
                ("create", STATEFUL_SETS, None),
                ("patch", STATEFUL_SETS, set),
                ("patch", PODS, None),
                ("create", CONFIG_MAPS, None),
                ("patch", CONFIG_MAPS, Some(&*journal)),
                ("delete", CONFIG_MAPS, Some(&*journal)),
            ]);
            let others = related
                .dependents
                .iter()
                .filter(|it| it.resource() != CLAIMS);
            needed.extend(others.map(|it| ("patch", it.resource(), Some(&*it.name))));
        }
        let (namespace, mut lacks) = (&self.resize.namespace, Vec::new());
        for (verb, (api_version, resource), name) in needed {
            let kind = (api_group(api_version), resource);
            if !self.cluster.may(verb, kind, Some(namespace), name).await? {
                lacks.push(format!("{verb} {resource}"));
            }
        }
        lacks.dedup();
        let problem =
            (!lacks.is_empty()).then(|| format!("you may not {} in {namespace}", lacks.join(", ")));
        Ok(Precondition::of(
            "rights",
            problem,
            "you may make each write",
        ))
    }

    /// There is a `journal` if the StatefulSet is to be replaced.
    async fn dry_run(
        mut self,
        claims: &[TemplateClaim<'_>],
        journal: Option<Journal>,
        knows_quotas: bool,
    ) -> Result<Vec<Precondition>, ApiError> {
        self.dry_run = true;
        let (mut problems, mut pod_template) = (Vec::new(), None);
        for claim in claims.iter().filter(|claim| claim.needs_new_size()) {
            problems.extend(refusal(self.request_size(claim).await)?);
        }
        if let Some(journal) = journal {
            let set = &journal.set();
            problems.extend(refusal(self.store(&journal).await)?);
            problems.extend(refusal(self.set_finalizers(set, &[FINALIZER]).await)?);
            if let Some(pod) = self.made_by(set, PODS).await?.first() {
                let namespace = Some(self.namespace_as_controller().await?);
                let changed = self.change_owner(PODS, pod, uid_of(set), namespace);
                problems.extend(refusal(changed.await)?);
            }
            problems.extend(refusal(self.orphan_delete(set).await)?);
            let new = self.resize.replacement(set);
            match self.api(STATEFUL_SETS).create(&new).await {
                // The delete will make room in the quota.
                Err(error) if knows_quotas && is_over_quota(&error) => {}
                other => problems.extend(refusal(other)?),
            }
            pod_template = Some(self.check_pod_template(new).await);
        }
        let admitted = "the API server and its webhooks admit each step";
        let steps = Precondition::of("dry run", problems, admitted);
        Ok([steps].into_iter().chain(pod_template).collect())
    }

    /// Only under a name that is free does a dry run show what mutating webhooks would make of `new`.
    async fn check_pod_template(self, new: Object) -> Precondition {
        let new = new
            .with(&["metadata", "name"], Json::Null)
            .with(&["metadata", "generateName"], json!("resize-").into());
        let Ok(made) = self.api(STATEFUL_SETS).create(&new).await else {
            let why = "whether a mutating webhook would change their template, since a dry run under another name failed";
            return Precondition::not_checked("Pods", why);
        };
        let is_changed = made.at(&["spec", "template"]) != new.at(&["spec", "template"]);
        let problem = "a mutating webhook would change the template of the new StatefulSet, and so restart them";
        let unchanged = "their template stays as it is, so none restarts";
        Precondition::of("Pods", is_changed.then(|| problem.to_owned()), unchanged)
    }
}

pub fn is_over_quota(error: &ApiError) -> bool {
    let reason = &error.reason;
    error.is_forbidden() && reason.contains("exceeded quota") && reason.contains(SET_COUNT)
}

/// Tells an answer that says no from a failure to get one. A conflict says nothing against a step:
/// a create meets the old StatefulSet only after admission, and a patch is made again.
fn refusal<T>(answer: Result<T, ApiError>) -> Result<Option<String>, ApiError> {
    match answer {
        Err(error) if error.is_conflict() => Ok(None),
        Err(error) if error.is_refusal() => Ok(Some(error.to_string())),
        answer => answer.map(|_| None),
    }
}
