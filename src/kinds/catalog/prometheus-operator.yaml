name: prometheus-operator
source: prometheus-operator/prometheus-operator@6adcebc507
targets:
  - group: monitoring.coreos.com
    kind: Prometheus
    resource: prometheuses
    versions: [v1]
    podMetadata: [spec.podMetadata]
    volumeSources: [spec.storage, 'spec.volumes[]']
    claimTemplates:
      - &storage
        path: spec.storage.volumeClaimTemplate
        shape: template
        operatorFills: [name, accessModes]
        changes: recreate
        replicas: spec.replicas
        overriddenBy: [emptyDir, ephemeral]
        retentionPolicy: spec.persistentVolumeClaimRetentionPolicy
        paused: spec.paused
        statefulSet: 'prometheus-{name}'
        defaultName: 'prometheus-{name}-db'
  - group: monitoring.coreos.com
    kind: PrometheusAgent
    resource: prometheusagents
    versions: [v1alpha1]
    podMetadata: [spec.podMetadata]
    volumeSources: [spec.storage, 'spec.volumes[]']
    claimTemplates:
      - {<<: *storage, statefulSet: 'prom-agent-{name}', defaultName: 'prom-agent-{name}-db'}
  - group: monitoring.coreos.com
    kind: Alertmanager
    resource: alertmanagers
    versions: [v1]
    podMetadata: [spec.podMetadata]
    volumeSources: [spec.storage, 'spec.volumes[]']
    claimTemplates:
      - {<<: *storage, statefulSet: 'alertmanager-{name}', defaultName: 'alertmanager-{name}-db'}
  - group: monitoring.coreos.com
    kind: ThanosRuler
    resource: thanosrulers
    versions: [v1]
    podMetadata: [spec.podMetadata]
    volumeSources: [spec.storage, 'spec.volumes[]']
    claimTemplates:
      - {<<: *storage, statefulSet: 'thanos-ruler-{name}', defaultName: 'thanos-ruler-{name}-data', retentionPolicy: null}
