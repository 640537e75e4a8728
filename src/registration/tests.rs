use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelectorRequirement;

use super::configuration::{
    Configuration, ConfigurationKind, Configurations, FailurePolicy, WebhookEntry,
};
use super::stamp::terms_of;
use super::*;
use crate::admission::mode::FailureMode::{self, Closed, Guarded, Open};
use crate::policy::Policy;

fn desired(policy: &str, failure_mode: FailureMode) -> DesiredWebhooks {
    wanted_at(&Destination::Service, policy, failure_mode)
}

fn wanted_at(
    destination: &Destination,
    policy: &str,
    failure_mode: FailureMode,
) -> DesiredWebhooks {
    wanted_with(destination, policy, failure_mode, |_| true)
}

/// The cluster serves the API groups that pass `is_served`.
fn wanted_with(
    destination: &Destination,
    policy: &str,
    failure_mode: FailureMode,
    is_served: fn(&str) -> bool,
) -> DesiredWebhooks {
    let policy = &Policy::parse(policy.as_bytes(), "own").unwrap();
    let groups = policy.kinds.all().iter().map(|kind| kind.group.clone());
    let served = groups.filter(|group| is_served(group));
    DesiredWebhooks::new(&RegistrationInputs {
        policy,
        namespace: "own",
        name: "doorward",
        destination,
        failure_mode,
        object_labels: &BTreeMap::new(),
        may_hold_volumes: true,
        served_versions: &served.map(|group| (group, Vec::new())).collect(),
    })
}

fn inputs(desired: &DesiredWebhooks) -> PlanInputs<'_> {
    PlanInputs {
        desired,
        takes_over: false,
        keeps_shape: false,
        proven_address: None,
        is_reachable: true,
        strictest_allowed_mode: Closed,
        bundle: b"ca",
        keeps_live_bundle: false,
    }
}

fn shells() -> Configurations {
    let mut live = Configurations::default();
    for kind in ConfigurationKind::BOTH {
        live.set(Configuration {
            kind,
            metadata: Default::default(),
            entries: Vec::new(),
        });
    }
    live
}

/// Applies the plan, checks that it then rests, and returns the number of writes.
fn settle(live: &mut Configurations, inputs: PlanInputs) -> usize {
    let changes = plan(live, &inputs);
    let writes = changes.len();
    for (kind, change) in changes {
        let mut found = live.get(kind).unwrap().clone();
        found.entries = change.entries.unwrap_or(found.entries);
        for (key, value) in change.annotations {
            let annotations = found.metadata.annotations.get_or_insert_default();
            annotations.extend(value.map(|value| (key.to_owned(), value)));
        }
        live.set(found);
    }
    assert!(plan(live, &inputs).is_empty(), "it writes again");
    writes
}

fn validating(live: &mut Configurations) -> &mut WebhookEntry {
    &mut live.validating.as_mut().unwrap().entries[0]
}

#[test]
fn only_the_probe_is_registered_until_a_self_check_passes_and_then_never_less() {
    let desired = desired("", Closed);
    let unproven = PlanInputs {
        is_reachable: false,
        strictest_allowed_mode: Open,
        takes_over: true,
        ..inputs(&desired)
    };
    let mut live = shells();
    settle(&mut live, unproven);
    assert!(live.entries().map(|entry| &entry.name).eq([PROBE_ENTRY]));
    settle(&mut live, inputs(&desired));
    assert_eq!(validating(&mut live).failure_policy, FailurePolicy::Fail);
    assert_eq!(settle(&mut live, unproven), 0);
}

#[test]
fn entries_use_no_wildcards_and_only_a_binding_waits_over_three_seconds() {
    let desired = desired("targets: [{group: a.io, kind: A, resource: as}]", Open);
    for entry in ConfigurationKind::BOTH
        .iter()
        .flat_map(|kind| desired.entries(*kind, Guarded))
    {
        let rules = serde_json::to_string(&entry.rules).unwrap();
        assert!(!rules.contains('*') && !rules.contains("nodes") && !rules.contains("leases"));
        assert!(entry.timeout_seconds <= 3 || entry.name == super::names::DELIVERY_ENTRY);
    }
}

