# A cluster has one proxy or the other.
apiVersion: pxc.percona.com/v1
kind: PerconaXtraDBCluster
metadata: {name: with-proxysql}
spec:
  pxc:
    annotations: {note: here}
    volumeSpec: &data {persistentVolumeClaim: {resources: {requests: {storage: 7Gi}}}}
    sidecarPVCs: &sidecar
      - metadata: {name: audit}
        spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
    sidecarVolumes: &scratch [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
  proxysql: {enabled: true, annotations: {note: here}, volumeSpec: *data, sidecarPVCs: *sidecar, sidecarVolumes: *scratch}
  backup:
    storages:
      local: {type: filesystem, annotations: {note: here}, volume: *data}
---
apiVersion: pxc.percona.com/v1
kind: PerconaXtraDBCluster
metadata: {name: with-haproxy}
spec:
  pxc:
    volumeSpec: &data
      persistentVolumeClaim: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
  haproxy:
    enabled: true
    annotations: {note: here}
    volumeSpec: *data
    sidecarPVCs: [{metadata: {name: audit}, spec: *claim}]
    sidecarVolumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
---
apiVersion: pxc.percona.com/v1
kind: PerconaXtraDBClusterBackup
metadata: {name: nightly}
spec:
  pxcCluster: with-proxysql
  storageName: local
---
apiVersion: pxc.percona.com/v1
kind: PerconaXtraDBClusterRestore
metadata: {name: undo}
spec:
  pxcCluster: with-proxysql
  backupName: nightly
