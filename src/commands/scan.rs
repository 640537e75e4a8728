//! A pass over what a cluster holds, page by page, for `audit`, `label` and `owners`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use serde::Serialize;

use super::options::PolicyOptions;
use super::{Error, output, values};
use crate::admission::Gate;
use crate::cluster::{Cluster, ClusterFacts, FailedLookups, ServedResource};
use crate::kinds::Kind;
use crate::object::json::Json;
use crate::object::selection::Selection;
use crate::policy::Policy;
use crate::text::counted;

const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Only {
    /// Only these namespaces
    #[arg(long, value_name = "NAMESPACE,...", value_delimiter = ',', value_parser = values::dns_label)]
    only: Vec<String>,
}

pub struct Scan {
    pub cluster: Cluster,
    pub gate: Gate,
    facts: Arc<ClusterFacts>,
    /// Empty for the whole cluster.
    pub only: Vec<String>,
    /// The defaults stand in for an installed policy that may not be read.
    pub is_policy_unknown: bool,
    /// It draws only on a terminal.
    pub progress: ProgressBar,
}

/// What to read of a resource's objects.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub served: &'a ServedResource,
    pub fields: &'a Selection,
    pub is_metadata_only: bool,
}

/// A kind that could not be listed, or looked up.
#[derive(Serialize)]
pub struct Unlisted {
    pub kind: String,
    pub message: String,
}

impl Scan {
    pub async fn start(
        cluster: Cluster,
        Only { mut only }: Only,
        options: &PolicyOptions,
    ) -> Result<Self, Error> {
        let cluster = cluster.with_timeout(TIMEOUT, None);
        let bytes = match options.policy {
            Some(_) => Some(options.read()?),
            None => installed_policy(options, &cluster)
                .await?
                .map(String::into_bytes),
        };
        let policy =
            Arc::new(policy(options, bytes.as_deref().unwrap_or_default(), &cluster).await?);
        only.sort();
        only.dedup();
        for namespace in &only {
            // Whoever may not get a namespace may not list in a misspelt one either.
            let exists = match cluster.has_namespace(namespace).await {
                Err(error) if error.is_forbidden() => true,
                exists => exists?,
            };
            if !exists {
                return Err(Error::NoSuchNamespace(namespace.clone()));
            } else if policy.exempts_namespace(namespace) {
                output::complain(
                    "warning",
                    &format!("the policy exempts the namespace {namespace}"),
                );
            }
        }
        let facts = ClusterFacts::looking_up(&cluster, policy.clone());
        Ok(Self {
            gate: Gate::new(policy, facts.clone()),
            facts,
            cluster,
            only,
            is_policy_unknown: bytes.is_none(),
            progress: ProgressBar::new_spinner(),
        })
    }

    /// For the lookups about one object.
    pub fn deadline() -> Instant {
        Instant::now() + TIMEOUT
    }

    /// None for a kind that the cluster does not have, or that cannot be in the chosen namespaces.
    pub async fn served(
        &self,
        kind: &Kind,
        unlisted: &mut Vec<Unlisted>,
    ) -> Option<ServedResource> {
        let served = self.cluster.served(&kind.group, &kind.resource).await;
        let name = if kind.is_listed() {
            &kind.resource
        } else {
            &kind.name
        };
        let served = served.map_err(|error| unlisted.push(self.unlisted(name, error.into())));
        served
            .ok()?
            .filter(|served| served.is_namespaced || self.only.is_empty())
    }

    /// Visits the objects in the chosen namespaces.
    pub async fn each(
        &self,
        reading: Reading<'_>,
        unlisted: &mut Vec<Unlisted>,
        mut visit: impl AsyncFnMut(&Json) -> Result<(), Error>,
    ) -> Result<(), Error> {
        for namespace in self.namespaces() {
            let failed = self.each_in(namespace, reading, &mut visit).await?;
            unlisted.extend(failed.map(|error| self.unlisted(reading.served.kind(), error)));
        }
        Ok(())
    }

