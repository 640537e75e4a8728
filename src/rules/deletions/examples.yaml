policy: {}
idle: {deletions: {action: 'off'}}
examples:
  - name: a claim that has a volume
    operation: DELETE
    object:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data-orders-1}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: disk}
    warns: deletes the PersistentVolumeClaim data-orders-1 (1Gi)

  - name: a claim that has none
    operation: DELETE
    object:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: pending}
      spec: &spec {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}

  - name: fewer replicas, whose claims are deleted
    old: &orders
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: orders}
      spec: &two
        replicas: 2
        selector: {matchLabels: {app: orders}}
        template:
          metadata: {labels: {app: orders}}
          spec: {containers: [{name: app, image: app, volumeMounts: [{name: data, mountPath: /data}]}]}
        volumeClaimTemplates: [{metadata: {name: data}, spec: *spec}]
        persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}
    object: {<<: *orders, spec: {<<: *two, replicas: 1}}
    warns: going from 2 to 1 replicas deletes the PersistentVolumeClaim data-orders-1

  - name: a protected object without storage
    operation: DELETE
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: precious, labels: {doorward.dev/protect: 'true'}}
      spec: {containers: [{name: app, image: app}]}
    refuses: metadata.labels[doorward.dev/protect]
