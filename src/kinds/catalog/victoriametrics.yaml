name: VictoriaMetrics
source: VictoriaMetrics/operator@d0d258c86b
# The second name of the volumes is that with useLegacyNaming. Shards add their number.
targets:
  - group: operator.victoriametrics.com
    kind: VMCluster
    resource: vmclusters
    versions: [v1beta1]
    podMetadata: [spec.vmstorage.podMetadata, spec.vmselect.podMetadata, spec.vminsert.podMetadata, spec.requestsLoadBalancer.spec.podMetadata]
    claimTemplates:
      # It orphans the Pods and claims to change a template, but not to delete a component.
      - &template
        path: spec.vmstorage.storage.volumeClaimTemplate
        shape: template
        operatorFills: [name, accessModes]
        overriddenBy: [emptyDir]
        defaultName: vmstorage-db
        volumes: '{claim}-vmstorage-{name}-#|{claim}-{name}-vmstorage-#'
        retentionPolicy: spec.vmstorage.persistentVolumeClaimRetentionPolicy
        replicas: spec.vmstorage.replicaCount
        otherFields: [{field: '!spec.vmstorage', outcome: leftBehind}, &renamed {field: spec.useLegacyNaming=true, outcome: leftBehind, keepsStatefulSet: true}]
        onChange: {grow: expanded, shrink: ignored, class: newVolumes, remove: leftBehind}
        onDelete: {outcome: leftBehind}
      - &vmselect
        <<: *template
        path: spec.vmselect.storage.volumeClaimTemplate
        defaultName: vmselect-cachedir
        volumes: '{claim}-vmselect-{name}-#|{claim}-{name}-vmselect-#'
        retentionPolicy: spec.vmselect.persistentVolumeClaimRetentionPolicy
        replicas: spec.vmselect.replicaCount
        otherFields: [{field: '!spec.vmselect', outcome: leftBehind}]
      - {<<: [&list {shape: list, operatorFills: [], overriddenBy: [], defaultName: null, ignoresName: false}, *template], path: spec.vmstorage.claimTemplates}
      # The CRD prunes all their fields before any webhook sees them.
      - {<<: [*list, *vmselect], path: spec.vmselect.claimTemplates, operatorFills: [name, accessModes, size]}
  - group: operator.victoriametrics.com
    kind: VLCluster
    resource: vlclusters
    versions: [v1]
    podMetadata: [spec.vlstorage.podMetadata, spec.vlselect.podMetadata, spec.vlinsert.podMetadata, spec.requestsLoadBalancer.spec.podMetadata]
    claimTemplates:
      - &vlstorage
        <<: *template
        path: spec.vlstorage.storage.volumeClaimTemplate
        defaultName: vlstorage-db
        volumes: '{claim}-vlstorage-{name}-#|{claim}-{name}-vlstorage-#'
        retentionPolicy: spec.vlstorage.persistentVolumeClaimRetentionPolicy
        replicas: spec.vlstorage.replicaCount
        otherFields: [{field: '!spec.vlstorage', outcome: leftBehind}, *renamed]
      - {<<: [*list, *vlstorage], path: spec.vlstorage.claimTemplates}
  - group: operator.victoriametrics.com
    kind: VTCluster
    resource: vtclusters
    versions: [v1]
    podMetadata: [spec.storage.podMetadata, spec.select.podMetadata, spec.insert.podMetadata, spec.requestsLoadBalancer.spec.podMetadata]
    claimTemplates:
      - &vtstorage
        <<: *template
        path: spec.storage.storage.volumeClaimTemplate
        defaultName: vtstorage-db
        volumes: '{claim}-vtstorage-{name}-#|{claim}-{name}-vtstorage-#'
        retentionPolicy: spec.storage.persistentVolumeClaimRetentionPolicy
        replicas: spec.storage.replicaCount
        otherFields: [{field: '!spec.storage', outcome: leftBehind}, *renamed]
      - {<<: [*list, *vtstorage], path: spec.storage.claimTemplates}
  - &component
    group: operator.victoriametrics.com
    kind: VMAlert
    resource: vmalerts
    versions: [v1beta1]
    podMetadata: [spec.podMetadata]
    volumeSources: ['spec.volumes[]']
  - {<<: *component, kind: VMAuth, resource: vmauths}
  - <<: *component
    kind: VMAlertmanager
    resource: vmalertmanagers
    claimTemplates:
      - &vmalertmanager
        <<: *template
        path: spec.storage.volumeClaimTemplate
        defaultName: 'vmalertmanager-{name}-db'
        volumes: '{claim}-vmalertmanager-{name}-#|{claim}-{name}-#'
        retentionPolicy: spec.persistentVolumeClaimRetentionPolicy
        replicas: spec.replicaCount
        otherFields: [*renamed]
      - {<<: [*list, *vmalertmanager], path: spec.claimTemplates}
  - <<: *component
    kind: VMAnomaly
    resource: vmanomalies
    versions: [v1]
    claimTemplates:
      - &vmanomaly
        <<: *vmalertmanager
        defaultName: vmanomaly-storage
        volumes: '{claim}-vmanomaly-{name}-#|{claim}-{name}-#|{claim}-vmanomaly-{name}-#-#|{claim}-{name}-#-#'
        # It prunes StatefulSets of other names, and even one shard has another name than none.
        otherFields: [&pruned {field: spec.useLegacyNaming=true, outcome: leftBehind}, &shards {field: spec.shardCount, isCount: true, outcome: leftBehind}]
      - {<<: [*list, *vmanomaly], path: spec.claimTemplates}
  - <<: *component
    kind: VMAgent
    resource: vmagents
    claimTemplates:
      - &vmagent
        <<: *vmalertmanager
        path: spec.statefulStorage.volumeClaimTemplate
        overriddenBy: [emptyDir, &stateless 'spec.statefulMode!=true', &daemon 'spec.daemonSetMode=true']
        ignoresName: true
        defaultName: persistent-queue-data
        volumes: '{claim}-vmagent-{name}-#|{claim}-{name}-#|{claim}-vmagent-{name}-#-#|{claim}-{name}-#-#'
        otherFields: [*pruned, *shards, {field: *stateless, outcome: leftBehind}, {field: *daemon, outcome: leftBehind}]
      - {<<: [*list, *vmagent], path: spec.claimTemplates, overriddenBy: [*stateless, *daemon]}
  - <<: *component
    kind: VLAgent
    resource: vlagents
    versions: [v1]
    claimTemplates:
      - &vlagent
        <<: *vmalertmanager
        overriddenBy: [emptyDir, &collector 'spec.k8sCollector.enabled=true', spec.tmpDataPath]
        ignoresName: true
        defaultName: tmp-data
        volumes: '{claim}-vlagent-{name}-#|{claim}-{name}-#'
        otherFields: [*renamed, {field: *collector, outcome: leftBehind}]
      - {<<: [*list, *vlagent], path: spec.claimTemplates, overriddenBy: [*collector]}
  - <<: *component
    kind: VMSingle
    resource: vmsingles
    claimTemplates:
      - &single
        path: spec.storage
        shape: spec
        operatorFills: [accessModes]
        overriddenBy: ['!spec.storage.resources.requests.storage', 'spec.storage.resources.requests.storage=0']
        volumes: 'vmsingle-{name}|{name}'
        onChange:
          expandsIf: ['spec.storageMetadata.annotations[operator.victoriametrics.com/pvc-allow-volume-expansion]!=false']
          grow: ignored
          shrink: ignored
          class: ignored
          remove: leftBehind
        otherFields: [*renamed, {field: spec.storageDataPath, outcome: moves}]
        onDelete: {outcome: leftBehind, unless: ['spec.removePvcAfterDelete=true']}
  - {<<: *component, kind: VLSingle, resource: vlsingles, versions: [v1], claimTemplates: [{<<: *single, volumes: 'vlsingle-{name}|{name}', onDelete: {outcome: deletes}}]}
  - {<<: *component, kind: VTSingle, resource: vtsingles, versions: [v1], claimTemplates: [{<<: *single, volumes: 'vtsingle-{name}|{name}', onDelete: {outcome: deletes}}]}
  # These two merge each zone over zoneCommon, and make the kinds above, whose changes are judged in their turn.
  - group: operator.victoriametrics.com
    kind: VMDistributed
    resource: vmdistributed
    placeholder: '%ZONE%'
    versions: [v1alpha1]
    claimTemplates:
      - &part
        path: spec.zoneCommon.vmcluster.spec.vmstorage.storage.volumeClaimTemplate
        shape: template
        operatorFills: [name, accessModes, size]
        overriddenBy: [emptyDir]
        onChange: {remove: harmless}
        # The parts of a zone that goes run on, unused.
        otherFields: [{field: 'spec.zones[]', outcome: leftBehind, unless: the zone is renamed and its parts have names of their own}]
      - {<<: *part, path: spec.zoneCommon.vmcluster.spec.vmselect.storage.volumeClaimTemplate}
      - {<<: *part, path: spec.zoneCommon.vmagent.spec.statefulStorage.volumeClaimTemplate}
      - &single-part {<<: *part, path: spec.zoneCommon.vmsingle.spec.storage, shape: spec, overriddenBy: ['storage.resources.requests.storage=0']}
      - {<<: *part, path: 'spec.zones[].vmcluster.spec.vmstorage.storage.volumeClaimTemplate'}
      - {<<: *part, path: 'spec.zones[].vmcluster.spec.vmselect.storage.volumeClaimTemplate'}
      - {<<: *part, path: 'spec.zones[].vmagent.spec.statefulStorage.volumeClaimTemplate'}
      - {<<: *single-part, path: 'spec.zones[].vmsingle.spec.storage'}
  - group: operator.victoriametrics.com
    kind: VLDistributed
    resource: vldistributed
    placeholder: '%ZONE%'
    versions: [v1alpha1]
    claimTemplates:
      - {<<: *part, path: spec.zoneCommon.vlcluster.spec.vlstorage.storage.volumeClaimTemplate}
      - {<<: *part, path: spec.zoneCommon.vlagent.spec.storage.volumeClaimTemplate}
      - {<<: *single-part, path: spec.zoneCommon.vlsingle.spec.storage}
      - {<<: *part, path: 'spec.zones[].vlcluster.spec.vlstorage.storage.volumeClaimTemplate'}
      - {<<: *part, path: 'spec.zones[].vlagent.spec.storage.volumeClaimTemplate'}
      - {<<: *single-part, path: 'spec.zones[].vlsingle.spec.storage'}
