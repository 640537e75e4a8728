name: Percona Server for MongoDB
source: percona/percona-server-mongodb-operator@b15af50030
targets:
  - group: psmdb.percona.com
    kind: PerconaServerMongoDB
    resource: perconaservermongodbs
    versions: [v1, v1-10-0, v1-11-0, v1-12-0]
    podAnnotations:
      - spec.replsets[].annotations
      - spec.replsets[].arbiter.annotations
      - spec.replsets[].nonvoting.annotations
      - spec.replsets[].hidden.annotations
      - spec.replsets[].search.annotations
      - spec.sharding.configsvrReplSet.annotations
      - spec.sharding.configsvrReplSet.nonvoting.annotations
      - spec.sharding.configsvrReplSet.hidden.annotations
      - spec.sharding.mongos.annotations
      - spec.search.annotations
    volumeSources: ['spec.replsets[].sidecarVolumes[]', 'spec.sharding.configsvrReplSet.sidecarVolumes[]', 'spec.sharding.mongos.sidecarVolumes[]']
    # A claim wins over the emptyDir or hostPath beside it.
    claimTemplates:
      - &data
        path: spec.replsets[].volumeSpec.persistentVolumeClaim
        shape: spec
        extraFields: [labels, annotations]
        operatorFills: [accessModes]
        defaultName: mongod-data
        statefulSet: '{name}-{set}'
        setNoun: replica set
        unnamedSet: 'rs#'
        # It fails on the removal of a replica set that has a database.
        whenRemoved: {set: stalls}
        onDelete: {outcome: leftBehind, unless: ['metadata.finalizers[percona.com/delete-psmdb-pvc]', 'metadata.finalizers[delete-psmdb-pvc]']}
        onChange: &changes
          expandsIf: ['spec.storageScaling.enableVolumeScaling=true', 'spec.enableVolumeExpansion=true']
          unsureIf: ['spec.storageScaling.autoscaling.enabled=true', 'spec.storageScaling.enableExternalAutoscaling=true']
          grow: ignored
          shrink: reverted
          class: stalls
          add: stalls
          remove: stalls
      - &copies
        <<: *data
        path: spec.replsets[].nonvoting.volumeSpec.persistentVolumeClaim
        # Without a volumeSpec of its own, such a member takes its replica set's.
        when: ['spec.replsets[].nonvoting.enabled=true', 'spec.replsets[].nonvoting.volumeSpec']
        statefulSet: '{name}-{set}-nv'
        # It writes the old size back to the replica set's claim, and not to this one.
        onChange: {<<: *changes, shrink: stalls}
        whenRemoved: null
      - <<: *copies
        path: spec.replsets[].hidden.volumeSpec.persistentVolumeClaim
        when: ['spec.replsets[].hidden.enabled=true', 'spec.replsets[].hidden.volumeSpec']
        statefulSet: '{name}-{set}-hidden'
      - <<: *data
        path: spec.sharding.configsvrReplSet.volumeSpec.persistentVolumeClaim
        when: [&sharded 'spec.sharding.enabled=true']
        statefulSet: '{name}-cfg'
        otherFields: [{field: *sharded, outcome: leftBehind}]
      - <<: *data
        path: spec.sharding.configsvrReplSet.nonvoting.volumeSpec.persistentVolumeClaim
        when: [*sharded, 'spec.sharding.configsvrReplSet.nonvoting.enabled=true', 'spec.sharding.configsvrReplSet.nonvoting.volumeSpec']
        statefulSet: null
        onChange: {}
      - <<: *data
        path: spec.sharding.configsvrReplSet.hidden.volumeSpec.persistentVolumeClaim
        when: [*sharded, 'spec.sharding.configsvrReplSet.hidden.enabled=true', 'spec.sharding.configsvrReplSet.hidden.volumeSpec']
        statefulSet: null
        onChange: {}
      - &search
        <<: *data
        path: spec.search.storage.persistentVolumeClaim
        when: ['spec.search.enabled=true']
        defaultName: mongot-data
        whenRemoved: null
        statefulSet: null
        volumes: 'mongot-data-{name}-*-search-#'
        onChange: &stalls {grow: stalls, shrink: stalls, class: stalls, add: stalls, remove: stalls}
      - <<: *search
        path: spec.replsets[].search.storage.persistentVolumeClaim
        when: ['spec.search.enabled=true', 'spec.replsets[].search.storage']
        statefulSet: '{name}-{set}-search'
        volumes: null
      # The CRD prunes their names before any webhook sees them.
      - &sidecar {path: 'spec.replsets[].sidecarPVCs', operatorFills: [name], statefulSet: '{name}-{set}', onChange: *stalls}
      - {<<: *sidecar, path: 'spec.replsets[].arbiter.sidecarPVCs', when: ['enabled=true'], statefulSet: '{name}-{set}-arbiter'}
      - {<<: *sidecar, path: 'spec.replsets[].nonvoting.sidecarPVCs', when: ['enabled=true'], statefulSet: '{name}-{set}-nv'}
      - {<<: *sidecar, path: 'spec.replsets[].hidden.sidecarPVCs', when: ['enabled=true'], statefulSet: '{name}-{set}-hidden'}
      - {<<: *sidecar, path: spec.sharding.configsvrReplSet.sidecarPVCs, when: [*sharded], statefulSet: '{name}-cfg'}
      - path: spec.sharding.mongos.sidecarPVCs
        when: [*sharded]
        operatorFills: [name]
        volumes: '{claim}'
        onChange: {grow: ignored, shrink: ignored, class: ignored, remove: leftBehind}
  - {group: psmdb.percona.com, kind: PerconaServerMongoDBClusterSync, resource: perconaservermongodbclustersyncs, versions: [v1], podAnnotations: [spec.annotations]}
