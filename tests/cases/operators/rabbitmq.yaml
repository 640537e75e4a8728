apiVersion: rabbitmq.com/v1beta1
kind: RabbitmqCluster
metadata: {name: plain}
spec:
  persistence: {storage: 7Gi}
  secretBackend: {vault: {annotations: {note: here}}}
---
apiVersion: rabbitmq.com/v1beta1
kind: RabbitmqCluster
metadata: {name: overridden}
spec:
  override:
    statefulSet:
      spec:
        volumeClaimTemplates:
          - metadata: {name: persistence}
            spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
        template:
          metadata: {annotations: {note: here}}
          spec:
            containers: [{name: rabbitmq}]
            volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
