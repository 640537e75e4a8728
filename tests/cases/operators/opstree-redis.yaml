apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: Redis
metadata: {name: single}
spec:
  storage:
    volumeClaimTemplate: {spec: {resources: {requests: {storage: 7Gi}}}}
    volumeMount:
      volume:
        - name: scratch
          ephemeral:
            volumeClaimTemplate:
              spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata: {name: replicated}
spec:
  storage:
    volumeClaimTemplate: {spec: {resources: {requests: {storage: 7Gi}}}}
    volumeMount:
      volume:
        - name: scratch
          ephemeral:
            volumeClaimTemplate:
              spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisCluster
metadata: {name: sharded}
spec:
  persistenceEnabled: true
  storage:
    nodeConfVolume: true
    nodeConfVolumeClaimTemplate: {spec: {resources: {requests: {storage: 7Gi}}}}
    volumeClaimTemplate: {spec: {resources: {requests: {storage: 7Gi}}}}
    volumeMount:
      volume:
        - name: scratch
          ephemeral:
            volumeClaimTemplate:
              spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisSentinel
metadata: {name: watcher}
spec:
  volumeMount:
    volume:
      - name: scratch
        ephemeral:
          volumeClaimTemplate:
            spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
