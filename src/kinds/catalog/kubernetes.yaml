name: Kubernetes
source: kubernetes/kubernetes@v1.34.3
targets:
  - {group: '', kind: Pod, resource: pods, versions: [v1]}
  - {group: '', kind: ReplicationController, resource: replicationcontrollers, versions: [v1], podTemplates: [spec.template]}
  - {group: apps, kind: Deployment, resource: deployments, versions: [v1], podTemplates: [spec.template]}
  - {group: apps, kind: ReplicaSet, resource: replicasets, versions: [v1], podTemplates: [spec.template]}
  - {group: apps, kind: DaemonSet, resource: daemonsets, versions: [v1], podTemplates: [spec.template]}
  - group: apps
    kind: StatefulSet
    resource: statefulsets
    versions: [v1]
    podTemplates: [spec.template]
    claimTemplates:
      - path: spec.volumeClaimTemplates
        changes: fixed
        replicas: spec.replicas
        mounts: {podTemplate: template, optional: true}
        retentionPolicy: spec.persistentVolumeClaimRetentionPolicy
        onDelete: {outcome: leftBehind}
  - {group: batch, kind: Job, resource: jobs, versions: [v1], podTemplates: [spec.template]}
  - group: batch
    kind: CronJob
    resource: cronjobs
    versions: [v1]
    podTemplates: [spec.jobTemplate.spec.template]
    podMetadata: [spec.jobTemplate.metadata]
  - group: ''
    kind: PersistentVolumeClaim
    resource: persistentvolumeclaims
    versions: [v1]
    claimTemplates:
      - path: spec
        shape: spec
        volumes: '{name}'
        onChange: {grow: expanded, shrink: refused, class: refused, other: harmless}
        onDelete: {outcome: deletes}
