name: CloudNativePG
source: cloudnative-pg/cloudnative-pg@a95a534dbe
targets:
  - group: postgresql.cnpg.io
    kind: Cluster
    resource: clusters
    versions: [v1]
    podMetadata: [spec.inheritedMetadata]
    claimTemplates:
      - &storage
        path: spec.storage
        shape: fields
        size: size
        class: storageClass
        spec: pvcTemplate
        volumes: '{name}-#'
        onChange:
          # This one switch governs the WAL and the tablespaces too.
          expandsIf: ['spec.storage.resizeInUseVolumes!=false']
          unsureIf: ['metadata.annotations[cnpg.io/validation]=disabled']
          grow: newVolumes
          shrink: refused
          class: newVolumes
          remove: refused
        onDelete: {outcome: deletes}
      - {<<: *storage, path: spec.walStorage, volumes: '{name}-#-wal'}
      - {<<: *storage, path: 'spec.tablespaces[].storage', volumes: '{name}-#-tbs-{set}'}
      - {path: spec.ephemeralVolumeSource.volumeClaimTemplate, shape: template, operatorFills: [name], changes: free}
  - {group: postgresql.cnpg.io, kind: Pooler, resource: poolers, versions: [v1], podTemplates: [spec.template]}
