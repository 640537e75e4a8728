//! Adds labels to one object.

use bytes::Bytes;
use http_body_util::BodyExt;
use serde_json::{Value, json};

use crate::cluster::list::{Collection, HttpRequest};
use crate::cluster::{ApiError, Cluster};
use crate::rules::Addition;

const FIELD_MANAGER: &str = "doorward-label";

impl Cluster {
    /// It is a conflict if the object is no longer at `version`, so no newer value is overwritten.
    pub async fn add_labels(
        &self,
        among: &Collection,
        name: &str,
        version: &str,
        labels: &[Addition],
    ) -> Result<(), ApiError> {
        let labels = Value::from_iter(labels.iter().map(|label| (&*label.key, &*label.value)));
        let patch = json!({"metadata": {"resourceVersion": version, "labels": labels}});
        let request = among.patch(name, patch, FIELD_MANAGER);
        self.answer("patch", among, request).await.map(drop)
    }

    /// As JSON.
    pub async fn object(&self, among: &Collection, name: &str) -> Result<Bytes, ApiError> {
        self.answer("get", among, among.get(name)).await
    }

    async fn answer(
        &self,
        verb: &str,
        among: &Collection,
        request: HttpRequest,
    ) -> Result<Bytes, ApiError> {
        let whole = async { Ok(self.open(request).await?.collect().await?.to_bytes()) };
        self.call(&format!("{verb} {}", among.resource), whole)
            .await
    }
}
