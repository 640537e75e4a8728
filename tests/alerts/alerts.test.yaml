# For `promtool test rules`. Each case lists every alert that fires, so a false one fails it too.
rule_files: [../../manifests/chart/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a healthy installation is quiet
    interval: 1m
    input_series:
      - {series: 'doorward_build_info', values: 1x120}
      - {series: 'doorward_reachable', values: 1x120}
      - {series: 'doorward_failure_mode_closed{state="asked"}', values: 1x120}
      - {series: 'doorward_failure_mode_closed{state="in_force"}', values: 1x120}
      - {series: 'doorward_failure_mode_overridden', values: 0x120}
      - {series: 'doorward_policy_valid', values: 1x120}
      - {series: 'doorward_certificate_expiry_timestamp_seconds{certificate="serving"}', values: 1296000x120}
      - {series: 'doorward_review_duration_seconds_bucket{le="0.25"}', values: 0+1000x120}
      - {series: 'doorward_review_duration_seconds_bucket{le="1.0"}', values: 0+1005x120}
      - {series: 'doorward_review_duration_seconds_bucket{le="+Inf"}', values: 0+1005x120}
      - {series: 'doorward_rejected_requests_total{code="503"}', values: 7x120}
      - {series: 'doorward_rejected_requests_total{code="400"}', values: 0+9x120}
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 100m
        exp_samples: []

  - name: failing open and unreachable, until it is reachable again
    interval: 1m
    input_series:
      - {series: 'doorward_build_info', values: 1x120}
      - {series: 'doorward_reachable{pod="a"}', values: 0x9 1x9}
      - {series: 'doorward_reachable{pod="b"}', values: 0x9 1x9}
      - {series: 'doorward_failure_mode_closed{state="in_force"}', values: 0x20}
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="DoorwardFailingOpenAndUnreachable", severity="warning"}', value: 1}
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples: []

  - name: a probe that passes for one replica proves the path
    interval: 1m
    input_series:
      - {series: 'doorward_build_info', values: 1x120}
      - {series: 'doorward_reachable{pod="a"}', values: 0x20}
      - {series: 'doorward_reachable{pod="b"}', values: 1x20}
      - {series: 'doorward_failure_mode_closed{state="in_force"}', values: 0x20}
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: []

  - name: a healthy installation does not hide a broken one
    interval: 1m
    input_series:
      - {series: 'doorward_build_info', values: 1x120}
      - {series: 'doorward_reachable{job="a"}', values: 0x20}
      - {series: 'doorward_reachable{job="b"}', values: 1x20}
      - {series: 'doorward_failure_mode_closed{state="in_force", job="a"}', values: 0x20}
      - {series: 'doorward_failure_mode_closed{state="in_force", job="b"}', values: 1x20}
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="DoorwardFailingOpenAndUnreachable", severity="warning"}', value: 1}

  - name: failing closed and unreachable
    interval: 1m
    input_series:
      - {series: 'doorward_build_info', values: 1x120}
      - {series: 'doorward_reachable', values: 0x20}
      - {series: 'doorward_failure_mode_closed{state="in_force"}', values: 1x20}
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 0m
        exp_samples: []
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="DoorwardFailingClosedAndUnreachable", severity="critical"}', value: 1}
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="DoorwardFailingClosedAndUnreachable", severity="critical"}', value: 1}

  - name: asked to close, but not armed
    interval: 1m
    input_series:
      - {series: 'doorward_build_info', values: 1x120}
      - {series: 'doorward_reachable', values: 0x20}
      - {series: 'doorward_failure_mode_closed{state="asked"}', values: 1x20}
      - {series: 'doorward_failure_mode_closed{state="in_force"}', values: 0x20}
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="DoorwardFailingOpenAndUnreachable", severity="warning"}', value: 1}
          - {labels: '{alertname="DoorwardNotClosed", severity="warning"}', value: 1}

  - name: guarded is asked for, until it is in force
    interval: 1m
    input_series:
      - {series: 'doorward_build_info', values: 1x120}
      - {series: 'doorward_failure_mode_guarded{state="asked"}', values: 1x20}
      - {series: 'doorward_failure_mode_guarded{state="in_force"}', values: 0x9 1x9}
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="DoorwardNotGuarded", severity="warning"}', value: 1}
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples: []

  - name: the switch overrides the configured mode, until it is put back
    interval: 1m
    input_series:
      - {series: 'doorward_build_info', values: 1x120}
      - {series: 'doorward_failure_mode_overridden', values: 1x70 0x20}
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 59m
        exp_samples: []
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 61m
        exp_samples:
          - {labels: '{alertname="DoorwardSwitchOverridesConfiguredMode", severity="warning"}', value: 1}
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 72m
        exp_samples: []

  - name: every replica is gone
    interval: 1m
    input_series:
      - {series: 'doorward_build_info', values: 1x4 stale}
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="DoorwardAbsent", severity="critical"}', value: 1}

  - name: a certificate comes within 7 days of its end after half an hour
    interval: 1m
    input_series:
      - {series: 'doorward_build_info', values: 1x120}
      - {series: 'doorward_certificate_expiry_timestamp_seconds{certificate="serving"}', values: 606600x120}
      - {series: 'doorward_certificate_expiry_timestamp_seconds{certificate="ca"}', values: 31536000x120}
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 44m
        exp_samples: []
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 47m
        exp_samples:
          - {labels: '{alertname="DoorwardCertificateExpiresSoon", severity="warning"}', value: 1}

  - name: one replica refuses the policy
    interval: 1m
    input_series:
      - {series: 'doorward_build_info', values: 1x120}
      - {series: 'doorward_policy_valid{pod="a"}', values: 0x20}
      - {series: 'doorward_policy_valid{pod="b"}', values: 1x20}
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="DoorwardPolicyRefused", severity="warning"}', value: 1}

  - name: five reviews in a hundred are slow
    interval: 1m
    input_series:
      - {series: 'doorward_build_info', values: 1x120}
      - {series: 'doorward_review_duration_seconds_bucket{le="0.25"}', values: 0+95x30}
      - {series: 'doorward_review_duration_seconds_bucket{le="1.0"}', values: 0+100x30}
      - {series: 'doorward_review_duration_seconds_bucket{le="+Inf"}', values: 0+100x30}
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="DoorwardSlowReviews", severity="warning"}', value: 1}

  - name: requests are shed
    interval: 1m
    input_series:
      - {series: 'doorward_build_info', values: 1x120}
      - {series: 'doorward_rejected_requests_total{code="503"}', values: 0+1x30}
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="DoorwardShedsRequests", severity="warning"}', value: 1}

  - name: one review fails among many that are refused
    interval: 1m
    input_series:
      - {series: 'doorward_build_info', values: 1x120}
      - {series: 'doorward_reviews_total{verdict="refused"}', values: 0+5x40}
      - {series: 'doorward_reviews_total{verdict="failed"}', values: 0x9 1x30}
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="DoorwardInternalErrors", severity="warning"}', value: 1}
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []

  - name: one replica's cache is stale for a moment, and another's for long
    interval: 1m
    input_series:
      - {series: 'doorward_build_info', values: 1x120}
      - {series: 'doorward_cache_fresh{pod="a", resource="pods"}', values: 0x3 1x40}
      - {series: 'doorward_cache_fresh{pod="a", resource="nodes"}', values: 1x40}
      - {series: 'doorward_cache_fresh{pod="b", resource="nodes"}', values: 0x40}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (alertname, resource) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="DoorwardCacheStale", resource="nodes"}', value: 1}

  - name: one Pod is bound without its node labels
    interval: 1m
    input_series:
      - {series: 'doorward_build_info', values: 1x120}
      - {series: 'doorward_pods_bound_without_node_labels_total', values: 0x9 1x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="DoorwardPodsWithoutNodeLabels"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []

  - name: a replica's clock falls behind
    interval: 1m
    input_series:
      - {series: 'doorward_build_info', values: 1x120}
      - {series: 'doorward_clock_skew_seconds', values: 0x14 -60x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 26m
        exp_samples:
          - {labels: '{alertname="DoorwardClockSkew"}', value: 1}

  - name: a long-lived volume nears its deadline, and is then kept for good
    interval: 1m
    input_series:
      - {series: 'doorward_build_info', values: 1x120}
      - {series: 'doorward_trash_long_lived_expiry_timestamp_seconds', values: 0x4 87600x24 0x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 19m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 21m
        exp_samples:
          - {labels: '{alertname="DoorwardLongLivedVolumeExpiresSoon"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples: []
