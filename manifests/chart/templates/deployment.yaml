{{- if eq (int .Values.port) (int .Values.adminPort) }}
{{- fail "port and adminPort must differ" }}
{{- end }}
{{- if and .Values.hostNetwork (has 10250 (list (int .Values.port) (int .Values.adminPort))) }}
{{- fail "with hostNetwork the kubelet holds port 10250; choose another" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "doorward.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "doorward.selector" . | nindent 6 }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      {{- if .Values.hostNetwork }}
      # A new Pod may need the ports of the one that it replaces.
      maxSurge: 0
      maxUnavailable: 1
      {{- else }}
      maxSurge: 1
      maxUnavailable: 0
      {{- end }}
  template:
    metadata:
      # No mesh: the API server is not part of it, and a sidecar's callers come from loopback.
      labels:
        {{- $noSidecar := dict "sidecar.istio.io/inject" "false" "istio.io/dataplane-mode" "none" "kuma.io/sidecar-injection" "disabled" }}
        {{- include "doorward.labelsWith" (list . $noSidecar) | nindent 8 }}
      annotations:
        {{- $noProxy := dict "linkerd.io/inject" "disabled" "consul.hashicorp.com/connect-inject" "false" }}
        {{- merge $noProxy (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ .Release.Name | quote }}
      enableServiceLinks: false
      # A replica serves for 10 s after SIGTERM, then gives its last requests up to 10 s.
      terminationGracePeriodSeconds: 30
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $key := list "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{ $key }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "doorward.selector" . | nindent 14 }}
      # No runAsUser: the image has a numeric one, and OpenShift assigns its own.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: doorward
          image: {{ include "doorward.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --in-cluster
            - --name={{ .Release.Name }}
            - --namespace=$(POD_NAMESPACE)
            - --listen=:{{ .Values.port }}
            - --admin-listen=:{{ .Values.adminPort }}
            - --policy=/etc/doorward/policy/policy.yaml
            - --failure-mode={{ .Values.failureMode }}
            - --log-level={{ .Values.logLevel }}
            {{- with .Values.commonLabels }}
            {{- $pairs := list }}
            {{- range $key, $value := . }}
            {{- $pairs = append $pairs (printf "%s=%s" $key $value) }}
            {{- end }}
            - --object-labels={{ join "," $pairs }}
            {{- end }}
            {{- if .Values.hostNetwork }}
            - --no-debug-routes
            {{- end }}
            {{- if .Values.certManager.enabled }}
            - --external-certs
            - --cert-dir=/etc/doorward/tls
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          # A fieldRef is atomic: without its default apiVersion, server-side appliers conflict.
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.name
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.namespace
          ports:
            - name: https
              containerPort: {{ .Values.port }}
            - name: admin
              containerPort: {{ .Values.adminPort }}
          # A replica waits for an absent API server before it answers.
          startupProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 3
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          resources:
            {{- .Values.resources | default dict | toYaml | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          # Whole folders, since the kubelet does not update a subPath.
          volumeMounts:
            - name: policy
              mountPath: /etc/doorward/policy
              readOnly: true
            {{- if .Values.certManager.enabled }}
            - name: tls
              mountPath: /etc/doorward/tls
              readOnly: true
            {{- end }}
      volumes:
        - name: policy
          configMap:
            name: {{ .Release.Name }}-policy
        {{- if .Values.certManager.enabled }}
        - name: tls
          secret:
            secretName: {{ .Release.Name }}-tls
            optional: true
        {{- end }}
