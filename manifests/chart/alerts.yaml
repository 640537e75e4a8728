# A plain Prometheus rules file. The chart's PrometheusRule includes it as it is.
groups:
  - name: doorward
    rules:
      - alert: DoorwardFailingOpenAndUnreachable
        expr: |
          max by (namespace, job) (doorward_reachable) == 0
          and max by (namespace, job) (doorward_failure_mode_closed{state="in_force"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The API server cannot reach doorward, and admits writes unchecked, apart from what guards refuse.
          description: Run `doorward doctor` for the cause, and `doorward audit` for what got in.

      - alert: DoorwardFailingClosedAndUnreachable
        expr: |
          max by (namespace, job) (doorward_reachable) == 0
          and max by (namespace, job) (doorward_failure_mode_closed{state="in_force"}) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The API server cannot reach doorward, and refuses the writes that it covers.
          description: Run `doorward failure-mode open` to admit them, and `doorward doctor` for the cause.

      - alert: DoorwardAbsent
        expr: absent(doorward_build_info)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of doorward is being scraped.
          description: Run `doorward doctor`, which works with every replica dead.

      - alert: DoorwardSwitchOverridesConfiguredMode
        expr: max by (namespace, job) (doorward_failure_mode_overridden) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The switch overrides doorward's configured failure mode.
          description: Run `doorward failure-mode default`, or configure the mode that you want.

      - alert: DoorwardNotClosed
        expr: |
          min by (namespace, job) (doorward_failure_mode_closed{state="asked"}) == 1
          and max by (namespace, job) (doorward_failure_mode_closed{state="in_force"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: doorward is asked to fail closed, but still fails open.
          description: It closes once a self-check passes. Run `doorward doctor`.

      - alert: DoorwardNotGuarded
        expr: |
          min by (namespace, job) (doorward_failure_mode_guarded{state="asked"}) == 1
          and max by (namespace, job) (doorward_failure_mode_guarded{state="in_force"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: doorward is asked to be guarded, but is not.
          description: It is once a self-check passes. Run `doorward doctor`.

      - alert: DoorwardCertificateExpiresSoon
        expr: min by (namespace, job, certificate) (doorward_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: doorward's {{ $labels.certificate }} certificate ends within 7 days.
          description: Its renewal is overdue. The replicas' logs say why, or cert-manager's.

      - alert: DoorwardPolicyRefused
        expr: min by (namespace, job) (doorward_policy_valid) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: doorward refuses its policy file and applies an older one.
          description: The last good policy applies until the file is fixed. `doorward doctor` names the line.

      - alert: DoorwardCacheStale
        expr: min by (namespace, job, resource) (doorward_cache_fresh) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A replica of doorward cannot keep its cache of {{ $labels.resource }} current.
          description: It looks each fact up, or leaves it out with a warning. Its /diagnostics and its log say why.

      - alert: DoorwardPodsWithoutNodeLabels
        expr: max by (namespace, job) (increase(doorward_pods_bound_without_node_labels_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Pods were bound without a node label that they ask for.
          description: The log names each, and `doorward audit` says what they lack. Mend the cause, then recreate them.

      - alert: DoorwardLongLivedVolumeExpiresSoon
        expr: min by (namespace, job) (doorward_trash_long_lived_expiry_timestamp_seconds > 0) - time() < 86400
        labels: {severity: warning}
        annotations:
          summary: A volume that had existed for a week or more leaves the trash within a day, and its data is then deleted.
          description: Find it with `doorward trash`. `doorward restore` brings it back, and `doorward trash keep` keeps it.

      - alert: DoorwardClockSkew
        expr: max by (namespace, job) (abs(doorward_clock_skew_seconds)) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The clocks of a replica of doorward and of the API server disagree.
          description: It goes by the API server's for its certificates. Fix time synchronisation (NTP).

      - alert: DoorwardSlowReviews
        expr: |
          histogram_quantile(0.99,
            sum by (namespace, job, le) (rate(doorward_review_duration_seconds_bucket[5m]))) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of doorward's reviews take over 250 ms.
          description: Look for a throttled CPU, or a slow API server behind its lookups.

      - alert: DoorwardShedsRequests
        expr: sum by (namespace, job) (rate(doorward_rejected_requests_total{code="503"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: doorward is too busy to judge some writes, so the failure mode decides them.
          description: Add replicas.

      - alert: DoorwardInternalErrors
        expr: sum by (namespace, job) (increase(doorward_reviews_total{verdict="failed"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Reviews end in an internal error, so the failure mode decides them.
          description: This is a bug in doorward. The logs have the error.
