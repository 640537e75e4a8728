apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata: {name: gateway}
spec:
  mode: statefulset
  podAnnotations: {note: here}
  volumeClaimTemplates:
    - metadata: {name: queue}
      spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
  volumeMounts: [{name: queue, mountPath: /queue}]
  volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
---
apiVersion: opentelemetry.io/v1alpha1
kind: Instrumentation
metadata: {name: agents}
spec:
  java: &agent
    volumeClaimTemplate:
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
  nodejs: *agent
  python: *agent
  dotnet: *agent
  apacheHttpd: *agent
---
apiVersion: opentelemetry.io/v1alpha1
kind: TargetAllocator
metadata: {name: targets}
spec:
  podAnnotations: {note: here}
---
apiVersion: opentelemetry.io/v1alpha1
kind: OpAMPBridge
metadata: {name: bridge}
spec:
  podAnnotations: {note: here}
