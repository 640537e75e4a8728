//! Changes on the operators for which the catalog says what comes of each.

use serde_json::{Value, json};

use super::catalog::{sample, samples};
use super::harness::{Reply, Webhook};
use super::objects::*;

/// A kind, one of its sizes, the name of a volume that its operator makes from that for the object
/// `db`, and what the operator does with a smaller size. `ITEM` is the name in the sample.
const SHRINKS: [(&str, &str, &str, &str); 18] = [
    (
        "KafkaNodePool",
        "spec.storage.size",
        "data-events-db-3",
        "every other change",
    ),
    (
        "KafkaNodePool",
        "spec.storage.volumes[0].size",
        "data-0-events-db-3",
        "every other change",
    ),
    ("Cluster", "spec.storage.size", "db-2", "refuses that"),
    (
        "Cluster",
        "spec.walStorage.size",
        "db-2-wal",
        "refuses that",
    ),
    (
        "postgresql",
        "spec.volume.size",
        "pgdata-db-0",
        "as they are",
    ),
    (
        "PostgresCluster",
        "spec.instances[0].dataVolumeClaimSpec.resources.requests.storage",
        "db-ITEM-x7k2-pgdata",
        "as they are",
    ),
    (
        "PerconaXtraDBCluster",
        "spec.pxc.volumeSpec.persistentVolumeClaim.resources.requests.storage",
        "datadir-db-pxc-0",
        "old size back",
    ),
    (
        "PerconaServerMongoDB",
        "spec.replsets[0].volumeSpec.persistentVolumeClaim.resources.requests.storage",
        "mongod-data-db-ITEM-0",
        "old size back",
    ),
    (
        "MariaDB",
        "spec.storage.size",
        "storage-db-0",
        "refuses that",
    ),
    (
        "RabbitmqCluster",
        "spec.persistence.storage",
        "persistence-db-server-0",
        "stuck",
    ),
    (
        "Redis",
        "spec.storage.volumeClaimTemplate.spec.resources.requests.storage",
        "db-db-0",
        "as they are",
    ),
    (
        "ClickHouseInstallation",
        "spec.templates.volumeClaimTemplates[0].spec.resources.requests.storage",
        "data-chi-db-main-0-0-0",
        "as they are",
    ),
    (
        "CassandraDatacenter",
        "spec.storageConfig.cassandraDataVolumeClaimSpec.resources.requests.storage",
        "server-data-ring-db-default-sts-0",
        "refuses that",
    ),
    (
        "CrdbCluster",
        "spec.dataStore.pvc.spec.resources.requests.storage",
        "datadir-db-1",
        "stuck",
    ),
    (
        "VMCluster",
        "spec.vmstorage.storage.volumeClaimTemplate.spec.resources.requests.storage",
        "vmstorage-db-db-vmstorage-0",
        "as they are",
    ),
    (
        "VMSingle",
        "spec.storage.resources.requests.storage",
        "vmsingle-db",
        "as they are",
    ),
    (
        "OpenSearchCluster",
        "spec.nodePools[0].diskSize",
        "data-db-ITEM-0",
        "as they are",
    ),
    (
        "Tenant",
        "spec.pools[0].volumeClaimTemplate.spec.resources.requests.storage",
        "3-db-ITEM-0",
        "as they are",
    ),
];

fn volume(name: &str, size: &str, class: &str) -> Value {
    object("v1", "PersistentVolumeClaim", name)
        .with(SIZE, size)
        .with("spec.storageClassName", class)
}

fn class(name: &str, expands: bool) -> Value {
    object("storage.k8s.io/v1", "StorageClass", name)
        .with("provisioner", "disk")
        .with("allowVolumeExpansion", expands)
}

fn live(name: &str, claims: impl Into<Value>) -> Value {
    stateful_set(claims).with("metadata.name", name)
}

fn holding(objects: impl IntoIterator<Item = Value>) -> Webhook {
    Webhook::default().holding(objects).holding([
        class("elastic", true).annotated("storageclass.kubernetes.io/is-default-class", "true"),
        class("rigid", false),
    ])
}

