//! The requests that `resize` makes, all in the StatefulSet's namespace.

use kube::api::{
    DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, Preconditions,
};
use kube::core::Request as Resource;
use serde_json::{Value, json};

use super::handover::{FINALIZER, finalizers};
use super::journal::{self, Dependent, Journal};
use super::request::{Claim, Object, Request, name_of, uid_of};
use crate::cluster::list::HttpRequest;
use crate::cluster::{ApiError, Cluster};
use crate::object::keys::RESIZE_MANAGER;
use crate::rules::facts::Owner;

pub const STATEFUL_SETS: Kind = ("apps/v1", "statefulsets");
pub const REVISIONS: Kind = ("apps/v1", "controllerrevisions");
pub const PODS: Kind = ("v1", "pods");
pub const CLAIMS: Kind = ("v1", "persistentvolumeclaims");
pub const CONFIG_MAPS: Kind = ("v1", "configmaps");
pub const QUOTAS: Kind = ("v1", "resourcequotas");
pub const NAMESPACES: Kind = ("v1", "namespaces");
pub const CLASSES: Kind = ("storage.k8s.io/v1", "storageclasses");

/// An API version and a resource.
pub type Kind<'a> = (&'a str, &'a str);

impl Dependent {
    pub fn kind(&self) -> Kind<'_> {
        (&self.api_version, &self.resource)
    }
}

#[derive(Clone, Copy)]
pub struct Client<'a> {
    pub cluster: &'a Cluster,
    pub request: &'a Request,
    pub is_dry_run: bool,
}

