//! What a deletion draws: silence, one warning, or one of the few refusals.

use serde_json::{Value, json};

use super::harness::{Reply, Webhook};
use super::losses::{ACCEPT, bound};
use super::objects::*;
use crate::admission::Stage;

const PROTECT: &str = "doorward.dev/protect";
const NAME: &str = "metadata.name";
const ARGO_CD: &str = "system:serviceaccount:argocd:controller";

fn holding(claims: &[&str]) -> Webhook {
    Webhook::default().holding(claims.iter().flat_map(|name| bound(name, "Delete")))
}

fn data() -> Value {
    let [claim, _] = bound("data", "Delete");
    claim
}

fn protected(object: Value) -> Value {
    object.labelled(PROTECT, "true")
}

fn going(object: Value) -> Value {
    object.with("metadata.deletionTimestamp", "2026-01-01T00:00:00Z")
}

fn database(when_deleted: &str, when_scaled: &str) -> Value {
    let policy = json!({"whenDeleted": when_deleted, "whenScaled": when_scaled});
    stateful_set([claim("data", "10Gi")])
        .with("spec.replicas", 3)
        .with("spec.persistentVolumeClaimRetentionPolicy", policy)
}

fn postgres() -> Value {
    object("postgresql.cnpg.io/v1", "Cluster", "pg").with("spec.storage.size", "10Gi")
}

fn naming_data(api_version: &str, kind: &str, template: &str) -> Value {
    let volumes = json!([{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]);
    object(api_version, kind, "web").with(&format!("{template}.spec.volumes"), volumes)
}

fn deployment() -> Value {
    naming_data("apps/v1", "Deployment", "spec.template")
}

fn cluster_scoped(object: Value) -> Value {
    object.with("metadata.namespace", Value::Null)
}

fn definition(group: &str, kind: &str) -> Value {
    let name = format!("all.{group}");
    cluster_scoped(object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        &name,
    ))
    .with("spec", json!({"group": group, "names": {"kind": kind}}))
}

fn bound_volume(policy: &str) -> Value {
    let [_, volume] = bound("data", policy);
    cluster_scoped(volume)
        .with(
            "spec.claimRef",
            json!({"namespace": "shop", "name": "data"}),
        )
        .with("spec.capacity.storage", "10Gi")
        .with("status.phase", "Bound")
}

impl Reply {
    #[track_caller]
    fn assert_warns_once(&self, words: &str) {
        self.assert_warns(words);
        assert_eq!(self.warnings().len(), 1, "{self:#?}");
    }
}

/// It is refused, and passes with the code that it was given.
#[track_caller]
fn assert_can_be_accepted(webhook: &Webhook, object: Value, words: &str) {
    let reply = webhook.delete(&object);
    reply.assert_refuses(NAME, words);
    let accepted = webhook.delete(&object.annotated(ACCEPT, reply.codes()));
    accepted.assert_warns_once("is accepted by the code");
}

#[test]
fn a_claims_warning_says_how_its_data_comes_back() {
    let words = "data (10Gi); the trash would hold the data for 7d, and `doorward restore shop/data` brings it back";
    holding(&["data"]).delete(&data()).assert_warns_once(words);
    let retained = Webhook::default().holding(bound("data", "Retain"));
    retained
        .delete(&data())
        .assert_warns_once("Retain keeps the data");
    let without_trash = Webhook::with_policy("trash: {keep: 0s}").holding(bound("data", "Delete"));
    without_trash
        .delete(&data())
        .assert_warns_once("goes for good");
}

#[test]
fn what_takes_no_data_passes_in_silence() {
    let webhook = holding(&["data-db-0", "data"]);
    let ephemeral = data().with(NAME, "web-scratch").owned_by(&pod());
    for object in [
        data().with("spec.volumeName", ""),
        going(protected(data())),
        ephemeral,
        database("Retain", "Delete"),
        deployment(),
        postgres(),
        namespace().with(NAME, "empty"),
        definition("example.com", "Thing"),
        bound_volume("Retain"),
        bound_volume("Delete").with("status.phase", "Released"),
        data()
            .with("spec.volumeName", "")
            .labelled(PROTECT, "false"),
    ] {
        webhook.delete(&object).assert_silent();
    }
    for options in [
        json!({"propagationPolicy": "Orphan"}),
        json!({"orphanDependents": true}),
    ] {
        webhook
            .delete_with(&database("Delete", "Delete"), options)
            .assert_silent();
    }
    let cascade = webhook.called_by("system:serviceaccount:kube-system:namespace-controller");
    cascade.delete(&protected(data())).assert_silent();
}

