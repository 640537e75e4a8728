{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "doorward.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "doorward.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: https
      {{- with .Values.networkPolicy.webhookFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- with .Values.networkPolicy.adminFrom }}
    - ports:
        - port: admin
      from:
        {{- toYaml . | nindent 8 }}
    {{- end }}
{{- end }}
