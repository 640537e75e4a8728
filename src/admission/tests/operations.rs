//! A rule may want deletes, subresources and cluster-scoped kinds, and all else follows from that.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::harness::Webhook;
use super::objects::*;
use crate::admission::Stage;
use crate::admission::mode::FailureMode;
use crate::kinds::Kind;
use crate::object::field::FieldPath;
use crate::policy::{Policy, TEST_RULE};
use crate::registration::{ConfigurationKind, DesiredWebhooks, Destination, RegistrationInputs};
use crate::rules::facts::Need;
use crate::rules::finding::{Finding, Findings};
use crate::rules::{Action, Hook, Interest, Operation, Rule, Subject};

/// Refuses to delete a volume that has a claim, unless that is orphaned, and to scale a StatefulSet to 0.
struct Keeper;

impl Rule for Keeper {
    fn name(&self) -> &'static str {
        "keeper"
    }

    fn action(&self) -> Action {
        Action::Deny
    }

    fn other_kinds(&self) -> Vec<Kind> {
        let mut volumes = Kind::other("", "PersistentVolume", "persistentvolumes");
        volumes.is_cluster_scoped = true;
        vec![volumes]
    }

    fn interests(&self, kind: &Kind) -> Vec<Interest> {
        let on = |operations| Interest::new(Hook::Check, operations);
        match &*kind.qualified_resource() {
            "persistentvolumes" => vec![on(&[Operation::Delete]).reading(["spec.claimRef"])],
            "statefulsets.apps" => {
                let scale = on(&[Operation::Update]).of_subresource("scale");
                vec![scale.reading(["spec.replicas"])]
            }
            _ => Vec::new(),
        }
    }

    fn needs(&self) -> Vec<Need> {
        Vec::new()
    }

    fn check(&self, subject: &Subject, findings: &mut Findings) {
        let has = |field| !subject.object.at(&["spec", field]).is_null();
        let is_orphaned = subject.options.get("propagationPolicy").text() == "Orphan";
        let is_wrong = match subject.operation {
            Operation::Delete => has("claimRef") && !is_orphaned,
            _ => !has("replicas"),
        };
        let finding = Finding::error(FieldPath::new("spec"), "it is in use", "keep it");
        findings.extend(is_wrong.then_some(finding));
    }

    fn examples(&self) -> &'static str {
        ""
    }
}

/// Sends the review of a create of `object`, with `changes` to its request.
fn refusal(object: &Value, changes: Value) -> String {
    TEST_RULE.set(Some(&Keeper));
    let webhook = Webhook::with_policy("catalog: []");
    let mut review = webhook.review(object, None);
    json_patch::merge(&mut review["request"], &changes);
    let reply = webhook.send(Stage::Validate, &review.to_string());
    reply.message().to_owned()
}

#[test]
fn a_delete_is_judged_by_the_object_that_would_go() {
    let bound = object("v1", "PersistentVolume", "disk").with("spec.claimRef.name", "data");
    let delete = |volume: &Value, more: Value| {
        let mut request = json!({"operation": "DELETE", "object": null, "oldObject": volume});
        json_patch::merge(&mut request, &more);
        request["object"] = Value::Null;
        refusal(volume, request)
    };
    assert!(delete(&bound, json!({})).starts_with("PersistentVolume \"disk\" has 1 problem"));
    let going = (bound.clone()).with("metadata.deletionTimestamp", "2026-01-01T00:00:00Z");
    let by_controller = json!({"userInfo": {"username": "system:kube-controller-manager"}});
    for admitted in [
        delete(&bound, json!({"options": {"propagationPolicy": "Orphan"}})),
        delete(&bound, by_controller),
        delete(&going, json!({})),
        refusal(&bound, json!({})),
        // No other rule runs on a delete.
        delete(&stateful_set([claim("data", "500m")]), json!({})),
    ] {
        assert_eq!(admitted, "");
    }
}

#[test]
fn a_subresource_is_judged_only_by_the_rules_that_name_it() {
    let scale = object("autoscaling/v1", "Scale", "db");
    let update = |object: &Value, subresource: &str| {
        let resource = json!({"group": "apps", "resource": "statefulsets"});
        let request = json!({"operation": "UPDATE", "oldObject": object, "resource": resource, "subResource": subresource});
        refusal(object, request)
    };
    assert!(update(&scale, "scale").contains("[keeper]"));
    assert_eq!(update(&scale.with("spec.replicas", 1), "scale"), "");
    let set = stateful_set([claim("data", "1Gi")]);
    assert_eq!([update(&set, ""), update(&set, "status")], ["", ""]);
}

#[test]
fn the_entries_follow_from_the_interests() {
    TEST_RULE.set(Some(&Keeper));
    let policy = Policy::parse(b"catalog: []", "own").unwrap();
    let desired = DesiredWebhooks::new(&RegistrationInputs {
        policy: &policy,
        namespace: "own",
        name: "doorward",
        destination: &Destination::Service,
        failure_mode: FailureMode::Open,
        object_labels: &BTreeMap::new(),
        may_hold_volumes: false,
        served_versions: &BTreeMap::new(),
    });
    let entries = desired.entries(ConfigurationKind::Validating, FailureMode::Open);
    for (group, operation, resource, scope) in [
        ("deletions.", "DELETE", "persistentvolumes", "Cluster"),
        (
            "subresources.",
            "UPDATE",
            "statefulsets/scale",
            "Namespaced",
        ),
    ] {
        let entry = entries.iter().find(|one| one.name.starts_with(group));
        let rules = json!(entry.unwrap().rules);
        let found = ["operations", "resources", "scope"].map(|key| &rules[0][key]);
        assert_eq!(json!(found), json!([[operation], [resource], scope]));
    }
    let deletions = entries
        .iter()
        .find(|one| one.name.starts_with("deletions."));
    for condition in &deletions.unwrap().match_conditions {
        assert!(!condition.expression.contains("object."), "{condition:?}");
    }
    // `audit` and `label` have no use for a kind that only its deletes are judged of.
    assert!(
        policy
            .stored_kinds()
            .all(|(kind, _)| kind.name != "PersistentVolume")
    );
}
