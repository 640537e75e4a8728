//! Every entry of the catalog, on sound and broken objects, and how a policy changes the catalog.

use serde_json::{Value, json};

use super::harness::Webhook;
use super::objects::*;
use crate::kinds::Slot;
use crate::object::json::Json;
use crate::object::names::api_group;

#[path = "../../../tests/cases/operators/samples.rs"]
pub mod samples;

pub fn sample(kind: &str, has: &str) -> Value {
    let mut all = samples::all().into_iter();
    let found = all.find(|one| {
        one["kind"] == kind
            && samples::resized(one, "")
                .iter()
                .any(|(field, _)| field == has)
    });
    found
        .unwrap_or_else(|| panic!("no {kind} has {has}"))
        .with("metadata.name", "db")
        .with("metadata.namespace", "shop")
}

#[test]
fn each_sample_is_admitted_and_each_broken_one_refused_at_its_field() {
    let webhook = Webhook::default();
    for sound in samples::all() {
        webhook.create(&sound).assert_silent();
        webhook.update(&sound, &sound).assert_silent();
        for (field, broken) in samples::resized(&sound, "500m") {
            webhook
                .create(&broken)
                .assert_refuses(&field, "write 500Mi");
            webhook
                .update(&broken, &broken)
                .assert_warns("as before this update");
        }
        for (field, broken) in samples::annotated(&sound, REQUEST, HOSTNAME) {
            webhook
                .create(&broken)
                .assert_refuses(&field, "is not exposed");
        }
    }
}

#[test]
fn every_path_of_the_catalog_has_a_sample() {
    let (gate, samples) = (Webhook::default().gate(), samples::all());
    for kind in gate.policy.kinds.targets() {
        let is_of_kind = |one: &&Value| {
            kind.is(
                api_group(one["apiVersion"].as_str().unwrap()),
                one["kind"].as_str().unwrap(),
            )
        };
        let own: Vec<Json> = samples
            .iter()
            .filter(is_of_kind)
            .map(|one| one.clone().into())
            .collect();
        assert!(!own.is_empty(), "{}", kind.name);
        for path in kind.all_claims() {
            let is_used = |slot: &Slot| {
                slot.is_in_use() && slot.overridden_by().is_none() && !slot.claims().is_empty()
            };
            assert!(
                own.iter()
                    .any(|one| Slot::all(path, one).iter().any(is_used)),
                "{}: {}",
                kind.name,
                path.path
            );
        }
        for path in &kind.pod_annotations {
            let has_note = |one| {
                !path
                    .places_where(one, None, &|map| map.entry("note").is_some())
                    .is_empty()
            };
            assert!(own.iter().any(has_note), "{}: {path}", kind.name);
        }
    }
}

#[test]
fn what_a_go_client_writes_for_no_claim_is_none() {
    let empty =
        json!({"metadata": {"creationTimestamp": null}, "spec": {"resources": {}}, "status": {}});
    let redis = object("redis.redis.opstreelabs.in/v1beta2", "RedisCluster", "db")
        .with("spec.storage.nodeConfVolume", true);
    let pools = |pool| {
        object("opensearch.org/v1", "OpenSearchCluster", "db").with("spec.nodePools", [pool])
    };
    let members = |claim: Value| {
        let set =
            json!({"name": "rs0", "volumeSpec": {"emptyDir": {}, "persistentVolumeClaim": claim}});
        object("psmdb.percona.com/v1", "PerconaServerMongoDB", "db").with("spec.replsets", [set])
    };
    for (written, rewritten) in [
        (
            redis.clone(),
            redis
                .with("spec.storage.volumeClaimTemplate", empty.clone())
                .with("spec.storage.nodeConfVolumeClaimTemplate", empty),
        ),
        (
            pools(json!({"component": "hot"})),
            pools(json!({"component": "hot", "diskSize": "0"})),
        ),
        (
            members(Value::Null),
            members(json!({"resources": {}, "labels": {"team": "shop"}})),
        ),
    ] {
        Webhook::default()
            .update(&written, &rewritten)
            .assert_silent();
    }
}

