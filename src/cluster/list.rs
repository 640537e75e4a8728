//! Lists a collection in pages that are bounded by their bytes, whatever the size of its objects.

use std::fmt;
use std::time::Duration;

use http_body_util::{BodyExt, LengthLimitError, Limited};
use kube::Resource;
use kube::api::{ApiResource, DynamicObject, ListParams, WatchParams};
use kube::client::Body;
use kube::core::{Request, Status};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::retry::retry_after;
use super::{ApiError, Cluster};

/// This is more than the JSON of any object that etcd takes.
pub const MAX_OBJECT_BYTES: usize = 32 << 20;
const MAX_PAGE_BYTES: usize = 4 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;
const FIRST_PAGE_OBJECTS: usize = 100;
const MAX_PAGE_OBJECTS: usize = 500;

pub type HttpRequest = Result<http::Request<Vec<u8>>, kube::core::request::Error>;

/// The objects of one resource, or some of them.
#[derive(Debug, Clone)]
pub struct Collection {
    path: String,
    /// The resource, as kubectl names it.
    pub resource: String,
    namespace: Option<String>,
    fields: Option<String>,
    labels: Option<String>,
    is_metadata_only: bool,
}

impl Collection {
    pub fn of(kind: &ApiResource, namespace: Option<&str>) -> Self {
        let resource = [kind.plural.as_str(), &kind.group].join(".");
        Self {
            path: DynamicObject::url_path(kind, namespace),
            resource: resource.trim_end_matches('.').to_owned(),
            namespace: namespace.map(str::to_owned),
            fields: None,
            labels: None,
            is_metadata_only: false,
        }
    }

    /// The API server can send no more than each object's metadata.
    pub fn metadata_only(mut self, is_metadata_only: bool) -> Self {
        self.is_metadata_only = is_metadata_only;
        self
    }

    pub fn with_fields(mut self, selector: impl Into<String>) -> Self {
        self.fields = Some(selector.into());
        self
    }

    /// Only a list is narrowed by it. An empty selector selects all.
    pub fn with_labels(mut self, selector: &str) -> Self {
        self.labels = (!selector.is_empty()).then(|| selector.to_owned());
        self
    }

    pub fn get(&self, name: &str) -> HttpRequest {
        let request = Request::new(&self.path);
        match self.is_metadata_only {
            true => request.get_metadata(name, &Default::default()),
            false => request.get(name, &Default::default()),
        }
    }

    pub fn watch(&self, version: &str, time: Duration) -> HttpRequest {
        let seconds = u32::try_from(time.as_secs()).ok();
        let (request, mut params) = (Request::new(&self.path), WatchParams::default());
        (params.field_selector, params.timeout) = (self.fields.clone(), seconds);
        match self.is_metadata_only {
            true => request.watch_metadata(&params, version),
            false => request.watch(&params, version),
        }
    }

    fn list(&self, limit: usize, token: &str) -> HttpRequest {
        let params = ListParams {
            field_selector: self.fields.clone(),
            label_selector: self.labels.clone(),
            limit: u32::try_from(limit).ok(),
            continue_token: (!token.is_empty()).then(|| token.to_owned()),
            ..ListParams::default()
        };
        let request = Request::new(&self.path);
        match self.is_metadata_only {
            true => request.list_metadata(&params),
            false => request.list(&params),
        }
    }
}

/// An error's action ends with these words, such as "statefulsets.apps in shop".
impl fmt::Display for Collection {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(formatter, "{} in {namespace}", self.resource),
            None => formatter.write_str(&self.resource),
        }
    }
}

#[derive(Deserialize)]
struct Page {
    metadata: ListMetadata,
    items: Option<Vec<Box<RawValue>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListMetadata {
    pub resource_version: String,
    r#continue: String,
}

pub struct Pages<'a> {
    cluster: &'a Cluster,
    collection: &'a Collection,
    action: &'a str,
    limit: usize,
    /// The metadata of the page before.
    metadata: Option<ListMetadata>,
    outlasts_its_snapshot: bool,
}

