//! A pass over what a cluster holds, page by page, for `audit`, `label` and `owners`.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use serde::Serialize;

use super::options::PolicyOptions;
use super::{Error, output, values};
use crate::admission::Gate;
use crate::cluster::list::Collection;
use crate::cluster::{Cluster, ClusterFacts, FailedLookups, NAMESPACES, ServedResource};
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

impl Only {
    pub fn includes(&self, namespace: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|it| it == namespace)
    }
}

pub struct Scan {
    pub cluster: Cluster,
    pub gate: Gate,
    facts: Arc<ClusterFacts>,
    /// The chosen namespaces. There are none for a scan of the whole cluster.
    pub only: Vec<String>,
    /// The defaults stand in for an installed policy that may not be read.
    pub is_policy_unknown: bool,
    /// The spinner draws only on a terminal.
    pub progress: ProgressBar,
    failed_reads: RefCell<Vec<FailedRead>>,
}

/// A kind that could not be listed, or looked up.
#[derive(Serialize)]
pub struct FailedRead {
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
            None => installed_policy(options, &cluster).await?,
        };
        let policy =
            Arc::new(policy(options, bytes.as_deref().unwrap_or_default(), &cluster).await?);
        only.sort();
        only.dedup();
        for name in &only {
            let api = cluster.api(NAMESPACES, None);
            let api = api.described_as(format!("the namespace {name}"));
            match api.get_metadata(name).await {
                Err(error) if error.is_not_found() => {
                    return Err(Error::NoSuchNamespace(name.clone()));
                }
                // Whoever may not get a namespace may not list in a misspelt one either.
                Err(error) if !error.is_forbidden() => return Err(error.into()),
                _ if !policy.exempts_namespace(name) => {}
                _ => output::warn(format!("the policy exempts the namespace {name}")),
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
            failed_reads: RefCell::default(),
        })
    }

    /// The lookups about one object must be over by this time.
    pub fn deadline() -> Instant {
        Instant::now() + TIMEOUT
    }

    /// Returns None for a kind that the cluster does not have, or that cannot be in the chosen namespaces.
    pub async fn served(&self, kind: &Kind) -> Option<ServedResource> {
        let served = self.cluster.served(&kind.group, &kind.resource).await;
        let name = match kind.is_listed() {
            true => &kind.resource,
            false => &kind.name,
        };
        let served = served.map_err(|error| self.leave_out(name, error.into()));
        served.ok()?.filter(|served| self.may_hold(served))
    }

    pub fn may_hold(&self, served: &ServedResource) -> bool {
        served.is_namespaced || self.only.is_empty()
    }

    /// Visits the objects in the chosen namespaces.
    pub async fn each(
        &self,
        served: &ServedResource,
        fields: &Selection,
        is_metadata_only: bool,
        mut visit: impl AsyncFnMut(&Json) -> Result<(), Error>,
    ) -> Result<(), Error> {
        for namespace in self.namespaces() {
            let all = Collection::of(&served.resource, namespace).metadata_only(is_metadata_only);
            if let Some(error) = self.each_of(&all, fields, &mut visit).await? {
                self.leave_out(&served.resource.kind, error);
            }
        }
        Ok(())
    }

    /// Without a namespace, it reads all of them.
    pub fn namespaces(&self) -> impl Iterator<Item = Option<&str>> {
        let named = self.only.iter().map(|name| Some(name.as_str()));
        named.chain(self.only.is_empty().then_some(None))
    }

    /// Returns why not all could be read, if so. It fails only if `visit` does.
    pub async fn each_of(
        &self,
        collection: &Collection,
        fields: &Selection,
        visit: &mut impl AsyncFnMut(&Json) -> Result<(), Error>,
    ) -> Result<Option<Error>, Error> {
        let (resource, action) = (&collection.resource, format!("list {collection}"));
        let mut pages = self
            .cluster
            .pages(collection, &action)
            .continuing_after_expiry();
        let (mut count, mut failed) = (0, None);
        loop {
            let so_far = format!("{resource}: {} so far", counted(count, "object"));
            self.progress.set_message(so_far);
            self.progress.tick();
            let page = match pages.next().await {
                Ok(Some(page)) => page,
                Ok(None) => return Ok(failed),
                Err(error) => return Ok(Some(error.into())),
            };
            count += page.len();
            for text in page {
                match fields.parse(text.get().as_bytes()) {
                    Ok(object) => visit(&object).await?,
                    Err(error) => failed = Some(Error::Unreadable(resource.clone(), error)),
                }
            }
        }
    }

    pub fn leave_out(&self, kind: &str, error: Error) {
        self.fail(kind, &format!("{kind} was left out"), error.to_string());
    }

    /// Prints a failed read with what follows from it, and keeps it for [`Self::finish`].
    pub fn fail(&self, kind: &str, consequence: &str, message: String) {
        let complain = || output::complain("error", format!("{consequence}: {message}"));
        self.progress.suspend(complain);
        let kind = kind.to_owned();
        self.failed_reads
            .borrow_mut()
            .push(FailedRead { kind, message });
    }

    /// Returns the lists that failed, and the lookups that the rules made in vain.
    pub fn finish(&self) -> Vec<FailedRead> {
        self.progress.finish_and_clear();
        for (kind, FailedLookups { first, why, count }) in self.facts.failed_lookups() {
            let more = (count > 1).then(|| format!(" ({count} such lookups failed)"));
            let message = format!("cannot read {first}: {why}{}", more.unwrap_or_default());
            self.fail(&kind, "what depends on it was not checked", message);
        }
        self.failed_reads.take()
    }
}

async fn policy(options: &PolicyOptions, bytes: &[u8], cluster: &Cluster) -> Result<Policy, Error> {
    let compiler = options.compiler(&cluster.namespace);
    let policy = compiler.compile_or_default(bytes)?;
    let listed = policy.file.ownership.kinds.iter();
    let unwarned = Vec::from_iter(listed.filter(|it| it.misspelt().is_none()).cloned());
    let unserved = cluster.unserved(&unwarned).await.unwrap_or_default();
    policy.warnings().iter().for_each(output::warn);
    unserved.iter().for_each(output::warn);
    Ok(policy)
}

/// Returns the text of the policy that the replicas apply, or None if it may not be read.
async fn installed_policy(
    options: &PolicyOptions,
    cluster: &Cluster,
) -> Result<Option<Vec<u8>>, Error> {
    let text = match cluster.installed_policy().await {
        Ok(Some(text)) => text,
        Ok(None) => return Ok(Some(Vec::new())),
        Err(error) if error.is_forbidden() => {
            let right = error.action;
            output::warn(format!(
                "using the default policy, for lack of the right to {right}"
            ));
            return Ok(None);
        }
        Err(error) => return Err(error.into()),
    };
    let compiler = options.compiler(&cluster.namespace);
    if let Err(error) = compiler.compile(text.as_bytes())
        && let Some(kept) = cluster.last_good_policy().await?
    {
        output::warn(format!(
            "{error}; using the last good one, as the replicas do"
        ));
        return Ok(Some(kept.into()));
    }
    Ok(Some(text.into()))
}
