apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "doorward.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # A broken replica must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "doorward.selector" . | nindent 6 }}
