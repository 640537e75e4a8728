# Only v1beta1 admits userInterface.
apiVersion: postgres-operator.crunchydata.com/v1
kind: PostgresCluster
metadata: {name: orders}
spec:
  metadata: {annotations: {note: here}}
  instances:
    - name: main
      metadata: {annotations: {note: here}}
      dataVolumeClaimSpec: &growing
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 7Gi}}
        autoGrow: {trigger: 80}
      walVolumeClaimSpec: *growing
      volumes:
        temp: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
      tablespaceVolumes: [{name: archive, dataVolumeClaimSpec: *claim}]
  backups:
    pgbackrest:
      metadata: {annotations: {note: here}}
      repos: [{name: repo1, volume: {volumeClaimSpec: *growing}}]
  proxy: {pgBouncer: {metadata: {annotations: {note: here}}}}
---
apiVersion: postgres-operator.crunchydata.com/v1beta1
kind: PostgresCluster
metadata: {name: with-console}
spec:
  instances:
    - name: main
      dataVolumeClaimSpec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
  userInterface:
    pgAdmin: {metadata: {annotations: {note: here}}, dataVolumeClaimSpec: *claim}
---
apiVersion: postgres-operator.crunchydata.com/v1beta1
kind: PGAdmin
metadata: {name: console}
spec:
  metadata: {annotations: {note: here}}
  dataVolumeClaimSpec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: postgres-operator.crunchydata.com/v1beta1
kind: PGUpgrade
metadata: {name: orders}
spec:
  metadata: {annotations: {note: here}}
