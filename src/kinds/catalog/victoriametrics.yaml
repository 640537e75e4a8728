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
      - &template
        path: spec.vmstorage.storage.volumeClaimTemplate
        shape: template
        operatorFills: [name, accessModes]
        overriddenBy: [emptyDir]
        defaultName: vmstorage-db
        volumes: &vmstorage '{claim}-vmstorage-{name}-#|{claim}-{name}-vmstorage-#'
        onChange: &recreates {grow: expanded, shrink: ignored, class: newVolumes, remove: leftBehind}
      - {<<: *template, path: spec.vmselect.storage.volumeClaimTemplate, defaultName: vmselect-cachedir, volumes: &vmselect '{claim}-vmselect-{name}-#|{claim}-{name}-vmselect-#'}
      - &list {path: spec.vmstorage.claimTemplates, volumes: *vmstorage, onChange: *recreates}
      # The CRD prunes all their fields before any webhook sees them.
      - {<<: *list, path: spec.vmselect.claimTemplates, operatorFills: [name, accessModes, size], volumes: *vmselect}
  - group: operator.victoriametrics.com
    kind: VLCluster
    resource: vlclusters
    versions: [v1]
    podMetadata: [spec.vlstorage.podMetadata, spec.vlselect.podMetadata, spec.vlinsert.podMetadata, spec.requestsLoadBalancer.spec.podMetadata]
    claimTemplates:
      - {<<: *template, path: spec.vlstorage.storage.volumeClaimTemplate, defaultName: vlstorage-db, volumes: &vlstorage '{claim}-vlstorage-{name}-#|{claim}-{name}-vlstorage-#'}
      - {<<: *list, path: spec.vlstorage.claimTemplates, volumes: *vlstorage}
  - group: operator.victoriametrics.com
    kind: VTCluster
    resource: vtclusters
    versions: [v1]
    podMetadata: [spec.storage.podMetadata, spec.select.podMetadata, spec.insert.podMetadata, spec.requestsLoadBalancer.spec.podMetadata]
    claimTemplates:
      - {<<: *template, path: spec.storage.storage.volumeClaimTemplate, defaultName: vtstorage-db, volumes: &vtstorage '{claim}-vtstorage-{name}-#|{claim}-{name}-vtstorage-#'}
      - {<<: *list, path: spec.storage.claimTemplates, volumes: *vtstorage}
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
      - {<<: *template, path: spec.storage.volumeClaimTemplate, defaultName: 'vmalertmanager-{name}-db', volumes: &vmalertmanager '{claim}-vmalertmanager-{name}-#|{claim}-{name}-#'}
      - {<<: *list, path: spec.claimTemplates, volumes: *vmalertmanager}
  - <<: *component
    kind: VMAnomaly
    resource: vmanomalies
    versions: [v1]
    claimTemplates:
      - <<: *template
        path: spec.storage.volumeClaimTemplate
        defaultName: vmanomaly-storage
        volumes: &vmanomaly '{claim}-vmanomaly-{name}-#|{claim}-{name}-#|{claim}-vmanomaly-{name}-#-#|{claim}-{name}-#-#'
      - {<<: *list, path: spec.claimTemplates, volumes: *vmanomaly}
  - <<: *component
    kind: VMAgent
    resource: vmagents
    claimTemplates:
      - <<: *template
        path: spec.statefulStorage.volumeClaimTemplate
        overriddenBy: [emptyDir, &stateless 'spec.statefulMode!=true']
        ignoresName: true
        defaultName: persistent-queue-data
        volumes: &vmagent '{claim}-vmagent-{name}-#|{claim}-{name}-#|{claim}-vmagent-{name}-#-#|{claim}-{name}-#-#'
      - {<<: *list, path: spec.claimTemplates, overriddenBy: [*stateless], volumes: *vmagent}
  - <<: *component
    kind: VLAgent
    resource: vlagents
    versions: [v1]
    claimTemplates:
      - <<: *template
        path: spec.storage.volumeClaimTemplate
        overriddenBy: [emptyDir, &collector 'spec.k8sCollector.enabled=true', spec.tmpDataPath]
        ignoresName: true
        defaultName: tmp-data
        volumes: &vlagent '{claim}-vlagent-{name}-#|{claim}-{name}-#'
      - {<<: *list, path: spec.claimTemplates, overriddenBy: [*collector], volumes: *vlagent}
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
  - {<<: *component, kind: VLSingle, resource: vlsingles, versions: [v1], claimTemplates: [{<<: *single, volumes: 'vlsingle-{name}|{name}'}]}
  - {<<: *component, kind: VTSingle, resource: vtsingles, versions: [v1], claimTemplates: [{<<: *single, volumes: 'vtsingle-{name}|{name}'}]}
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
