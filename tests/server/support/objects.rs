//! Small objects to write.

use serde_json::{Value, json};

pub const REQUEST: &str = "eck.k8s.elastic.co/downward-node-labels";
pub const ZONE: &str = "topology.kubernetes.io/zone";

/// `base` with `changes` merged in.
pub fn with(mut base: Value, changes: Value) -> Value {
    json_patch::merge(&mut base, &changes);
    base
}

pub fn object(api_version: &str, kind: &str, namespace: &str, name: &str) -> Value {
    let namespace = Some(namespace).filter(|namespace| !namespace.is_empty());
    with(
        json!({"apiVersion": api_version, "kind": kind}),
        json!({"metadata": {"namespace": namespace, "name": name}}),
    )
}

pub fn pod_template(name: &str) -> Value {
    json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "app", "image": "app:1"}]}})
}

pub fn pod(namespace: &str, name: &str) -> Value {
    with(object("v1", "Pod", namespace, name), pod_template(name))
}

/// A Deployment, ReplicaSet, DaemonSet or StatefulSet.
pub fn workload(kind: &str, namespace: &str, name: &str) -> Value {
    let spec = json!({"selector": {"matchLabels": {"app": name}}, "template": pod_template(name)});
    with(
        object("apps/v1", kind, namespace, name),
        json!({"spec": spec}),
    )
}

pub fn claim(name: &str, size: &str) -> Value {
    json!({"metadata": {"name": name}, "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}})
}

pub fn stateful_set(namespace: &str, name: &str, claims: &[Value]) -> Value {
    with(
        workload("StatefulSet", namespace, name),
        json!({"spec": {"serviceName": name, "volumeClaimTemplates": claims}}),
    )
}

pub fn good_stateful_set(namespace: &str) -> Value {
    stateful_set(namespace, "good", &[claim("data", "1Gi")])
}

pub fn bad_stateful_set(namespace: &str) -> Value {
    stateful_set(
        namespace,
        "bad",
        &[claim("data", "1Gi"), claim("data", "500m")],
    )
}

pub fn asking_for(object: Value, keys: &str) -> Value {
    with(
        object,
        json!({"metadata": {"annotations": {REQUEST: keys}}}),
    )
}

pub fn labelled(object: Value, labels: Value) -> Value {
    with(object, json!({"metadata": {"labels": labels}}))
}

pub fn owned_by(object: Value, owner: &Value) -> Value {
    let reference = json!({
        "apiVersion": owner["apiVersion"], "kind": owner["kind"],
        "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"], "controller": true,
    });
    with(
        object,
        json!({"metadata": {"ownerReferences": [reference]}}),
    )
}

/// It keeps whatever it is given, unless `spec_schema` says otherwise.
pub fn crd(
    group: &str,
    version: &str,
    kind: &str,
    plural: &str,
    spec_schema: Option<Value>,
) -> Value {
    let spec_schema = spec_schema.unwrap_or(json!({"x-kubernetes-preserve-unknown-fields": true}));
    let schema =
        json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec_schema}}});
    let spec = json!({
        "group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
        "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
    });
    with(
        object(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            "",
            &format!("{plural}.{group}"),
        ),
        json!({"spec": spec}),
    )
}

pub fn review(object: &Value) -> Value {
    let group = object["apiVersion"]
        .as_str()
        .unwrap()
        .split_once('/')
        .map_or("", |(group, _)| group);
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "the-uid", "operation": "CREATE", "kind": {"group": group, "version": "v1", "kind": object["kind"]},
        "userInfo": {"username": "alice"}, "object": object,
    }})
}
