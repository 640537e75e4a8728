name: Percona XtraDB Cluster
source: percona/percona-xtradb-cluster-operator@b3b0b10a7c
targets:
  - group: pxc.percona.com
    kind: PerconaXtraDBCluster
    resource: perconaxtradbclusters
    versions: [v1, v1-10-0, v1-11-0]
    podAnnotations: [spec.pxc.annotations, spec.proxysql.annotations, spec.haproxy.annotations, 'spec.backup.storages.*.annotations']
    volumeSources: ['spec.pxc.sidecarVolumes[]', 'spec.proxysql.sidecarVolumes[]', 'spec.haproxy.sidecarVolumes[]']
    # A claim wins over the emptyDir or hostPath beside it.
    claimTemplates:
      - path: spec.pxc.volumeSpec.persistentVolumeClaim
        shape: spec
        operatorFills: [accessModes]
        defaultName: datadir
        statefulSet: '{name}-pxc'
        onChange:
          # storageScaling is from the manual of 1.20, where it replaces enableVolumeExpansion.
          expandsIf: ['spec.storageScaling.enableVolumeScaling=true', 'spec.enableVolumeExpansion=true']
          switchSince: {field: spec.crVersion, version: '1.20'}
          unsureIf: ['spec.storageScaling.autoscaling.enabled=true', 'spec.storageScaling.enableExternalAutoscaling=true']
          grow: ignored
          shrink: reverted
          class: stalls
          other: unknown
          add: stalls
          remove: stalls
        onDelete: {outcome: leftBehind, unless: ['metadata.finalizers[percona.com/delete-pxc-pvc]']}
      - path: spec.proxysql.volumeSpec.persistentVolumeClaim
        shape: spec
        when: &proxysql ['spec.proxysql.enabled=true']
        operatorFills: [accessModes]
        defaultName: proxydata
        statefulSet: '{name}-proxysql'
        otherFields: [{field: spec.proxysql.enabled=true, outcome: leftBehind}]
        whenRemoved: {deletesIf: &finalizer ['metadata.finalizers[percona.com/delete-proxysql-pvc]']}
        onDelete: {outcome: leftBehind, unless: *finalizer}
        onChange: &stalls {grow: stalls, shrink: stalls, class: stalls, add: stalls, remove: stalls}
      - path: spec.haproxy.volumeSpec.persistentVolumeClaim
        shape: spec
        when: &haproxy ['spec.haproxy.enabled=true']
        defaultName: haproxydata
        statefulSet: '{name}-haproxy'
        otherFields: [{field: spec.haproxy.enabled=true, outcome: leftBehind}]
        onDelete: {outcome: leftBehind}
        onChange: *stalls
      - {path: spec.pxc.sidecarPVCs, statefulSet: '{name}-pxc', onChange: *stalls}
      - {path: spec.proxysql.sidecarPVCs, when: *proxysql, statefulSet: '{name}-proxysql', onChange: *stalls}
      - {path: spec.haproxy.sidecarPVCs, when: *haproxy, statefulSet: '{name}-haproxy', onChange: *stalls}
      - path: spec.backup.storages.*.volume.persistentVolumeClaim
        shape: spec
        when: ['spec.backup.storages.*.type=filesystem']
        operatorFills: [accessModes]
        changes: free
  - {group: pxc.percona.com, kind: PerconaXtraDBClusterBackup, resource: perconaxtradbclusterbackups, versions: [v1]}
  - {group: pxc.percona.com, kind: PerconaXtraDBClusterRestore, resource: perconaxtradbclusterrestores, versions: [v1]}
