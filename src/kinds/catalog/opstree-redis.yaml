name: OpsTree Redis
source: OT-CONTAINER-KIT/redis-operator@5dd04e1741
# The Pods get the resource's own annotations. The StatefulSet keeps its first size, so only the claims tell the real one.
targets:
  - &redis
    group: redis.redis.opstreelabs.in
    kind: Redis
    labelsReachPods: {}
    resource: redis
    versions: [v1beta2]
    volumeSources: ['spec.storage.volumeMount.volume[]']
    claimTemplates:
      - &data
        path: spec.storage.volumeClaimTemplate
        shape: template
        ignoresName: true
        operatorFills: [accessModes]
        volumes: '{name}-{name}-#'
        onChange: &ignored
          # With this annotation, it deletes its StatefulSet for any update that the API server refuses.
          unsureIf: [&recreates 'metadata.annotations[redis.opstreelabs.in/recreate-statefulset]=true']
          recreatesIf:
            - *recreates
            - metadata.annotations[redis.opstreelabs.in/recreate-statefulset-strategy]!=orphan
            - metadata.annotations[redis.opstreelabs.in/recreate-statefulset-strategy]!=Orphan
          grow: expanded
          shrink: ignored
          class: ignored
          add: stalls
          remove: stalls
        retentionPolicy: spec.kubernetesConfig.persistentVolumeClaimRetentionPolicy
        replicas: spec.clusterSize
        # It copies the resource's labels and annotations into its claim templates.
        otherFields:
          - {field: spec.podManagementPolicy, default: OrderedReady, outcome: recreates}
          - {field: metadata.labels, outcome: recreates}
          - {field: metadata.annotations, outcome: recreates}
        onDelete: {outcome: deletes, unless: ['spec.storage.keepAfterDelete=true']}
  - {<<: *redis, kind: RedisReplication, resource: redisreplications}
  - <<: *redis
    kind: RedisCluster
    resource: redisclusters
    claimTemplates:
      - {<<: *data, overriddenBy: ['spec.persistenceEnabled!=true'], volumes: '{name}-*-{name}-*-#'}
      - <<: *data
        path: spec.storage.nodeConfVolumeClaimTemplate
        overriddenBy: ['nodeConfVolume!=true']
        volumes: 'node-conf-{name}-*-#'
        onChange: {<<: *ignored, grow: ignored}
  - {group: redis.redis.opstreelabs.in, kind: RedisSentinel, resource: redissentinels, versions: [v1beta2], labelsReachPods: {}, volumeSources: ['spec.volumeMount.volume[]']}
