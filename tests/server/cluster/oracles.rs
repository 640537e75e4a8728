//! Seeded property tests with the real API server as the oracle.

use std::cell::Cell;
use std::collections::BTreeSet;

use doorward::internals::{Offline, cases_of};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::support::api::{Api, path_of};
use crate::support::http::Reply;
use crate::support::install::{Install, MUTATING, VALIDATING};
use crate::support::objects::*;
use crate::support::replica::Replica;
use crate::support::{eventually, until};

pub fn runner(all_cases: u32) -> TestRunner {
    TestRunner::new(Config {
        cases: cases_of(all_cases),
        rng_seed: RngSeed::Fixed(9443),
        failure_persistence: None,
        ..Config::default()
    })
}

#[test]
fn a_quantity_is_accepted_exactly_when_the_api_server_accepts_it() {
    let install = Install::new();
    let plausible = "[ +-]?[0-9]{0,4}(\\.[0-9]{0,3})?([numkKMGTPE]i?B?|[eE][+-]?[0-9]{0,1})?[ \t]?";
    let texts = prop_oneof![3 => plausible, 1 => "[0-9.+eEiGm -]{0,5}"];
    let judge = |text: String| {
        let quota = with(
            object("v1", "ResourceQuota", &install.namespace, "q"),
            json!({"spec": {"hard": {"requests.storage": text}}}),
        );
        let (reply, ours) = (
            install.api.dry_run(&quota),
            doorward::internals::quantity(&text),
        );
        // 400 is the decoder's answer; a negative amount decodes, and then gets 422.
        prop_assert_eq!(reply.code != 400, ours.is_some(), "{:?}", reply);
        if reply.is_ok() {
            let canonical = reply.json()["spec"]["hard"]["requests.storage"].take();
            let rounds_to_millis = ours.as_ref().is_some_and(|text| text.ends_with(['n', 'u']));
            prop_assert!(
                rounds_to_millis
                    || doorward::internals::quantity(canonical.as_str().unwrap()) == ours,
                "{canonical}"
            );
        }
        Ok(())
    };
    runner(600).run(&texts, judge).unwrap();
}

/// Every version validates a PersistentVolumeClaim, which is what a template becomes.
#[test]
fn check_refuses_a_claims_modes_and_selector_exactly_when_the_api_server_does() {
    let install = Install::new();
    let modes = vec(
        select(
            &[
                "ReadWriteOnce",
                "ReadWriteOnce",
                "ReadOnlyMany",
                "ReadWriteOncePod",
                "RWO",
            ][..],
        ),
        0..3,
    );
    let key = || {
        select(
            &[
                "a",
                "example.com/tier",
                "example.com/tier",
                "",
                "a b",
                "A.io/b",
            ][..],
        )
    };
    let value = || select(&["ssd", "ssd", "ssd", "", "-x", "a/b"][..]);
    let operator = select(&["In", "In", "NotIn", "Exists", "DoesNotExist", "in", ""][..]);
    let term = (key(), operator, vec(value(), 0..2)).prop_map(
        |(key, operator, values)| json!({"key": key, "operator": operator, "values": values}),
    );
    let selector = (
        prop::collection::btree_map(key(), value(), 0..2),
        vec(term, 0..2),
    )
        .prop_map(|(labels, terms)| json!({"matchLabels": labels, "matchExpressions": terms}));
    let specs = prop_oneof![
        1 => modes.prop_map(|modes| json!({"accessModes": modes})),
        3 => selector.prop_map(|selector| json!({"selector": selector})),
    ];
    let (rules, accepted) = (Offline::new(b"").unwrap(), Cell::new(0));
    let judge = |spec: Value| {
        let template = with(claim("data", "1Gi"), json!({"spec": spec}));
        let made = with(
            object("v1", "PersistentVolumeClaim", &install.namespace, "data"),
            template.clone(),
        );
        let reply = install.api.dry_run(&made);
        let manifest = stateful_set(&install.namespace, "db", &[template]).to_string();
        prop_assert_eq!(
            rules.admits(manifest.as_bytes()),
            Some(reply.is_ok()),
            "{:?}",
            reply
        );
        accepted.set(accepted.get() + u32::from(reply.is_ok()));
        Ok(())
    };
    runner(400).run(&specs, judge).unwrap();
    let (sound, tried) = (accepted.get(), cases_of(400));
    assert!(
        (tried / 8..tried * 7 / 8).contains(&sound),
        "{sound} of {tried} were sound"
    );
}