impl Pages<'_> {
    /// etcd keeps the state that a list began with for about five minutes. A slow reader that
    /// starts no watch from it can go on in the present one.
    pub fn continuing_after_expiry(mut self) -> Self {
        self.outlasts_its_snapshot = true;
        self
    }

    /// Returns the objects of the next page, each as JSON.
    pub async fn next(&mut self) -> Result<Option<Vec<Box<RawValue>>>, ApiError> {
        let token = match &self.metadata {
            Some(last) if last.r#continue.is_empty() => return Ok(None),
            Some(last) => last.r#continue.as_str(),
            None => "",
        };
        let (page, bytes) = loop {
            match self.cluster.call(self.action, self.read(token)).await? {
                Some(page) => break page,
                None => self.limit = self.limit.div_ceil(10),
            }
        };
        let objects = page.items.unwrap_or_default();
        let fitting = MAX_PAGE_BYTES / 2 * objects.len().max(1) / bytes.max(1);
        self.limit = fitting.clamp(1, MAX_PAGE_OBJECTS.min(self.limit * 5));
        self.metadata = Some(page.metadata);
        Ok(Some(objects))
    }

    /// Returns the version at which a watch takes up from this list.
    pub fn into_version(self) -> String {
        self.metadata.unwrap_or_default().resource_version
    }

    /// The API server limits a page by its count alone, so one that turns out too large is given up.
    async fn read(&self, token: &str) -> kube::Result<Option<(Page, usize)>> {
        let most = match self.limit {
            1 => MAX_OBJECT_BYTES,
            _ => MAX_PAGE_BYTES,
        };
        let open = |token: &str| self.cluster.open(self.collection.list(self.limit, token));
        let mut opened = open(token).await;
        if let Err(kube::Error::Api(expired)) = &opened
            && self.outlasts_its_snapshot
            && let Some(token) = expired.metadata.clone().and_then(|it| it.continue_)
        {
            opened = open(&token).await;
        }
        let body = Limited::new(opened?, most);
        let bytes = match body.collect().await {
            Ok(body) => body.to_bytes(),
            Err(error) if error.is::<LengthLimitError>() && self.limit > 1 => return Ok(None),
            Err(error) => return Err(kube::Error::Service(error)),
        };
        let page = serde_json::from_slice(&bytes).map_err(kube::Error::SerdeError)?;
        Ok(Some((page, bytes.len())))
    }
}

impl Cluster {
    /// `action` is as for [`Self::call`].
    pub fn pages<'a>(&'a self, collection: &'a Collection, action: &'a str) -> Pages<'a> {
        Pages {
            cluster: self,
            collection,
            action,
            limit: FIRST_PAGE_OBJECTS,
            metadata: None,
            outlasts_its_snapshot: false,
        }
    }

    /// Returns the body of a successful answer. Unlike kube's own requests, a failure keeps its `Retry-After`.
    pub async fn open(&self, request: HttpRequest) -> kube::Result<Body> {
        Ok(self.send(request).await?.into_body())
    }

    /// This also gives the headers.
    pub async fn send(&self, request: HttpRequest) -> kube::Result<http::Response<Body>> {
        let request = request.map_err(kube::Error::BuildRequest)?;
        let answer = self.client.send(request.map(Body::from)).await?;
        if answer.status().is_success() {
            return Ok(answer);
        }
        let (head, body) = answer.into_parts();
        let body = Limited::new(body, MAX_ERROR_BYTES).collect().await;
        let said = body.ok().map(|body| body.to_bytes()).unwrap_or_default();
        let mut status: Status = serde_json::from_slice(&said).unwrap_or_default();
        status.code = head.status.as_u16();
        if status.message.is_empty() {
            status.message = head.status.to_string();
        }
        if let Some(seconds) = retry_after(&head.headers) {
            let details = serde_json::json!({"retryAfterSeconds": seconds});
            status.details = serde_json::from_value(details).ok();
        }
        Err(kube::Error::Api(status.boxed()))
    }
}
