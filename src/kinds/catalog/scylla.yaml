name: ScyllaDB
source: scylladb/scylla-operator@adefed4ef9
targets:
  - group: scylla.scylladb.com
    kind: ScyllaCluster
    labelsReachPods: {}
    resource: scyllaclusters
    versions: [v1]
    podMetadata: [spec.podMetadata]
    volumeSources: ['spec.datacenter.racks[].volumes[]']
    claimTemplates:
      - &rack
        path: spec.datacenter.racks[].storage
        shape: fields
        size: capacity
        class: storageClassName
        setNoun: rack
        volumes: 'data-{name}-*-{set}-#'
        onChange: {grow: refused, shrink: refused, class: refused, remove: harmless}
        onDelete: {outcome: leftBehind}
  # In these two, a level without storage takes that of the level above.
  - group: scylla.scylladb.com
    kind: ScyllaDBDatacenter
    labelsReachPods: {}
    resource: scylladbdatacenters
    versions: [v1alpha1]
    podMetadata: [spec.metadata]
    volumeSources: ['spec.rackTemplate.scyllaDB.volumes[]', 'spec.racks[].scyllaDB.volumes[]']
    claimTemplates:
      - {<<: *rack, path: 'spec.racks[].scyllaDB.storage', otherFields: &named [{field: spec.datacenterName, default: '{name}', outcome: leftBehind}]}
      # Its webhook admits a change here only if no rack that exists would get it.
      - <<: *rack
        path: spec.rackTemplate.scyllaDB.storage
        volumes: null
        otherFields: *named
        onChange: {grow: newVolumes, shrink: newVolumes, class: newVolumes, remove: harmless}
  - group: scylla.scylladb.com
    kind: ScyllaDBCluster
    resource: scylladbclusters
    versions: [v1alpha1]
    podMetadata: [spec.metadata, spec.datacenterTemplate.metadata, 'spec.datacenters[].metadata']
    claimTemplates:
      - &remote
        <<: *rack
        path: spec.datacenterTemplate.scyllaDB.storage
        setNoun: null
        volumes: null
        inOtherCluster: true
        otherFields: [{field: 'spec.datacenters[].remoteKubernetesClusterName', outcome: leftBehind}]
        onDelete: {outcome: deletes}
      - {<<: *remote, path: spec.datacenterTemplate.rackTemplate.scyllaDB.storage}
      - {<<: *remote, path: 'spec.datacenterTemplate.racks[].scyllaDB.storage'}
      - {<<: *remote, path: 'spec.datacenters[].scyllaDB.storage'}
      - {<<: *remote, path: 'spec.datacenters[].rackTemplate.scyllaDB.storage'}
      - {<<: *remote, path: 'spec.datacenters[].racks[].scyllaDB.storage'}
  - group: scylla.scylladb.com
    kind: ScyllaDBMonitoring
    resource: scylladbmonitorings
    versions: [v1alpha1]
    claimTemplates:
      # It is handed to a Prometheus.
      - path: spec.components.prometheus.storage.volumeClaimTemplate
        shape: template
        when: ['spec.components.prometheus.mode!=External']
        ignoresName: true
        operatorFills: [accessModes]
        changes: recreate
        onDelete: {outcome: leftBehind}
