//! Looks at all that a resize depends on, and tries each write as a dry run.

use super::checks;
use super::client::{CLAIMS, CLASSES, CONFIG_MAPS, Client, Kind, QUOTAS, STATEFUL_SETS};
use super::report::Check;
use super::request::{Claim, Journal, Object, is_owned_by, name_of, templates, uid_of};
use crate::cluster::ApiError;
use crate::kinds::{Kinds, claim_name};
use crate::object::json::Json;
use crate::rules::summary::ordinals;

impl Client<'_> {
    /// `all` are the namespace's claims.
    pub(super) async fn checks(
        &self,
        set: &Object,
        all: &[Object],
        has_journal: bool,
        kinds: &Kinds,
    ) -> Result<Vec<Check>, ApiError> {
        let claims = self.request.claims_among(all, set);
        let replaces = !self.request.changes(set).is_empty();
        let quotas = self.list_if_allowed(QUOTAS).await?;
        let mut found = vec![
            self.rights(replaces).await?,
            checks::owner(set, kinds),
            checks::sizes(self.request, set),
            checks::bound(&claims, set),
            checks::expansion(&claims, self.list_if_allowed(CLASSES).await?.as_deref()),
            checks::quota(&claims, replaces, quotas.as_deref()),
        ];
        found.extend(replaces.then(|| checks::rollout(set)));
        if found.iter().all(|check| check.ok != Some(false)) {
            let dry = Client {
                is_dry_run: true,
                ..*self
            };
            let mut problems = dry.try_claims(&claims).await?;
            if replaces {
                problems.extend(
                    dry.try_replacement(set, all, has_journal, quotas.is_some())
                        .await?,
                );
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

    pub(super) fn journal_of(&self, set: &Object, all: &[Object]) -> Journal {
        let is_spare = |claim: &&Object| {
            let mut of_set = templates(set).iter().filter_map(|template| {
                self.request
                    .ordinal_of(claim_name(template), name_of(claim))
            });
            is_owned_by(claim, uid_of(set))
                && of_set.any(|ordinal| !ordinals(set).contains(&ordinal))
        };
        Journal {
            request: self.request.to_string(),
            stateful_set: serde_json::json!(set),
            owned_claims: all
                .iter()
                .filter(is_spare)
                .map(|claim| name_of(claim).to_owned())
                .collect(),
        }
    }

    async fn rights(&self, replaces: bool) -> Result<Check, ApiError> {
        let (set, journal) = (Some(&*self.request.name), self.journal_name());
        let mut needed = vec![("patch", CLAIMS, None)];
        if replaces {
            needed.extend([
                ("delete", STATEFUL_SETS, set),
                ("create", STATEFUL_SETS, None),
                ("patch", STATEFUL_SETS, set),
            ]);
            needed.push(("create", CONFIG_MAPS, None));
            needed.extend(["patch", "delete"].map(|verb| (verb, CONFIG_MAPS, Some(&*journal))));
        }
        let mut lacks = Vec::new();
        for (verb, kind @ (_, resource), name) in needed {
            if !self
                .cluster
                .may(verb, kind, Some(&self.request.namespace), name)
                .await?
            {
                lacks.push(format!("{verb} {resource}"));
            }
        }
        let problem = (!lacks.is_empty()).then(|| {
            format!(
                "you may not {} in {}",
                lacks.join(", "),
                self.request.namespace
            )
        });
        Ok(Check::of("rights", problem, "you may make each write"))
    }

    async fn list_if_allowed(&self, kind: Kind) -> Result<Option<Vec<Object>>, ApiError> {
        match self.list(kind).await {
            Err(error) if error.is_forbidden() => Ok(None),
            all => all.map(Some),
        }
    }

    async fn try_claims(&self, claims: &[Claim]) -> Result<Vec<String>, ApiError> {
        let mut problems = Vec::new();
        for claim in claims.iter().filter(|claim| claim.must_grow()) {
            problems.extend(refusal(self.grow(claim).await)?);
        }
        Ok(problems)
    }

    async fn try_replacement(
        &self,
        set: &Object,
        all: &[Object],
        has_journal: bool,
        knows_quotas: bool,
    ) -> Result<Vec<String>, ApiError> {
        let new = self.request.replacement(set);
        let mut problems = Vec::from_iter(refusal(
            self.store(&self.journal_of(set, all), has_journal).await,
        )?);
        problems.extend(refusal(self.orphan_delete(set).await)?);
        match self.create(STATEFUL_SETS, &new).await {
            // Admission comes first, so it has passed. The delete will make room in the quota.
            Err(error) if error.is_conflict() || knows_quotas && is_over_quota(&error) => {}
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

/// An answer that says no, as opposed to a failure to get one.
fn refusal(outcome: Result<Object, ApiError>) -> Result<Option<String>, ApiError> {
    match outcome {
        Ok(_) => Ok(None),
        Err(error) if error.is_refusal() => Ok(Some(error.to_string())),
        Err(error) => Err(error),
    }
}
