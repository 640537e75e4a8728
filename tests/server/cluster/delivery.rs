//! Node labels on their way into a Pod.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::api::path_of;
use crate::support::http::Reply;
use crate::support::install::Install;
use crate::support::objects::*;
use crate::support::relay::Relay;
use crate::support::{assert_says, until};

const ERROR: &str = "doorward.dev/node-labels-error";
const MARK: &str = "doorward.dev/node-labels";
const REGION: &str = "topology.kubernetes.io/region";

/// It has a zone and a secret, but no region.
fn node(install: &Install) -> &str {
    install
        .api
        .create(&labelled(
            object("v1", "Node", "", &install.namespace),
            json!({ZONE: "zone-a", "billing/secret": "42"}),
        ))
        .ok();
    &install.namespace
}

fn annotations_once_bound(install: &Install, pod: Value, node: &str) -> Value {
    let pod = install.api.create(&pod).ok();
    install.api.bind(&pod, node).ok();
    install.api.get(&path_of(&pod)).ok()["metadata"]["annotations"].take()
}

#[test]
fn labels_are_delivered_at_binding_or_at_creation_on_a_node() {
    let install = Install::new();
    let _replica = install.serve(&[]);
    let (api, namespace, node) = (&install.api, install.namespace.as_str(), node(&install));
    let forged = json!({"metadata": {"annotations": {ZONE: "forged", REGION: "forged"}}});

    let own = annotations_once_bound(
        &install,
        with(
            asking_for(pod(namespace, "own"), &format!("{ZONE},{REGION}")),
            forged.clone(),
        ),
        node,
    );
    assert_eq!(
        [&own[ZONE], &own[REGION], &own[MARK]],
        ["zone-a", "", "pending"]
    );
    assert_says(
        own[ERROR].as_str().unwrap(),
        &[node, "has no label", REGION],
    );

    let set = install.replica_set_that_inherits_a_request();
    assert_eq!(
        annotations_once_bound(&install, owned_by(pod(namespace, "child"), &set), node),
        json!({ZONE: "zone-a", MARK: "delivered"})
    );
    assert_eq!(
        annotations_once_bound(&install, pod(namespace, "plain"), node),
        Value::Null
    );

    let placed = api
        .create(&with(
            with(owned_by(pod(namespace, "placed"), &set), forged),
            json!({"spec": {"nodeName": node}}),
        ))
        .ok();
    assert_eq!(placed["metadata"]["annotations"][ZONE], "zone-a");
    assert_eq!(
        placed["metadata"]["labels"]["doorward.dev/created-by"],
        "admin"
    );

    // An operator's Pod is never refused, so delivery is what keeps the secret.
    let sly = asking_for(owned_by(pod(namespace, "sly"), &set), "billing/secret");
    let sly = api
        .as_user("system:serviceaccount:operators:sly")
        .create(&sly)
        .ok();
    api.bind(&sly, node).ok();
    let sly = api.get(&path_of(&sly)).ok()["metadata"]["annotations"].take();
    assert!(sly["billing/secret"].is_null());
    assert_says(sly[ERROR].as_str().unwrap(), &["not exposed"]);
}

#[test]
fn a_pod_whose_binding_never_arrived_stays_pending_and_is_counted() {
    let install = Install::new();
    let replica = install.serve(&[]);
    let (api, namespace, node) = (&install.api, install.namespace.as_str(), node(&install));
    let set = install.replica_set_that_inherits_a_request();
    let boasting = json!({"metadata": {"annotations": {MARK: "delivered"}}});
    let [served, deleted, missed] = ["served", "deleted", "missed"].map(|name| {
        let made = api
            .create(&with(
                owned_by(pod(namespace, name), &set),
                boasting.clone(),
            ))
            .ok();
        assert_eq!(made["metadata"]["annotations"][MARK], "pending");
        made
    });
    let plain = api.create(&pod(namespace, "plain")).ok();
    api.bind(&served, node).ok();
    api.delete(&path_of(&deleted)).ok();

    install.service.remove(replica.port);
    install.service.close_idle(Duration::ZERO);
    let marks = [plain, missed].map(|pod| {
        api.bind(&pod, node).ok();
        api.get(&path_of(&pod)).ok()["metadata"]["annotations"].take()
    });
    assert_eq!(marks, [Value::Null, json!({MARK: "pending"})]);
    replica.await_log("/missed was bound without a node label");
    assert_eq!(
        replica.metric("doorward_pods_bound_without_node_labels_total"),
        1.0
    );
}

#[test]
fn where_labels_are_required_a_pod_waits_for_them_unless_the_switch_is_open() {
    let install = Install::new();
    let replica = install.serve(&[]);
    let (api, node) = (&install.api, node(&install));
    let namespace = api.namespace(json!({"doorward.dev/require-node-labels": "true"}));
    let [first, second] =
        ["first", "second"].map(|name| api.create(&asking_for(pod(&namespace, name), REGION)).ok());

    assert_says(&api.bind(&first, node).refusal(), &["has no label", REGION]);
    api.patch(
        &format!("/api/v1/nodes/{node}"),
        labelled(json!({}), json!({REGION: "north"})),
    )
    .ok();
    until("the binding", || api.bind(&first, node), Reply::is_ok);
    assert_eq!(
        api.get(&path_of(&first)).ok()["metadata"]["annotations"][REGION],
        "north"
    );

    drop(replica);
    assert_eq!(api.bind(&second, node).code, 500);
    install.doorward(&["failure-mode", "open"]).succeeded();
    until("the binding", || api.bind(&second, node), Reply::is_ok);
}

#[test]
fn without_the_right_to_read_nodes_the_pod_says_so() {
    let install = Install::new();
    let roles = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
    for mut role in install.api.list(roles).into_iter().filter(|role| {
        role["metadata"]["name"]
            .as_str()
            .unwrap()
            .starts_with("doorward")
    }) {
        for resources in role["rules"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .flat_map(|rule| rule["resources"].as_array_mut())
        {
            resources
                .iter_mut()
                .filter(|name| *name == "nodes")
                .for_each(|name| *name = "nothing".into());
        }
        install
            .api
            .patch(
                &format!("{roles}/{}", role["metadata"]["name"].as_str().unwrap()),
                json!({"rules": role["rules"]}),
            )
            .ok();
    }
    let _replica = install.serve(&[]);
    let annotations = annotations_once_bound(
        &install,
        asking_for(pod(&install.namespace, "web"), ZONE),
        node(&install),
    );
    assert_says(
        annotations[ERROR].as_str().unwrap(),
        &["doorward may not read nodes"],
    );
}

#[test]
fn a_pod_waits_for_required_labels_even_if_its_namespace_cannot_be_read() {
    let install = Install::new();
    let (api, node) = (&install.api, node(&install));
    let link = Relay::to(&[install.plane().port]);
    let kubeconfig = install
        .plane()
        .kubeconfig_of("doorward-system", "doorward", link.port);
    let _replica = install.serve(&["--kubeconfig", &kubeconfig]);

    link.freeze(true);
    let namespace = api.namespace(json!({"doorward.dev/require-node-labels": "true"}));
    let pod = api.create(&asking_for(pod(&namespace, "web"), ZONE)).ok();
    assert_says(
        &api.bind(&pod, node).refusal(),
        &["did not answer in time", "requires its Pods' node labels"],
    );
    link.freeze(false);
    until("the binding", || api.bind(&pod, node), Reply::is_ok);
    assert_eq!(
        api.get(&path_of(&pod)).ok()["metadata"]["annotations"][ZONE],
        "zone-a"
    );
}
