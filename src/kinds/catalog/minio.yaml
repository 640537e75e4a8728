name: MinIO
source: minio/operator@0ee2c25467
# A StatefulSet keeps its first templates, so only the claims tell the real size.
targets:
  - group: minio.min.io
    kind: Tenant
    resource: tenants
    versions: [v2]
    podMetadata: [spec.poolsMetadata]
    podAnnotations: ['spec.pools[].annotations', spec.kes.annotations]
    volumeSources: ['spec.additionalVolumes[]', 'spec.sideCars.volumes[]']
    claimTemplates:
      - path: spec.pools[].volumeClaimTemplate
        shape: template
        operatorFills: [name]
        setNoun: pool
        volumes: '{claim}#-{name}-{set}-#'
        onChange: {grow: expanded, shrink: ignored, class: ignored, add: stalls, remove: stalls}
        otherFields: [{field: spec.subPath, outcome: moves}]
        unnamedSet: 'ss-#'
        # It neither starts nor awaits a decommission.
        whenRemoved: {set: leftBehind}
        onDelete: {outcome: leftBehind}
      - path: spec.sideCars.volumeClaimTemplates
        volumes: '{claim}-{name}-*-#'
        onChange: {grow: ignored, shrink: ignored, class: ignored, add: ignored, remove: ignored}
