apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: build}
spec:
  entrypoint: main
  podMetadata: {annotations: {note: here}}
  templateDefaults: {metadata: {annotations: {note: here}}}
  volumeClaimTemplates:
    - metadata: {name: work}
      spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
  volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
  templates:
    - name: main
      metadata: {annotations: {note: here}}
      container: {image: app}
      volumes: [{name: spill, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
---
apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata: {name: build}
spec:
  entrypoint: main
  podMetadata: {annotations: {note: here}}
  templateDefaults: {metadata: {annotations: {note: here}}}
  volumeClaimTemplates:
    - metadata: {name: work}
      spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
  volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
  templates:
    - name: main
      metadata: {annotations: {note: here}}
      container: {image: app}
      volumes: [{name: spill, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
---
apiVersion: argoproj.io/v1alpha1
kind: ClusterWorkflowTemplate
metadata: {name: build}
spec:
  entrypoint: main
  podMetadata: {annotations: {note: here}}
  templateDefaults: {metadata: {annotations: {note: here}}}
  volumeClaimTemplates:
    - metadata: {name: work}
      spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
  volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
  templates:
    - name: main
      metadata: {annotations: {note: here}}
      container: {image: app}
      volumes: [{name: spill, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
---
apiVersion: argoproj.io/v1alpha1
kind: CronWorkflow
metadata: {name: nightly}
spec:
  schedules: ['0 3 * * *']
  workflowSpec:
    entrypoint: main
    podMetadata: {annotations: {note: here}}
    templateDefaults: {metadata: {annotations: {note: here}}}
    volumeClaimTemplates:
      - metadata: {name: work}
        spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
    volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
    templates:
      - name: main
        metadata: {annotations: {note: here}}
        container: {image: app}
        volumes: [{name: spill, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
