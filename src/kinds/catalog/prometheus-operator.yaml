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
        volumes: '{claim}-prometheus-{name}-#|{claim}-prometheus-{name}-shard-#-#'
        # It deletes its StatefulSet for any update that the API server refuses.
        otherFields:
          - {field: spec.serviceName, default: prometheus-operated, outcome: recreates}
          - &order {field: spec.podManagementPolicy, default: Parallel, outcome: recreates}
          - &shards {field: spec.shards, isCount: true, default: '1', outcome: leftBehind}
          - &folder {field: spec.storage.disableMountSubPath=true, outcome: moves}
        onDelete: {outcome: leftBehind}
  - group: monitoring.coreos.com
    kind: PrometheusAgent
    resource: prometheusagents
    versions: [v1alpha1]
    podMetadata: [spec.podMetadata]
    volumeSources: [spec.storage, 'spec.volumes[]']
    claimTemplates:
      - <<: *storage
        statefulSet: 'prom-agent-{name}'
        defaultName: 'prom-agent-{name}-db'
        volumes: '{claim}-prom-agent-{name}-#|{claim}-prom-agent-{name}-shard-#-#'
        otherFields: [{field: spec.serviceName, default: prometheus-agent-operated, outcome: recreates}, *order, *shards, *folder]
  - group: monitoring.coreos.com
    kind: Alertmanager
    resource: alertmanagers
    versions: [v1]
    podMetadata: [spec.podMetadata]
    volumeSources: [spec.storage, 'spec.volumes[]']
    claimTemplates:
      - <<: *storage
        statefulSet: 'alertmanager-{name}'
        defaultName: 'alertmanager-{name}-db'
        volumes: null
        otherFields: [{field: spec.serviceName, default: alertmanager-operated, outcome: recreates}, *order, *folder]
  - group: monitoring.coreos.com
    kind: ThanosRuler
    resource: thanosrulers
    versions: [v1]
    podMetadata: [spec.podMetadata]
    volumeSources: [spec.storage, 'spec.volumes[]']
    claimTemplates:
      - {<<: *storage, statefulSet: 'thanos-ruler-{name}', defaultName: 'thanos-ruler-{name}-data', retentionPolicy: null, volumes: null, otherFields: []}