#[test]
fn a_replica_leaves_anothers_entries_alone_but_keeps_their_bundle_current() {
    let (theirs, mine) = (desired("exempt: {users: [a]}", Closed), desired("", Open));
    let mut live = shells();
    settle(&mut live, inputs(&theirs));
    assert_eq!(settle(&mut live, inputs(&mine)), 0);
    assert_eq!(
        settle(
            &mut live,
            PlanInputs {
                bundle: b"new",
                ..inputs(&mine)
            }
        ),
        2
    );
    assert_eq!(validating(&mut live).failure_policy, FailurePolicy::Fail);
    assert_eq!(
        settle(
            &mut live,
            PlanInputs {
                bundle: b"new",
                ..inputs(&theirs)
            }
        ),
        0
    );
    settle(
        &mut live,
        PlanInputs {
            takes_over: true,
            ..inputs(&mine)
        },
    );
    assert_eq!(validating(&mut live).failure_policy, FailurePolicy::Ignore);
}

#[test]
fn other_managers_terms_stay_and_edits_to_doorwards_own_do_not() {
    let (before, after) = (
        desired("exempt: {namespaces: [old]}", Open),
        desired("", Open),
    );
    let mut live = shells();
    settle(&mut live, inputs(&before));
    let theirs = LabelSelectorRequirement {
        key: "kubernetes.io/metadata.name".into(),
        operator: "NotIn".into(),
        values: Some(vec!["aks".into()]),
    };
    let terms = validating(&mut live)
        .namespace_selector
        .match_expressions
        .as_mut()
        .unwrap();
    terms.insert(0, theirs.clone());
    assert_eq!(settle(&mut live, inputs(&before)), 0);

    settle(
        &mut live,
        PlanInputs {
            takes_over: true,
            ..inputs(&after)
        },
    );
    let expected = [
        terms_of(&after.entries(ConfigurationKind::Validating, Open)[0])[0].clone(),
        theirs,
    ];
    assert_eq!(terms_of(validating(&mut live)), expected);

    let terms = validating(&mut live)
        .namespace_selector
        .match_expressions
        .as_mut()
        .unwrap();
    terms[0].values.as_mut().unwrap().push("mine".into());
    assert_eq!(settle(&mut live, inputs(&after)), 1);
    assert_eq!(terms_of(validating(&mut live)), expected);
}

#[test]
fn an_injected_bundle_is_kept() {
    let desired = desired("", Open);
    let mut live = shells();
    settle(
        &mut live,
        PlanInputs {
            bundle: b"injected",
            ..inputs(&desired)
        },
    );
    validating(&mut live).timeout_seconds = 30;
    settle(
        &mut live,
        PlanInputs {
            bundle: b"older",
            keeps_live_bundle: true,
            ..inputs(&desired)
        },
    );
    assert!(
        live.entries()
            .all(|entry| entry.bundle() == b"injected" && entry.timeout_seconds < 30)
    );
}

#[test]
fn only_the_probe_moves_to_an_address_that_is_not_proven() {
    let elsewhere = wanted_at(
        &Destination::Url("https://elsewhere".parse().unwrap()),
        "",
        Closed,
    );
    let mut live = shells();
    settle(&mut live, inputs(&desired("", Closed)));
    settle(
        &mut live,
        PlanInputs {
            takes_over: true,
            ..inputs(&elsewhere)
        },
    );
    let moved = |live: &Configurations| {
        live.entries()
            .filter(|entry| entry.client_config.url.is_some())
            .count()
    };
    assert_eq!(moved(&live), 1);
    let proven = live.entries().find_map(WebhookEntry::address);
    settle(
        &mut live,
        PlanInputs {
            proven_address: proven.as_ref(),
            ..inputs(&elsewhere)
        },
    );
    assert_eq!(moved(&live), live.entries().count());
}

