apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "doorward.metadata" . | nindent 2 }}
---
# docs/rights.md explains each right.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name | quote }}
  labels:
    {{- include "doorward.labels" . | nindent 4 }}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ .Release.Name | quote }}]
    verbs: [get, list, watch, patch]
  # The trash changes a released volume's policy, and says so in the claim's namespace.
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  {{- $only := (.Values.policy | default dict).catalog }}
  {{- range $operator, $rights := .Files.Get "catalog.yaml" | fromYaml }}
  {{- if or (kindIs "invalid" $only) (eq $operator "kubernetes") (has $operator $only) }}
  {{- range $rights }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: [{{ join ", " .resources }}]
    verbs: [{{ join ", " .verbs }}]
  {{- end }}
  {{- end }}
  {{- end }}
  {{- range (.Values.policy | default dict).targets }}
  {{- include "doorward.readRule" (list . "get, list, watch") | nindent 2 }}
  {{- end }}
  {{- range ((.Values.policy | default dict).ownership | default dict).kinds }}
  {{- $name := splitn "." 2 . }}
  {{- include "doorward.readRule" (list (dict "resource" $name._0 "group" ($name._1 | default "")) "get") | nindent 2 }}
  {{- end }}
  {{- range .Values.extraOwners }}
  {{- include "doorward.readRule" (list . "get") | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "doorward.metadata" . | nindent 2 }}
rules:
  {{- if not .Values.certManager.enabled }}
  # With a name, create permits a server-side apply of that Secret and nothing else.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ .Release.Name }}-tls]
    verbs: [get, list, watch, patch, create]
  {{- end }}
  # The self-check is a dry run of creating a ConfigMap.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [services]
    resourceNames: [{{ .Release.Name | quote }}]
    verbs: [get]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list]
{{- range $role := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}Binding
metadata:
  name: {{ $.Release.Name | quote }}
  {{- if eq $role "Role" }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- end }}
  labels:
    {{- include "doorward.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $role }}
  name: {{ $.Release.Name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ $.Release.Name | quote }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