    /// None stands for all of them.
    pub fn namespaces(&self) -> impl Iterator<Item = Option<&str>> {
        let named = self.only.iter().map(|name| Some(name.as_str()));
        named.chain(self.only.is_empty().then_some(None))
    }

    /// Returns why not all could be read, if so. It fails only if `visit` does.
    pub async fn each_in(
        &self,
        namespace: Option<&str>,
        reading: Reading<'_>,
        visit: &mut impl AsyncFnMut(&Json) -> Result<(), Error>,
    ) -> Result<Option<Error>, Error> {
        let collection = reading.served.collection(namespace);
        let collection = collection.metadata_only(reading.is_metadata_only);
        let resource = &collection.resource;
        let scope = namespace.map(|namespace| format!(" in {namespace}"));
        let action = format!("list {resource}{}", scope.unwrap_or_default());
        let mut pages = self.cluster.pages(&collection, &action).however_slowly();
        let (mut count, mut failed) = (0, None);
        loop {
            self.progress
                .set_message(format!("{resource}: {} so far", counted(count, "object")));
            self.progress.tick();
            let page = match pages.next().await {
                Ok(Some(page)) => page,
                Ok(None) => return Ok(failed),
                Err(error) => return Ok(Some(error.into())),
            };
            count += page.len();
            for text in page {
                match &reading.fields.parse(text.get().as_bytes()) {
                    Ok(object) => visit(object).await?,
                    Err(error) => {
                        failed = Some(Error::Unreadable(resource.clone(), error.to_string()))
                    }
                }
            }
        }
    }

    pub fn complain(&self, level: &str, message: &str) {
        self.progress.suspend(|| output::complain(level, &message));
    }

    /// What the rules asked for in vain, so that their findings may be incomplete.
    pub fn failed_lookups(&self) -> Vec<Unlisted> {
        let failures = self.facts.failed_lookups().into_iter();
        let unlisted = failures.map(|(kind, failure)| {
            let FailedLookups { first, why, count } = failure;
            let more = (count > 1).then(|| format!(" ({count} such lookups failed)"));
            let message = format!("cannot read {first}: {why}{}", more.unwrap_or_default());
            self.complain(
                "error",
                &format!("what depends on it was not checked: {message}"),
            );
            Unlisted { kind, message }
        });
        unlisted.collect()
    }

    pub fn unlisted(&self, kind: &str, error: Error) -> Unlisted {
        self.complain("error", &format!("{kind} was left out: {error}"));
        Unlisted {
            kind: kind.to_owned(),
            message: error.to_string(),
        }
    }
}

async fn policy(options: &PolicyOptions, bytes: &[u8], cluster: &Cluster) -> Result<Policy, Error> {
    let policy = options
        .compiler(&cluster.namespace)
        .compile_or_default(bytes)?;
    let listed = policy.file.ownership.kinds.iter();
    let unwarned = Vec::from_iter(listed.filter(|it| it.misspelt().is_none()).cloned());
    let unserved = cluster.unserved(&unwarned).await.unwrap_or_default();
    let unserved = unserved.iter().map(ToString::to_string);
    for warning in policy.warnings().into_iter().chain(unserved) {
        output::complain("warning", &warning);
    }
    Ok(policy)
}

/// The text of the policy that the replicas apply. None if it may not be read.
async fn installed_policy(
    options: &PolicyOptions,
    cluster: &Cluster,
) -> Result<Option<String>, Error> {
    let text = match cluster.installed_policy().await {
        Ok(Some(text)) => text,
        Ok(None) => return Ok(Some(String::new())),
        Err(error) if error.is_forbidden() => {
            let right = error.action;
            let warning = format!("using the default policy, for lack of the right to {right}");
            output::complain("warning", &warning);
            return Ok(None);
        }
        Err(error) => return Err(error.into()),
    };
    if let Err(error) = options
        .compiler(&cluster.namespace)
        .compile(text.as_bytes())
        && let Some(kept) = cluster.last_good_policy().await?
    {
        output::complain(
            "warning",
            &format!("{error}; using the last good one, as the replicas do"),
        );
        return Ok(Some(kept));
    }
    Ok(Some(text))
}
