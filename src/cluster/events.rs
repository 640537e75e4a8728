//! Events.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::Api;
use kube::api::{ObjectMeta, PostParams};

use super::Cluster;
use crate::object::Labels;
use crate::text::{clipped, short_digest};

/// The replica that makes Events, and the labels that it gives them.
#[derive(Clone, Default)]
pub struct Reporter {
    pub replica: String,
    pub labels: Labels,
}

pub struct Announcement<'a> {
    pub about: ObjectReference,
    pub is_normal: bool,
    pub reason: &'a str,
    pub message: &'a str,
}

/// Refers to an object of the core API group. A cluster-scoped one has an empty namespace.
pub fn reference_to(kind: &str, namespace: &str, name: &str, uid: &str) -> ObjectReference {
    let set = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    ObjectReference {
        api_version: set("v1"),
        kind: set(kind),
        namespace: set(namespace),
        name: set(name),
        uid: set(uid),
        ..ObjectReference::default()
    }
}

impl Cluster {
    /// An Event that fails is only logged. One message about an object with a UID is made once,
    /// however many replicas announce it.
    pub async fn announce(&self, reporter: &Reporter, what: Announcement<'_>) {
        let now = Some(Time(Timestamp::now()));
        // Kubernetes keeps the Events of cluster-scoped objects in `default`.
        let namespace = what.about.namespace.as_deref().unwrap_or("default");
        let events = Api::<Event>::namespaced(self.client.clone(), namespace);
        let digest = |uid| short_digest(format!("{uid} {}", what.message).as_bytes());
        let name = what.about.uid.as_ref().map(digest);
        let event = Event {
            metadata: ObjectMeta {
                name: name.map(|digest| format!("{}-{digest}", self.name)),
                generate_name: Some(format!("{}-", self.name)),
                labels: Some(reporter.labels.clone()),
                ..ObjectMeta::default()
            },
            involved_object: what.about,
            type_: Some(if what.is_normal { "Normal" } else { "Warning" }.to_owned()),
            reason: Some(what.reason.to_owned()),
            message: Some(clipped(what.message, 1000).into_owned()),
            source: Some(EventSource {
                component: Some("doorward".to_owned()),
                host: Some(reporter.replica.clone()),
            }),
            first_timestamp: now.clone(),
            last_timestamp: now,
            count: Some(1),
            ..Event::default()
        };
        let params = PostParams::default();
        let created = self
            .call("create events", events.create(&params, &event))
            .await;
        if let Err(error) = created {
            tracing::debug!("{error}");
        }
    }
}
