//! Updates that delete data or leave it behind, and the codes that accept them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::harness::{Reply, Webhook};
use super::objects::*;

#[path = "../../../tests/cases/losses.rs"]
mod cases;

pub const ACCEPT: &str = "doorward.dev/accept";

impl Reply {
    /// What the refusal says to write in the annotation.
    #[track_caller]
    pub fn codes(&self) -> &str {
        let (_, rest) = self
            .message()
            .split_once("accept=")
            .unwrap_or_else(|| panic!("{self:?}"));
        rest.split(' ').next().unwrap()
    }
}

fn crunchy(set: &str) -> Value {
    let spec = claim("", "10Gi")["spec"].take();
    object(
        "postgres-operator.crunchydata.com/v1",
        "PostgresCluster",
        "db",
    )
    .with(
        "spec.instances",
        [json!({"name": set, "dataVolumeClaimSpec": spec})],
    )
}

/// A claim that is bound, and its volume, which is older than any trash keeps one.
pub fn bound(name: &str, policy: &str) -> [Value; 2] {
    let volume = object("v1", "PersistentVolume", &format!("pv-{name}"))
        .with("metadata.creationTimestamp", "2020-01-01T00:00:00Z")
        .with("spec.persistentVolumeReclaimPolicy", policy);
    let claim = object("v1", "PersistentVolumeClaim", name)
        .with(SIZE, "10Gi")
        .with("spec.storageClassName", "disks")
        .with("spec.volumeName", format!("pv-{name}"));
    [claim, volume]
}

#[test]
fn each_case_gets_its_verdict_and_each_refusal_passes_with_its_code() {
    let (webhook, mut seen, mut wrong) = (Webhook::default(), BTreeSet::new(), Vec::new());
    for case in cases::all() {
        let [old, new] = [case.old, case.new].map(|it| it.with("metadata.namespace", "shop"));
        let reply = webhook.update(&old, &new);
        let is_right = match (&case.refuses, &case.warns) {
            (Some(words), _) => {
                reply.message().contains(words) && reply.message().contains("accept=")
            }
            (_, Some(words)) => reply.is_allowed() && reply.warnings().concat().contains(words),
            _ => reply.is_allowed() && reply.warnings().is_empty(),
        };
        if !is_right {
            wrong.push(format!("{old}\n{new}\n{}\n", reply.0));
        } else if case.refuses.is_some() {
            let accepting = |version: &Value| version.clone().annotated(ACCEPT, reply.codes());
            webhook
                .update(&old, &accepting(&new))
                .assert_warns("is accepted by the code");
            webhook
                .update(&accepting(&old), &accepting(&new))
                .assert_warns("is accepted by the code");
            assert!(webhook.update(&old, &accepting(&old)).is_allowed());
            seen.insert(reply.codes().to_owned());
        }
    }
    assert!(wrong.is_empty() && seen.len() > 35, "{}", wrong.join("\n"));
}

#[test]
fn a_code_covers_one_change_to_one_object() {
    let webhook = Webhook::default();
    let reply = webhook.update(&crunchy("one"), &crunchy("two"));
    let accepting = |set| crunchy(set).annotated(ACCEPT, &format!("bbbbbbbb, {}", reply.codes()));
    assert!(
        webhook
            .update(&crunchy("one"), &accepting("two"))
            .is_allowed()
    );
    // A replace drops the annotation that was added beforehand.
    assert!(
        webhook
            .update(&accepting("one"), &crunchy("two"))
            .is_allowed()
    );
    for (old, new) in [("one", "three"), ("two", "three"), ("two", "one")] {
        assert!(
            !webhook
                .update(&accepting(old), &accepting(new))
                .is_allowed()
        );
    }
    let [old, new] = ["one", "two"].map(|set| accepting(set).with("metadata.name", "other"));
    assert!(!webhook.update(&old, &new).is_allowed());
}

#[test]
fn a_code_for_leaving_data_behind_does_not_accept_its_deletion() {
    let codes = ["Retain", "Delete"].map(|policy| {
        let old = prometheus(claim("data", "1Gi")).with(
            "spec.persistentVolumeClaimRetentionPolicy.whenDeleted",
            policy,
        );
        let reply = Webhook::default().update(&old, &old.clone().with("spec.storage", Value::Null));
        reply.codes().to_owned()
    });
    assert_ne!(codes[0], codes[1]);
}