#[test]
fn an_owner_and_a_namespace_name_the_claims_that_they_take_along() {
    let webhook = holding(&["data-db-0", "data-db-1", "data-db-7", "data-db-2-0", "pg-1"]);
    (webhook.delete(&database("Delete", "Retain")))
        .assert_warns_once("deletes the PersistentVolumeClaims data-db-0, data-db-1 (20Gi);");
    webhook
        .delete(&postgres())
        .assert_warns_once("PersistentVolumeClaim pg-1 (10Gi)");
    (webhook.delete(&namespace())).assert_warns_once(
        "and 2 more (50Gi); the trash would hold the data for 7d, and `doorward restore shop`",
    );

    let kept = object("elasticsearch.k8s.elastic.co/v1", "Elasticsearch", "s")
        .with("spec.nodeSets", [json!({"name": "a"})]);
    let webhook = holding(&["elasticsearch-data-s-es-a-0"]);
    webhook
        .delete(&kept)
        .assert_warns_once("elasticsearch-data-s-es-a-0");
    let kept = kept.with("spec.volumeClaimDeletePolicy", "DeleteOnScaledownOnly");
    webhook.delete(&kept).assert_silent();
    let webhook = webhook.holding([data().owned_by(&kept)]);
    webhook
        .delete(&kept)
        .assert_warns_once("PersistentVolumeClaim data (10Gi)");
}

#[test]
fn claims_that_cannot_be_read_make_a_warning() {
    let webhook = holding(&[]).forbidden_to_read("PersistentVolumeClaim");
    (webhook.delete(&database("Delete", "Retain"))).assert_warns_once("named data-db-*");
    webhook
        .delete(&namespace())
        .assert_warns_once("cannot tell which volumes");
    (webhook.delete(&definition("postgresql.cnpg.io", "Cluster"))).assert_warns_once("cannot tell");
    let webhook = holding(&["data"]).too_slow_to_read("Deployment");
    webhook
        .delete(&data())
        .assert_warns_once("a workload may still name it");
    webhook
        .delete(&namespace())
        .assert_warns_once("whether this takes something protected along");
}

fn scale(webhook: &Webhook, from: u32, to: u32) -> Reply {
    let [old, new] = [from, to].map(|count| {
        let spec = if count == 0 {
            json!({})
        } else {
            json!({"replicas": count})
        };
        object("autoscaling/v1", "Scale", "db").with("spec", spec)
    });
    let review = (webhook.review(&new, Some(&old)))
        .with(
            "request.resource",
            json!({"group": "apps", "resource": "statefulsets"}),
        )
        .with("request.subResource", "scale");
    webhook.send(Stage::Validate, &review.to_string())
}

#[test]
fn fewer_replicas_warn_of_the_claims_that_go_also_through_the_scale() {
    let claims = holding(&["data-db-0", "data-db-1", "data-db-2"]);
    let set = database("Retain", "Delete");
    let webhook = claims.clone().holding([set.clone()]);
    let fewer = |set: &Value| set.clone().with("spec.replicas", 1);
    for reply in [webhook.update(&set, &fewer(&set)), scale(&webhook, 3, 1)] {
        reply.assert_warns(
            "from 3 to 1 replicas deletes the PersistentVolumeClaims data-db-1, data-db-2 (20Gi)",
        );
    }
    scale(&webhook, 3, 0).assert_warns_once("data-db-0, data-db-1, data-db-2");
    scale(&webhook, 3, 4).assert_silent();
    let later = claims.clone().holding([set.with("spec.ordinals.start", 1)]);
    scale(&later, 2, 1).assert_warns_once("PersistentVolumeClaim data-db-2 (10Gi)");

    let metrics = object("operator.victoriametrics.com/v1beta1", "VMCluster", "m").with(
        "spec.vmstorage",
        json!({
            "replicaCount": 2, "storage": {"volumeClaimTemplate": claim("db", "1Gi")},
            "persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"},
        }),
    );
    let smaller = metrics.clone().with("spec.vmstorage.replicaCount", 1);
    (holding(&["db-vmstorage-m-0", "db-vmstorage-m-1"]).update(&metrics, &smaller))
        .assert_warns_once("PersistentVolumeClaim db-vmstorage-m-1 (10Gi)");

    let retaining = database("Delete", "Retain");
    scale(&claims.clone().holding([retaining.clone()]), 3, 1).assert_silent();
    let warnings = claims
        .update(&retaining, &fewer(&retaining))
        .warnings()
        .concat();
    assert!(!warnings.contains("[deletions]"), "{warnings}");
}

