//! What a create costs a client. Each setup has a namespace of its own in one API server, and the
//! creates take turns.

use std::time::Instant;

use serde_json::json;

use crate::support::install::Install;
use crate::support::objects::*;
use crate::support::process::free_port;
use crate::support::until;
use crate::usage::percentile;

const CREATES: usize = 2_000;

pub fn run() {
    let install = Install::apart();
    let api = &install.api;
    let (bare, with_policy) = (
        api.namespace(json!({})),
        api.namespace(json!({"policy": "true"})),
    );
    let keys = format!("object.metadata.?annotations[?'{REQUEST}'].orValue('').split(',')");
    let rule = json!({"expression": format!("{keys}.all(k, k.trim() == '' || k.trim().matches('^topology[.]kubernetes[.]io/.*$'))")});
    let rules = json!([{"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["statefulsets"]}]);
    let constraints =
        json!({"resourceRules": rules, "namespaceSelector": {"matchLabels": {"policy": "true"}}});
    for (kind, spec) in [
        (
            "ValidatingAdmissionPolicy",
            json!({"matchConstraints": constraints, "validations": [rule]}),
        ),
        (
            "ValidatingAdmissionPolicyBinding",
            json!({"policyName": "labels", "validationActions": ["Deny"]}),
        ),
    ] {
        api.create(&with(
            object("admissionregistration.k8s.io/v1", kind, "", "labels"),
            json!({"spec": spec}),
        ))
        .ok();
    }
    until(
        "the policy",
        || api.dry_run(&asking_for(good_stateful_set(&with_policy), "secret")),
        |reply| !reply.is_ok(),
    );

    // Straight to the replica: the tests' relay would add a hop that a Service does not have.
    let address = format!("127.0.0.1:{}", free_port());
    let policy = install.policy(&format!("exempt: {{namespaces: [{bare}, {with_policy}]}}"));
    let _replica = install.serve_closed(&[
        "--listen",
        &address,
        "--url",
        &format!("https://{address}"),
        "--policy",
        &policy,
        "--self-check-interval",
        "30s",
    ]);

    let all_labels = json!({"doorward.dev/created-by": "a", "doorward.dev/managed-by": "a", "doorward.dev/part-of": "a"});
    let setups = [
        ("no webhook", &bare, json!({})),
        ("a ValidatingAdmissionPolicy", &with_policy, json!({})),
        (
            "doorward, one call (already labelled)",
            &install.namespace,
            all_labels,
        ),
        ("doorward, two calls", &install.namespace, json!({})),
    ];
    let mut samples = setups.each_ref().map(|_| Vec::new());
    for round in 0..CREATES {
        for (index, (_, namespace, labels)) in setups.iter().enumerate() {
            let set = stateful_set(
                namespace,
                &format!("set-{round}-{index}"),
                &[claim("data", "1Gi")],
            );
            let set = labelled(asking_for(set, ZONE), labels.clone());
            let began = Instant::now();
            let reply = api.create(&set);
            samples[index].push(began.elapsed());
            reply.ok();
        }
    }
    println!("| a StatefulSet's create with | median | 99th percentile |\n|---|--:|--:|");
    for ((name, ..), mut samples) in setups.iter().zip(samples) {
        println!(
            "| {name} | {:.2?} | {:.2?} |",
            percentile(&mut samples, 0.5),
            percentile(&mut samples, 0.99)
        );
    }
}
