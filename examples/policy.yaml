# yaml-language-server: $schema=../docs/policy.schema.json
# The defaults, spelled out. Every key is optional.
apiVersion: doorward.dev/v1
kind: Policy
exempt: # kube-system and doorward's own namespace always are
  namespaces: []
  users: []
  groups: []
nodeLabels:
  action: deny # deny, warn or off
  exposed:
    - 'topology\.kubernetes\.io/.*'
    - 'failure-domain\.beta\.kubernetes\.io/.*'
volumeClaims:
  action: deny
  checkExpansion: true
  knownFields: []
mounts:
  action: deny
deletions:
  action: deny
ownership:
  action: deny
  secrets: false
  kinds: [] # such as ingresses.networking.k8s.io
  labels: # when given, replaces this map
    doorward.dev/created-by: {from: [owner, creator]}
    doorward.dev/managed-by: {from: [serviceAccount, owner]}
    doorward.dev/part-of: {from: [owner, namespace]}
trash: # a deleted claim's volume is held for as long as it had existed, within these bounds
  keep: 7d # 0s turns the trash off
  atLeast: 10m
  exceptClasses: []
  exceptNamespaces: []
# catalog: [eck, strimzi] # by default, every operator of docs/kinds.md
targets: []
