//! Sends one of the user's objects as a server-side dry run.

use kube::api::{DeleteParams, DynamicObject, Patch, PatchParams, PostParams};
use kube::core::{Request, Resource};
use kube::discovery::{Scope, pinned_kind};

use super::plan::TrialObject;
use crate::cluster::{ApiError, Cluster};
use crate::diagnosis::{DryRun, Tried};

const FIELD_MANAGER: &str = "doorward-doctor";

/// An object that names no namespace goes to `namespace`, or else to that of the kubeconfig's context.
pub async fn try_object(
    cluster: &Cluster,
    object: &TrialObject,
    namespace: Option<&str>,
    deletes: bool,
) -> Tried {
    let tried = |namespace, resource, outcome| Tried {
        object: object.title(namespace),
        group: object.kind.group.clone(),
        resource,
        outcome,
    };
    let discover = pinned_kind(&cluster.client, &object.kind);
    let (resource, traits) = match cluster.call("discover it", discover).await {
        Ok(found) => found,
        Err(error) => return tried(None, String::new(), not_discovered(object, &error)),
    };
    let namespace = object.metadata("namespace").or(namespace);
    let namespace = namespace.unwrap_or(cluster.client.default_namespace());
    let namespace = Some(namespace).filter(|_| traits.scope == Scope::Namespaced);
    let outcome = if object.is_safe_to_send(namespace) {
        let request = Request::new(DynamicObject::url_path(&resource, namespace));
        let sent = cluster.call("send it", send(cluster, &request, object, deletes));
        sent.await.unwrap_or_else(not_answered)
    } else {
        DryRun::NotMade("its name or its namespace is not valid".to_owned())
    };
    tried(namespace, resource.plural, outcome)
}

/// Unless it `deletes` the object, it sends that as a create, or as an update of the one that exists.
async fn send(
    cluster: &Cluster,
    request: &Request,
    object: &TrialObject,
    deletes: bool,
) -> kube::Result<DryRun> {
    let write = if deletes {
        // Without a name, the request would be for the whole collection.
        let Some(name) = object.metadata("name") else {
            return Ok(DryRun::NotMade("it has no name".to_owned()));
        };
        request.delete(name, &DeleteParams::background().dry_run())
    } else if let Some(name) = object.metadata("name")
        && let get = request.get_metadata(name, &Default::default())
        && cluster.open(get).await.is_ok()
    {
        let params = PatchParams::apply(FIELD_MANAGER).force().dry_run();
        request.patch(name, &params, &Patch::Apply(&object.body))
    } else {
        let params = PostParams {
            dry_run: true,
            field_manager: Some(FIELD_MANAGER.to_owned()),
        };
        request.create(&params, object.body.to_string().into())
    };
    let (code, message) = match cluster.send(write).await {
        Err(kube::Error::Api(status)) => (status.code, status.message),
        answer => return answer.map(|it| DryRun::Admitted(warnings(&it))),
    };
    Ok(match code {
        404 if deletes => DryRun::NotMade(message),
        404 if message.starts_with("namespaces ") => {
            DryRun::NotMade(format!("{message}, and a dry run does not create it"))
        }
        403 if message.contains("is forbidden: User") => DryRun::NotMade(message),
        429 => DryRun::NotMade(message),
        _ => DryRun::Stopped(message),
    })
}

/// Each header is `299 - "TEXT"`, whose escapes are JSON's too.
fn warnings<B>(answer: &http::Response<B>) -> Vec<String> {
    let headers = answer.headers().get_all(http::header::WARNING).iter();
    let quoted = headers.filter_map(|header| header.as_bytes().strip_prefix(b"299 - "));
    quoted
        .filter_map(|text| serde_json::from_slice(text).ok())
        .collect()
}

fn not_discovered(object: &TrialObject, error: &ApiError) -> DryRun {
    let version = object.kind.api_version();
    if error.is_unavailable() {
        let words = "the server is currently unable to handle the request";
        DryRun::Stopped(format!("{version}: {words}"))
    } else if error.is_not_found() || error.reason.contains("Missing") {
        DryRun::NotMade(format!("the cluster does not serve this kind in {version}"))
    } else {
        DryRun::NotMade(error.to_string())
    }
}

fn not_answered(error: ApiError) -> DryRun {
    let late = "the request did not complete within its time";
    match error.is_timeout() {
        true => DryRun::Stopped(format!("{late}: {}", error.reason)),
        false => DryRun::NotMade(error.to_string()),
    }
}
