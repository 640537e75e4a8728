//! The conditions against doorward's own verdicts, on objects of every shape that are broken at random.
//!
//! Three copies of the entries each serve one group of users: one has no conditions, one is as
//! doorward wrote it, and one has only the guards, with nothing behind them.

use std::cell::Cell;

use doorward::internals::cases_of;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use super::kinds::{install_with_catalog_crds, samples, served_samples};
use super::oracles::runner;
use crate::support::api::{Api, path_of};
use crate::support::http::Reply;
use crate::support::install::{Install, VALIDATING};
use crate::support::objects::*;
use crate::support::process::free_port;
use crate::support::replica::Replica;
use crate::support::until;

/// Some of its fields have names that CEL can only index.
const POLICY: &str = "
exempt: {users: [restorer]}
nodeLabels: {exposed: ['topology\\.kubernetes\\.io/.*', 'rack/[a-z&&[^x]]+']}
targets:
- group: oracle.example
  kind: Store
  resource: stores
  podTemplates: ['spec.sets[].pod-2']
  zoneAwareness: [spec.zones]
  claimTemplates:
  - 'spec.sets[].claims'
  - {path: spec.keyed, key: id, extraFields: [id], changes: fixed}
  - {path: spec.one, shape: template, when: [enabled=true]}
  - {path: 'spec.pools-2.*.claim', shape: spec, overriddenBy: [emptyDir]}
  - {path: 'spec.disks[]', shape: fields, size: size, spec: more, key: id, zeroIsUnset: true}
";
/// How doorward words the mistakes that the guards are for.
const GUARDED: [&str; 7] = [
    "is not exposed",
    "is not a valid label key",
    "is repeated",
    "has no name",
    "the size is missing",
    "is not above zero",
    "a fraction of a byte",
];

fn store() -> Value {
    let claim = |name| claim(name, samples::SOUND_SIZE);
    let pod = json!({"metadata": {"annotations": {"note": "here"}}});
    let spec = json!({
        "sets": [{"name": "a", "pod-2": pod, "claims": [claim("data"), claim("logs")]}, {"name": "b", "claims": [claim("data")]}],
        "zones": {"topologyKey": ZONE},
        "keyed": [{"id": "data", "spec": claim("")["spec"]}],
        "one": claim("data"), "enabled": true,
        "pools-2": {"hot": {"claim": claim("")["spec"], "emptyDir": ""}},
        "disks": [{"id": 1, "size": samples::SOUND_SIZE, "more": claim("")["spec"]}],
    });
    with(
        object("oracle.example/v1", "Store", "", "store"),
        json!({"spec": spec}),
    )
}

/// The JSON pointer of each value in `value`.
fn pointers(at: &str, value: &Value) -> Vec<String> {
    let inner: Vec<(String, &Value)> = match value {
        Value::Object(map) => map
            .iter()
            .map(|(key, inner)| (key.replace('/', "~1"), inner))
            .collect(),
        Value::Array(items) => (0..)
            .zip(items)
            .map(|(index, inner)| (format!("{index}"), inner))
            .collect(),
        _ => Vec::new(),
    };
    let below = inner
        .into_iter()
        .flat_map(|(key, inner)| pointers(&format!("{at}/{key}"), inner));
    below.chain([at.to_owned()]).collect()
}

/// What sort of edit, where, and to what.
type Edit = (u8, Index, Index);
type IsPlace<'a> = &'a dyn Fn(&str, &Value) -> bool;

fn edit(object: &mut Value, (sort, place, choice): &Edit) {
    let requests = [
        "secret",
        "other",
        ZONE,
        "rack/a",
        "a b",
        "?",
        "{{x}}",
        " ,secret, topology.kubernetes.io/a,",
        "",
    ];
    let requests = requests.map(|keys| json!({"note": "here", REQUEST: keys}));
    let is_size =
        |at: &str, value: &Value| value == samples::SOUND_SIZE || at.ends_with("/requests/storage");
    let (is_place, values): (IsPlace, Value) = match sort {
        0..=3 => (
            &is_size,
            json!([
                "500m",
                "1500m",
                "1000m",
                0.5,
                "0",
                0,
                "-1Gi",
                "0.1Ki",
                "1.1Gi",
                "1Ki",
                "1Gi",
                "9Gi",
                "7168Mi",
                7,
                null,
                null,
                "",
                "1048575.5",
            ]),
        ),
        4 => (
            &is_size,
            json!([
                " 500m",
                "5e-1",
                "0e3",
                "10GB",
                "{{size}}",
                "1e99",
                true,
                [],
                {}
            ]),
        ),
        5..=6 => (&|_, value| value.get("note").is_some(), json!(requests)),
        7..=8 => (
            &|at, _| at.ends_with("/name") || at.ends_with("/id"),
            json!(["data", "logs", "a", "", null, 1, "1"]),
        ),
        9 => (
            &|_, value| value.is_boolean(),
            json!([true, false, "true", null]),
        ),
        10..=11 => (
            &|_, value| value.get(0).is_some(),
            json!(["repeat", "repeat", "reverse"]),
        ),
        _ => (
            &|_, _| true,
            json!([null, null, 7, false, "text", [], [1], [{}], {}, {"emptyDir": {}}]),
        ),
    };
    let mut places = pointers("/spec", &object["spec"]);
    places.retain(|at| object.pointer(at).is_some_and(|value| is_place(at, value)));
    if places.is_empty() {
        object["metadata"]["annotations"] = choice.get(&requests).clone();
        return;
    }
    match (
        object.pointer_mut(place.get::<String>(&places)).unwrap(),
        choice.get(values.as_array().unwrap()),
    ) {
        (Value::Array(items), word) if word == "repeat" => items.push(items[0].clone()),
        (Value::Array(items), word) if word == "reverse" => items.reverse(),
        (old, new) => *old = new.clone(),
    }
}

