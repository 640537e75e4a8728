//! Lists the claims of a namespace. They are not cached, since only a change of storage and `audit`
//! ask for them.

use std::collections::HashSet;

use kube::api::ListParams;
use kube::core::Request;

use crate::cluster::{ApiError, Cluster};
use crate::object::json::Json;
use crate::object::names::is_dns_label;
use crate::object::selection::Selection;
use crate::rules::volumes::{VOLUME_FIELDS, Volumes};

const PAGE_SIZE: u32 = 500;

/// Each with its name.
pub async fn claims(
    cluster: &Cluster,
    namespace: &str,
) -> Result<Vec<(String, Volumes)>, ApiError> {
    let mut all = Vec::new();
    let keep = |claim: &Json| all.extend(Volumes::named(claim));
    for_each(
        cluster,
        namespace,
        "persistentvolumeclaims",
        &VOLUME_FIELDS,
        keep,
    )
    .await?;
    Ok(all)
}

/// The names of those that some Pod has.
pub async fn in_use(cluster: &Cluster, namespace: &str) -> Result<HashSet<String>, ApiError> {
    let mut all = HashSet::new();
    let keep = |pod: &Json| {
        let volumes = pod.at(&["spec", "volumes"]).items().iter();
        all.extend(volumes.map(|volume| {
            volume
                .at(&["persistentVolumeClaim", "claimName"])
                .text()
                .to_owned()
        }));
    };
    for_each(
        cluster,
        namespace,
        "pods",
        &["spec.volumes.persistentVolumeClaim.claimName"],
        keep,
    )
    .await?;
    Ok(all)
}

async fn for_each(
    cluster: &Cluster,
    namespace: &str,
    resource: &str,
    fields: &[&str],
    mut keep: impl FnMut(&Json),
) -> Result<(), ApiError> {
    // A manifest may have none, or any text.
    if !is_dns_label(namespace) {
        return Ok(());
    }
    let mut selection = Selection::of(&["metadata.continue"]);
    selection.set(["items"], Selection::of(fields));
    let request = Request::new(format!("/api/v1/namespaces/{namespace}/{resource}"));
    let list = async {
        let mut params = ListParams::default().limit(PAGE_SIZE);
        loop {
            let page = request.list(&params).map_err(kube::Error::BuildRequest)?;
            let page = cluster.client.request_text(page).await?;
            let page = selection
                .parse(page.as_bytes())
                .map_err(kube::Error::SerdeError)?;
            page.get("items").items().iter().for_each(&mut keep);
            match page.at(&["metadata", "continue"]).text() {
                "" => return Ok(()),
                token => params.continue_token = Some(token.to_owned()),
            }
        }
    };
    cluster.call(resource, list).await
}
