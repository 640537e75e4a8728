//! Looks at all that a resize depends on, and tries each write as a dry run.

use serde_json::json;

use super::checks;
use super::client::{CLAIMS, CLASSES, CONFIG_MAPS, Client, Kind, PODS, QUOTAS, STATEFUL_SETS};
use super::dependents::Ties;
use super::handover::{self, FINALIZER, owners_after};
use super::journal::Journal;
use super::report::Check;
use super::request::{Claim, Object, uid_of};
use crate::cluster::ApiError;
use crate::kinds::Kinds;
use crate::object::json::Json;
use crate::object::names::api_group;

impl Client<'_> {
    /// `all` are the namespace's claims.
    pub(super) async fn checks(
        &self,
        set: &Object,
        all: &[Object],
        kinds: &Kinds,
    ) -> Result<Vec<Check>, ApiError> {
        let claims = self.request.claims_among(all, set);
        let replaces = !self.request.changes(set).is_empty();
        let (quotas, ties) = (
            self.list_if_allowed(QUOTAS).await?,
            self.ties(set, kinds).await?,
        );
        let mut found = vec![
            self.rights(replaces.then_some(&ties)).await?,
            checks::owner(self.request, set, &claims, &ties, kinds),
            checks::sizes(self.request, set, &claims),
            checks::bound(&claims, set),
            checks::expansion(&claims, self.list_if_allowed(CLASSES).await?.as_deref()),
            checks::quota(&claims, replaces, quotas.as_deref()),
        ];
        if replaces {
            found.extend([checks::rollout(set), checks::dependents(&ties)]);
        }
        if found.iter().all(|check| check.ok != Some(false)) {
            let dry = Client {
                is_dry_run: true,
                ..*self
            };
            let mut problems = dry.try_claims(&claims).await?;
            if replaces {
                problems.extend(dry.try_replacement(set, ties, quotas.is_some()).await?);
            }
            found.push(Check::of(
                "dry run",
                problems,
                "the API server and its webhooks admit each step",
            ));
            if replaces {
                found.push(dry.try_pod_template(set).await);
            }
        }
        Ok(found)
    }

    /// There are `ties` if the StatefulSet is to be replaced.
    async fn rights(&self, ties: Option<&Ties>) -> Result<Check, ApiError> {
        let (set, journal) = (Some(&*self.request.name), self.journal_name());
        let mut needed = vec![("patch", CLAIMS, None)];
        if let Some(ties) = ties {
            needed.extend([
                ("delete", STATEFUL_SETS, set),
                ("create", STATEFUL_SETS, None),
                ("patch", STATEFUL_SETS, set),
                ("patch", PODS, None),
                ("create", CONFIG_MAPS, None),
            ]);
            needed.extend(["patch", "delete"].map(|verb| (verb, CONFIG_MAPS, Some(&*journal))));
            let others = ties.dependents.iter().filter(|it| it.kind() != CLAIMS);
            needed.extend(others.map(|it| ("patch", it.kind(), Some(&*it.name))));
        }
        let (namespace, mut lacks) = (&self.request.namespace, Vec::new());
        for (verb, (api_version, resource), name) in needed {
            let kind = (api_group(api_version), resource);
            if !self.cluster.may(verb, kind, Some(namespace), name).await? {
                lacks.push(format!("{verb} {resource}"));
            }
        }
        lacks.dedup();
        let problem =
            (!lacks.is_empty()).then(|| format!("you may not {} in {namespace}", lacks.join(", ")));
        Ok(Check::of("rights", problem, "you may make each write"))
    }

    async fn list_if_allowed(&self, kind: Kind<'_>) -> Result<Option<Vec<Object>>, ApiError> {
        match self.list(kind).await {
            Err(error) if error.is_forbidden() => Ok(None),
            all => all.map(Some),
        }
    }

    async fn try_claims(&self, claims: &[Claim]) -> Result<Vec<String>, ApiError> {
        let mut problems = Vec::new();
        for claim in claims.iter().filter(|claim| claim.needs_new_size()) {
            problems.extend(refusal(self.ask_for_size(claim).await)?);
        }
        Ok(problems)
    }

    async fn try_replacement(
        &self,
        set: &Object,
        ties: Ties,
        knows_quotas: bool,
    ) -> Result<Vec<String>, ApiError> {
        let journal = Journal {
            request: self.request.to_string(),
            stateful_set: json!(set),
            is_deleted: false,
            dependents: ties.dependents,
        };
        let mut problems = Vec::from_iter(refusal(self.store(&journal).await)?);
        problems.extend(refusal(self.set_finalizers(set, &[FINALIZER]).await)?);
        if let Some(pod) = self.pods(set).await?.first() {
            let hold = handover::hold(&self.namespace().await?);
            let owners = owners_after(pod, uid_of(set), Some(hold));
            problems.extend(refusal(self.set_owners(PODS, pod, owners).await)?);
        }
        problems.extend(refusal(self.orphan_delete(set).await)?);
        let new = self.request.replacement(set);
        match self.create(STATEFUL_SETS, &new).await {
            // The delete will make room in the quota.
            Err(error) if knows_quotas && is_over_quota(&error) => {}
            other => problems.extend(refusal(other)?),
        }
        Ok(problems)
    }

    /// Only under a name that is free does a dry run show what mutating webhooks would make of it.
    async fn try_pod_template(&self, set: &Object) -> Check {
        const NAME: &str = "Pods";
        let new = self
            .request
            .replacement(set)
            .with(&["metadata", "name"], Json::Null);
        let new = new.with(
            &["metadata", "generateName"],
            Json::String("resize-".into()),
        );
        match self.create(STATEFUL_SETS, &new).await {
            Ok(made) if made.at(&["spec", "template"]) == set.at(&["spec", "template"]) => Check::passed(NAME, "their template stays as it is, so none restarts"),
            Ok(_) => Check::failed(NAME, "a mutating webhook would change the template of the new StatefulSet, and so restart them".to_owned()),
            Err(_) => Check::not_made(NAME, "whether a mutating webhook would change their template, since a dry run under another name failed"),
        }
    }
}

pub fn is_over_quota(error: &ApiError) -> bool {
    error.is_forbidden()
        && error.reason.contains("exceeded quota")
        && error.reason.contains(checks::COUNT)
}

/// An answer that says no, as opposed to a failure to get one. A conflict says nothing against a step:
/// a create meets the old StatefulSet only after admission, and a patch is made again.
fn refusal<T>(outcome: Result<T, ApiError>) -> Result<Option<String>, ApiError> {
    match outcome {
        Err(error) if error.is_conflict() => Ok(None),
        Err(error) if error.is_refusal() => Ok(Some(error.to_string())),
        outcome => outcome.map(|_| None),
    }
}
