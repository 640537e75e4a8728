//! Sends one of the user's objects as a server-side dry run.

use kube::api::{DynamicObject, Patch, PatchParams, PostParams};
use kube::core::{GroupVersion, Request, Resource};
use kube::discovery::{Scope, pinned_kind};
use serde_json::Value;

use crate::cluster::{ApiError, Cluster};
use crate::diagnosis::{DryRun, Tried};
use crate::object::names::is_dns_label;

const FIELD_MANAGER: &str = "doorward-doctor";

impl Cluster {
    /// As a create, or as an update of the object that exists. Without a `namespace`, one that has
    /// none goes to that of the kubeconfig's context.
    pub async fn try_object(&self, mut object: Value, namespace: Option<&str>) -> Tried {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (kind, name) = (text(&object["kind"]), text(&object["metadata"]["name"]));
        let version = text(&object["apiVersion"])
            .parse()
            .unwrap_or(GroupVersion::gv("", ""));
        let shown = object["metadata"]["generateName"]
            .as_str()
            .filter(|_| name.is_empty())
            .unwrap_or(&name)
            .to_owned();
        let tried = |place: &str, resource: &str, outcome| Tried {
            object: format!("{kind} {place}{shown}"),
            group: version.group.clone(),
            resource: resource.to_owned(),
            outcome,
        };
        let kind_of = version.clone().with_kind(&kind);
        let (resource, traits) = match self
            .call("discover it", pinned_kind(&self.client, &kind_of))
            .await
        {
            Ok(found) => found,
            Err(error) if error.is_unavailable() => {
                let words = "the server is currently unable to handle the request";
                return tried(
                    "",
                    "",
                    DryRun::Stopped(format!("{}: {words}", version.api_version())),
                );
            }
            Err(error) if error.is_not_found() || error.reason.contains("Missing") => {
                return tried(
                    "",
                    "",
                    DryRun::NotMade(format!(
                        "the cluster does not serve this kind in {}",
                        version.api_version()
                    )),
                );
            }
            Err(error) => return tried("", "", DryRun::NotMade(error.to_string())),
        };
        let own = object["metadata"]["namespace"]
            .as_str()
            .filter(|it| !it.is_empty());
        let namespace = own
            .or(namespace)
            .unwrap_or(self.client.default_namespace())
            .to_owned();
        let namespace = Some(&*namespace).filter(|_| traits.scope == Scope::Namespaced);
        let place = namespace.map(|name| format!("{name}/")).unwrap_or_default();
        // Both become part of the path, where a `?` would cut the dry run off.
        if !namespace.is_none_or(is_dns_label)
            || name.contains(['/', '?', '#', '%'])
            || name.starts_with('.')
        {
            return tried(
                &place,
                &resource.plural,
                DryRun::NotMade("its name or its namespace is not valid".to_owned()),
            );
        }
        if let Some(metadata) = object["metadata"].as_object_mut() {
            // What `kubectl get -o yaml` adds, and an apply refuses.
            metadata.retain(|key, _| {
                !["managedFields", "resourceVersion", "uid"].contains(&key.as_str())
            });
        }
        let request = Request::new(DynamicObject::url_path(&resource, namespace));
        let outcome = self
            .call("send it", self.send_dry(&request, &name, &object))
            .await;
        tried(
            &place,
            &resource.plural,
            outcome.unwrap_or_else(not_answered),
        )
    }

    async fn send_dry(
        &self,
        request: &Request,
        name: &str,
        object: &Value,
    ) -> kube::Result<DryRun> {
        let post = PostParams {
            dry_run: true,
            field_manager: Some(FIELD_MANAGER.to_owned()),
        };
        let sent = match !name.is_empty()
            && self
                .open(request.get_metadata(name, &Default::default()))
                .await
                .is_ok()
        {
            true => request.patch(
                name,
                &PatchParams::apply(FIELD_MANAGER).force().dry_run(),
                &Patch::Apply(object),
            ),
            false => request.create(&post, object.to_string().into()),
        };
        match self.open(sent).await {
            Ok(_) => Ok(DryRun::Admitted),
            Err(kube::Error::Api(status))
                if status.code == 404 && status.message.starts_with("namespaces ") =>
            {
                Ok(DryRun::NotMade(format!(
                    "{}, and a dry run does not create it",
                    status.message
                )))
            }
            Err(kube::Error::Api(status))
                if status.code == 403 && status.message.contains("is forbidden: User") =>
            {
                Ok(DryRun::NotMade(status.message))
            }
            Err(kube::Error::Api(status)) if status.code == 429 => {
                Ok(DryRun::NotMade(status.message))
            }
            Err(kube::Error::Api(status)) => Ok(DryRun::Stopped(status.message)),
            Err(error) => Err(error),
        }
    }
}

fn not_answered(error: ApiError) -> DryRun {
    match error.is_timeout() {
        true => DryRun::Stopped(format!(
            "the request did not complete within its time: {}",
            error.reason
        )),
        false => DryRun::NotMade(error.to_string()),
    }
}
