{{- if not .Values.certManager.enabled }}
# Empty: the server keeps its certificates in it.
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-tls
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "doorward.labels" . | nindent 4 }}
  annotations:
    argocd.argoproj.io/sync-options: Replace=false
type: Opaque
{{- end }}
