//! `doctor --all` and `--try` on other people's webhooks, with each way out pasted into a shell.
//! The API server counts calls by a webhook's name, so each test has names of its own.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::api::path_of;
use crate::support::install::{Install, encoded};
use crate::support::objects::*;
use crate::support::pki::Authority;
use crate::support::process::{Finished, free_port, run, tool};
use crate::support::proxy::{Fault, Proxy};
use crate::support::webhook::Conduct::*;
use crate::support::webhook::Webhook;
use crate::support::{assert_says, until};

/// The one that the webhook `name` selects.
fn deployment(install: &Install, name: &str) -> Value {
    labelled(
        workload("Deployment", &install.namespace, name),
        json!({name: ""}),
    )
}

#[track_caller]
fn await_admitted(install: &Install, object: &Value, is_admitted: bool) {
    until(
        "the dry run's outcome",
        || install.api.dry_run(object),
        |reply| reply.is_ok() == is_admitted && reply.code != 404,
    );
}

fn try_objects(install: &Install, objects: &[Value], format: &str) -> Finished {
    let documents = Vec::from_iter(objects.iter().map(Value::to_string));
    install.doorward(&[
        "doctor",
        "-o",
        format,
        "--try",
        &install.file(&documents.join("\n---\n")),
    ])
}

fn all(install: &Install) -> Value {
    install.doorward(&["doctor", "--all", "-o", "json"]).json()
}

#[track_caller]
fn find<'r>(report: &'r Value, configuration: &str) -> &'r Value {
    let mut webhooks = report["webhooks"].as_array().unwrap().iter();
    webhooks
        .find(|it| it["configuration"] == configuration)
        .unwrap_or_else(|| panic!("{configuration} is not in {report:#}"))
}

#[track_caller]
fn paste(install: &Install, command: &Value) {
    let path = format!(
        "{}:/usr/bin:/bin",
        Path::new(&tool("kubectl")).parent().unwrap().display()
    );
    let mut shell = Command::new("sh");
    run(
        shell
            .env("PATH", path)
            .env("KUBECONFIG", &install.plane().kubeconfig),
        command.as_str().unwrap(),
    )
    .succeeded();
}

#[test]
fn each_fault_is_named_and_its_way_out_and_undoing_work() {
    let install = Install::new();
    let faults = [
        ("expired", Allow, "expired-certificate"),
        ("foreign", Allow, "untrusted-certificate"),
        ("misnamed", Allow, "wrong-certificate-name"),
        ("failing", ServerError, "bad-response"),
        ("hanging", Hang, "timeout"),
        ("patching", BadPatch, "bad-response"),
    ];
    let webhooks = faults.map(|(_, conduct, _)| Webhook::start(conduct));
    webhooks[0].present(&webhooks[0].ca.issue(&["127.0.0.1"], 2020..2021));
    webhooks[1].present(&Authority::valid().issue_for_loopback());
    webhooks[2].present(&webhooks[2].ca.issue(&["other.example"], 2020..2200));
    let sound = Webhook::start(Allow);
    install.api.create(&sound.configuration("a-sound-one")).ok();
    for ((name, ..), webhook) in faults.iter().zip(&webhooks) {
        install.api.create(&webhook.configuration(name)).ok();
        await_admitted(&install, &deployment(&install, name), false);
    }

    let reviews = || webhooks.each_ref().map(Webhook::reviews);
    let (before, survey) = (reviews(), all(&install));
    assert_eq!(
        (reviews(), sound.reviews()),
        (before, 0),
        "--all sends no review"
    );
    let last = &survey["webhooks"][faults.len()];
    assert_eq!(
        (&last["configuration"], &last["ok"]),
        (&json!("a-sound-one"), &Value::Null),
        "it was never called"
    );

    for (name, _, cause) in faults {
        let object = deployment(&install, name);
        let tried = try_objects(&install, std::slice::from_ref(&object), "json");
        assert_eq!(
            (tried.code, &tried.json()["cause"]),
            (1, &json!(cause)),
            "{tried:?}"
        );
        assert_says(
            &tried.stdout,
            &[&format!("stopped by {name}/{name}.pantry.example")],
        );
        let found = find(&survey, name);
        assert_eq!(
            (&found["ok"], &found["cause"]),
            (&json!(false), &json!(cause)),
            "{found:#}"
        );
        assert_eq!(found["wayOut"], find(&tried.json(), name)["wayOut"]);

        let path = path_of(&sound.configuration(name));
        let entries = install.api.get(&path).ok()["webhooks"].take();
        paste(&install, &found["wayOut"]["unblock"]);
        await_admitted(&install, &object, true);
        paste(&install, &found["wayOut"]["undo"]);
        assert_eq!(install.api.get(&path).ok()["webhooks"], entries);
    }
}