fn change(
    webhook: &Webhook,
    object: &Value,
    field: &str,
    from: impl Into<Value>,
    to: impl Into<Value>,
) -> Reply {
    let path = field.replace('[', ".").replace(']', "");
    webhook.update(
        &object.clone().with(&path, from),
        &object.clone().with(&path, to),
    )
}

#[test]
fn a_smaller_size_is_refused_unless_the_volumes_have_it() {
    for (kind, field, name, outcome) in SHRINKS {
        let object = sample(kind, field);
        let list = field
            .split('[')
            .next()
            .unwrap()
            .split('.')
            .fold(&object, |map, key| &map[key]);
        let item = list[0]["name"].as_str().or(list[0]["component"].as_str());
        let name = name.replace("ITEM", item.unwrap_or("00"));
        let shrink = |webhook: Webhook, to| change(&webhook, &object, field, "20Gi", to);
        // An expansion to 20Gi has failed.
        let failed = volume(&name, "20Gi", "rigid").with("status.capacity.storage", "10Gi");

        shrink(holding([]), "10Gi").assert_refuses(field, outcome);
        shrink(holding([failed.clone()]), "10Gi").assert_silent();
        shrink(holding([failed]), "5Gi").assert_refuses(field, "keep at least 10Gi");
        shrink(holding([volume("another-0", "10Gi", "rigid")]), "10Gi")
            .assert_refuses(field, "from 20Gi to 10Gi");
        shrink(
            holding([]).forbidden_to_read("PersistentVolumeClaim"),
            "10Gi",
        )
        .assert_warns("may not read persistentvolumeclaims");
    }
}

#[test]
fn no_smaller_size_passes_without_a_word_unless_the_claim_is_free() {
    let free = [
        "ephemeral",
        ".temp.",
        "backup.storages",
        "bootstrap",
        "cloneSet",
    ];
    for sound in samples::all() {
        let is_free_kind = ["Workflow", "CloneSet", "Instrumentation"]
            .iter()
            .any(|kind| sound["kind"].as_str().unwrap().contains(kind));
        for (field, smaller) in samples::resized(&sound, "6Gi") {
            let reply = Webhook::default().update(&sound, &smaller);
            let is_silent = reply.is_allowed() && reply.warnings().is_empty();
            // These have no names to pair them by.
            let is_nameless =
                sound["kind"] == "PerconaServerMongoDB" && field.contains("sidecarPVCs");
            assert_eq!(
                is_silent,
                is_free_kind || is_nameless || free.iter().any(|part| field.contains(part)),
                "{} {field}",
                sound["kind"]
            );
        }
    }
}

#[test]
fn the_way_back_may_be_the_stateful_sets_size_or_that_of_some_volumes() {
    let field = "spec.pxc.volumeSpec.persistentVolumeClaim.resources.requests.storage";
    let cluster = sample("PerconaXtraDBCluster", field);
    let rounded_up = [
        volume("datadir-db-pxc-0", "6Gi", "rigid"),
        live("db-pxc", [claim("datadir", "6G")]),
    ];
    change(&holding(rounded_up), &cluster, field, "9G", "6G").assert_silent();
    let half_done = [
        volume("datadir-db-pxc-0", "9Gi", "rigid"),
        volume("datadir-db-pxc-1", "6Gi", "rigid"),
    ];
    change(&holding(half_done), &cluster, field, "9Gi", "6Gi")
        .assert_warns("some of the volumes have only 6Gi");
}

#[test]
fn growth_is_checked_against_the_class_that_the_volumes_have() {
    let field = "spec.storage.size";
    let cluster = sample("Cluster", field).with("spec.storage.storageClass", "elastic");
    let grow = |volumes: Option<Value>, cluster: &Value| {
        change(&holding(volumes), cluster, field, "10Gi", "20Gi")
    };
    let rigid = |size| Some(volume("db-1", size, "rigid"));
    grow(None, &cluster).assert_silent();
    grow(rigid("10Gi"), &cluster).assert_refuses(field, "\"rigid\" does not allow expansion");
    grow(rigid("20Gi"), &cluster).assert_silent();
    grow(
        rigid("10Gi"),
        &cluster.with("spec.storage.resizeInUseVolumes", false),
    )
    .assert_warns("only new volumes");
}