#[test]
fn what_the_switch_opened_stays_open_without_the_validating_configuration() {
    let desired = desired("", Open);
    let mut live = shells();
    settle(&mut live, inputs(&desired));
    live.validating = None;
    live.mutating.as_mut().unwrap().entries[2].failure_policy = FailurePolicy::Ignore;
    assert_eq!(settle(&mut live, inputs(&desired)), 0);
}

/// Replicas of different versions must agree on whether the entries are as their writer left them.
#[test]
fn the_stamps_of_the_first_release_describe_its_entries() {
    for (json, digest) in [
        (
            include_str!("../../tests/released/mutating.json"),
            "9d8bfbb4b159",
        ),
        (
            include_str!("../../tests/released/validating.json"),
            "646f026373e6",
        ),
    ] {
        let mut object: serde_json::Value = serde_json::from_str(json).unwrap();
        let found = Configuration {
            kind: ConfigurationKind::Mutating,
            metadata: serde_json::from_value(object["metadata"].take()).unwrap(),
            entries: serde_json::from_value(object["webhooks"].take()).unwrap(),
        };
        let stamp = Stamp::of(&found).unwrap();
        let text = serde_json::to_string(&stamp).unwrap();
        assert_eq!(found.annotation("doorward.dev/registration"), Some(&*text));
        assert!(text.contains(digest) && stamp.describes(&found.entries));
        assert!(!stamp.describes(&found.entries[1..]));
    }
}

#[test]
fn a_new_validating_entry_starts_as_the_first_one_is_and_follows_the_switch() {
    let (before, after) = (
        desired("catalog: []", Closed),
        wanted_at(
            &Destination::Url("https://elsewhere".parse().unwrap()),
            "",
            Closed,
        ),
    );
    let mut live = shells();
    settle(&mut live, inputs(&before));
    let theirs = LabelSelectorRequirement {
        key: "managed".into(),
        operator: "DoesNotExist".into(),
        values: None,
    };
    validating(&mut live)
        .namespace_selector
        .match_expressions
        .as_mut()
        .unwrap()
        .push(theirs);
    settle(
        &mut live,
        PlanInputs {
            takes_over: true,
            strictest_allowed_mode: Open,
            ..inputs(&after)
        },
    );
    let found = live.validating.as_mut().unwrap();
    let (first, count) = (&found.entries[0], found.entries.len());
    let custom = found.entry("custom.validate.doorward.dev").unwrap();
    assert!(custom.client_config.service.is_some() && custom.failure_policy == FailurePolicy::Fail);
    assert_eq!(custom.namespace_selector, first.namespace_selector);

    // Opening them is no damage, so another replica does not take over.
    found
        .entries
        .iter_mut()
        .for_each(|entry| entry.failure_policy = FailurePolicy::Ignore);
    found
        .metadata
        .annotations
        .as_mut()
        .unwrap()
        .insert("doorward.dev/failure-mode".into(), "open".into());
    settle(&mut live, inputs(&before));
    assert_eq!(live.validating.unwrap().entries.len(), count);
}

#[test]
fn a_deletion_fails_open_in_every_mode_unless_a_guard_matches_it() {
    for mode in [Open, Guarded, Closed] {
        let entries = desired("catalog: []", mode).entries(ConfigurationKind::Validating, mode);
        let names = |test: fn(&WebhookEntry) -> bool| {
            let own = entries
                .iter()
                .filter(|it| it.is_for_deletions() && !it.name.contains("trash"));
            own.filter(|it| test(it)).count()
        };
        assert_eq!(names(WebhookEntry::is_validating), 0);
        assert_eq!(names(WebhookEntry::is_guard) > 0, mode != Open);
        // An entry without a selector would cost each Pod's deletion time.
        for entry in entries.iter().filter(|it| it.is_for_deletions()) {
            let resources = entry.rules.iter().flat_map(|it| &it.resources).flatten();
            let has_pods = resources.into_iter().any(|it| it == "pods");
            assert!(!has_pods || entry.object_selector.match_expressions.is_some());
            let mut conditions = entry.match_conditions.iter();
            assert!(
                entry.name.contains("trash")
                    || conditions.all(|it| !it.expression.contains("object."))
            );
        }
    }
}