#[test]
fn a_size_is_needed_unless_the_operator_has_one_or_makes_no_volume() {
    let webhook = Webhook::default();
    let pool = |storage| {
        object("kafka.strimzi.io/v1", "KafkaNodePool", "db").with("spec.storage", storage)
    };
    let rabbit = |size: Value| {
        object("rabbitmq.com/v1beta1", "RabbitmqCluster", "db")
            .with("spec.persistence.storage", size)
    };
    let mongo = |name| {
        object("mongodbcommunity.mongodb.com/v1", "MongoDBCommunity", "db").with(
            "spec.statefulSet.spec.volumeClaimTemplates",
            [json!({"metadata": {"name": name}})],
        )
    };
    for sound in [
        pool(json!({"type": "ephemeral"})),
        pool(json!({"type": "jbod", "volumes": [{"id": 0, "type": "ephemeral"}]})),
        rabbit(json!(0)),
        rabbit(json!("0Gi")),
        rabbit(Value::Null),
        mongo("data-volume"),
        object("acid.zalan.do/v1", "postgresql", "db").with("spec.volume.size", "10G"),
    ] {
        webhook.create(&sound).assert_silent();
    }
    for (broken, field) in [
        (
            pool(json!({"type": "persistent-claim"})),
            "spec.storage.size",
        ),
        (
            pool(json!({"type": "jbod", "volumes": [{"id": 0, "type": "persistent-claim"}]})),
            "spec.storage.volumes[0].size",
        ),
        (
            mongo("extra"),
            "spec.statefulSet.spec.volumeClaimTemplates[0].spec.resources.requests.storage",
        ),
        (
            object("postgresql.cnpg.io/v1", "Cluster", "db")
                .with("spec.storage.storageClass", "fast"),
            "spec.storage.size",
        ),
    ] {
        webhook
            .create(&broken)
            .assert_refuses(field, "the size is missing");
    }
}

#[test]
fn a_claim_that_is_switched_off_only_warns_that_nothing_persists() {
    let field = format!("spec.storage.volumeClaimTemplate.{SIZE}");
    let redis = sample("RedisCluster", &field)
        .with("spec.persistenceEnabled", Value::Null)
        .with(&field, "500m");
    Webhook::default().create(&redis).assert_warns(
        "since spec.persistenceEnabled is not true, so what it would hold does not outlive a Pod; set spec.persistenceEnabled to true",
    );
}

#[test]
fn what_argo_fills_in_later_is_not_checked() {
    let workflow = |claim| {
        object("argoproj.io/v1alpha1", "WorkflowTemplate", "build")
            .with("spec.volumeClaimTemplates", [claim])
            .with(
                "spec.podMetadata.annotations",
                json!({REQUEST: "{{workflow.parameters.labels}}"}),
            )
    };
    let later = workflow(
        claim("{{workflow.name}}", "1Gi")
            .with("spec.accessModes", ["{{workflow.parameters.mode}}"]),
    );
    Webhook::default()
        .update(&workflow(claim("work", "9Gi")), &later)
        .assert_silent();
    let field = in_first_claim("metadata.name");
    Webhook::default()
        .create(&workflow(claim("Work", "1Gi")))
        .assert_refuses(&field, "not a valid name");
}

#[test]
fn kubernetes_own_controllers_may_make_any_claim() {
    let tiny = sample("PersistentVolumeClaim", SIZE).with(SIZE, "500m");
    for controller in ["statefulset-controller", "ephemeral-volume-controller"] {
        let user = format!("system:serviceaccount:kube-system:{controller}");
        Webhook::default()
            .called_by(&user)
            .create(&tiny)
            .assert_silent();
    }
}

