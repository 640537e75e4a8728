# Every key of doorward.dev/v1 as it was first released.
apiVersion: doorward.dev/v1
kind: Policy
exempt:
  namespaces: [sandbox]
  users: ['system:serviceaccount:velero:velero']
  groups: [break-glass]
nodeLabels:
  action: warn
  exposed: ['topology\.kubernetes\.io/.*', 'example\.com/rack']
volumeClaims:
  action: deny
  checkExpansion: false
  knownFields: [spec.someNewField]
ownership:
  secrets: true
  labels:
    doorward.dev/created-by: {from: [owner, creator]}
    example.com/team: {from: [serviceAccount, namespace], value: unassigned, required: true}
targets:
  - group: example.com
    kind: Database
    resource: databases
    versions: [v1]
    podTemplates: ['spec.shards[].podTemplate']
    podMetadata: [spec.podMetadata]
    zoneAwareness: [spec.zones]
    claimTemplates: ['spec.shards[].claims']
    claims:
      fixedSize: true
      statefulSet: '{name}-{set}'
      setNoun: shard
      mounts: {podTemplate: podTemplate, unlessClaim: data}
  - group: example.com
    kind: Cache
    resource: caches
    claimTemplates: [spec.claim]
    claims: {single: true, operatorFills: [name, accessModes], recreatedOnChange: true}
  - {group: monitoring.coreos.com, kind: Prometheus, resource: prometheuses, claimTemplates: [spec.spare]}