fn set_switch(live: &mut Configurations, position: &str) {
    let metadata = &mut live.validating.as_mut().unwrap().metadata;
    let annotations = metadata.annotations.get_or_insert_default();
    annotations.insert("doorward.dev/failure-mode".into(), position.into());
}

#[test]
fn a_mode_that_refuses_more_waits_for_a_self_check_and_one_that_refuses_less_does_not() {
    let (desired, mut live) = (desired("", Open), shells());
    settle(&mut live, inputs(&desired));
    let mut in_force = |position, strictest_allowed_mode| {
        set_switch(&mut live, position);
        settle(
            &mut live,
            PlanInputs {
                strictest_allowed_mode,
                ..inputs(&desired)
            },
        );
        (
            live.modes(Open).in_force,
            live.entries().any(WebhookEntry::guards_a_rule),
        )
    };
    assert_eq!(in_force("guarded", Open), (Open, false));
    assert_eq!(in_force("guarded", Guarded), (Guarded, true));
    assert_eq!(in_force("closed", Open), (Guarded, true));
    assert_eq!(in_force("closed", Closed), (Closed, false));
    assert_eq!(in_force("guarded", Open), (Guarded, true));
    assert_eq!(in_force("open", Open), (Open, false));
}

#[test]
fn another_replica_leaves_it_closed_until_the_writer_has_added_the_guards() {
    let (theirs, mine) = (desired("exempt: {users: [a]}", Closed), desired("", Closed));
    let mut live = shells();
    settle(&mut live, inputs(&theirs));
    set_switch(&mut live, "guarded");
    assert_eq!(settle(&mut live, inputs(&mine)), 0);
    settle(&mut live, inputs(&theirs));
    assert_eq!(settle(&mut live, inputs(&mine)), 0);
    set_switch(&mut live, "open");
    settle(&mut live, inputs(&mine));
    assert!(live.modes(Closed).in_force == Open && live.entries().any(WebhookEntry::guards_a_rule));
}

#[test]
fn a_replica_that_waits_for_a_mode_leaves_closed_what_another_has_closed_for_it() {
    let (own, other) = (desired("", Guarded), desired("", Open));
    let waiting = PlanInputs {
        takes_over: true,
        strictest_allowed_mode: Open,
        ..inputs(&own)
    };
    let mut live = shells();
    settle(&mut live, waiting);
    assert!(!live.delays_releases());
    settle(&mut live, inputs(&other));
    assert!(live.delays_releases());
    assert_eq!(settle(&mut live, waiting), 0);
    set_switch(&mut live, "open");
    settle(&mut live, waiting);
    assert!(!live.delays_releases());
}

#[test]
fn beside_guards_the_stamp_has_the_writers_flag() {
    for (flag, position) in [(Guarded, "default"), (Closed, "guarded")] {
        let (desired, mut live) = (desired("", flag), shells());
        set_switch(&mut live, position);
        settle(&mut live, inputs(&desired));
        assert_eq!(live.modes(Open).configured, flag);
    }
}

#[test]
fn no_write_meets_two_validating_entries_or_two_of_one_name() {
    let desired = desired(
        "ownership: {labels: {a.b: {required: true}, a-b: {required: true}}}",
        Guarded,
    );
    let entries = desired.entries(ConfigurationKind::Validating, Guarded);
    let names = BTreeSet::from_iter(entries.iter().map(|entry| &entry.name));
    assert_eq!(names.len(), entries.len());
    let mut writes = BTreeSet::new();
    for rule in entries
        .iter()
        .filter(|entry| entry.is_validating())
        .flat_map(|entry| &entry.rules)
    {
        for operation in rule.operations.iter().flatten() {
            for resource in rule.resources.iter().flatten() {
                assert!(
                    writes.insert((operation, &rule.api_groups, resource)),
                    "{resource}"
                );
            }
        }
    }
}

