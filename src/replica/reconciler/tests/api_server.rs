//! As much of an API server as a reconciler needs: its three objects, their watches, and the probe.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use futures::{StreamExt, stream};
use jiff::fmt::rfc2822::DateTimePrinter;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use crate::admission::probe::Echo;
use crate::cluster::Cluster;
use crate::object::keys::PROBE_LABEL;
use crate::registration::PROBE_ENTRY;
use crate::replica::shared::Shared;
use crate::server::StatusSource;

const MUTATING: &str = "mutatingwebhookconfigurations";
const LONG_CONDITIONS: usize = 30_000;

pub struct ApiServer {
    began: (Timestamp, Instant),
    /// The one object of each resource.
    objects: Mutex<HashMap<&'static str, Value>>,
    /// It counts the writes.
    pub revision: watch::Sender<usize>,
    /// How often it has been sent long conditions to compile, also in a write that came too late.
    pub compilations: AtomicUsize,
    /// The replicas that can be reached, each with its URL. They take turns.
    pub endpoints: Mutex<Vec<(String, Shared)>>,
}

impl ApiServer {
    /// It holds the chart's empty objects. Its clock differs from the machine's, so replicas go by
    /// it, and it stands still while tokio's does.
    pub fn start(days_ahead: i64) -> Arc<Self> {
        let now = Timestamp::now() + SignedDuration::from_hours(24 * days_ahead);
        let empty = json!({"metadata": {"resourceVersion": "0"}});
        let resources = [MUTATING, "validatingwebhookconfigurations", "secrets"];
        Arc::new(Self {
            began: (now, Instant::now()),
            objects: Mutex::new(resources.map(|name| (name, empty.clone())).into()),
            revision: watch::Sender::new(0),
            compilations: AtomicUsize::new(0),
            endpoints: Mutex::default(),
        })
    }

    pub fn now(&self) -> Timestamp {
        self.began.0 + self.began.1.elapsed()
    }

    /// Each of the client's requests takes `lag` to arrive.
    pub fn client(self: &Arc<Self>, lag: Duration) -> Cluster {
        let server = self.clone();
        Cluster::answered_by(Router::new().fallback(async move |method, uri, body| {
            sleep(lag).await;
            let date = DateTimePrinter::new().timestamp_to_rfc9110_string(&server.now());
            let answer = server.answer(method, uri, body);
            ([(header::DATE, date.unwrap())], answer)
        }))
    }

    fn answer(&self, method: Method, uri: Uri, body: Bytes) -> Response {
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let mut steps = uri.path().rsplit('/');
        let (last, before) = (steps.next().unwrap(), steps.next().unwrap());
        let mut objects = self.objects.lock().unwrap();
        if last == "configmaps" {
            return self.probe(&objects[MUTATING], &body);
        }
        let is_collection = objects.contains_key(last) || last == "persistentvolumes";
        match objects.get_mut(before) {
            Some(object) if method == Method::PATCH => self.patch(object, body),
            Some(object) => Json(object).into_response(),
            None if !is_collection => failure(StatusCode::NOT_FOUND, "not found"),
            None if uri.query().unwrap().contains("watch=true") => self.watch(),
            None => Json(json!({"metadata": {}})).into_response(),
        }
    }

    fn patch(&self, object: &mut Value, patch: Value) -> Response {
        let mut patched = object.clone();
        match serde_json::from_value::<json_patch::Patch>(patch.clone()) {
            Ok(operations) => json_patch::patch(&mut patched, &operations).unwrap(),
            Err(_) => json_patch::merge(&mut patched, &patch),
        }
        let conditions = |of: &Value| {
            let entries = of["webhooks"].as_array().into_iter().flatten();
            json!(Vec::from_iter(
                entries.map(|entry| &entry["matchConditions"])
            ))
            .to_string()
        };
        if conditions(&patched) != conditions(object)
            && conditions(&patched).len() > LONG_CONDITIONS
        {
            self.compilations.fetch_add(1, Ordering::Relaxed);
        }
        let version = &mut patched["metadata"]["resourceVersion"];
        if *version != object["metadata"]["resourceVersion"] {
            return failure(StatusCode::CONFLICT, "the object has been modified");
        }
        self.revision.send_modify(|revision| *revision += 1);
        *version = self.revision.borrow().to_string().into();
        *object = patched;
        Json(object).into_response()
    }

    /// A reconciler only learns from it that something has changed.
    fn watch(&self) -> Response {
        let changes = stream::unfold(self.revision.subscribe(), async |mut revision| {
            revision.changed().await.ok()?;
            let line = json!({"type": "MODIFIED", "object": {"metadata": {}}});
            Some((Ok::<_, Infallible>(format!("{line}\n")), revision))
        });
        Body::from_stream(changes.take_until(sleep(Duration::from_secs(40)))).into_response()
    }

    fn probe(&self, mutating: &Value, config_map: &Value) -> Response {
        let Some(url) = mutating["webhooks"][0]["clientConfig"]["url"].as_str() else {
            return StatusCode::CREATED.into_response();
        };
        let mut endpoints = self.endpoints.lock().unwrap();
        let Some(next) = endpoints.iter().position(|(at, _)| url.starts_with(at)) else {
            let why = format!("failed calling webhook {PROBE_ENTRY:?}: connection refused");
            return failure(StatusCode::INTERNAL_SERVER_ERROR, &why);
        };
        let nonce = config_map["metadata"]["labels"][PROBE_LABEL].as_str();
        let echo = Echo {
            nonce: nonce.unwrap().to_owned(),
            ..endpoints[next].1.echo()
        };
        endpoints[next..].rotate_left(1);
        let warning = format!("299 - {:?}", echo.to_string());
        (StatusCode::CREATED, [(header::WARNING, warning)]).into_response()
    }
}

fn failure(code: StatusCode, message: &str) -> Response {
    let status = json!({"status": "Failure", "code": code.as_u16(), "message": message});
    (code, Json(status)).into_response()
}
