name: RabbitMQ
source: rabbitmq/cluster-operator@06cda8e8e1
targets:
  - group: rabbitmq.com
    kind: RabbitmqCluster
    resource: rabbitmqclusters
    versions: [v1beta1]
    podTemplates: [spec.override.statefulSet.spec.template]
    podAnnotations: [spec.secretBackend.vault.annotations]
    claimTemplates:
      - path: spec.persistence
        shape: fields
        size: storage
        class: storageClassName
        when: ['!spec.override.statefulSet.spec.volumeClaimTemplates']
        overriddenBy: &no-volume ['spec.persistence.storage=0']
        defaultName: persistence
        defaultSizes: {persistence: 10Gi}
        statefulSet: '{name}-server'
        onChange: {grow: expanded, shrink: stalls, class: ignored, add: stalls, remove: stalls}
        onDelete: {outcome: deletes}
      - path: spec.override.statefulSet.spec.volumeClaimTemplates
        when: [volumeClaimTemplates]
        overriddenBy: *no-volume
        statefulSet: '{name}-server'
        onChange: {expandsClaim: persistence, grow: stalls, shrink: stalls, class: stalls, add: stalls, remove: stalls}
        otherFields: [{field: '!spec.override.statefulSet.spec.volumeClaimTemplates', outcome: leftBehind, unless: its only claim was persistence}]
        onDelete: {outcome: deletes}
