//! Finds what is tied to a StatefulSet among all that its namespace holds.

use futures::{StreamExt, stream};
use kube::api::ApiResource;
use kube::discovery::{Discovery, Scope, verbs};
use serde_json::json;

use super::client::Client;
use super::journal::Dependent;
use super::request::{Object, name_of, uid_of};
use crate::cluster::ApiError;
use crate::kinds::{ClaimPath, Kind, Kinds};
use crate::rules::facts::OwnerRef;

/// The controller adopts the first two again, and the third is large and owned by nothing.
const PASSED_OVER: [&str; 3] = ["pods", "controllerrevisions", "events"];
const LISTS_IN_FLIGHT: usize = 8;

#[derive(Default)]
pub struct Ties {
    pub dependents: Vec<Dependent>,
    /// An operator's object whose StatefulSet has this very name. Some name no owner.
    pub maker: Option<OwnerRef>,
    /// The resources that the user may not list.
    pub unlisted: Vec<String>,
}

impl Client<'_> {
    pub async fn ties(&self, set: &Object, kinds: &Kinds) -> Result<Ties, ApiError> {
        let list = async |resource: ApiResource| {
            let listed = self.list_metadata((&resource.api_version, &resource.plural));
            (listed.await, resource)
        };
        let mut lists = (stream::iter(self.resources().await?).map(list)).buffered(LISTS_IN_FLIGHT);
        let mut ties = Ties::default();
        while let Some((listed, resource)) = lists.next().await {
            let objects = match listed {
                Err(error) if error.is_not_found() => continue,
                Err(error) if error.is_forbidden() => {
                    ties.unlisted.push(resource.plural);
                    continue;
                }
                listed => listed?,
            };
            let kind = kinds.target(&resource.group, &resource.kind);
            for object in &objects {
                ties.dependents.extend(dependent(&resource, object, set));
                if kind.is_some_and(|kind| makes(kind, name_of(object), name_of(set))) {
                    ties.maker = Some(OwnerRef {
                        api_version: resource.api_version.clone(),
                        kind: resource.kind.clone(),
                        name: name_of(object).to_owned(),
                        uid: uid_of(object).to_owned(),
                    });
                }
            }
        }
        Ok(ties)
    }

    async fn resources(&self) -> Result<Vec<ApiResource>, ApiError> {
        let discovery = Discovery::new(self.cluster.client.clone()).run_aggregated();
        let discovery = self.cluster.call("discover resources", discovery).await?;
        let all = (discovery.groups()).flat_map(|group| group.resources_by_stability());
        let wanted = all.filter(|(resource, traits)| {
            traits.scope == Scope::Namespaced
                && [verbs::LIST, verbs::PATCH].map(|verb| traits.supports_operation(verb))
                    == [true; 2]
                && !PASSED_OVER.contains(&&*resource.plural)
        });
        Ok(wanted.map(|(resource, _)| resource).collect())
    }
}

fn dependent(resource: &ApiResource, object: &Object, set: &Object) -> Option<Dependent> {
    let mut owners = object.at(&["metadata", "ownerReferences"]).items().iter();
    let owner = owners.find(|owner| owner.get("uid").text() == uid_of(set))?;
    Some(Dependent {
        api_version: resource.api_version.clone(),
        resource: resource.plural.clone(),
        name: name_of(object).to_owned(),
        uid: Some(uid_of(object).to_owned()),
        owner: json!(owner),
    })
}

fn makes(kind: &Kind, name: &str, set: &str) -> bool {
    let pattern = |claims: &ClaimPath| claims.stateful_set.clone();
    let mut patterns = kind.claims.iter().filter_map(pattern);
    patterns.any(|pattern| pattern.replace("{name}", name) == set)
}
