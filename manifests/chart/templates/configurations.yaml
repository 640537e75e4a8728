{{- range $kind := list "MutatingWebhookConfiguration" "ValidatingWebhookConfiguration" }}
---
# Empty: the server fills it in. Replacing it would wipe the entries and the switch.
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $.Release.Name | quote }}
  labels:
    {{- include "doorward.labels" $ | nindent 4 }}
  annotations:
    argocd.argoproj.io/sync-options: Replace=false
    {{- if $.Values.certManager.enabled }}
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/{{ $.Release.Name }}
    {{- end }}
{{- end }}
