name: Strimzi
source: strimzi/strimzi-kafka-operator@8541da1e33
targets:
  - group: kafka.strimzi.io
    kind: KafkaNodePool
    labelsReachPods: &labels {except: [app.kubernetes.io/]}
    resource: kafkanodepools
    versions: [v1, v1beta2]
    ownsWithoutControl: true
    podMetadata: [spec.template.pod.metadata]
    claimTemplates:
      - &volume
        path: spec.storage
        shape: fields
        size: size
        class: class
        when: ['type!=jbod']
        overriddenBy: ['type=ephemeral']
        volumes: 'data-*-{name}-#'
        onChange: {grow: expanded, shrink: ignoredWithAll, class: ignoredWithAll, add: ignoredWithAll, remove: ignoredWithAll}
        otherFields:
          - {field: spec.storage.type=jbod, outcome: ignoredWithAll}
          # The claims have the name of the pool's Kafka in theirs.
          - {field: 'metadata.labels[strimzi.io/cluster]', onlyWhenItEnds: true, outcome: leftBehind}
        whenRemoved: &by-delete-claim {set: leftBehind, deletesIf: ['deleteClaim=true']}
        onDelete: {outcome: leftBehind, unless: ['deleteClaim=true']}
      - <<: *volume
        path: spec.storage.volumes[]
        key: id
        setNoun: volume
        when: ['spec.storage.type=jbod']
        volumes: 'data-{set}-*-{name}-#'
  - group: kafka.strimzi.io
    kind: Kafka
    labelsReachPods: *labels
    resource: kafkas
    versions: [v1, v1beta2]
    ownsWithoutControl: true
    podMetadata:
      - spec.kafka.template.pod.metadata
      - spec.zookeeper.template.pod.metadata
      - spec.entityOperator.template.pod.metadata
      - spec.cruiseControl.template.pod.metadata
      - spec.kafkaExporter.template.pod.metadata
    # Only v1beta2 has these, and only releases up to 0.45 read them.
    claimTemplates:
      - <<: *volume
        path: spec.kafka.storage
        when: ['type!=jbod', &without-pools 'metadata.annotations[strimzi.io/node-pools]!=enabled']
        volumes: 'data-{name}-kafka-#'
        # Removing them ends a migration to node pools, or to KRaft.
        onChange: &older {grow: expanded, shrink: ignoredWithAll, class: ignoredWithAll, remove: harmless}
        otherFields: &jbod [{field: spec.kafka.storage.type=jbod, outcome: ignoredWithAll}]
        whenRemoved: &migrated {<<: *by-delete-claim, harmlessIf: ['metadata.annotations[strimzi.io/node-pools]=enabled', '!spec.kafka.storage']}
      - <<: *volume
        path: spec.kafka.storage.volumes[]
        key: id
        setNoun: volume
        when: ['spec.kafka.storage.type=jbod', *without-pools]
        volumes: 'data-{set}-{name}-kafka-#'
        otherFields: *jbod
        whenRemoved: *migrated
      - {<<: *volume, path: spec.zookeeper.storage, when: [], volumes: 'data-{name}-zookeeper-#', onChange: *older, otherFields: []}
  - &without-storage
    group: kafka.strimzi.io
    kind: KafkaConnect
    labelsReachPods: *labels
    resource: kafkaconnects
    versions: [v1, v1beta2]
    ownsWithoutControl: true
    podMetadata: [spec.template.pod.metadata]
  - {<<: *without-storage, kind: KafkaMirrorMaker2, resource: kafkamirrormaker2s}
  - {<<: *without-storage, kind: KafkaBridge, resource: kafkabridges}
  - {group: core.strimzi.io, kind: StrimziPodSet, resource: strimzipodsets, versions: [v1, v1beta2]}