#[test]
fn what_cannot_work_or_the_policy_forbids_has_no_code_and_stays_refused() {
    let webhook = Webhook::default();
    let size = "spec.instances.0.dataVolumeClaimSpec.resources.requests.storage";
    let meant = crunchy("two").annotated(
        ACCEPT,
        webhook.update(&crunchy("one"), &crunchy("two")).codes(),
    );
    let cluster =
        |size| object("postgresql.cnpg.io/v1", "Cluster", "db").with("spec.storage.size", size);
    for (old, new) in [
        (crunchy("one"), meant.clone().with(size, "500m")),
        (crunchy("one"), meant.annotated(REQUEST, HOSTNAME)),
        (cluster("10Gi"), cluster("5Gi")),
    ] {
        let reply = webhook.update(&old, &new);
        assert!(
            !reply.is_allowed() && !reply.message().contains("accept"),
            "{reply:?}"
        );
    }
    let lenient = Webhook::with_policy("volumeClaims: {action: warn}");
    let reply = lenient.update(&crunchy("one"), &crunchy("two"));
    assert!(reply.is_allowed() && !reply.warnings().concat().contains("accept"));
}

#[test]
fn a_refusal_names_the_volumes_and_says_whether_the_trash_would_hold_them() {
    let claims = |policy| {
        ["db-one-a-pgdata", "db-one-b-pgdata", "db-two-a-pgdata"].map(|it| bound(it, policy))
    };
    for (policy, reclaim, words) in [
        (
            "",
            "Delete",
            "the trash would hold the data for 7d, and `doorward restore shop` brings it back",
        ),
        ("", "Retain", "the reclaim policy Retain keeps the data"),
        (
            "trash: {exceptClasses: [disks]}",
            "Delete",
            "it goes for good",
        ),
        ("trash: {keep: 0s}", "Delete", "it goes for good"),
    ] {
        let webhook = Webhook::with_policy(policy).holding(claims(reclaim).concat());
        let reply = webhook.update(&crunchy("one"), &crunchy("two"));
        reply.assert_refuses("spec.instances", "db-one-a-pgdata, db-one-b-pgdata (20Gi)");
        reply.assert_refuses("spec.instances", words);
        assert_eq!(
            reply.codes(),
            Webhook::default()
                .update(&crunchy("one"), &crunchy("two"))
                .codes()
        );
    }
}

#[test]
fn unpausing_is_judged_against_the_live_stateful_sets() {
    const POLICY: &str = "spec.persistentVolumeClaimRetentionPolicy.whenDeleted";
    let paused = prometheus(claim("data", "20Gi")).with("spec.paused", true);
    let live = |name, size| {
        stateful_set([claim("data", size)])
            .with("metadata.name", name)
            .with("spec.serviceName", "prometheus-operated")
            .with("spec.podManagementPolicy", "Parallel")
            .with(POLICY, "Delete")
    };
    let resume =
        |webhook: Webhook| webhook.update(&paused, &paused.clone().with("spec.paused", false));
    let beside = |set| resume(Webhook::default().holding([set]));
    beside(live("prometheus-main", "10Gi"))
        .assert_refuses("spec.paused", "changes from 10Gi to 20Gi");
    beside(live("prometheus-main-shard-1", "10Gi").owned_by(&paused)).assert_refuses(
        "spec.paused",
        "statefulsets.apps prometheus-main-shard-1 -n shop --cascade=orphan",
    );
    beside(live("prometheus-main", "20Gi").with("spec.serviceName", "old"))
        .assert_refuses("spec.paused", "serviceName");
    beside(live("prometheus-main", "20Gi")).assert_silent();
    beside(live("prometheus-main", "10Gi").with(POLICY, "Retain")).assert_silent();
    let back = prometheus(claim("data", "10Gi"));
    Webhook::default()
        .holding([live("prometheus-main", "10Gi")])
        .update(&paused, &back)
        .assert_silent();
    beside(live("prometheus-other", "10Gi")).assert_silent();
    resume(Webhook::default().too_slow_to_read("StatefulSet")).assert_warns("while it was paused");
}
