apiVersion: clickhouse.altinity.com/v1
kind: ClickHouseInstallation
metadata: {name: standalone}
spec:
  defaults: {templates: {podTemplate: main, dataVolumeClaimTemplate: data}}
  templates:
    volumeClaimTemplates:
      - name: data
        provisioner: Operator
        reclaimPolicy: Retain
        spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
    podTemplates:
      - name: main
        metadata: {annotations: {note: here}}
        spec:
          containers: [{name: clickhouse}]
          volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
---
apiVersion: clickhouse.altinity.com/v1
kind: ClickHouseInstallation
metadata: {name: templated}
spec:
  useTemplates: [{name: base}]
  templates:
    volumeClaimTemplates: [{name: data, spec: {resources: {requests: {storage: 7Gi}}}}]
---
apiVersion: clickhouse.altinity.com/v1
kind: ClickHouseInstallationTemplate
metadata: {name: base}
spec:
  defaults: {templates: {podTemplate: main, dataVolumeClaimTemplate: data}}
  templates:
    volumeClaimTemplates:
      - name: data
        provisioner: Operator
        reclaimPolicy: Retain
        spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
    podTemplates:
      - name: main
        metadata: {annotations: {note: here}}
        spec:
          containers: [{name: clickhouse}]
          volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
---
apiVersion: clickhouse-keeper.altinity.com/v1
kind: ClickHouseKeeperInstallation
metadata: {name: quorum}
spec:
  defaults: {templates: {podTemplate: main, dataVolumeClaimTemplate: data}}
  templates:
    volumeClaimTemplates:
      - name: data
        provisioner: Operator
        reclaimPolicy: Retain
        spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
    podTemplates:
      - name: main
        metadata: {annotations: {note: here}}
        spec:
          containers: [{name: clickhouse-keeper}]
          volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
