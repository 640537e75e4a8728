apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata: {name: size-in-field}
spec:
  inheritedMetadata: {annotations: {note: here}}
  storage: {size: 7Gi}
  walStorage: {size: 7Gi}
  tablespaces: [{name: archive, storage: {size: 7Gi}}]
  ephemeralVolumeSource:
    volumeClaimTemplate:
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata: {name: size-in-template}
spec:
  storage:
    pvcTemplate: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
  walStorage: {pvcTemplate: *claim}
  tablespaces: [{name: archive, storage: {pvcTemplate: *claim}}]
---
apiVersion: postgresql.cnpg.io/v1
kind: Pooler
metadata: {name: pool}
spec:
  cluster: {name: size-in-field}
  template:
    metadata: {annotations: {note: here}}
    spec:
      containers: [{name: pgbouncer}]
      volumes:
        - name: scratch
          ephemeral:
            volumeClaimTemplate:
              spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
