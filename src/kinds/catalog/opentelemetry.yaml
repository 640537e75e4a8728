name: OpenTelemetry
source: open-telemetry/opentelemetry-operator@be8944414a
targets:
  - group: opentelemetry.io
    kind: OpenTelemetryCollector
    labelsReachPods: &labels
      except: [app.kubernetes.io/part-of, app.kubernetes.io/managed-by, app.kubernetes.io/instance, app.kubernetes.io/component]
    resource: opentelemetrycollectors
    versions: [v1beta1, v1alpha1]
    podAnnotations: [spec.podAnnotations]
    volumeSources: ['spec.volumes[]']
    claimTemplates:
      - path: spec.volumeClaimTemplates
        changes: recreate
        replicas: spec.replicas
        retentionPolicy: spec.persistentVolumeClaimRetentionPolicy
        statefulSet: '{name}-collector'
        paused: spec.managementState=unmanaged
        # It compares these fields itself, and not podManagementPolicy.
        otherFields:
          - {field: spec.serviceName, default: '{name}-collector-headless', outcome: recreates}
          - {field: spec.podManagementPolicy, default: Parallel, outcome: stalls}
        onDelete: {outcome: leftBehind}
  - group: opentelemetry.io
    kind: Instrumentation
    resource: instrumentations
    versions: [v1alpha1]
    claimTemplates:
      - &agent {path: spec.java.volumeClaimTemplate, shape: template, operatorFills: [name], changes: free}
      - {<<: *agent, path: spec.nodejs.volumeClaimTemplate}
      - {<<: *agent, path: spec.python.volumeClaimTemplate}
      - {<<: *agent, path: spec.dotnet.volumeClaimTemplate}
      - {<<: *agent, path: spec.apacheHttpd.volumeClaimTemplate}
  - {group: opentelemetry.io, kind: TargetAllocator, resource: targetallocators, versions: [v1alpha1], labelsReachPods: *labels, podAnnotations: [spec.podAnnotations]}
  - {group: opentelemetry.io, kind: OpAMPBridge, resource: opampbridges, versions: [v1alpha1], labelsReachPods: *labels, podAnnotations: [spec.podAnnotations]}
