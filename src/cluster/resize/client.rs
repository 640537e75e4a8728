//! The requests that `resize` makes, all in the StatefulSet's namespace.

use kube::api::{
    DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, Preconditions,
};
use kube::core::Request as Resource;
use serde_json::{Value, json};

use super::request::{Claim, Journal, Object, Request, uid_of};
use crate::cluster::{ApiError, Cluster};
use crate::object::keys::RESIZE_MANAGER;
use crate::rules::ownership::pruner;

pub const STATEFUL_SETS: Kind = ("apps", "statefulsets");
pub const CLAIMS: Kind = ("", "persistentvolumeclaims");
pub const CONFIG_MAPS: Kind = ("", "configmaps");
pub const QUOTAS: Kind = ("", "resourcequotas");
pub const CLASSES: Kind = ("storage.k8s.io", "storageclasses");
const JOURNAL_KEY: &str = "journal.v1.json";

/// A group and a resource.
pub type Kind = (&'static str, &'static str);

#[derive(Clone, Copy)]
pub struct Client<'a> {
    pub cluster: &'a Cluster,
    pub request: &'a Request,
    pub is_dry_run: bool,
}

impl Client<'_> {
    pub fn journal_name(&self) -> String {
        format!("doorward-resize-{}", self.request.name)
    }

    pub async fn stateful_set(&self) -> Result<Option<Object>, ApiError> {
        self.get(STATEFUL_SETS, &self.request.name).await
    }

    /// The inner none is a ConfigMap of that name which holds no journal.
    pub async fn journal(&self) -> Result<Option<Option<Journal>>, ApiError> {
        let found = self.get(CONFIG_MAPS, &self.journal_name()).await?;
        let is_its_own =
            |journal: &Journal| journal.stateful_set["metadata"]["name"] == self.request.name;
        let read = |map: Object| serde_json::from_str(map.at(&["data", JOURNAL_KEY]).text()).ok();
        Ok(found.map(|map| read(map).filter(is_its_own)))
    }

    pub async fn list(&self, kind: Kind) -> Result<Vec<Object>, ApiError> {
        let (mut all, mut params) = (Vec::new(), ListParams::default().limit(500));
        loop {
            let page = self
                .send("list", kind, self.resource(kind).list(&params))
                .await?;
            all.extend_from_slice(page.get("items").items());
            match page.at(&["metadata", "continue"]).text() {
                "" => return Ok(all),
                token => params.continue_token = Some(token.to_owned()),
            }
        }
    }

    pub async fn grow(&self, claim: &Claim) -> Result<Object, ApiError> {
        let change =
            json!({"spec": {"resources": {"requests": {"storage": claim.wanted.to_string()}}}});
        self.patch(CLAIMS, claim.name(), Patch::Merge(change)).await
    }

    /// `owner` is a reference, or the directive that takes one away.
    pub async fn set_owner(&self, claim: &str, owner: Value) -> Result<Object, ApiError> {
        self.patch(
            CLAIMS,
            claim,
            Patch::Strategic(json!({"metadata": {"ownerReferences": [owner]}})),
        )
        .await
    }

    pub async fn store(&self, journal: &Journal, replaces_one: bool) -> Result<Object, ApiError> {
        // A policy may require the StatefulSet's labels, but a GitOps tool must not take this for its own.
        let mut labels = journal.stateful_set["metadata"]["labels"]
            .as_object()
            .cloned()
            .unwrap_or_default();
        labels.retain(|key, _| pruner(key).is_none());
        let (name, text) = (self.journal_name(), json!(journal).to_string());
        let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": labels}, "data": {JOURNAL_KEY: text}});
        match replaces_one {
            true => self.patch(CONFIG_MAPS, &name, Patch::Merge(map)).await,
            false => self.create(CONFIG_MAPS, &map.into()).await,
        }
    }

    pub async fn discard_journal(&self) -> Result<(), ApiError> {
        let delete = self
            .resource(CONFIG_MAPS)
            .delete(&self.journal_name(), &DeleteParams::default());
        self.send("delete", CONFIG_MAPS, delete)
            .await
            .map(drop)
            .or_else(|error| error.is_not_found().then_some(()).ok_or(error))
    }

    /// Fails with a conflict if it has changed since it was read.
    pub async fn orphan_delete(&self, set: &Object) -> Result<Object, ApiError> {
        let version = set.at(&["metadata", "resourceVersion"]).text();
        let preconditions = Preconditions {
            uid: Some(uid_of(set).to_owned()),
            resource_version: (!self.is_dry_run).then(|| version.to_owned()),
        };
        let params = DeleteParams {
            dry_run: self.is_dry_run,
            ..DeleteParams::orphan().preconditions(preconditions)
        };
        self.send(
            "delete",
            STATEFUL_SETS,
            self.resource(STATEFUL_SETS)
                .delete(&self.request.name, &params),
        )
        .await
    }

    pub async fn create(&self, kind: Kind, object: &Object) -> Result<Object, ApiError> {
        let params = PostParams {
            dry_run: self.is_dry_run,
            field_manager: Some(RESIZE_MANAGER.to_owned()),
        };
        self.send(
            "create",
            kind,
            self.resource(kind)
                .create(&params, json!(object).to_string().into()),
        )
        .await
    }

    /// A create gives every field to its author, whatever managers it names.
    pub async fn restore_managers(
        &self,
        set: &Object,
        managers: &Object,
    ) -> Result<Object, ApiError> {
        // The API server takes an empty list for "no change", and this for "none".
        let managers = if managers.is_vacant() {
            json!([{}])
        } else {
            json!(managers)
        };
        let change = json!({"metadata": {"uid": uid_of(set), "managedFields": managers}});
        self.patch(STATEFUL_SETS, &self.request.name, Patch::Merge(change))
            .await
    }

    async fn get(&self, kind: Kind, name: &str) -> Result<Option<Object>, ApiError> {
        match self
            .send(
                "get",
                kind,
                self.resource(kind).get(name, &GetParams::default()),
            )
            .await
        {
            Err(error) if error.is_not_found() => Ok(None),
            found => found.map(Some),
        }
    }

    async fn patch(&self, kind: Kind, name: &str, patch: Patch<Value>) -> Result<Object, ApiError> {
        let params = PatchParams {
            dry_run: self.is_dry_run,
            field_manager: Some(RESIZE_MANAGER.to_owned()),
            ..PatchParams::default()
        };
        self.send(
            "patch",
            kind,
            self.resource(kind).patch(name, &params, &patch),
        )
        .await
    }

    fn resource(&self, kind @ (group, resource): Kind) -> Resource {
        let root = if group.is_empty() {
            "/api".to_owned()
        } else {
            format!("/apis/{group}")
        };
        Resource::new(match kind {
            CLASSES => format!("{root}/v1/{resource}"),
            _ => format!("{root}/v1/namespaces/{}/{resource}", self.request.namespace),
        })
    }

    async fn send(
        &self,
        verb: &str,
        (_, resource): Kind,
        request: Built,
    ) -> Result<Object, ApiError> {
        let send = async {
            self.cluster
                .client
                .request::<Value>(request.map_err(kube::Error::BuildRequest)?)
                .await
        };
        let action = format!("{verb} {resource} in {}", self.request.namespace);
        self.cluster.call(&action, send).await.map(Object::from)
    }
}

type Built = Result<http::Request<Vec<u8>>, kube::core::request::Error>;