#[test]
fn what_is_protected_is_refused_with_no_code_and_so_is_what_would_take_it_along() {
    for object in [
        data(),
        bound_volume("Retain"),
        namespace(),
        pod(),
        deployment(),
        postgres(),
    ] {
        let reply = Webhook::default().delete(&protected(object));
        reply.assert_refuses(
            "metadata.labels[doorward.dev/protect]",
            "doorward.dev/protect-`",
        );
        assert!(!reply.message().contains("accept"));
    }
    let [claim, volume] = bound("data-db-2", "Delete");
    let set = database("Delete", "Delete");
    for (objects, command) in [
        (
            [protected(claim.clone()), volume.clone()],
            "label persistentvolumeclaims data-db-2 -n shop doorward",
        ),
        (
            [claim.clone(), protected(volume.clone())],
            "label persistentvolumes pv-data-db-2 doorward",
        ),
    ] {
        let webhook = holding(&["data-db-1"])
            .holding(objects)
            .holding([set.clone()]);
        webhook.delete(&namespace()).assert_refuses(NAME, command);
        webhook.delete(&set).assert_refuses(NAME, command);
        scale(&webhook, 3, 1).assert_refuses("spec.replicas", command);
        webhook
            .delete(&database("Retain", "Retain"))
            .assert_silent();
    }
    let retained = protected(volume.with("spec.persistentVolumeReclaimPolicy", "Retain"));
    Webhook::default()
        .holding([retained])
        .delete(&claim)
        .assert_warns_once("Retain keeps");

    let webhook = Webhook::default().holding([protected(postgres())]);
    for object in [namespace(), definition("postgresql.cnpg.io", "Cluster")] {
        (webhook.delete(&object))
            .assert_refuses(NAME, "label clusters.postgresql.cnpg.io pg -n shop");
    }
    let webhook = Webhook::default().holding([protected(set.owned_by(&postgres()))]);
    webhook
        .delete(&postgres())
        .assert_refuses(NAME, "the StatefulSet \"db\", which is protected");
}

#[test]
fn a_claim_that_a_live_workload_names_is_refused() {
    for workload in [
        deployment(),
        deployment().with("spec.replicas", 0),
        naming_data("apps/v1", "StatefulSet", "spec.template"),
        naming_data("batch/v1", "Job", "spec.template"),
        naming_data("batch/v1", "CronJob", "spec.jobTemplate.spec.template"),
        naming_data("argoproj.io/v1alpha1", "Rollout", "spec.template"),
    ] {
        let words = format!(
            "the {} \"web\" names this claim",
            workload["kind"].as_str().unwrap()
        );
        assert_can_be_accepted(&holding(&["data"]).holding([workload]), data(), &words);
    }
    let ended = naming_data("batch/v1", "Job", "spec.template").with(
        "status.conditions",
        [json!({"type": "Complete", "status": "True"})],
    );
    let elsewhere = deployment().with("metadata.namespace", "other");
    let webhook = holding(&["data"]).holding([going(deployment()), ended, elsewhere]);
    webhook
        .delete(&data())
        .assert_warns_once("the trash would hold");
}

