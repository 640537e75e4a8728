name: OpenKruise
source: openkruise/kruise@07169cfac7
targets:
  - &workload
    group: apps.kruise.io
    kind: DaemonSet
    resource: daemonsets
    versions: [v1beta1, v1alpha1]
    podTemplates: [spec.template]
  - {<<: *workload, kind: BroadcastJob, resource: broadcastjobs}
  - <<: *workload
    kind: StatefulSet
    resource: statefulsets
    claimTemplates:
      - path: spec.volumeClaimTemplates
        replicas: spec.replicas
        mounts: &mounts {podTemplate: template, optional: true}
        volumes: '{claim}-{name}-#'
        onChange:
          # It takes a feature gate too, which the resource does not show.
          expandsIf: &rolling ['spec.volumeClaimUpdateStrategy.type=OnPodRollingUpdate']
          unsureIf: *rolling
          grow: newVolumes
          shrink: newVolumes
          class: newVolumes
          remove: leftBehind
        retentionPolicy: spec.persistentVolumeClaimRetentionPolicy
        onDelete: {outcome: leftBehind}
  - <<: *workload
    kind: CloneSet
    resource: clonesets
    claimTemplates:
      # Its volumes come and go with its Pods.
      - {path: spec.volumeClaimTemplates, replicas: spec.replicas, mounts: *mounts, changes: free}
  - <<: *workload
    kind: UnitedDeployment
    resource: uniteddeployments
    podTemplates:
      - spec.template.statefulSetTemplate.spec.template
      - spec.template.advancedStatefulSetTemplate.spec.template
      - spec.template.cloneSetTemplate.spec.template
      - spec.template.deploymentTemplate.spec.template
    claimTemplates:
      # It deletes the StatefulSet of a subset that goes, and all of them for another kind of template.
      - &subsets
        path: spec.template.statefulSetTemplate.spec.volumeClaimTemplates
        volumes: '{claim}-{name}-*-#'
        onChange: {grow: refused, shrink: refused, class: refused, add: refused, remove: refused}
        retentionPolicy: spec.template.statefulSetTemplate.spec.persistentVolumeClaimRetentionPolicy
        otherFields:
          - &subset {field: 'spec.topology.subsets[]', outcome: leftBehind}
          - {field: '!spec.template.statefulSetTemplate', outcome: leftBehind}
        onDelete: {outcome: leftBehind}
      - <<: *subsets
        path: spec.template.advancedStatefulSetTemplate.spec.volumeClaimTemplates
        retentionPolicy: spec.template.advancedStatefulSetTemplate.spec.persistentVolumeClaimRetentionPolicy
        otherFields: [*subset, {field: '!spec.template.advancedStatefulSetTemplate', outcome: leftBehind}]
      - {path: spec.template.cloneSetTemplate.spec.volumeClaimTemplates, changes: free}
  - <<: *workload
    kind: AdvancedCronJob
    resource: advancedcronjobs
    podTemplates: [spec.template.jobTemplate.spec.template, spec.template.broadcastJobTemplate.spec.template]
