# a
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: "a", annotations: {doorward.dev/downward-node-labels: 'b,c'}}
spec:
  volumeClaimTemplates:
  - &claim
    metadata: {name: data, labels: {a: no, b: 0755}}
    spec: {resources: {requests: {storage: !!str 1GB}}}
  - <<: *claim
    spex: |
      text
...
name: {{ .Values.a }}