#[test]
fn a_prune_and_an_operators_clean_up_may_delete_the_claim_first() {
    let in_app = |object: Value, app: &str| {
        object.annotated("argocd.argoproj.io/tracking-id", &format!("{app}:any"))
    };
    let pruner = |workload| holding(&["data"]).holding([workload]).called_by(ARGO_CD);
    let claim = in_app(data(), "shop");
    for workload in [
        in_app(deployment(), "shop"),
        deployment().owned_by(&postgres()),
        deployment().annotated("meta.helm.sh/release-name", "shop"),
    ] {
        pruner(workload.clone())
            .delete(&claim)
            .assert_warns_once("still names it");
        assert!(
            !pruner(workload)
                .called_by("alice")
                .delete(&claim)
                .is_allowed()
        );
    }
    assert!(
        !pruner(in_app(deployment(), "other"))
            .delete(&claim)
            .is_allowed()
    );
    // Helm uninstalls a custom resource after its claim.
    let released = |object: Value| object.annotated("meta.helm.sh/release-name", "shop");
    for workload in [
        released(naming_data(
            "argoproj.io/v1alpha1",
            "Rollout",
            "spec.template",
        )),
        deployment().owned_by(&postgres()),
    ] {
        holding(&["data"])
            .holding([workload])
            .delete(&released(data()))
            .assert_warns_once("still names it");
    }
    let of_helm = |object: Value| {
        (object.labelled("app.kubernetes.io/instance", "shop"))
            .annotated("meta.helm.sh/release-name", "shop")
    };
    assert!(
        !pruner(of_helm(deployment()))
            .delete(&of_helm(data()))
            .is_allowed()
    );
}

#[test]
fn a_bound_volume_is_refused_while_its_claim_lives() {
    let volume = bound_volume("Delete");
    assert_can_be_accepted(
        &holding(&["data"]),
        volume.clone(),
        "`kubectl patch persistentvolumes pv-data -p",
    );
    for claims in [vec![], vec![going(data())]] {
        Webhook::default()
            .holding(claims)
            .delete(&volume)
            .assert_warns_once("for good");
    }
    let provisioned = (volume.clone()).annotated("pv.kubernetes.io/provisioned-by", "example.com");
    let terminating = Webhook::default().holding([going(data())]);
    assert_can_be_accepted(&terminating, provisioned.clone(), "let its Pods stop");
    let of_a_chart = provisioned.annotated("meta.helm.sh/release-name", "shop");
    terminating
        .delete(&of_a_chart)
        .assert_warns_once("for good");
    let webhook = Webhook::default().holding([protected(data())]);
    webhook
        .delete(&volume)
        .assert_refuses(NAME, "which is protected");
}

#[test]
fn a_definition_is_refused_while_its_objects_hold_volumes() {
    let clusters = definition("postgresql.cnpg.io", "Cluster");
    let webhook = holding(&["pg-1"]);
    webhook.delete(&clusters).assert_silent();
    let webhook = webhook.holding([postgres()]);
    assert_can_be_accepted(
        &webhook,
        clusters,
        "with them the PersistentVolumeClaims pg-1 (10Gi) in shop",
    );

    let webhook =
        holding(&["prometheus-main-db-prometheus-main-0"]).holding([prometheus(claim("", "10Gi"))]);
    assert_can_be_accepted(
        &webhook,
        definition("monitoring.coreos.com", "Prometheus"),
        "leaves behind",
    );
    let webhook =
        Webhook::default().holding([data().owned_by(&object("example.com/v1", "Thing", "a"))]);
    assert_can_be_accepted(&webhook, definition("example.com", "Thing"), "every Thing");
}

#[test]
fn the_label_is_not_put_back_as_doorwards_others_are() {
    Webhook::default()
        .mutate_update(&protected(data()), &data())
        .assert_silent();
}

#[test]
fn with_the_action_warn_nothing_is_refused() {
    let webhook = Webhook::with_policy("deletions: {action: warn}");
    webhook
        .delete(&protected(data()))
        .assert_warns_once("is protected");
}

#[test]
fn audit_tells_how_to_save_what_is_terminating_and_in_use() {
    let user = naming_data("v1", "Pod", "metadata").with(
        "spec.volumes",
        deployment()["spec"]["template"]["spec"]["volumes"].take(),
    );
    let said = |webhook: &Webhook, object| {
        String::from_iter(webhook.audit(&object).iter().map(|it| it.message()))
    };
    let (idle, busy) = (Webhook::default(), Webhook::default().holding([user]));
    assert!(said(&busy, going(data())).contains("`doorward restore shop/data --yes` saves it"));
    assert!(
        said(&idle, going(bound_volume("Delete")))
            .contains("\"persistentVolumeReclaimPolicy\":\"Retain\"")
    );
    assert!(said(&idle, going(bound_volume("Retain"))).contains("its disk then stays"));
    let released = going(bound_volume("Delete")).with("status.phase", "Released");
    for object in [going(data()), bound_volume("Delete"), released] {
        assert_eq!(said(&idle, object), "");
    }
}
