//! Events. They are about the Service: one about a configuration could not be in doorward's namespace.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::Api;
use kube::api::{ObjectMeta, PostParams};

use super::{ApiError, Cluster};
use crate::object::Labels;
use crate::text::clipped;

pub struct Announcement<'a> {
    pub is_normal: bool,
    pub reason: &'a str,
    pub message: &'a str,
    pub replica: &'a str,
    pub labels: &'a Labels,
}

impl Cluster {
    pub async fn announce(&self, what: Announcement<'_>) -> Result<(), ApiError> {
        let now = Some(Time(Timestamp::now()));
        let event = Event {
            metadata: ObjectMeta {
                generate_name: Some(format!("{}-", self.name)),
                labels: Some(what.labels.clone()),
                ..ObjectMeta::default()
            },
            involved_object: ObjectReference {
                api_version: Some("v1".to_owned()),
                kind: Some("Service".to_owned()),
                namespace: Some(self.namespace.clone()),
                name: Some(self.name.clone()),
                ..ObjectReference::default()
            },
            type_: Some(if what.is_normal { "Normal" } else { "Warning" }.to_owned()),
            reason: Some(what.reason.to_owned()),
            message: Some(clipped(what.message, 1000).into_owned()),
            source: Some(EventSource {
                component: Some("doorward".to_owned()),
                host: Some(what.replica.to_owned()),
            }),
            first_timestamp: now.clone(),
            last_timestamp: now,
            count: Some(1),
            ..Event::default()
        };
        let events = Api::<Event>::namespaced(self.client.clone(), &self.namespace);
        self.call(
            "create events",
            events.create(&PostParams::default(), &event),
        )
        .await
        .map(drop)
    }
}
