apiVersion: minio.min.io/v2
kind: Tenant
metadata: {name: objects}
spec:
  poolsMetadata: {annotations: {note: here}}
  kes: {annotations: {note: here}}
  pools:
    - name: main
      annotations: {note: here}
      volumeClaimTemplate:
        spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
  additionalVolumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
  sideCars:
    volumeClaimTemplates: [{metadata: {name: audit}, spec: *claim}]
    volumes: [{name: spool, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