/// Returns a replica that the copies for `unfiltered` and `filtered` call.
fn install_copies(install: &Install) -> Replica {
    let replica = install.serve_in("guarded", &["--policy", &install.policy(POLICY)]);
    let (api, live) = (&install.api, install.api.get(VALIDATING).ok());
    for group in ["unfiltered", "filtered", "guarded"] {
        let mut entries = live["webhooks"].as_array().unwrap().clone();
        entries.retain(|entry| {
            entry["name"].as_str().unwrap().contains(".guard.") == (group == "guarded")
        });
        for entry in &mut entries {
            entry["failurePolicy"] = json!("Fail");
            if group == "guarded" {
                entry["clientConfig"]["url"] = json!(format!("https://127.0.0.1:{}", free_port()));
            }
            let conditions = entry["matchConditions"].as_array_mut().unwrap();
            conditions.retain(|one| {
                group != "unfiltered" || one["name"].as_str().unwrap().contains("operator")
            });
            conditions.push(json!({"name": "group", "expression": format!("'{group}' in request.userInfo.groups")}));
        }
        let copy = object(
            "admissionregistration.k8s.io/v1",
            "ValidatingWebhookConfiguration",
            "",
            group,
        );
        api.create(&with(copy, json!({"webhooks": entries}))).ok();
    }
    api.delete(VALIDATING).ok();
    let bad = bad_stateful_set(&install.namespace);
    let codes = || {
        ["unfiltered", "filtered", "guarded", "other"]
            .map(|group| member_of(api, "alice", group).dry_run(&bad).code)
    };
    until("the copies", codes, |codes| *codes == [403, 403, 500, 201]);
    replica
}

fn member_of(api: &Api, user: &str, group: &str) -> Api {
    api.as_user(user).with_header("Impersonate-Group", group)
}

fn assert_no_condition_failed(api: &Api) {
    let metrics = api.get("/metrics").text;
    assert!(metrics.contains("apiserver_admission_match_condition_exclusions_total"));
    let errors = Vec::from_iter(
        metrics
            .lines()
            .filter(|line| line.contains("match_condition_evaluation_errors_total{")),
    );
    assert!(errors.is_empty(), "{errors:#?}");
}

/// Tries the write for each group. Returns doorward's verdict, and whether a guard matched.
/// `before` is its answer to the old version.
fn judge(
    api: &Api,
    user: &str,
    before: &str,
    write: &dyn Fn(&Api) -> Reply,
) -> Result<(Reply, bool), TestCaseError> {
    let [verdict, filtered, guarded] =
        ["unfiltered", "filtered", "guarded"].map(|group| write(&member_of(api, user, group)));
    let is_refused = verdict.text.contains("denied the request");
    let is_guarded = guarded.text.contains("failed calling webhook");
    prop_assert!(
        is_refused || !is_guarded,
        "{}, but {verdict:?}",
        guarded.text
    );
    prop_assert!(is_guarded || guarded.code != 403, "{guarded:?}");
    // An old violation in a list item that is only renamed is worth no call. And the API server
    // drops a misplaced field that a CRD's schema lacks, but these CRDs have none.
    let causes = verdict.json()["details"]["causes"].take();
    let is_spared = |cause: &Value| {
        let message = cause["message"].to_string();
        before.contains(&message) || message.contains("no volume is made from")
    };
    let may_be_spared = is_refused && causes.as_array().unwrap().iter().all(is_spared);
    prop_assert!(
        filtered.code == verdict.code || may_be_spared,
        "{:.500}, but {:.500}",
        filtered.text,
        verdict.text
    );
    Ok((verdict, is_guarded))
}