#[test]
fn the_way_out_is_for_the_entry_that_stopped_it_in_the_cluster_that_was_named() {
    let (install, webhook) = (Install::new(), Webhook::start(ServerError));
    let (validating, object) = (
        webhook.configuration("namesake"),
        deployment(&install, "namesake"),
    );
    let mut namesake = with(
        validating.clone(),
        json!({"kind": "MutatingWebhookConfiguration"}),
    );
    namesake["webhooks"][0]["rules"][0]["resources"] = json!(["daemonsets"]);
    let mut narrowed = with(
        validating,
        json!({"kind": "ValidatingWebhookConfiguration"}),
    );
    let own = json!({"matchLabels": {"kubernetes.io/metadata.name": "doorward-system"}});
    narrowed["webhooks"][0]["namespaceSelector"] = own;
    install.api.create(&namesake).ok();
    install.api.create(&narrowed).ok();
    let in_namespace = |name: Value| with(object.clone(), json!({"metadata": {"namespace": name}}));
    await_admitted(&install, &in_namespace(json!("doorward-system")), false);

    let repeating = in_namespace(Value::Null)
        .to_string()
        .replacen('{', r#"{"kind": "Pod", "#, 1);
    let kubeconfig = format!(
        "--kubeconfig={}",
        Path::new(&install.plane().kubeconfig).display()
    );
    let file = install.file(&repeating);
    let tried = install
        .doorward(&[
            "doctor",
            "-o",
            "json",
            "-n",
            "doorward-system",
            "--try",
            &file,
            &kubeconfig,
        ])
        .json();
    let unblock = &find(&tried, "namesake")["wayOut"]["unblock"];
    let start = format!("kubectl {kubeconfig} patch validatingwebhookconfiguration namesake");
    assert_says(&tried["checks"][0]["fix"].to_string(), &[&start]);
    assert_says(&unblock.to_string(), &[&start]);
    paste(&install, unblock);
    await_admitted(&install, &in_namespace(json!("doorward-system")), true);
}

#[test]
fn a_url_that_only_the_api_server_reaches_is_not_called_down() {
    let (install, webhook) = (Install::new(), Webhook::start(Private));
    let object = deployment(&install, "private");
    install.api.create(&webhook.configuration("private")).ok();
    let call = || install.api.dry_run(&object).ok();
    until(
        "a call",
        || (call(), webhook.reviews()).1,
        |reviews| *reviews > 0,
    );
    let survey = std::thread::scope(|scope| {
        let doctor = scope.spawn(|| all(&install));
        until(
            "doctor's end",
            || (call(), doctor.is_finished()).1,
            |is_over| *is_over,
        );
        doctor.join().unwrap()
    });
    assert_eq!(find(&survey, "private")["cause"], Value::Null);
    assert_says(&survey.to_string(), &["the API server does reach it"]);
}

#[test]
fn what_failed_once_is_told_from_what_fails_now() {
    let (install, webhook) = (Install::new(), Webhook::start(Allow));
    let object = deployment(&install, "jam");
    let mut configuration = webhook.configuration("jam");
    configuration["webhooks"][0]["failurePolicy"] = json!("Ignore");
    install.api.create(&configuration).ok();
    let call = || install.api.dry_run(&object).ok();
    until(
        "a call",
        || (call(), webhook.reviews()).1,
        |reviews| *reviews > 0,
    );
    assert_eq!(find(&all(&install), "jam")["ok"], true);

    let while_called = || {
        std::thread::scope(|scope| {
            let doctor = scope.spawn(|| all(&install));
            until(
                "doctor's end",
                || (call(), doctor.is_finished()).1,
                |is_over| *is_over,
            );
            find(&doctor.join().unwrap(), "jam").clone()
        })
    };
    webhook.behave(ServerError);
    let failing = while_called();
    assert_eq!(
        (&failing["cause"], &failing["wayOut"]),
        (&json!("bad-response"), &Value::Null)
    );
    assert_says(&failing.to_string(), &["failing now", "of them open"]);
    let passed_over = try_objects(&install, std::slice::from_ref(&object), "text");
    assert_says(
        &passed_over.stdout,
        &["admitted in a dry run", "jam.pantry.example", "failing now"],
    );

    webhook.behave(Allow);
    let quiet = install.doorward(&["doctor", "--all"]).succeeded();
    assert_says(
        &quiet.stdout,
        &["it has failed, and no call was seen now", "one API server"],
    );
    let mended = while_called();
    assert_eq!(mended["ok"], true, "{mended:#}");
}

#[test]
fn a_dead_conversion_webhook_and_a_dead_api_are_found() {
    let install = Install::apart();
    let mut crd = crd("pantry.example", "v1", "Jar", "jars", None);
    let (stored, url) = (
        crd["spec"]["versions"][0].clone(),
        format!("https://127.0.0.1:{}", free_port()),
    );
    crd["spec"]["versions"] = json!([
        stored,
        with(stored.clone(), json!({"name": "v2", "storage": false}))
    ]);
    crd["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": {"clientConfig": {"url": url}, "conversionReviewVersions": ["v1"]}});
    install.api.create(&crd).ok();
    let spec = json!({"group": "gauges.example", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100, "insecureSkipTLSVerify": true, "service": {"namespace": "default", "name": "gone", "port": 443}});
    let api = with(
        object(
            "apiregistration.k8s.io/v1",
            "APIService",
            "",
            "v1.gauges.example",
        ),
        json!({"spec": spec}),
    );
    install.api.create(&api).ok();
    let jar = object("pantry.example/v2", "Jar", &install.namespace, "jam");
    await_admitted(&install, &jar, false);

    let survey = all(&install);
    let (conversion, dead_api) = (
        find(&survey, "jars.pantry.example"),
        find(&survey, "v1.gauges.example"),
    );
    assert_eq!(
        (&conversion["cause"], &dead_api["cause"]),
        (&json!("connection-refused"), &json!("service-missing"))
    );
    assert_says(
        &conversion.to_string(),
        &[
            "spec.conversion",
            "reads and writes of jars.pantry.example",
            "CAN LOSE DATA",
        ],
    );
    assert_says(
        &dead_api["blocks"].to_string(),
        &["gauges.example/v1", "deletion of namespaces"],
    );
    let tried = try_objects(&install, std::slice::from_ref(&jar), "text");
    assert_says(
        &tried.stdout,
        &[
            "stopped by jars.pantry.example/conversion",
            "Cause: connection-refused",
        ],
    );

    paste(&install, &conversion["wayOut"]["unblock"]);
    await_admitted(&install, &jar, true);
    paste(&install, &conversion["wayOut"]["undo"]);
    await_admitted(&install, &jar, false);
    paste(&install, &dead_api["wayOut"]["unblock"]);
    assert_eq!(install.api.get(&path_of(&api)).code, 404);
    paste(&install, &dead_api["wayOut"]["undo"]);
    assert_eq!(install.api.get(&path_of(&api)).ok()["spec"], spec);
}