const POLICY: &str = "
exempt: {users: [restorer]}
ownership: {labels: {team: {from: [serviceAccount], required: true}, doorward.dev/created-by: {from: [creator]}}}
targets:
- group: oracle.example
  kind: Store
  resource: stores
  versions: [v1]
  podTemplates: ['spec.sets[].pod']
  claimTemplates: ['spec.sets[].claims']
  zoneAwareness: [spec.zones]
";

fn objects(namespace: String) -> impl Strategy<Value = Value> {
    let request = || {
        select(vec![
            json!({}),
            asking_for(json!({}), ZONE),
            asking_for(json!({}), "secret/label"),
        ])
    };
    let claims = || {
        select(vec![
            Value::Null,
            json!([]),
            json!([claim("a", "1Gi")]),
            json!([claim("a", "500m")]),
        ])
    };
    let misshapen = || {
        select(vec![
            json!(7),
            json!("text"),
            json!([1]),
            json!({"metadata": []}),
            json!({"metadata": {"annotations": "a"}}),
        ])
    };
    let labels = select(vec![
        Value::Null,
        json!({"team": "a"}),
        json!({"doorward.dev/created-by": "b", "other": "c"}),
        json!({"team": "a", "doorward.dev/created-by": "b"}),
    ]);
    let set = (
        prop_oneof![3 => request(), 1 => misshapen()],
        prop_oneof![3 => claims(), 1 => misshapen()],
    )
        .prop_map(|(pod, claims)| {
            with(json!({"name": "a"}), json!({"pod": pod, "claims": claims}))
        });
    let sets =
        prop_oneof![4 => prop::collection::vec(set, 0..3).prop_map(Value::from), 1 => misshapen()];
    let zones = select(vec![
        Value::Null,
        Value::Null,
        json!({}),
        json!({"topologyKey": "secret/label"}),
        json!(1),
    ]);
    let owner =
        json!({"apiVersion": "v1", "kind": "Gone", "metadata": {"name": "gone", "uid": "gone"}});

    (
        0..6,
        request(),
        request(),
        claims(),
        labels,
        sets,
        zones,
        0..5,
    )
        .prop_map(
            move |(kind, own, template, claims, labels, sets, zones, owned)| {
                let templated = |kind| {
                    with(
                        workload(kind, &namespace, "x"),
                        json!({"spec": {"template": template}}),
                    )
                };
                let made = match kind {
                    0 => pod(&namespace, "x"),
                    1 => templated("Deployment"),
                    2 => with(
                        templated("StatefulSet"),
                        json!({"spec": {"serviceName": "x", "volumeClaimTemplates": claims}}),
                    ),
                    3 => object("v1", "ConfigMap", &namespace, "x"),
                    _ => with(
                        object("oracle.example/v1", "Store", &namespace, "x"),
                        json!({"spec": {"sets": sets, "zones": zones}}),
                    ),
                };
                let made = labelled(with(made, own), labels);
                if owned == 0 {
                    owned_by(made, &owner)
                } else {
                    made
                }
            },
        )
}

/// All that a client can tell of how a write went, apart from the `old` warnings.
fn outcome(reply: &Reply, old: &[String], namespace: &str) -> String {
    let body = reply.json();
    let warnings = BTreeSet::from_iter(reply.warnings.iter().filter(|text| !old.contains(text)));
    json!([
        reply.code,
        body["message"],
        body["metadata"]["labels"],
        warnings
    ])
    .to_string()
    .replace(namespace, "")
}

/// Creates `old` behind doorward's back, then tries `new` as a create and as an update.
fn outcomes(
    api: &Api,
    user: &str,
    old: &Value,
    new: &Value,
    namespace: &str,
    old_warnings: &mut Vec<String>,
) -> Vec<String> {
    let moved = |object: &Value| {
        with(
            object.clone(),
            json!({"metadata": {"namespace": namespace}}),
        )
    };
    let (old, new) = (moved(old), moved(new));
    let mut all = vec![outcome(&api.as_user(user).dry_run(&new), &[], namespace)];
    let stored = api.as_user("restorer").create(&old).ok();
    let put = |object: &Value| {
        api.as_user(user)
            .send("PUT", &format!("{}?dryRun=All", path_of(&old)), object)
    };
    old_warnings.extend(put(&stored).warnings);
    let update = if old["kind"] == new["kind"] {
        new
    } else {
        labelled(old.clone(), Value::Null)
    };
    let update = with(
        update,
        json!({"metadata": {"resourceVersion": stored["metadata"]["resourceVersion"]}}),
    );
    all.push(outcome(&put(&update), old_warnings, namespace));
    api.delete(&path_of(&old)).ok();
    all
}

