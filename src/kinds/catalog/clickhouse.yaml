name: Altinity ClickHouse
source: Altinity/clickhouse-operator@50e8d04906
targets:
  - group: clickhouse.altinity.com
    kind: ClickHouseInstallation
    labelsReachPods: {}
    resource: clickhouseinstallations
    versions: [v1]
    podTemplates: ['spec.templates.podTemplates[]']
    claimTemplates:
      - &claims
        path: spec.templates.volumeClaimTemplates
        key: name
        extraFields: [name, provisioner, reclaimPolicy]
        # A ClickHouseInstallationTemplate may supply them, even one that is not named here.
        operatorFills: [size, accessModes]
        volumes: '{claim}-chi-{name}-*-0'
        onChange: {grow: expanded, shrink: ignored, class: newVolumes, remove: deletes}
        # It deletes each claim that no host mounts, and a claim's name holds those of its cluster and its host.
        usedBy:
          at:
            - spec.defaults.templates
            - spec.configuration.clusters[].templates
            - spec.configuration.clusters[].layout.shards[].templates
            - spec.configuration.clusters[].layout.shards[].replicas[].templates
            - spec.configuration.clusters[].layout.replicas[].templates
            - spec.configuration.clusters[].layout.replicas[].shards[].templates
            - spec.templates.hostTemplates[].spec.templates
          keys: [dataVolumeClaimTemplate, logVolumeClaimTemplate, volumeClaimTemplate]
          podTemplateKey: podTemplate
          podName: generateName
        otherFields:
          - {field: 'spec.configuration.clusters[]', default: cluster, outcome: deletes}
          - {field: 'spec.configuration.clusters[].layout.shards[]', countedBy: shardsCount, default: '0', outcome: deletes}
          - {field: 'spec.configuration.clusters[].layout.replicas[]', <<: &replicas {countedBy: replicasCount, default: '0', onlyRenames: true, outcome: deletes}}
          - {field: 'spec.configuration.clusters[].layout.shards[].replicas[]', <<: *replicas}
          - {field: 'spec.configuration.clusters[].layout.replicas[].shards[]', countedBy: shardsCount, default: '0', outcome: deletes}
          - {field: 'spec.useTemplates[]', outcome: deletes, unless: that template gives no claim}
        whenRemoved:
          elsewhereIf: [spec.useTemplates]
          keepsIf:
            - &retained spec.templates.volumeClaimTemplates[].reclaimPolicy=Retain
            - spec.defaults.storageManagement.reclaimPolicy=Retain && spec.templates.volumeClaimTemplates[].reclaimPolicy!=Delete
        onDelete: {outcome: deletes, unless: [*retained, spec.defaults.storageManagement.reclaimPolicy=Retain]}
  - group: clickhouse.altinity.com
    kind: ClickHouseInstallationTemplate
    labelsReachPods: {}
    resource: clickhouseinstallationtemplates
    versions: [v1]
    podTemplates: ['spec.templates.podTemplates[]']
    claimTemplates:
      # Which installations use it, and so which volumes it has, is not known here.
      - {<<: *claims, volumes: null, onChange: {}, usedBy: null, otherFields: [], onDelete: null}
  - group: clickhouse-keeper.altinity.com
    kind: ClickHouseKeeperInstallation
    labelsReachPods: {}
    resource: clickhousekeeperinstallations
    versions: [v1]
    podTemplates: ['spec.templates.podTemplates[]']
    claimTemplates:
      - {<<: *claims, operatorFills: [], volumes: '{claim}-chk-{name}-*-0', onDelete: {outcome: leftBehind}}
