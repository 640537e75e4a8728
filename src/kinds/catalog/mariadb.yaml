name: MariaDB
source: mariadb-operator/mariadb-operator@8970edf836
targets:
  - group: k8s.mariadb.com
    kind: MariaDB
    resource: mariadbs
    versions: [v1alpha1]
    podMetadata: [spec.podMetadata, spec.inheritMetadata, spec.metrics.exporter.podMetadata]
    claimTemplates:
      # The operator rewrites the template to match `size`, and may drop its class as it does.
      - path: spec.storage
        shape: fields
        size: size
        class: storageClassName
        spec: volumeClaimTemplate
        extraFields: [volumeClaimTemplate.metadata]
        overriddenBy: ['ephemeral=true']
        defaultName: storage
        statefulSet: '{name}'
        retentionPolicy: spec.storage.pvcRetentionPolicy
        replicas: spec.replicas
        # The data lies in a subPath while both of these hold.
        otherFields:
          - {field: spec.galera.config.reuseStorageVolume=true, outcome: moves}
          - {field: spec.galera.enabled=true, outcome: moves, unless: reuseStorageVolume was not set}
        whenRemoved: {harmlessIf: ['spec.galera && spec.galera.config.reuseStorageVolume!=true']}
        onDelete: {outcome: leftBehind}
        onChange:
          expandsIf: ['resizeInUseVolumes!=false']
          grow: newVolumes
          shrink: refused
          class: refused
          other: newVolumes
          add: refused
          remove: refused
      - path: spec.galera.config.volumeClaimTemplate
        shape: spec
        when: ['spec.galera.enabled=true', 'reuseStorageVolume!=true', 'volumeClaimTemplate']
        extraFields: [metadata]
        defaultName: galera
        statefulSet: '{name}'
        onChange: {grow: refused, shrink: refused, class: refused}
      - {path: spec.bootstrapFrom.stagingStorage.persistentVolumeClaim, shape: spec, changes: free}
      - {path: 'spec.volumes[].ephemeral.volumeClaimTemplate', shape: spec, extraFields: [metadata], changes: free}
  - group: k8s.mariadb.com
    kind: MaxScale
    resource: maxscales
    versions: [v1alpha1]
    podMetadata: [spec.podMetadata, spec.inheritMetadata, spec.metrics.exporter.podMetadata]
    claimTemplates:
      - path: spec.config.volumeClaimTemplate
        shape: spec
        extraFields: [metadata]
        defaultName: storage
        defaultSizes: {storage: 100Mi}
        statefulSet: '{name}'
        onChange: {grow: ignored, shrink: ignored, class: ignored}
        onDelete: {outcome: deletes}
  - &backup
    group: k8s.mariadb.com
    kind: Backup
    resource: backups
    versions: [v1alpha1]
    podMetadata: [spec.podMetadata, spec.inheritMetadata]
    claimTemplates:
      - {path: spec.storage.persistentVolumeClaim, shape: spec, volumes: '{name}', onDelete: {outcome: leftBehind}, onChange: &refused {grow: refused, shrink: refused, class: refused, add: refused, remove: refused}}
      - &staging {path: spec.stagingStorage.persistentVolumeClaim, shape: spec, volumes: '{name}-staging', onChange: *refused}
  - {<<: *backup, kind: PhysicalBackup, resource: physicalbackups}
  - {<<: *backup, kind: Restore, resource: restores, claimTemplates: [*staging]}
  - {<<: *backup, kind: SqlJob, resource: sqljobs, claimTemplates: []}
