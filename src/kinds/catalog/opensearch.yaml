name: OpenSearch
source: opensearch-project/opensearch-k8s-operator@ef6502ab27
targets:
  - &cluster
    group: opensearch.org
    kind: OpenSearchCluster
    resource: opensearchclusters
    versions: [v1]
    podAnnotations: ['spec.nodePools[].annotations', spec.bootstrap.annotations, spec.dashboards.annotations]
    claimTemplates:
      - path: spec.nodePools[]
        shape: fields
        size: diskSize
        class: persistence.pvc.storageClass
        key: component
        setNoun: node pool
        overriddenBy: [persistence.emptyDir, persistence.hostPath]
        winsIf: [persistence.pvc]
        defaultName: data
        defaultSizes: {data: 30Gi}
        # The operator's own updates write 0 where there was no size.
        zeroIsUnset: true
        statefulSet: '{name}-{set}'
        onChange: {grow: expanded, shrink: ignored, class: refused, remove: leftBehind}
        # The smart scaler moves the shards off a node before it goes. It is on by default only within confMgmt.
        whenRemoved: {harmlessIf: ['spec.confMgmt && spec.confMgmt.smartScaler!=false']}
        onDelete: {outcome: leftBehind}
      # That volume is deleted once the cluster has formed.
      - {path: spec.bootstrap, shape: fields, size: diskSize, class: storageClass, operatorFills: [size], zeroIsUnset: true, changes: free}
  - {<<: *cluster, group: opensearch.opster.io}
