use std::collections::BTreeMap;

use serde_json::{Value, from_value, json};

use super::plan::{SurveyPlan, TrialObject, blocked_namespaces, objects_to_try};
use super::report::DoctorReport;
use crate::commands::Exit;
use crate::diagnosis::{Cause, Check, Report, Role, Survey, Unseen, Webhook};
use crate::manifest::Source;
use crate::registration::{ConfigurationKind, WebhookEntry};

/// A webhook that fails closed over every Pod, served from `namespace`.
fn webhook(namespace: &str, patch: Value) -> Webhook {
    let mut entry = json!({
        "name": "a.example", "failurePolicy": "Fail", "timeoutSeconds": 10, "sideEffects": "None",
        "admissionReviewVersions": ["v1"], "matchPolicy": "Equivalent", "namespaceSelector": {}, "objectSelector": {},
        "clientConfig": {"service": {"namespace": namespace, "name": "hook"}},
        "rules": [{"apiGroups": [""], "resources": ["pods"]}],
    });
    json_patch::merge(&mut entry, &patch);
    let entry: WebhookEntry = from_value(entry).unwrap();
    Webhook {
        metadata: Default::default(),
        address: entry.address(),
        ca_bundle: Vec::new(),
        role: Role::Admission(ConfigurationKind::Validating, Box::new(entry)),
    }
}

#[test]
fn each_address_is_visited_once_and_only_namespaces_at_risk_are_read() {
    let plan = SurveyPlan::of(&[
        webhook("mesh", json!({})),
        webhook("mesh", json!({"name": "b.example"})),
        webhook("open", json!({"failurePolicy": "Ignore"})),
        webhook(
            "opt-in",
            json!({"objectSelector": {"matchLabels": {"a": "b"}}}),
        ),
        webhook(
            "custom",
            json!({"rules": [{"apiGroups": ["a.example"], "resources": ["*"]}]}),
        ),
    ]);
    assert_eq!(plan.addresses.len(), 4);
    assert_eq!(plan.namespaces, ["kube-system", "mesh"]);
}

#[test]
fn a_webhook_blocks_the_namespaces_that_it_selects_and_an_unread_one_is_no_all_clear() {
    let named = |name: &str| {
        (
            name.to_owned(),
            Ok(json!({"metadata": {"labels": {"name": name}}}).into()),
        )
    };
    let mut namespaces = BTreeMap::from(["kube-system", "mesh"].map(named));
    let term = json!({"key": "name", "operator": "NotIn", "values": ["kube-system"]});
    let careful = webhook(
        "mesh",
        json!({"namespaceSelector": {"matchExpressions": [term]}}),
    );
    let blocked = blocked_namespaces(&webhook("mesh", json!({})), &namespaces);
    assert_eq!(blocked.unwrap(), ["kube-system", "mesh"]);
    assert_eq!(blocked_namespaces(&careful, &namespaces).unwrap(), ["mesh"]);

    namespaces.insert(
        "mesh".into(),
        Err(Unseen::Forbidden("get namespaces".into())),
    );
    assert!(blocked_namespaces(&careful, &namespaces).is_err());
}

fn to_try(text: &str) -> Result<Vec<TrialObject>, String> {
    objects_to_try(&Source::decode(text.as_bytes()).unwrap()).map_err(|error| error.to_string())
}

#[test]
fn an_exported_list_is_sent_with_its_types_and_without_what_an_apply_refuses() {
    let list = "apiVersion: apps/v1\nkind: DeploymentList\nitems:\n- metadata: {name: web, uid: a, resourceVersion: '1', managedFields: []}";
    let objects = to_try(list).unwrap();
    let sent = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}});
    assert_eq!((&objects[0].body, &*objects[0].kind.group), (&sent, "apps"));
    assert_eq!(objects[0].title(Some("shop")), "Deployment shop/web");
}

#[test]
fn a_manifest_that_is_broken_or_holds_nothing_is_not_tried() {
    let error = |text: &str| to_try(text).err().unwrap();
    assert_eq!(error("replicas: 2"), "it holds no Kubernetes object");
    assert!(error("apiVersion: v1\nkind: Pod\n---\nkind: [").starts_with("line 4: "));
    assert!(error(&"apiVersion: v1\nkind: Pod\n---\n".repeat(1001)).contains("more than 1000"));
}

#[test]
fn a_name_that_could_cut_the_dry_run_off_the_url_is_not_sent() {
    let is_sent = |name: &str, namespace| {
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}});
        to_try(&pod.to_string()).unwrap()[0].is_safe_to_send(Some(namespace))
    };
    assert!(is_sent("web", "shop") && is_sent("", "shop") && !is_sent("web", "shop?"));
    for name in ["web?", "web#", "a/b", "web%3F", ".."] {
        assert!(!is_sent(name, "shop"), "{name}");
    }
}

#[test]
fn only_a_fault_that_was_seen_exits_with_1_and_an_untried_object_is_no_all_clear() {
    let fault = Check::failed("a", Cause::Timeout, "", "");
    for (check, of_own, of_trial) in [
        (Check::passed("a", ""), Exit::Clean, Exit::Clean),
        (Check::not_made("a", ""), Exit::Clean, Exit::Failed),
        (fault.clone(), Exit::Found, Exit::Found),
        (fault.inconclusive(), Exit::Failed, Exit::Failed),
    ] {
        let (report, webhooks) = (Report::new(vec![check], None), Vec::new());
        assert_eq!(DoctorReport::Own(report.clone()).exit(), of_own);
        assert_eq!(
            DoctorReport::Trial(Survey { report, webhooks }).exit(),
            of_trial
        );
    }
}