#[test]
fn no_guard_matches_without_a_refusal_and_no_refusal_is_kept_back() {
    let (_turn, install) = install_with_catalog_crds();
    let (api, all) = (&install.api, served_samples(&install, vec![store(); 25]));
    let _replica = install_copies(&install);
    let edits = || vec((0..15_u8, any::<Index>(), any::<Index>()), 0..3);
    let users = [
        "alice",
        "restorer",
        "system:serviceaccount:ci:bot",
        "system:serviceaccount:kube-system:job-controller",
    ];
    let users = prop_oneof![12 => Just("alice"), 1 => select(users.to_vec())];
    let [refused, meant, caught] = [(); 3].map(|()| Cell::new(0));
    let count = |(verdict, is_guarded): (Reply, bool)| {
        let causes = verdict.json()["details"]["causes"].take().to_string();
        let is_meant = verdict.code == 403 && GUARDED.iter().any(|words| causes.contains(words));
        for (counter, counts) in [
            (&refused, verdict.code == 403),
            (&meant, is_meant),
            (&caught, is_guarded),
        ] {
            counter.set(counter.get() + u32::from(counts));
        }
    };
    let case = |(sample, before, after, user): (Index, Vec<Edit>, Vec<Edit>, &str)| {
        let mut old = sample.get(&all).clone();
        before.iter().for_each(|one| edit(&mut old, one));
        let mut new = old.clone();
        after.iter().for_each(|one| edit(&mut new, one));
        count(judge(api, user, "", &|api| api.dry_run(&new))?);
        let before = member_of(api, user, "unfiltered").dry_run(&old).text;
        let stored = api.create(&old);
        // No update of a claim is doorward's to judge.
        if stored.is_ok() && old["kind"] != "PersistentVolumeClaim" {
            new["metadata"]["resourceVersion"] =
                stored.json()["metadata"]["resourceVersion"].take();
            let outcome = judge(api, user, &before, &|api| {
                api.send("PUT", &format!("{}?dryRun=All", path_of(&old)), &new)
            });
            api.delete(&path_of(&old)).ok();
            count(outcome.map_err(|error| TestCaseError::fail(format!("{error}\n{old}\n{new}")))?);
        }
        Ok(())
    };
    runner(400)
        .run(&(any::<Index>(), edits(), edits(), users), case)
        .unwrap();
    assert_no_condition_failed(api);
    let [refused, meant, caught] = [refused, meant, caught].map(Cell::into_inner);
    println!(
        "of {refused} refusals, {meant} are for mistakes that guards are for, and they catch {caught}"
    );
    assert!(
        meant > cases_of(150) && caught * 10 >= meant * 9,
        "{caught} of {meant}"
    );
}

/// Each list on the way to a size or a request has `length` items.
fn swollen(value: &mut Value, length: usize, depth: usize) {
    let is_on_the_way = ["7Gi", "\"note\""]
        .iter()
        .any(|mark| value.to_string().contains(mark));
    match value {
        Value::Object(map) => map
            .values_mut()
            .for_each(|inner| swollen(inner, length, depth)),
        Value::Array(items) if is_on_the_way && depth > 0 => {
            swollen(&mut items[0], length, depth - 1);
            let item = items[0].clone();
            items.extend((items.len()..length).map(|number| {
                let mut item = item.clone();
                for name in ["/name", "/id", "/metadata/name"] {
                    item.pointer_mut(name)
                        .into_iter()
                        .for_each(|name| *name = json!(format!("n{number}")));
                }
                item
            }));
        }
        _ => {}
    }
}

#[test]
fn no_condition_runs_out_of_its_budget_on_long_lists() {
    let (_turn, install) = install_with_catalog_crds();
    let (api, all) = (&install.api, served_samples(&install, vec![store()]));
    let _replica = install_copies(&install);
    let heaviest = [
        "Store",
        "Elasticsearch",
        "PerconaServerMongoDB",
        "ScyllaDBCluster",
        "Workflow",
        "StatefulSet",
        "VMDistributed",
    ];
    for sample in all
        .iter()
        .filter(|sample| heaviest.iter().any(|kind| sample["kind"] == *kind))
    {
        for (length, depth) in [
            (7, 2),
            (14, 2),
            (24, 2),
            (12, 1),
            (30, 1),
            (64, 1),
            (100, 1),
            (400, 1),
        ] {
            let mut old = sample.clone();
            swollen(&mut old, length, depth);
            let stored = api.create(&old).ok();
            let new: Value =
                serde_json::from_str(&stored.to_string().replace("7Gi", "8Gi")).unwrap();
            // Only the guards must bear long lists within long lists.
            for group in &["guarded", "filtered"][..if depth == 1 { 2 } else { 1 }] {
                let reply = member_of(api, "alice", group).send(
                    "PUT",
                    &format!("{}?dryRun=All", path_of(&old)),
                    &new,
                );
                assert!(
                    !reply.text.contains("resulted in error"),
                    "{group} {length} {}",
                    old["kind"]
                );
            }
            api.delete(&path_of(&old)).ok();
        }
    }
    assert_no_condition_failed(api);
}
