apiVersion: v1
kind: Namespace
metadata:
  name: doorward-system
  labels:
    app.kubernetes.io/name: doorward
    pod-security.kubernetes.io/enforce: restricted
