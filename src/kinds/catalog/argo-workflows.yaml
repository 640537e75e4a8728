name: Argo Workflows
source: argoproj/argo-workflows@f016ad89eb
# Each run makes its own claims.
targets:
  - &workflow
    group: argoproj.io
    kind: Workflow
    resource: workflows
    versions: [v1alpha1]
    podMetadata: [spec.podMetadata, 'spec.templates[].metadata', spec.templateDefaults.metadata]
    volumeSources: ['spec.volumes[]', 'spec.templates[].volumes[]']
    placeholder: '{{'
    claimTemplates:
      - {path: spec.volumeClaimTemplates, changes: free}
  - {<<: *workflow, kind: WorkflowTemplate, resource: workflowtemplates}
  - {<<: *workflow, kind: ClusterWorkflowTemplate, resource: clusterworkflowtemplates, clusterScoped: true}
  - <<: *workflow
    kind: CronWorkflow
    resource: cronworkflows
    podMetadata: [spec.workflowSpec.podMetadata, 'spec.workflowSpec.templates[].metadata', spec.workflowSpec.templateDefaults.metadata]
    volumeSources: ['spec.workflowSpec.volumes[]', 'spec.workflowSpec.templates[].volumes[]']
    claimTemplates:
      - {path: spec.workflowSpec.volumeClaimTemplates, changes: free}
