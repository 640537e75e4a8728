//! Finds the volumes of a claim template. They are listed and not cached, since only a change of
//! storage asks for them.

use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::Resource;
use kube::api::ListParams;
use kube::core::Request;

use crate::cluster::{ApiError, Cluster};
use crate::object::names::is_dns_label;
use crate::object::selection::Selection;
use crate::rules::summary::Summary;
use crate::rules::volumes::{VOLUME_FIELDS, VolumeNames, Volumes};

const PAGE_SIZE: u32 = 500;

pub async fn find(
    cluster: &Cluster,
    namespace: &str,
    names: &str,
) -> Result<Option<Summary>, ApiError> {
    // Without one, the list would be the whole cluster's.
    if !is_dns_label(namespace) {
        return Ok(None);
    }
    let mut fields = Selection::of(&["metadata.continue"]);
    fields.set(["items"], Selection::of(&VOLUME_FIELDS));
    let request = Request::new(PersistentVolumeClaim::url_path(&(), Some(namespace)));
    let list = async {
        let (names, mut found) = (VolumeNames::new(names), Vec::new());
        let mut params = ListParams::default().limit(PAGE_SIZE);
        loop {
            let page = request.list(&params).map_err(kube::Error::BuildRequest)?;
            let page = cluster.client.request_text(page).await?;
            let page = fields
                .parse(page.as_bytes())
                .map_err(kube::Error::SerdeError)?;
            found.extend(names.among(page.get("items").items()));
            match page.at(&["metadata", "continue"]).text() {
                "" => return Ok(found.into_iter().reduce(Volumes::and)),
                token => params.continue_token = Some(token.to_owned()),
            }
        }
    };
    let found = cluster.call("persistentvolumeclaims", list).await?;
    Ok(found.map(|volumes| Summary {
        volumes: Some(Box::new(volumes)),
        ..Summary::default()
    }))
}