#[test]
fn a_pods_update_meets_one_entry_unless_the_mode_is_closed_or_a_label_is_checked() {
    let met = |policy, mode| {
        let desired = desired(policy, mode);
        let all = ConfigurationKind::BOTH.map(|kind| desired.entries(kind, mode));
        let names = all.into_iter().flatten().map(|entry| entry.name);
        BTreeSet::from_iter(
            names.filter_map(|name| Some(name.strip_prefix("pod-updates.")?.to_owned())),
        )
    };
    let required = "ownership: {labels: {team: {required: true}}}";
    for (policy, mode, names) in [
        ("", Open, &["doorward.dev"][..]),
        ("", Guarded, &["doorward.dev"]),
        ("", Closed, &["doorward.dev", "validate.doorward.dev"]),
        (
            required,
            Open,
            &["ownership.doorward.dev", "validate.doorward.dev"],
        ),
    ] {
        assert_eq!(Vec::from_iter(met(policy, mode)), names);
    }
}

#[test]
fn a_stamp_that_was_stored_beside_guards_tells_its_writers_flag() {
    let text = r#"{"entries":"55426c227f79","wants":"cd66788b318b","failureMode":"open","flag":"closed","terms":[{"key":"kubernetes.io/metadata.name","operator":"NotIn","values":["doorward-system","kube-system"]}]}"#;
    let stamp: Stamp = serde_json::from_str(text).unwrap();
    assert_eq!(stamp.configured(), FailureMode::Closed);
}

#[test]
fn no_condition_is_long_whatever_the_policy_adds() {
    use serde_json::json;

    let labels = |keys, values| {
        let rule = json!({"allowed": Vec::from_iter((0..values).map(|n| format!("team-{n}")))});
        let labels = (0..keys).map(|n| (format!("example.com/key-{n}"), rule.clone()));
        json!({"ownership": {"labels": BTreeMap::from_iter(labels)}})
    };
    let targets = |kinds, paths| {
        let targets = (0..kinds).map(|kind| {
            let paths = |name| Vec::from_iter((0..paths).map(|n| format!("spec.{name}{kind}x{n}")));
            json!({"group": "many.example", "kind": format!("Kind{kind}"), "resource": format!("irregular{kind}"),
                   "claimTemplates": paths("claims"), "podTemplates": paths("pod")})
        });
        json!({"targets": Vec::from_iter(targets)})
    };
    for policy in [
        json!({}),
        labels(1, 5000),
        labels(12, 10),
        targets(300, 1),
        targets(1, 200),
    ] {
        let desired = desired(&policy.to_string(), Closed);
        let all = [Guarded, Closed]
            .map(|mode| ConfigurationKind::BOTH.map(|kind| desired.entries(kind, mode)));
        for entry in all.iter().flatten().flatten() {
            let length = super::conditions::longest(&entry.match_conditions);
            assert!(length <= 30_000, "{}: {length}", entry.name);
        }
    }
}

#[test]
fn no_kind_of_the_catalog_falls_back_to_a_call_for_every_write() {
    let entries = desired("", Closed).entries(ConfigurationKind::Validating, Closed);
    for entry in entries.iter().filter(|entry| entry.is_validating()) {
        let reason = &entry.match_conditions[0].expression;
        assert!(reason.contains("both[0] != both[1]"), "{}", entry.name);
    }
}

#[test]
fn an_operator_that_is_not_installed_has_all_its_writes_sent_and_costs_no_condition() {
    let is_served = |group: &str| group == "postgresql.cnpg.io";
    let desired = wanted_with(&Destination::Service, "", Open, is_served);
    let entries = desired.entries(ConfigurationKind::Validating, Open);
    let is_filtered = |resource: &str| {
        let has_it = |entry: &&WebhookEntry| {
            serde_json::json!(entry.rules)
                .to_string()
                .contains(resource)
        };
        let conditions = &entries.iter().find(has_it).unwrap().match_conditions;
        conditions[0].expression.contains("both[0] != both[1]")
    };
    assert_eq!(["poolers", "kafkas"].map(is_filtered), [true, false]);
    assert!(entries.iter().filter(|entry| entry.is_validating()).count() < 10);
}
