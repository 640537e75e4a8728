//! `/metrics`. Every label takes its values from a fixed set, and every counter exists from the start.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use axum::http::StatusCode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use super::trash::TrashSummary;
use crate::admission::mode::FailureMode;
use crate::admission::{Stage, Verdict, VerdictKind};
use crate::diagnosis::Diagnostics;

type LabelSet<const N: usize> = [(&'static str, &'static str); N];
type Gauges = Family<Vec<(&'static str, String)>, Gauge<f64, AtomicU64>>;

const LATENCY_BUCKETS: [f64; 12] = [
    0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 5.0, 10.0,
];
const REJECTIONS: [&str; 5] = ["400", "401", "408", "413", "503"];

/// The request path finds its series by index, without hashing labels.
struct StageSeries {
    latency: Histogram,
    abandoned: Counter,
    reviews: [Counter; VerdictKind::ALL.len()],
    by_rule: Vec<(&'static str, [Counter; VerdictKind::ALL.len()])>,
}

pub struct Metrics {
    registry: Registry,
    stages: [StageSeries; 2],
    rejections: Family<LabelSet<1>, Counter>,
    reloads: Family<LabelSet<1>, Counter>,
    pub undelivered_pods: Counter,
}

impl Metrics {
    pub fn new(rules: &[&'static str]) -> Self {
        let latency: Family<LabelSet<1>, Histogram> =
            Family::new_with_constructor(|| Histogram::new(LATENCY_BUCKETS));
        let reviews = Family::<LabelSet<2>, Counter>::default();
        let abandoned = Family::<LabelSet<1>, Counter>::default();
        let decisions = Family::<LabelSet<3>, Counter>::default();
        let (rejections, reloads) = (Family::default(), Family::default());
        let stages = [Stage::Validate, Stage::Mutate].map(|stage| {
            let stage = ("stage", stage.name());
            let verdicts = VerdictKind::ALL.map(|outcome| ("verdict", outcome.name()));
            StageSeries {
                latency: latency.get_or_create_owned(&[stage]),
                abandoned: abandoned.get_or_create_owned(&[stage]),
                reviews: verdicts.map(|verdict| reviews.get_or_create_owned(&[stage, verdict])),
                by_rule: Vec::from_iter(rules.iter().map(|&rule| {
                    let of =
                        |verdict| decisions.get_or_create_owned(&[stage, ("rule", rule), verdict]);
                    (rule, verdicts.map(of))
                })),
            }
        });
        REJECTIONS
            .iter()
            .for_each(|code| drop(rejections.get_or_create(&[("code", *code)])));
        ["success", "failure"]
            .iter()
            .for_each(|result| drop(reloads.get_or_create(&[("result", *result)])));

        let mut registry = Registry::with_prefix("doorward");
        registry.register("reviews", "Reviews answered", reviews);
        registry.register(
            "decisions",
            "Reviews by what each rule made of them",
            decisions,
        );
        registry.register(
            "review_duration_seconds",
            "Time from a request's arrival, or its new connection's, to its end",
            latency,
        );
        registry.register(
            "abandoned_reviews",
            "Reviews whose caller did not wait for the answer",
            abandoned,
        );
        let undelivered_pods = Counter::default();
        registry.register(
            "pods_bound_without_node_labels",
            "Pods that were bound without a node label that they ask for",
            undelivered_pods.clone(),
        );
        registry.register(
            "rejected_requests",
            "Requests that got an HTTP error in place of a verdict",
            rejections.clone(),
        );
        registry.register(
            "policy_reloads",
            "Changes of the policy file",
            reloads.clone(),
        );
        Self {
            registry,
            stages,
            rejections,
            reloads,
            undelivered_pods,
        }
    }

    pub fn count_decision(&self, stage: Stage, verdict: &Verdict, took: Duration) {
        let series = &self.stages[stage as usize];
        series.latency.observe(took.as_secs_f64());
        series.reviews[verdict.outcome() as usize].inc();
        for (rule, counters) in &series.by_rule {
            counters[verdict.outcome_of(rule) as usize].inc();
        }
    }

    pub fn count_abandoned(&self, stage: Stage, took: Duration) {
        let series = &self.stages[stage as usize];
        series.latency.observe(took.as_secs_f64());
        series.abandoned.inc();
    }

    pub fn count_rejection(&self, status: StatusCode) {
        if let Some(code) = REJECTIONS.into_iter().find(|code| *code == status.as_str()) {
            self.rejections.get_or_create(&[("code", code)]).inc();
        }
    }

    pub fn count_reload(&self, succeeded: bool) {
        self.reloads
            .get_or_create(&[("result", if succeeded { "success" } else { "failure" })])
            .inc();
    }

    pub fn render(
        &self,
        diagnostics: &Diagnostics,
        trash: Option<TrashSummary>,
    ) -> Result<String, std::fmt::Error> {
        use prometheus_client::encoding::text::{encode, encode_registry};
        let mut text = String::new();
        encode_registry(&mut text, &self.registry)?;
        encode(&mut text, &Self::gauges(diagnostics, trash))?;
        Ok(text)
    }

    fn gauges(diagnostics: &Diagnostics, trash: Option<TrashSummary>) -> Registry {
        let mut registry = Registry::with_prefix("doorward");
        let mut gauge = |name, help, series: &[(Option<(&'static str, &str)>, f64)]| match series {
            [(None, value)] => {
                let gauge = Gauge::<f64, AtomicU64>::default();
                gauge.set(*value);
                registry.register(name, help, gauge);
            }
            _ => {
                let family = Gauges::default();
                for (label, value) in series {
                    let label = label.map(|(name, value)| (name, value.to_owned()));
                    family.get_or_create(&Vec::from_iter(label)).set(*value);
                }
                registry.register(name, help, family);
            }
        };
        let flag = |set: bool| [(None, f64::from(set))];
        let modes = diagnostics.failure_mode;
        let states = [
            ("configured", modes.configured),
            ("asked", modes.asked()),
            ("in_force", modes.in_force),
        ];
        let is =
            |wanted| states.map(|(name, mode)| (Some(("state", name)), f64::from(mode == wanted)));
        let expiry = diagnostics
            .certificates
            .iter()
            .filter(|dates| matches!(dates.role, "serving" | "ca"));
        let expiry: Vec<_> = expiry
            .map(|dates| {
                (
                    Some(("certificate", dates.role)),
                    dates.not_after.as_second() as f64,
                )
            })
            .collect();

        gauge(
            "build_info",
            "The version",
            &[(Some(("version", env!("CARGO_PKG_VERSION"))), 1.0)],
        );
        gauge(
            "failure_mode_closed",
            "1 for closed, else 0",
            &is(FailureMode::Closed),
        );
        gauge(
            "failure_mode_guarded",
            "1 for guarded, else 0",
            &is(FailureMode::Guarded),
        );
        gauge(
            "failure_mode_overridden",
            "1 while the switch overrides the configured mode",
            &flag(modes.is_overridden()),
        );
        gauge(
            "certificate_expiry_timestamp_seconds",
            "When a certificate ends",
            &expiry,
        );
        gauge(
            "policy_valid",
            "0 while the policy file is refused and an older one applies",
            &flag(diagnostics.is_policy_valid),
        );
        if let Some(skew) = diagnostics.clock_skew_seconds {
            gauge(
                "clock_skew_seconds",
                "How far this replica's clock is ahead of the API server's, if by over 10 s either way",
                &[(None, skew as f64)],
            );
        }
        if let Some(trash) = trash {
            let expiry = trash.next_long_lived_expiry.map_or(0, |at| at.as_second());
            gauge(
                "trash_volumes",
                "The volumes in the trash",
                &[(None, trash.count as f64)],
            );
            gauge(
                "trash_bytes",
                "Their capacity",
                &[(None, trash.storage_bytes as f64)],
            );
            gauge(
                "trash_long_lived_expiry_timestamp_seconds",
                "When the next of them expires that had existed for a week, or 0",
                &[(None, expiry as f64)],
            );
        }
        if let Some(is_reachable) = diagnostics.is_reachable {
            let last_success = diagnostics
                .last_success
                .map_or(0.0, |at| at.as_second() as f64);
            let round_trip = diagnostics.round_trip_seconds.unwrap_or_default();
            let caches = diagnostics.caches.iter();
            let caches =
                caches.map(|cache| (Some(("resource", &*cache.resource)), f64::from(cache.fresh)));
            gauge(
                "cache_fresh",
                "1 while a cache is known to be current",
                &Vec::from_iter(caches),
            );
            gauge(
                "reachable",
                "1 if the last self-check passed",
                &flag(is_reachable),
            );
            gauge(
                "self_check_last_success_timestamp_seconds",
                "When a self-check last passed",
                &[(None, last_success)],
            );
            gauge(
                "self_check_round_trip_seconds",
                "How long that self-check took",
                &[(None, round_trip)],
            );
        }
        registry
    }
}
