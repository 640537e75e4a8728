name: CockroachDB
source: cockroachdb/cockroach-operator@f019f0eb00
targets:
  - group: crdb.cockroachlabs.com
    kind: CrdbCluster
    resource: crdbclusters
    versions: [v1alpha1]
    podAnnotations: [spec.additionalAnnotations]
    claimTemplates:
      - path: spec.dataStore.pvc
        shape: template
        extraFields: [source]
        ignoresName: true
        defaultName: datadir
        statefulSet: '{name}'
        onChange: {grow: expanded, shrink: stalls, class: stalls, add: stalls, remove: stalls}
        onDelete: {outcome: leftBehind}
