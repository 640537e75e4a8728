name: Argo Rollouts
source: argoproj/argo-rollouts@9f8d111d8f
targets:
  - group: argoproj.io
    kind: Rollout
    resource: rollouts
    versions: [v1alpha1]
    podTemplates: [spec.template]
    podMetadata:
      - spec.strategy.canary.canaryMetadata
      - spec.strategy.canary.stableMetadata
      - spec.strategy.blueGreen.activeMetadata
      - spec.strategy.blueGreen.previewMetadata
  - {group: argoproj.io, kind: Experiment, resource: experiments, versions: [v1alpha1], podTemplates: ['spec.templates[].template']}
  - {group: argoproj.io, kind: AnalysisRun, resource: analysisruns, versions: [v1alpha1]}
