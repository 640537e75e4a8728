exempt: {namespaces: [a], users: [b], groups: [c]}
nodeLabels: {action: warn, exposed: ['a\.io/.*', 'b/*']}
volumeClaims: {checkExpansion: false, knownFields: [spec.a]}
ownership:
  labels:
    a.io/b: {from: [owner, creator], value: c, required: true}
targets:
  - group: ''
    kind: Pod
    resource: pods
    claimTemplates: ['spec.containers[].name']
    claims: {statefulSet: '{name}-{set}', mounts: {podTemplate: a}}