impl Client<'_> {
    pub fn journal_name(&self) -> String {
        [journal::NAME_PREFIX, &self.request.name].concat()
    }

    pub async fn stateful_set(&self) -> Result<Option<Object>, ApiError> {
        self.get(STATEFUL_SETS, &self.request.name).await
    }

    pub async fn namespace(&self) -> Result<Object, ApiError> {
        let get = (self.resource(NAMESPACES)).get(&self.request.namespace, &GetParams::default());
        self.send("get", NAMESPACES, get).await
    }

    /// The inner none is a ConfigMap of that name which holds no journal.
    pub async fn journal(&self) -> Result<Option<Option<Journal>>, ApiError> {
        let found = self.get(CONFIG_MAPS, &self.journal_name()).await?;
        Ok(found.as_ref().map(Journal::in_config_map))
    }

    /// The metadata of those that the StatefulSet has made, whoever owns them now.
    pub async fn pods(&self, set: &Object) -> Result<Vec<Object>, ApiError> {
        let mut pods = self.named_after(PODS, set).await?;
        pods.retain(|pod| {
            name_of(pod)
                .rsplit('-')
                .take(1)
                .all(|it| it.parse::<u32>().is_ok())
        });
        Ok(pods)
    }

    /// The metadata of the objects that `set` selects, and that have its name and one more word.
    pub async fn named_after(&self, kind: Kind<'_>, set: &Object) -> Result<Vec<Object>, ApiError> {
        let (mut all, summary) = (self.list_metadata(kind).await?, Owner::new(set));
        all.retain(|object| {
            let stem = name_of(object).rsplit_once('-').map(|(stem, _)| stem);
            stem == Some(name_of(set)) && summary.selects(object.at(&["metadata", "labels"]))
        });
        Ok(all)
    }

    /// Its metadata, unless it is gone.
    pub async fn dependent(&self, dependent: &Dependent) -> Result<Option<Object>, ApiError> {
        let kind = dependent.kind();
        let get = (self.resource(kind)).get_metadata(&dependent.name, &GetParams::default());
        let found = unless_gone(self.send("get", kind, get).await)?;
        Ok(found.filter(|object| dependent.uid.iter().all(|uid| uid == uid_of(object))))
    }

    pub async fn list(&self, kind: Kind<'_>) -> Result<Vec<Object>, ApiError> {
        self.pages(kind, Resource::list).await
    }

    pub async fn list_metadata(&self, kind: Kind<'_>) -> Result<Vec<Object>, ApiError> {
        self.pages(kind, Resource::list_metadata).await
    }

    pub async fn ask_for_size(&self, claim: &Claim) -> Result<Object, ApiError> {
        let change = Patch::Merge(claim.size_patch());
        self.patch(CLAIMS, claim.name(), change).await
    }

    /// It is a conflict if the object has changed since it was read.
    pub async fn set_owners(
        &self,
        kind: Kind<'_>,
        object: &Object,
        owners: Vec<Value>,
    ) -> Result<(), ApiError> {
        self.set_metadata(kind, object, "ownerReferences", json!(owners))
            .await
    }

    /// It is a conflict if the StatefulSet has changed since it was read.
    pub async fn set_finalizers(&self, set: &Object, names: &[&str]) -> Result<(), ApiError> {
        self.set_metadata(STATEFUL_SETS, set, "finalizers", json!(names))
            .await
    }

    /// Puts this command's finalizer on the StatefulSet, or takes it off.
    pub async fn set_finalizer(&self, is_wanted: bool) -> Result<(), ApiError> {
        let set = self.stateful_set().await?.unwrap_or_default();
        if finalizers(&set).any(|name| name == FINALIZER) == is_wanted {
            return Ok(());
        }
        let others = finalizers(&set).filter(|name| *name != FINALIZER);
        let names = Vec::from_iter(others.chain(is_wanted.then_some(FINALIZER)));
        self.set_finalizers(&set, &names).await
    }

    pub async fn store(&self, journal: &Journal) -> Result<(), ApiError> {
        let (name, map) = (self.journal_name(), journal.to_config_map());
        if unless_gone(
            self.patch(CONFIG_MAPS, &name, Patch::Merge(map.clone()))
                .await,
        )?
        .is_none()
        {
            self.create(CONFIG_MAPS, &map.into()).await?;
        }
        Ok(())
    }

    pub async fn discard_journal(&self) -> Result<(), ApiError> {
        let delete = (self.resource(CONFIG_MAPS)).delete(&self.journal_name(), &Default::default());
        unless_gone(self.send("delete", CONFIG_MAPS, delete).await).map(drop)
    }

    pub async fn orphan_delete(&self, set: &Object) -> Result<Object, ApiError> {
        let preconditions = Preconditions {
            uid: Some(uid_of(set).to_owned()),
            resource_version: None,
        };
        let params = DeleteParams {
            dry_run: self.is_dry_run,
            ..DeleteParams::orphan().preconditions(preconditions)
        };
        let delete = (self.resource(STATEFUL_SETS)).delete(&self.request.name, &params);
        self.send("delete", STATEFUL_SETS, delete).await
    }

    pub async fn create(&self, kind: Kind<'_>, object: &Object) -> Result<Object, ApiError> {
        let params = PostParams {
            dry_run: self.is_dry_run,
            field_manager: Some(RESIZE_MANAGER.to_owned()),
        };
        let create = (self.resource(kind)).create(&params, json!(object).to_string().into());
        self.send("create", kind, create).await
    }

    /// It fails if the StatefulSet's spec has changed since it was read.
    pub async fn correct(
        &self,
        set: &Object,
        fields: &[([&str; 2], &Object)],
    ) -> Result<(), ApiError> {
        let tests = ["uid", "generation"].map(|field| {
            json!({"op": "test", "path": format!("/metadata/{field}"), "value": set.at(&["metadata", field])})
        });
        let sets = fields.iter().map(|([part, field], value)| {
            json!({"op": "add", "path": format!("/{part}/{field}"), "value": value})
        });
        let patch = serde_json::from_value(tests.into_iter().chain(sets).collect());
        let patch =
            patch.map_err(|error| ApiError::new("patch", kube::Error::SerdeError(error)))?;
        let patched = self.patch(STATEFUL_SETS, &self.request.name, Patch::Json(patch));
        patched.await.map(drop)
    }

    /// A write gives its fields to its author, whatever managers it names. So this follows each.
    pub async fn restore_managers(&self, set: &Object, old: &Object) -> Result<(), ApiError> {
        let is_own = |entry: &&Object| entry.get("manager").text() == RESIZE_MANAGER;
        let [now, before] = [set, old].map(|it| it.at(&["metadata", "managedFields"]).items());
        if !now.iter().any(|entry| is_own(&entry)) {
            return Ok(());
        }
        // The API server takes an empty list for "no change", and one empty entry for "none".
        let managers = match Vec::from_iter(before.iter().filter(|entry| !is_own(entry))) {
            none if none.is_empty() => json!([{}]),
            managers => json!(managers),
        };
        self.set_metadata(STATEFUL_SETS, set, "managedFields", managers)
            .await
    }

    async fn set_metadata(
        &self,
        kind: Kind<'_>,
        object: &Object,
        field: &str,
        value: Value,
    ) -> Result<(), ApiError> {
        let version = object.at(&["metadata", "resourceVersion"]);
        let change = Patch::Merge(json!({"metadata": {"resourceVersion": version, field: value}}));
        let patch = (self.resource(kind)).patch_metadata(name_of(object), &self.params(), &change);
        self.send("patch", kind, patch).await.map(drop)
    }

    async fn get(&self, kind: Kind<'_>, name: &str) -> Result<Option<Object>, ApiError> {
        let get = self.resource(kind).get(name, &GetParams::default());
        unless_gone(self.send("get", kind, get).await)
    }

    async fn pages(
        &self,
        kind: Kind<'_>,
        request: fn(&Resource, &ListParams) -> HttpRequest,
    ) -> Result<Vec<Object>, ApiError> {
        let (mut all, mut params) = (Vec::new(), ListParams::default().limit(500));
        loop {
            let page = request(&self.resource(kind), &params);
            let page = self.send("list", kind, page).await?;
            all.extend_from_slice(page.get("items").items());
            match page.at(&["metadata", "continue"]).text() {
                "" => return Ok(all),
                token => params.continue_token = Some(token.to_owned()),
            }
        }
    }

    async fn patch(
        &self,
        kind: Kind<'_>,
        name: &str,
        patch: Patch<Value>,
    ) -> Result<Object, ApiError> {
        let patch = self.resource(kind).patch(name, &self.params(), &patch);
        self.send("patch", kind, patch).await
    }

    fn params(&self) -> PatchParams {
        PatchParams {
            dry_run: self.is_dry_run,
            field_manager: Some(RESIZE_MANAGER.to_owned()),
            ..PatchParams::default()
        }
    }

    fn resource(&self, kind @ (api_version, resource): Kind) -> Resource {
        let root = if api_version == "v1" { "api" } else { "apis" };
        let scope = match kind {
            CLASSES | NAMESPACES => String::new(),
            _ => format!("/namespaces/{}", self.request.namespace),
        };
        Resource::new(format!("/{root}/{api_version}{scope}/{resource}"))
    }

    async fn send(
        &self,
        verb: &str,
        (_, resource): Kind<'_>,
        request: HttpRequest,
    ) -> Result<Object, ApiError> {
        let send = async {
            let request = request.map_err(kube::Error::BuildRequest)?;
            self.cluster.client.request::<Value>(request).await
        };
        let action = format!("{verb} {resource} in {}", self.request.namespace);
        self.cluster.call(&action, send).await.map(Object::from)
    }
}

fn unless_gone(outcome: Result<Object, ApiError>) -> Result<Option<Object>, ApiError> {
    match outcome {
        Err(error) if error.is_not_found() => Ok(None),
        found => found.map(Some),
    }
}
