apiVersion: v1
kind: Service
metadata:
  {{- include "doorward.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "doorward.selector" . | nindent 4 }}
  # By name, so that old and new Pods both serve while a port changes.
  ports:
    - name: https
      port: 443
      targetPort: https
    - name: admin
      port: 8080
      targetPort: admin