#[test]
fn try_changes_nothing_and_tells_each_object_what_stopped_it() {
    let (install, strict, closing) = (Install::new(), Webhook::start(Deny), Webhook::start(HangUp));
    let [plain, existing, refused, cut_off] =
        ["plain", "existing", "strict", "closing"].map(|name| deployment(&install, name));
    let stored = install.api.create(&existing).ok();
    install.api.create(&strict.configuration("strict")).ok();
    install.api.create(&closing.configuration("closing")).ok();
    await_admitted(&install, &cut_off, false);
    let scaled = with(stored.clone(), json!({"spec": {"replicas": 7}}));
    try_objects(&install, &[plain.clone(), scaled], "text").succeeded();
    assert_eq!(install.api.get(&path_of(&plain)).code, 404);
    assert_eq!(install.api.get(&path_of(&stored)).ok(), stored);

    let invalid = with(plain.clone(), json!({"spec": {"replicas": -1}}));
    for (object, code, cause) in [
        (refused, 1, json!("denied")),
        (cut_off, 1, json!("connection-closed")),
        (invalid, 1, json!("not-a-webhook")),
        (object("no.example/v1", "Such", "", "kind"), 2, Value::Null),
        (
            workload("Deployment", "not-yet-made", "web"),
            2,
            Value::Null,
        ),
        (
            workload("Deployment", &install.namespace, "a?dryRun="),
            2,
            Value::Null,
        ),
    ] {
        let tried = try_objects(&install, &[object], "json");
        assert_eq!(
            (tried.code, &tried.json()["cause"]),
            (code, &cause),
            "{tried:?}"
        );
        assert_eq!(
            tried.stdout.contains("kubectl patch"),
            cause == "connection-closed",
            "{tried:?}"
        );
    }
}