/// One namespace has doorward's own entries. The other has copies without `matchConditions`, but
/// for those that tell operators, which only the API server can.
#[test]
fn match_conditions_change_no_verdict_and_spare_calls() {
    let install = Install::new();
    let (api, filtered) = (&install.api, install.namespace.as_str());
    let unfiltered = api.namespace(json!({"unfiltered": "true"}));
    api.create(&crd("oracle.example", "v1", "Store", "stores", None))
        .ok();
    let replica = install.serve_closed(&["--policy", &install.policy(POLICY)]);
    for configuration in [VALIDATING, MUTATING] {
        let mut copy = api.get(configuration).ok();
        copy["metadata"] = json!({"name": "copy"});
        let entries = copy["webhooks"].as_array_mut().unwrap();
        let is_filtered = |entry: &Value| {
            ["validate.doorward.dev", "ownership.doorward.dev"]
                .iter()
                .any(|name| entry["name"].as_str().unwrap().ends_with(name))
        };
        for index in (0..entries.len()).filter(|index| is_filtered(&entries[*index])) {
            let term = json!({"key": "unfiltered", "operator": "DoesNotExist"});
            api.patch(configuration, json!([{"op": "add", "path": format!("/webhooks/{index}/namespaceSelector/matchExpressions/-"), "value": term}])).ok();
        }
        entries.retain(is_filtered);
        let of_operators = |entry: &Value| {
            let mut conditions = entry["matchConditions"]
                .as_array()
                .cloned()
                .unwrap_or_default();
            conditions.retain(|condition| condition["name"].as_str().unwrap().contains("operator"));
            conditions
        };
        // The Pods' entries have the first of them inside another condition.
        let all = of_operators(&entries[0]);
        for entry in entries {
            entry["matchConditions"] = json!((!of_operators(entry).is_empty()).then_some(&all));
            entry["namespaceSelector"]["matchLabels"] = json!({"unfiltered": "true"});
        }
        api.create(&copy).ok();
    }
    let calls = |replica: &Replica| {
        ["validate", "mutate"].map(|stage| {
            replica.metric(&format!(
                r#"doorward_review_duration_seconds_count{{stage="{stage}"}}"#
            ))
        })
    };
    let calls_for = |write: &dyn Fn() -> Reply| {
        let before = calls(&replica);
        write().ok();
        [0, 1].map(|stage| calls(&replica)[stage] - before[stage])
    };
    let complete = |namespace| {
        labelled(
            workload("Deployment", namespace, "complete"),
            json!({"team": "a", "doorward.dev/created-by": "b"}),
        )
    };
    until(
        "the copies",
        || calls_for(&|| api.dry_run(&complete(&unfiltered))),
        |calls| *calls == [1.0, 1.0],
    );
    let store = labelled(
        object("oracle.example/v1", "Store", &unfiltered, "x"),
        json!({"team": "a"}),
    );
    eventually("the CRD", || {
        api.dry_run(&store).is_ok().then_some(()).ok_or(())
    });
    until(
        "the terms",
        || calls_for(&|| api.dry_run(&store)),
        |calls| *calls == [1.0, 1.0],
    );

    let path = path_of(&complete(filtered));
    assert_eq!(calls_for(&|| api.create(&complete(filtered))), [0.0, 0.0]);
    assert_eq!(
        calls_for(&|| api.patch(&path, json!({"spec": {"replicas": 2}}))),
        [0.0, 0.0]
    );
    assert_eq!(
        calls_for(&|| api.patch(&format!("{path}/scale"), json!({"spec": {"replicas": 3}}))),
        [0.0, 0.0]
    );
    assert_eq!(
        calls_for(&|| api.patch(
            &format!("{path}/status"),
            json!({"status": {"replicas": 3}})
        )),
        [0.0, 0.0]
    );

    let users = select(vec![
        "alice",
        "alice",
        "restorer",
        "system:serviceaccount:ci:bot",
        "system:serviceaccount:kube-system:job-controller",
    ]);
    let cases = (
        users,
        objects(filtered.to_owned()),
        objects(filtered.to_owned()),
    );
    let compare = |(user, old, new): (&str, Value, Value)| {
        // An update that changes nothing of interest is not told of its old violations again.
        let mut old_warnings = Vec::new();
        prop_assert_eq!(
            outcomes(api, user, &old, &new, &unfiltered, &mut old_warnings),
            outcomes(api, user, &old, &new, filtered, &mut old_warnings)
        );
        Ok(())
    };
    runner(200).run(&cases, compare).unwrap();
}
