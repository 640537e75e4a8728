use std::time::Duration;

use jiff::Timestamp;
use serde_json::{from_value, json};

use crate::diagnosis::*;
use crate::pki::Certificate;
use crate::registration::Address;

const CALL: &str = r#"Internal error occurred: failed calling webhook "timeout.proxy.example": failed to call webhook: Post "https://konnectivity-hook.ns.svc:443/no-such-host?timeout=10s": "#;

fn healthy() -> Observations {
    let authority = Certificate {
        der: Vec::new(),
        names: Vec::new(),
        not_before: Timestamp::MIN,
        not_after: Timestamp::MAX,
    };
    let endpoint = Endpoint {
        port: Some(9443),
        ready: true,
        pod: Some("doorward-a".into()),
        ..Endpoint::default()
    };
    Observations {
        now: Timestamp::UNIX_EPOCH,
        namespace: "ops".into(),
        name: "door".into(),
        registration: Ok(Registration {
            addresses: vec![Address::Service {
                namespace: "ops".into(),
                name: "door".into(),
                port: 443,
            }],
            bundles: vec![Bundle::Authorities(vec![authority])],
            has_probe: true,
            has_rules: true,
            ..Registration::default()
        }),
        backend: Some(Backend {
            service: Ok(Some(
                from_value(json!({"ports": [{"port": 443}], "selector": {"app": "doorward"}}))
                    .unwrap(),
            )),
            endpoints: Ok(vec![endpoint]),
        }),
        replicas: vec![Replica {
            pod: "doorward-a".into(),
            version: Ok("1.0.0".into()),
        }],
        probe: Probe::Answered {
            echo: crate::admission::probe::Echo {
                replica: "doorward-a".into(),
                ..Default::default()
            },
            round_trip: Duration::ZERO,
        },
        network: Network::default(),
        install: None,
    }
}

fn failing_with(tail: &str) -> Observations {
    Observations {
        probe: Probe::CallFailed(format!("{CALL}{tail}")),
        ..healthy()
    }
}

#[test]
fn a_sound_path_is_walked_in_order() {
    let report = diagnose(&healthy());
    let names: Vec<_> = report
        .checks
        .iter()
        .map(|check| check.name.as_str())
        .collect();
    assert_eq!(
        names,
        [
            "configurations",
            "service",
            "endpoints",
            "ca-bundle",
            "replica/doorward-a",
            "probe",
            "failure-mode"
        ]
    );
    assert!(report.ok && report.checks.iter().all(|check| check.ok == Some(true)));
}

#[test]
fn the_probes_error_decides_and_the_endpoints_refine_it() {
    let without_endpoints = |tail| {
        let mut seen = failing_with(tail);
        seen.backend.as_mut().unwrap().endpoints = Ok(Vec::new());
        diagnose(&seen).cause.unwrap()
    };
    assert_eq!(
        diagnose(&failing_with("connection refused")).cause,
        Some(Cause::ConnectionRefused)
    );
    assert_eq!(without_endpoints("connection refused"), Cause::NoEndpoints);
    assert_eq!(without_endpoints("No agent available"), Cause::Konnectivity);
}

#[test]
fn dropped_packets_get_the_providers_own_command() {
    for (provider_id, command) in [
        (
            "gce://shop-prod/europe-west1-b/gke-a-1",
            "PROJECT=shop-prod",
        ),
        ("aws:///eu-west-1a/i-0abc", "INSTANCE_ID=i-0abc"),
        (
            "azure:///subscriptions/1/resourceGroups/mc_shop/providers/x",
            "NODE_RESOURCE_GROUP=mc_shop",
        ),
    ] {
        let mut seen = failing_with("context deadline exceeded");
        seen.network = Network {
            provider: Provider::of_node(&json!({"spec": {"providerID": provider_id}}).into()),
            policies: vec!["deny-all".into()],
        };
        let fix = diagnose(&seen).culprit().unwrap().fix.clone().unwrap();
        for words in [
            command,
            "9443",
            "network drops",
            "networkpolicy deny-all",
            "10250",
            "hostNetwork",
            "Fargate",
        ] {
            assert!(fix.contains(words), "{words} is not in {fix}");
        }
    }
}

#[test]
fn a_missing_configuration_gets_no_firewall_advice() {
    let mut seen = failing_with("context deadline exceeded");
    seen.registration.as_mut().unwrap().missing = vec!["ValidatingWebhookConfiguration"];
    let report = diagnose(&seen);
    let text = serde_json::to_string(&report).unwrap();
    assert_eq!(report.cause, Some(Cause::NotRegistered));
    assert!(text.contains("kubectl create -f -") && !text.contains("firewall"));
}

#[test]
fn an_admitted_dry_run_without_its_nonce_is_another_servers_answer() {
    let mut seen = Observations {
        probe: Probe::Unanswered,
        ..healthy()
    };
    assert_eq!(diagnose(&seen).cause, Some(Cause::WrongBackend));
    seen.registration.as_mut().unwrap().has_probe = false;
    assert_eq!(diagnose(&seen).cause, Some(Cause::NotRegistered));
}

#[test]
fn a_missing_right_is_a_check_not_made() {
    let mut seen = healthy();
    seen.backend.as_mut().unwrap().endpoints =
        Err(Unseen::Forbidden("list endpointslices in ops".into()));
    let report = diagnose(&seen);
    assert!(report.ok && report.checks[2].ok.is_none());
    assert!(
        report.checks[2]
            .detail
            .contains("list endpointslices in ops")
    );

    seen.probe = Probe::NotMade(Unseen::Forbidden("create configmaps in ops".into()));
    let report = diagnose(&seen);
    assert!(report.cause == Some(Cause::Forbidden) && !report.found_fault());
}

/// Only the probe is registered, and it times out. Each Pod has been ready for that many seconds.
fn installed(ready_for: &[Option<i64>], is_failing: bool) -> Observations {
    let now = Timestamp::UNIX_EPOCH;
    let pod = |seconds: &Option<i64>| PodStatus {
        created: now,
        ready_since: seconds.map(|seconds| now - jiff::SignedDuration::from_secs(seconds)),
        is_failing,
    };
    let mut seen = healthy();
    seen.registration.as_mut().unwrap().has_rules = false;
    seen.probe = Probe::CallFailed(format!("{CALL}context deadline exceeded"));
    seen.install = Some(Install {
        pods: ready_for.iter().map(pod).collect(),
        ..Install::default()
    });
    seen
}

#[test]
fn new_replicas_are_still_starting_and_no_firewall_is_blamed() {
    let seen = installed(&[Some(2), None], false);
    let report = diagnose(&seen);
    assert_eq!(
        (report.cause, report.found_fault()),
        (Some(Cause::Starting), false)
    );
    assert!(may_settle(&seen, &report) && !format!("{report:?}").contains("firewall"));
}

#[test]
fn replicas_that_have_had_their_time_or_fail_are_not_starting() {
    for (seen, is_worth_waiting) in [
        (installed(&[Some(600), Some(2)], false), true),
        (installed(&[Some(600), Some(600)], false), false),
        (installed(&[None, None], true), false),
    ] {
        let report = diagnose(&seen);
        assert_eq!(
            (report.cause, may_settle(&seen, &report)),
            (Some(Cause::Timeout), is_worth_waiting)
        );
    }
}
