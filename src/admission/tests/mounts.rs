//! Claims, and the mounts that should lead to them.

use serde_json::{Value, json};

use super::harness::{Reply, Webhook};
use super::objects::*;

const DATA: &str = "/usr/share/elasticsearch/data";

fn with_pods(claims: &[&str], spec: Value) -> Reply {
    let claims: Vec<_> = claims.iter().map(|name| claim(name, "1Gi")).collect();
    Webhook::default().create(&stateful_set(claims).with("spec.template.spec", spec))
}

fn mounting(names: &[&str]) -> Value {
    let mounts: Vec<_> = names.iter().map(|name| json!({"name": name})).collect();
    json!({"containers": [{"name": "app", "volumeMounts": mounts}]})
}

fn mounted_at(container: &str, path: &str) -> Value {
    let container =
        json!({"name": container, "volumeMounts": [{"name": "disk", "mountPath": path}]});
    json!({"name": "hot", "volumeClaimTemplates": [claim("disk", "1Gi")]})
        .with("podTemplate.spec.containers", [container])
}

fn create_node_set(set: Value) -> Reply {
    Webhook::default().create(&elasticsearch([set]))
}

#[test]
fn any_containers_use_of_a_stateful_sets_claim_counts() {
    with_pods(&["data"], mounting(&[])).assert_warns(r#"no container mounts the claim "data""#);
    for list in ["containers", "initContainers"] {
        for uses in ["volumeMounts", "volumeDevices"] {
            let spec = mounting(&[]).with(list, json!([{uses: [{"name": "data"}]}]));
            with_pods(&["data"], spec).assert_silent();
        }
    }
}

#[test]
fn a_mount_without_a_volume_is_paired_with_the_likely_claim() {
    with_pods(&["data"], mounting(&["storage"])).assert_warns(
        r#"spec.template.spec.containers[0].volumeMounts[0].name: [volume-claims] there is no claim or volume named "storage"; did you mean "data", which nothing mounts?"#,
    );
    with_pods(&["logs", "data"], mounting(&["datas"])).assert_warns(r#"did you mean "data""#);
    let both = mounting(&["data", "config"]);
    with_pods(&["data"], both.clone()).assert_warns("add a claim or a volume of that name");
    with_pods(&["data"], both.with("volumes", json!([{"name": "config"}]))).assert_silent();
}

#[test]
fn elasticsearch_needs_a_volume_where_it_keeps_its_data() {
    for path in [
        DATA,
        "/usr/share/elasticsearch/data/",
        "/usr/share/elasticsearch/data/nodes",
    ] {
        create_node_set(mounted_at("elasticsearch", path)).assert_silent();
    }
    for (container, path) in [
        ("elasticsearch", "/srv"),
        ("elasticsearch", "/usr/share/elasticsearch/database"),
        ("backup", DATA),
    ] {
        create_node_set(mounted_at(container, path))
            .assert_warns(&format!(r#"no volume is mounted at "{DATA}""#));
    }
    let on_purpose = json!([{"name": "elasticsearch-data", "emptyDir": {}}]);
    let set = mounted_at("elasticsearch", "/srv").with("podTemplate.spec.volumes", on_purpose);
    create_node_set(set).assert_silent();
}

#[test]
fn a_data_folder_that_is_moved_is_followed() {
    for config in [
        json!({"path.data": "/srv/es"}),
        json!({"path": {"data": "/srv/es"}}),
    ] {
        let moved = |path| mounted_at("elasticsearch", path).with("config", config.clone());
        create_node_set(moved("/srv")).assert_silent();
        create_node_set(moved(DATA)).assert_warns(r#"no volume is mounted at "/srv/es""#);
    }
    let anywhere = json!({"path.data": "${DATA}"});
    create_node_set(mounted_at("elasticsearch", "/srv").with("config", anywhere)).assert_silent();
}
