apiVersion: apps.kruise.io/v1beta1
kind: DaemonSet
metadata: {name: web}
spec:
  selector: {matchLabels: &labels {app: web}}
  template:
    metadata: {labels: *labels, annotations: {note: here}}
    spec:
      containers: [{name: app, image: app}]
      volumes:
        - name: scratch
          ephemeral:
            volumeClaimTemplate:
              spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: apps.kruise.io/v1beta1
kind: BroadcastJob
metadata: {name: once}
spec:
  template:
    metadata: {annotations: {note: here}}
    spec:
      restartPolicy: Never
      containers: [{name: app, image: app}]
      volumes:
        - name: scratch
          ephemeral:
            volumeClaimTemplate:
              spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: apps.kruise.io/v1beta1
kind: StatefulSet
metadata: {name: store}
spec:
  replicas: 1
  selector: {matchLabels: &labels {app: store}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
  template:
    metadata: {labels: *labels, annotations: {note: here}}
    spec:
      containers: [{name: app, image: app, volumeMounts: [{name: data, mountPath: /data}]}]
      volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
---
apiVersion: apps.kruise.io/v1beta1
kind: CloneSet
metadata: {name: cache}
spec:
  replicas: 1
  selector: {matchLabels: &labels {app: store}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
  template:
    metadata: {labels: *labels, annotations: {note: here}}
    spec:
      containers: [{name: app, image: app, volumeMounts: [{name: data, mountPath: /data}]}]
      volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
---
apiVersion: apps.kruise.io/v1beta1
kind: UnitedDeployment
metadata: {name: stateful-sets}
spec:
  template:
    statefulSetTemplate:
      spec:
        volumeClaimTemplates:
          - metadata: {name: data}
            spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
        template:
          metadata: {annotations: {note: here}}
          spec:
            containers: [{name: app, image: app, volumeMounts: [{name: data, mountPath: /data}]}]
            volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
---
apiVersion: apps.kruise.io/v1beta1
kind: UnitedDeployment
metadata: {name: advanced-stateful-sets}
spec:
  template:
    advancedStatefulSetTemplate:
      spec:
        volumeClaimTemplates:
          - metadata: {name: data}
            spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
        template:
          metadata: {annotations: {note: here}}
          spec:
            containers: [{name: app, image: app, volumeMounts: [{name: data, mountPath: /data}]}]
            volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
---
apiVersion: apps.kruise.io/v1beta1
kind: UnitedDeployment
metadata: {name: clone-sets}
spec:
  template:
    cloneSetTemplate:
      spec:
        volumeClaimTemplates:
          - metadata: {name: data}
            spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
        template:
          metadata: {annotations: {note: here}}
          spec:
            containers: [{name: app, image: app, volumeMounts: [{name: data, mountPath: /data}]}]
            volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
---
apiVersion: apps.kruise.io/v1beta1
kind: UnitedDeployment
metadata: {name: deployments}
spec:
  template:
    deploymentTemplate:
      spec:
        template:
          metadata: {annotations: {note: here}}
          spec:
            containers: [{name: app, image: app}]
            volumes:
              - name: scratch
                ephemeral:
                  volumeClaimTemplate:
                    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: apps.kruise.io/v1beta1
kind: AdvancedCronJob
metadata: {name: jobs}
spec:
  schedule: 0 3 * * *
  template:
    jobTemplate:
      spec:
        template:
          metadata: {annotations: {note: here}}
          spec:
            restartPolicy: Never
            containers: [{name: app, image: app}]
            volumes:
              - name: scratch
                ephemeral:
                  volumeClaimTemplate:
                    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: apps.kruise.io/v1beta1
kind: AdvancedCronJob
metadata: {name: broadcast-jobs}
spec:
  schedule: 0 3 * * *
  template:
    broadcastJobTemplate:
      spec:
        template:
          metadata: {annotations: {note: here}}
          spec:
            restartPolicy: Never
            containers: [{name: app, image: app}]
            volumes:
              - name: scratch
                ephemeral:
                  volumeClaimTemplate:
                    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