#[test]
fn growth_that_needs_an_opt_in_names_it() {
    let field = "spec.pxc.volumeSpec.persistentVolumeClaim.resources.requests.storage";
    let webhook = holding([volume("datadir-db-pxc-0", "7Gi", "elastic")]);
    let cluster = sample("PerconaXtraDBCluster", field);
    change(&webhook, &cluster, field, "7Gi", "9Gi")
        .assert_warns("set spec.enableVolumeExpansion to true");
    change(
        &webhook,
        &cluster.with("spec.enableVolumeExpansion", true),
        field,
        "7Gi",
        "9Gi",
    )
    .assert_silent();

    let field = "spec.storageConfig.cassandraDataVolumeClaimSpec.resources.requests.storage";
    change(
        &webhook,
        &sample("CassandraDatacenter", field),
        field,
        "7Gi",
        "9Gi",
    )
    .assert_refuses(
        field,
        "set metadata.annotations[cassandra.datastax.com/allow-storage-changes] to \"true\"",
    );
}

#[test]
fn a_change_that_stalls_is_refused_only_if_it_is_no_repair() {
    let mongo = |size: &str| {
        object("mongodbcommunity.mongodb.com/v1", "MongoDBCommunity", "db").with(
            "spec.statefulSet.spec.volumeClaimTemplates",
            [claim("data-volume", size)],
        )
    };
    let field = format!("spec.statefulSet.spec.volumeClaimTemplates[0].{SIZE}");
    let running = |size| holding([live("db", [claim("data-volume", size)])]);
    running("10Gi")
        .update(&mongo("10Gi"), &mongo("20Gi"))
        .assert_refuses(&field, "keep 10Gi here, and expand each");
    running("20Gi")
        .update(&mongo("10Gi"), &mongo("20Gi"))
        .assert_silent();
    holding([])
        .update(&mongo("10Gi"), &mongo("20Gi"))
        .assert_warns("stuck");

    // Writing out the default is no change, and leaving it out may be one.
    let bare = object("mongodbcommunity.mongodb.com/v1", "MongoDBCommunity", "db");
    running("10G").update(&bare, &mongo("10G")).assert_silent();
    running("20Gi")
        .update(&mongo("20Gi"), &bare)
        .assert_refuses(
            "spec.statefulSet.spec.volumeClaimTemplates",
            "the operator's default",
        );
}

#[test]
fn another_class_is_judged_by_what_the_operator_does() {
    let pool = sample("KafkaNodePool", "spec.storage.size");
    let webhook = holding([volume("data-events-db-0", "7Gi", "rigid")]);
    let field = "spec.storage.class";
    change(&webhook, &pool, field, "rigid", "elastic").assert_refuses(field, "every other change");
    change(&webhook, &pool, field, "elastic", "rigid").assert_silent();
    change(&webhook, &pool, field, "elastic", Value::Null)
        .assert_warns("unless this undoes an earlier change");

    let cluster = sample("Cluster", "spec.storage.size");
    change(
        &webhook,
        &cluster,
        "spec.storage.storageClass",
        "rigid",
        "elastic",
    )
    .assert_warns("only new volumes");
    let template = sample(
        "ClickHouseInstallationTemplate",
        &format!("spec.templates.volumeClaimTemplates[0].{SIZE}"),
    );
    change(
        &webhook,
        &template,
        "spec.templates.volumeClaimTemplates[0].spec.storageClassName",
        "a",
        "b",
    )
    .assert_warns("not established");
}

#[test]
fn a_size_may_move_between_its_two_fields_and_the_operator_may_rewrite_the_weaker() {
    let maria =
        |storage| object("k8s.mariadb.com/v1alpha1", "MariaDB", "db").with("spec.storage", storage);
    let template = |size| claim("", size)["spec"].take();
    let old = maria(json!({"volumeClaimTemplate": template("9Gi")}));
    let webhook = holding([]);
    webhook
        .update(
            &old,
            &maria(json!({"size": "9Gi", "volumeClaimTemplate": template("1Gi")})),
        )
        .assert_silent();
    webhook
        .update(&old, &maria(json!({"size": "8Gi"})))
        .assert_refuses("spec.storage.size", "cannot shrink");
    let with_class =
        maria(json!({"size": "9Gi", "volumeClaimTemplate": {"storageClassName": "rigid"}}));
    assert!(
        webhook
            .update(
                &with_class,
                &maria(json!({"size": "9Gi", "volumeClaimTemplate": template("9Gi")}))
            )
            .is_allowed()
    );
}

