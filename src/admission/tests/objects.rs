//! Small objects to build tests from, all in the namespace `shop`.

use serde_json::{Value, json};

pub const REQUEST: &str = "doorward.dev/downward-node-labels";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const SIZE: &str = "spec.resources.requests.storage";

pub trait Build {
    /// Sets the field at a dotted path, making the maps on the way. A number is a list's index.
    fn with(self, path: &str, value: impl Into<Value>) -> Value;
    fn labelled(self, key: &str, value: &str) -> Value;
    fn annotated(self, key: &str, value: &str) -> Value;
    fn owned_by(self, owner: &Value) -> Value;
}

impl Build for Value {
    fn with(mut self, path: &str, value: impl Into<Value>) -> Value {
        let place = path
            .split('.')
            .fold(&mut self, |outer, step| match step.parse::<usize>() {
                Ok(index) => &mut outer[index],
                Err(_) => &mut outer[step],
            });
        *place = value.into();
        self
    }

    fn labelled(mut self, key: &str, value: &str) -> Value {
        self["metadata"]["labels"][key] = value.into();
        self
    }

    fn annotated(mut self, key: &str, value: &str) -> Value {
        self["metadata"]["annotations"][key] = value.into();
        self
    }

    fn owned_by(self, owner: &Value) -> Value {
        let reference = json!({
            "apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": true,
            "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"],
        });
        self.with("metadata.ownerReferences", [reference])
    }
}

pub fn object(api_version: &str, kind: &str, name: &str) -> Value {
    let metadata = json!({"name": name, "namespace": "shop", "uid": format!("{kind}-{name}")});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata})
}

pub fn pod() -> Value {
    object("v1", "Pod", "web")
}

pub fn namespace() -> Value {
    object("v1", "Namespace", "shop")
}

pub fn claim(name: &str, size: impl Into<Value>) -> Value {
    json!({"metadata": {"name": name}, "spec": {"accessModes": ["ReadWriteOnce"]}}).with(SIZE, size)
}

pub fn stateful_set(claims: impl Into<Value>) -> Value {
    object("apps/v1", "StatefulSet", "db").with("spec.volumeClaimTemplates", claims)
}

/// A custom resource that keeps its claims where a StatefulSet does.
pub fn logstash(claims: impl Into<Value>) -> Value {
    object("logstash.k8s.elastic.co/v1alpha1", "Logstash", "logs")
        .with("spec.volumeClaimTemplates", claims)
}

pub fn elasticsearch(node_sets: impl Into<Value>) -> Value {
    object("elasticsearch.k8s.elastic.co/v1", "Elasticsearch", "search")
        .with("spec.nodeSets", node_sets)
}

pub fn node_set(name: &str, size: &str) -> Value {
    json!({"name": name, "volumeClaimTemplates": [claim("elasticsearch-data", size)]})
}

pub fn prometheus(claim: Value) -> Value {
    object("monitoring.coreos.com/v1", "Prometheus", "main")
        .with("spec.storage.volumeClaimTemplate", claim)
}

/// A field of the first claim of a [`stateful_set`] or a [`logstash`].
pub fn in_first_claim(field: &str) -> String {
    format!("spec.volumeClaimTemplates[0].{field}")
}
