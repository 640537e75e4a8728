apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-policy
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "doorward.labels" . | nindent 4 }}
data:
  policy.yaml: |
    {{- $header := dict "apiVersion" "doorward.dev/v1" "kind" "Policy" }}
    {{- merge (deepCopy (.Values.policy | default dict)) $header | toYaml | nindent 4 }}
