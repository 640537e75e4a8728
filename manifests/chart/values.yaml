# The release's name is the name of every object. docs/install.md explains each value.

image:
  repository: doorward
  tag: '' # the chart's appVersion
  digest: '' # takes the place of the tag
  pullPolicy: IfNotPresent
  pullSecrets: [] # names

# The policy file. The replicas reload it, so a change needs no rollout.
# Its `catalog` and `targets` also decide which kinds doorward may read.
policy: {}

# open, guarded or closed. `doorward failure-mode` overrides it.
failureMode: guarded

# Kinds that own objects but are not targets, such as {group: tekton.dev, resource: taskruns}.
extraOwners: []

port: 9443 # 10250 for a private GKE cluster
adminPort: 8080
hostNetwork: false # for EKS with an overlay network; turns the debug routes off

networkPolicy:
  enabled: false
  webhookFrom: [] # NetworkPolicy peers; with none, every caller
  adminFrom: [] # with none, no caller but the node

certManager:
  enabled: false
  issuerRef: {} # with none, the chart adds a CA and its Issuer

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

prometheusRule:
  enabled: false
  labels: {}

# On every object, those that the server creates included.
commonLabels: {}

replicas: 2
resources:
  requests:
    cpu: 50m
    memory: 64Mi
  limits:
    memory: 256Mi
logLevel: info
extraArgs: []
podAnnotations: {}
priorityClassName: ''
nodeSelector: {}
tolerations: []
affinity: {}
