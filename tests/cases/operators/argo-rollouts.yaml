apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: canary}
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
  strategy:
    canary:
      canaryMetadata: {annotations: {note: here}}
      stableMetadata: {annotations: {note: here}}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: blue-green}
spec:
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  strategy:
    blueGreen:
      activeService: web
      activeMetadata: {annotations: {note: here}}
      previewMetadata: {annotations: {note: here}}
---
apiVersion: argoproj.io/v1alpha1
kind: Experiment
metadata: {name: trial}
spec:
  templates:
    - name: candidate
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
apiVersion: argoproj.io/v1alpha1
kind: AnalysisRun
metadata: {name: probe}
spec:
  metrics: []