#[test]
fn the_policy_narrows_the_catalog_but_keeps_kubernetes() {
    let refused = |policy: &str| {
        let webhook = Webhook::with_policy(policy);
        [
            ("Cluster", "spec.storage.size"),
            ("postgresql", "spec.volume.size"),
            ("PersistentVolumeClaim", SIZE),
        ]
        .map(|(kind, field)| {
            !webhook
                .create(&sample(kind, field).with(field, "500m"))
                .is_allowed()
        })
    };
    assert_eq!(refused("catalog: [cloudnative-pg]"), [true, false, true]);
    assert_eq!(refused("catalog: []"), [false, false, true]);
}

#[test]
fn a_declaration_from_before_the_catalog_keeps_its_settings_and_doubles_no_finding() {
    let field = format!("spec.pools[0].volumeClaimTemplate.{SIZE}");
    let sized = |size| {
        sample("Tenant", &field).with(&format!("spec.pools.0.volumeClaimTemplate.{SIZE}"), size)
    };
    // The second has a resource that never matched, and was accepted.
    for resource in ["tenants", "tenant"] {
        let webhook = Webhook::with_policy(&format!(
            "targets: [{{group: minio.min.io, kind: Tenant, resource: {resource}, podMetadata: [spec.poolsMetadata],
              claimTemplates: ['spec.pools[].volumeClaimTemplate'], claims: {{single: true, operatorFills: [name], recreatedOnChange: true}}}}]"
        ));
        webhook
            .create(&sized("500m"))
            .assert_refuses(&field, "write 500Mi");
        webhook
            .update(&sized("7Gi"), &sized("5Gi"))
            .assert_warns("all its Pods restart");
        // The catalog's other paths are as they were.
        for (field, broken) in [
            samples::resized(&sized("7Gi"), "500m"),
            samples::annotated(&sized("7Gi"), REQUEST, HOSTNAME),
        ]
        .concat()
        {
            webhook.create(&broken).assert_refuses(&field, "");
        }
    }
}

#[test]
fn labels_and_requests_reach_strimzis_pods_through_an_owner_that_is_no_controller() {
    let node = object("v1", "Node", "node-1").labelled(ZONE, "a");
    let placed = |owner: Value| {
        let owner = owner
            .labelled("doorward.dev/created-by", "bob")
            .annotated(REQUEST, ZONE);
        let set = object("core.strimzi.io/v1", "StrimziPodSet", "set")
            .owned_by(&owner)
            .with("metadata.ownerReferences.0.controller", false);
        let pod = pod().owned_by(&set).with("spec.nodeName", "node-1");
        let metadata = Webhook::default()
            .holding([owner, set, node.clone()])
            .admit(&pod)["metadata"]
            .take();
        json!([
            metadata["labels"]["doorward.dev/created-by"],
            metadata["annotations"][ZONE]
        ])
    };
    assert_eq!(
        placed(object("kafka.strimzi.io/v1", "KafkaNodePool", "brokers")),
        json!(["bob", "a"])
    );
    assert_eq!(
        placed(object("v1", "ConfigMap", "brokers")),
        json!(["alice", null])
    );
}

#[test]
fn an_unreadable_owner_holds_up_a_pod_only_if_it_is_a_target() {
    let requiring = namespace().labelled("doorward.dev/require-node-labels", "true");
    let is_placed = |api_version, kind| {
        let pod = pod()
            .owned_by(&object(api_version, kind, "db"))
            .with("spec.nodeName", "node-1");
        Webhook::default()
            .holding([requiring.clone()])
            .forbidden_to_read(kind)
            .mutate(&pod)
            .is_allowed()
    };
    assert!(is_placed("example.com/v1", "Cluster"));
    assert!(!is_placed("postgresql.cnpg.io/v1", "Cluster"));
    assert!(!is_placed(
        "elasticsearch.k8s.elastic.co/v1",
        "Elasticsearch"
    ));
}