#[test]
fn all_finds_what_was_left_behind_or_is_a_risk() {
    let install = Install::new();
    let _replica = install.serve_closed(&[]);
    install
        .api
        .create(&with(
            object("v1", "Service", "default", "idle"),
            json!({"spec": {"ports": [{"port": 443}]}}),
        ))
        .ok();
    let service = |name| json!({"service": {"namespace": "default", "name": name}, "caBundle": encoded(Authority::valid().pem())});
    let sound = Webhook::start(Allow);
    let old_ca = json!({"caBundle": encoded(Authority::new(2001..2002).pem())});
    let entry = |name: &str, client: Value, policy: &str| {
        let rules = json!([{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["DELETE"], "resources": ["pods"]}]);
        json!({"name": name, "clientConfig": client, "failurePolicy": policy, "rules": rules, "sideEffects": "None", "admissionReviewVersions": ["v1"]})
    };
    let webhooks = [
        entry("left.behind.example", service("gone"), "Ignore"),
        entry("no.pods.example", service("idle"), "Ignore"),
        entry(
            "old.ca.example",
            with(sound.client_config(), old_ca),
            "Ignore",
        ),
        entry("too.wide.example", sound.client_config(), "Fail"),
    ];
    let theirs = with(
        object(
            "admissionregistration.k8s.io/v1",
            "ValidatingWebhookConfiguration",
            "",
            "theirs",
        ),
        json!({"webhooks": webhooks}),
    );
    install.api.create(&theirs).ok();

    let examined = install.doorward(&["doctor", "--all", "-o", "json"]);
    let all = examined.json()["webhooks"].take();
    let causes: Value = all
        .as_array()
        .unwrap()
        .iter()
        .filter(|one| one["ok"] == false)
        .map(|one| (one["name"].as_str().unwrap(), one["cause"].clone()))
        .collect();
    let expected = json!({"left.behind.example": "service-missing", "no.pods.example": "no-endpoints", "old.ca.example": "expired-certificate", "too.wide.example": "unknown"});
    assert_eq!((examined.code, causes), (1, expected));
    let text = install.doorward(&["doctor", "--all"]).stdout;
    assert_says(
        &text,
        &[
            "kubectl delete validatingwebhookconfiguration theirs",
            "fails closed over kube-system",
            "a hint only",
            "4 with a fault",
        ],
    );

    install.api.delete(&path_of(&theirs)).ok();
    install.doorward(&["doctor", "--all"]).succeeded();
}

#[test]
fn all_gives_no_all_clear_when_a_read_has_failed() {
    let install = Install::new();
    let address = json!({"service": {"namespace": "default", "name": "unread"}, "caBundle": encoded(Authority::valid().pem())});
    let entry = json!({"name": "unread.hook.example", "clientConfig": address, "sideEffects": "None", "admissionReviewVersions": ["v1"]});
    let theirs = object(
        "admissionregistration.k8s.io/v1",
        "ValidatingWebhookConfiguration",
        "",
        "unread",
    );
    install
        .api
        .create(&with(theirs, json!({"webhooks": [entry]})))
        .ok();
    let proxy = Proxy::for_user_of(&install, &install.plane().kubeconfig);
    for (code, cause) in [(403, "forbidden"), (500, "unknown")] {
        let is_spoilt = |target: &str| {
            ["/services/unread", "/endpointslices", "/metrics"]
                .iter()
                .any(|it| target.contains(it))
        };
        proxy.spoil(move |target| is_spoilt(target).then_some(Fault::Refuse(code, None)));
        let examined = install.doorward(&[
            "doctor",
            "--all",
            "-o",
            "json",
            "--kubeconfig",
            &proxy.kubeconfig,
        ]);
        let report = examined.json();
        assert_eq!(
            json!([examined.code, report["ok"], report["cause"]]),
            json!([2, false, cause]),
            "{report:#}"
        );
        assert_says(
            find(&report, "unread")["checks"][0]["detail"]
                .as_str()
                .unwrap(),
            &["not checked", "services"],
        );
    }
}
