name: Crunchy Postgres
source: CrunchyData/postgres-operator@0fbac3062d
targets:
  - group: postgres-operator.crunchydata.com
    kind: PostgresCluster
    resource: postgresclusters
    versions: [v1, v1beta1]
    podMetadata:
      - spec.metadata
      - spec.instances[].metadata
      - spec.backups.pgbackrest.metadata
      - spec.proxy.pgBouncer.metadata
      - spec.userInterface.pgAdmin.metadata
    claimTemplates:
      - &data
        path: spec.instances[].dataVolumeClaimSpec
        shape: spec
        extraFields: [autoGrow]
        setNoun: instance set
        unnamedSet: '##'
        whenRemoved: {set: deletes}
        onDelete: {outcome: deletes}
        volumes: '{name}-{set}-*-pgdata'
        # Volumes that it adopts keep their names, so their size cannot be looked up.
        onChange: {unsureIf: &adopted [spec.dataSource.volumes], grow: expanded, shrink: ignored, class: newVolumes, remove: deletes}
      - <<: *data
        path: spec.instances[].walVolumeClaimSpec
        volumes: '{name}-{set}-*-pgwal'
        # It moves the WAL back before it deletes that volume.
        onChange: {unsureIf: *adopted, grow: expanded, shrink: ignored, class: newVolumes, remove: harmless}
      - <<: *data
        path: spec.backups.pgbackrest.repos[].volume.volumeClaimSpec
        setNoun: repository
        volumes: '{name}-{set}'
      - path: spec.instances[].tablespaceVolumes[].dataVolumeClaimSpec
        shape: spec
        volumes: '{name}-*-{set}-tablespace'
        setNoun: tablespace
        unnamedSet: '##'
        onChange: {grow: expanded, shrink: ignored, class: newVolumes, remove: leftBehind}
        onDelete: {outcome: deletes}
      - &pgadmin
        path: spec.userInterface.pgAdmin.dataVolumeClaimSpec
        shape: spec
        volumes: '{name}-pgadmin'
        onChange: {grow: expanded, shrink: ignored, class: newVolumes, remove: deletes}
        onDelete: {outcome: deletes}
      - {path: 'spec.instances[].volumes.temp', shape: spec, changes: free}
  - group: postgres-operator.crunchydata.com
    kind: PGAdmin
    resource: pgadmins
    versions: [v1beta1]
    podMetadata: [spec.metadata]
    claimTemplates:
      - {<<: *pgadmin, path: spec.dataVolumeClaimSpec, volumes: 'pgadmin-{uid}'}
  - {group: postgres-operator.crunchydata.com, kind: PGUpgrade, resource: pgupgrades, versions: [v1beta1], podMetadata: [spec.metadata]}
