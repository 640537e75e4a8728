{{- define "doorward.selector" -}}
app.kubernetes.io/name: doorward
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the root and a map of further labels. The selector's labels always win. */}}
{{- define "doorward.labelsWith" -}}
{{- $root := first . -}}
{{- merge (include "doorward.selector" $root | fromYaml) (last . | default dict) ($root.Values.commonLabels | default dict) | toYaml -}}
{{- end }}

{{- define "doorward.labels" -}}
{{- include "doorward.labelsWith" (list . dict) -}}
{{- end }}

{{/* The metadata of a namespaced object that is named after the release. */}}
{{- define "doorward.metadata" -}}
name: {{ .Release.Name | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "doorward.labels" . | nindent 2 }}
{{- end }}

{{- define "doorward.image" -}}
{{- with .Values.image -}}
{{- if .digest -}}
{{ .repository }}@{{ .digest }}
{{- else -}}
{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}
{{- end -}}
{{- end -}}
{{- end }}

{{/* One RBAC rule for a target or an owner: takes it and the verbs. */}}
{{- define "doorward.readRule" -}}
{{- $kind := first . -}}
{{- if or (contains "*" (print $kind.group $kind.resource)) (contains "/" $kind.resource) (and (not $kind.group) (eq $kind.resource "secrets")) -}}
{{- fail (printf "the chart grants no right to read Secrets, subresources or wildcards: group %q, resource %q" $kind.group $kind.resource) -}}
{{- end -}}
- apiGroups: [{{ $kind.group | quote }}]
  resources: [{{ $kind.resource | quote }}]
  verbs: [{{ last . }}]
{{- end }}
