apiVersion: cassandra.datastax.com/v1beta1
kind: CassandraDatacenter
metadata: {name: east}
spec:
  additionalAnnotations: {note: here}
  storageConfig:
    cassandraDataVolumeClaimSpec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
    additionalVolumes:
      - {name: logs, mountPath: /logs, pvcSpec: *claim}
      - {name: spill, mountPath: /spill, volumeSource: {ephemeral: {volumeClaimTemplate: {spec: *claim}}}}
  podTemplateSpec:
    metadata: {annotations: {note: here}}
    spec:
      containers: [{name: cassandra}]
      volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
