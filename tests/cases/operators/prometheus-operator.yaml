# An ephemeral volume in `storage` overrides the template beside it, so each kind has two objects.
apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: {name: persistent}
spec:
  podMetadata: {annotations: {note: here}}
  storage: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 7Gi}}}}}
  volumes:
    - name: scratch
      ephemeral:
        volumeClaimTemplate:
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: {name: ephemeral}
spec:
  storage:
    ephemeral:
      volumeClaimTemplate:
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: monitoring.coreos.com/v1alpha1
kind: PrometheusAgent
metadata: {name: persistent}
spec:
  podMetadata: {annotations: {note: here}}
  storage: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 7Gi}}}}}
  volumes:
    - name: scratch
      ephemeral:
        volumeClaimTemplate:
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: monitoring.coreos.com/v1alpha1
kind: PrometheusAgent
metadata: {name: ephemeral}
spec:
  storage:
    ephemeral:
      volumeClaimTemplate:
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: monitoring.coreos.com/v1
kind: Alertmanager
metadata: {name: persistent}
spec:
  podMetadata: {annotations: {note: here}}
  storage: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 7Gi}}}}}
  volumes:
    - name: scratch
      ephemeral:
        volumeClaimTemplate:
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: monitoring.coreos.com/v1
kind: Alertmanager
metadata: {name: ephemeral}
spec:
  storage:
    ephemeral:
      volumeClaimTemplate:
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: monitoring.coreos.com/v1
kind: ThanosRuler
metadata: {name: persistent}
spec:
  podMetadata: {annotations: {note: here}}
  storage: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 7Gi}}}}}
  volumes:
    - name: scratch
      ephemeral:
        volumeClaimTemplate:
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: monitoring.coreos.com/v1
kind: ThanosRuler
metadata: {name: ephemeral}
spec:
  storage:
    ephemeral:
      volumeClaimTemplate:
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
