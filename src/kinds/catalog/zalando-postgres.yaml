name: Zalando Postgres
source: zalando/postgres-operator@a7aaad0a0b
targets:
  - group: acid.zalan.do
    kind: postgresql
    resource: postgresqls
    versions: [v1]
    podAnnotations: [spec.podAnnotations]
    volumeSources: ['spec.additionalVolumes[].volumeSource']
    claimTemplates:
      - path: spec.volume
        shape: fields
        size: size
        class: storageClass
        defaultName: pgdata
        statefulSet: '{name}'
        # With the default storage_resize_mode, which the resource does not show.
        onChange: {grow: expanded, shrink: ignored, class: newVolumes}
        otherFields: [{field: spec.volume.subPath, outcome: moves}]
        # The operator's own settings may keep the claims.
        onDelete: {outcome: deletes}
