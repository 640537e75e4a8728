name: cass-operator
source: k8ssandra/cass-operator@d56972905e
targets:
  - group: cassandra.datastax.com
    kind: CassandraDatacenter
    resource: cassandradatacenters
    versions: [v1beta1]
    podTemplates: [spec.podTemplateSpec]
    podAnnotations: [spec.additionalAnnotations]
    volumeSources: ['spec.storageConfig.additionalVolumes[].volumeSource']
    claimTemplates:
      - path: spec.storageConfig.cassandraDataVolumeClaimSpec
        shape: spec
        volumes: 'server-data-*-{name}-*-sts-#'
        onChange:
          expandsIf: &opt-in ['metadata.annotations[cassandra.datastax.com/allow-storage-changes]=true']
          grow: refused
          shrink: refused
          class: refused
          remove: refused
        onDelete: &finalizer {outcome: deletes, unless: ['metadata.annotations[cassandra.datastax.com/delete-pvc]=false']}
      # Its webhook does not look at these.
      - path: spec.storageConfig.additionalVolumes[].pvcSpec
        shape: spec
        volumes: '{set}-*-{name}-*-sts-#'
        onChange: {expandsIf: *opt-in, grow: stalls, shrink: stalls, class: ignored, add: stalls, remove: stalls}
        onDelete: *finalizer