#[test]
fn rabbitmq_cannot_drop_its_volume_but_can_go_back_to_none() {
    let (field, rabbit) = (
        "spec.persistence.storage",
        sample("RabbitmqCluster", "spec.persistence.storage"),
    );
    let with_volume = holding([live("db-server", [claim("persistence", "10Gi")])]);
    change(&with_volume, &rabbit, field, "10Gi", "0")
        .assert_refuses("spec.persistence", "is removed");
    change(&with_volume, &rabbit, field, "0", "10Gi").assert_silent();
    let without = holding([live("db-server", json!([]))]);
    change(&without, &rabbit, field, "0", "10Gi").assert_refuses("spec.persistence", "is added");
    change(&without, &rabbit, field, "10Gi", "0").assert_silent();
}

#[test]
fn list_items_come_and_go_with_a_word_only_where_data_is_deleted() {
    let jbod = |ids: &[u8]| {
        let volumes: Vec<_> = ids
            .iter()
            .map(
                |id| json!({"id": id, "type": "persistent-claim", "size": format!("{}Gi", 9 - id)}),
            )
            .collect();
        object("kafka.strimzi.io/v1", "KafkaNodePool", "db")
            .with("spec.storage", json!({"type": "jbod", "volumes": volumes}))
    };
    holding([])
        .update(&jbod(&[0, 1]), &jbod(&[1, 0, 2]))
        .assert_silent();

    let cluster = sample(
        "PostgresCluster",
        "spec.instances[0].dataVolumeClaimSpec.resources.requests.storage",
    );
    let renamed = change(
        &holding([]),
        &cluster,
        "spec.instances[0].name",
        "one",
        "two",
    );
    assert!(
        renamed.message().contains("the volumes are deleted"),
        "{renamed:?}"
    );
    change(
        &holding([]),
        &cluster,
        "spec.instances[0].dataVolumeClaimSpec.autoGrow.trigger",
        60,
        80,
    )
    .assert_silent();
}

#[test]
fn an_operator_that_may_have_raised_the_size_lets_the_manifest_be_applied_again() {
    let field = "spec.replsets[0].volumeSpec.persistentVolumeClaim.resources.requests.storage";
    let scaled =
        sample("PerconaServerMongoDB", field).with("spec.storageScaling.autoscaling.enabled", true);
    change(&holding([]), &scaled, field, "9Gi", "7Gi")
        .assert_warns("since spec.storageScaling.autoscaling.enabled is true");
}

#[test]
fn a_collector_that_deletes_its_volumes_must_not_even_reorder_its_claims() {
    let collector = |names: [&str; 2]| {
        object("opentelemetry.io/v1beta1", "OpenTelemetryCollector", "db")
            .with(
                "spec.persistentVolumeClaimRetentionPolicy.whenDeleted",
                "Delete",
            )
            .with(
                "spec.volumeClaimTemplates",
                names.map(|name| claim(name, "1Gi")),
            )
    };
    let reply = holding([]).update(&collector(["a", "b"]), &collector(["b", "a"]));
    reply.assert_refuses("spec.volumeClaimTemplates[0]", "all data would be lost");
}

#[test]
fn a_bare_claim_may_go_back_to_its_capacity_and_be_given_a_class() {
    let claim = volume("db", "20Gi", "elastic")
        .with("spec.accessModes", ["ReadWriteOnce"])
        .with("status.capacity.storage", "10Gi");
    let webhook = holding([]);
    change(&webhook, &claim, SIZE, "20Gi", "12Gi").assert_silent();
    change(&webhook, &claim, SIZE, "20Gi", "5Gi")
        .assert_refuses(SIZE, "the API server refuses that");
    change(
        &webhook,
        &claim,
        "spec.storageClassName",
        Value::Null,
        "rigid",
    )
    .assert_silent();
    change(&webhook, &claim, "spec.volumeName", Value::Null, "disk-1").assert_silent();
}
