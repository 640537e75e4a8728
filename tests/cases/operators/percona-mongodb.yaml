# The sidecarPVCs have no names, because the CRD prunes them.
apiVersion: psmdb.percona.com/v1
kind: PerconaServerMongoDB
metadata: {name: replicated}
spec:
  replsets:
    - name: main
      annotations: {note: here}
      volumeSpec: &data
        persistentVolumeClaim:
          labels: {team: shop}
          annotations: {owner: shop}
          resources: {requests: {storage: 7Gi}}
      sidecarPVCs: &sidecar
        - spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
      sidecarVolumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
      arbiter: {enabled: true, size: 1, annotations: {note: here}, sidecarPVCs: *sidecar}
      nonvoting: &member {enabled: true, size: 1, annotations: {note: here}, volumeSpec: *data, sidecarPVCs: *sidecar}
      hidden: *member
---
apiVersion: psmdb.percona.com/v1
kind: PerconaServerMongoDB
metadata: {name: sharded}
spec:
  search:
    enabled: true
    annotations: {note: here}
    storage: &data {persistentVolumeClaim: {resources: {requests: {storage: 7Gi}}}}
  replsets:
    - {name: shared-search, volumeSpec: *data}
    - {name: own-search, volumeSpec: *data, search: {annotations: {note: here}, storage: *data}}
  sharding:
    enabled: true
    configsvrReplSet:
      annotations: {note: here}
      volumeSpec: *data
      sidecarPVCs: &sidecar
        - spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
      sidecarVolumes: &scratch [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
      nonvoting: &member {enabled: true, size: 1, annotations: {note: here}, volumeSpec: *data}
      hidden: *member
    mongos: {annotations: {note: here}, sidecarPVCs: *sidecar, sidecarVolumes: *scratch}
---
apiVersion: psmdb.percona.com/v1
kind: PerconaServerMongoDBClusterSync
metadata: {name: sync}
spec: {annotations: {note: here}}
