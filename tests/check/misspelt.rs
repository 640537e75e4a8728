//! Kinds and API groups that are nearly those that the rules cover.

use super::*;

fn object(written: &str) -> String {
    let (api_version, kind) = written.split_once(' ').unwrap();
    format!("apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: a}}\n---\n")
}

#[test]
fn a_slip_in_a_kind_or_a_group_is_reported() {
    for (written, meant) in [
        ("apps/v1 StatefullSet", "StatefulSet"),
        ("apps/v1 statefulset", "StatefulSet"),
        ("apps/v1 StatefullSets", "StatefulSet"),
        ("apps/v1 Deploymnet", "Deployment"),
        ("v1 Pdo", "Pod"),
        ("v1 Lsit", "List"),
        ("v1 PersistantVolumeClaim", "PersistentVolumeClaim"),
        ("core/v1 Pod", "Pod in v1"),
        ("app/v1 StatefulSet", "StatefulSet in apps/v1"),
        ("Apps/v1 StatefullSet", "StatefulSet in apps/v1"),
        ("apps.k8s.io/v1 StatefulSet", "StatefulSet in apps/v1"),
        ("postgresql.cnpg.io/v1 Clustr", "Cluster"),
        (
            "postgresql.cnpg.oi/v1 Cluster",
            "Cluster in the group postgresql.cnpg.io",
        ),
        ("monitoring.coreos.com/v1 prometheuses", "Prometheus"),
        ("template.openshift.io/v1 Templat", "Template"),
    ] {
        check_stdin(object(written), "").assert(2, &format!("did you mean {meant}?"));
    }
}

#[test]
fn real_kinds_that_are_near_a_covered_one_pass() {
    let real = [
        "v1 Node",
        "v1 PersistentVolume",
        "v1 Route",
        "v1 DeploymentConfig",
        "kafka.strimzi.io/v1 KafkaConnector",
        "operator.victoriametrics.com/v1 VLSingle",
        "operator.victoriametrics.com/v1 VTAgent",
        "azmonitoring.coreos.com/v1 Prometheus",
        "cluster.x-k8s.io/v1beta1 Cluster",
        "kops/v1alpha2 Cluster",
        "serving.knative.dev/v1 Service",
        "apps.openshift.io/v1 DeploymentConfig",
        "template.openshift.io/v1 Template",
    ];
    check_stdin(real.map(object).concat(), "").assert(0, "13 objects checked");
}

#[test]
fn a_change_can_mend_a_misspelt_kind() {
    Folder::new()
        .with("old", SET.replace("StatefulSet", "StatefullSet"))
        .with("new", SET)
        .check("new --old old")
        .assert(0, "0 compared");
}
