# Rendered from manifests/chart by scripts/render-manifests. Do not edit.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "doorward"
  namespace: "doorward-system"
  labels:
    app.kubernetes.io/instance: doorward
    app.kubernetes.io/name: doorward
spec:
  maxUnavailable: 1
  # A broken replica must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: doorward
      app.kubernetes.io/instance: "doorward"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "doorward"
  namespace: "doorward-system"
  labels:
    app.kubernetes.io/instance: doorward
    app.kubernetes.io/name: doorward
---
# Empty: the server keeps its certificates in it.
apiVersion: v1
kind: Secret
metadata:
  name: doorward-tls
  namespace: "doorward-system"
  labels:
    app.kubernetes.io/instance: doorward
    app.kubernetes.io/name: doorward
  annotations:
    argocd.argoproj.io/sync-options: Replace=false
type: Opaque
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: doorward-policy
  namespace: "doorward-system"
  labels:
    app.kubernetes.io/instance: doorward
    app.kubernetes.io/name: doorward
data:
  policy.yaml: |
    apiVersion: doorward.dev/v1
    kind: Policy
---
# docs/rights.md explains each right.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "doorward"
  labels:
    app.kubernetes.io/instance: doorward
    app.kubernetes.io/name: doorward
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: ["doorward"]
    verbs: [get, list, watch, patch]
  # The trash changes a released volume's policy, and says so in the claim's namespace.
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: ["argoproj.io"]
    resources: [analysisruns, experiments, rollouts]
    verbs: [get, list, watch]
  - apiGroups: ["argoproj.io"]
    resources: [clusterworkflowtemplates, cronworkflows, workflows, workflowtemplates]
    verbs: [get, list, watch]
  - apiGroups: ["cassandra.datastax.com"]
    resources: [cassandradatacenters]
    verbs: [get, list, watch]
  - apiGroups: ["clickhouse-keeper.altinity.com"]
    resources: [clickhousekeeperinstallations]
    verbs: [get, list, watch]
  - apiGroups: ["clickhouse.altinity.com"]
    resources: [clickhouseinstallations, clickhouseinstallationtemplates]
    verbs: [get, list, watch]
  - apiGroups: ["postgresql.cnpg.io"]
    resources: [clusters, poolers]
    verbs: [get, list, watch]
  - apiGroups: ["crdb.cockroachlabs.com"]
    resources: [crdbclusters]
    verbs: [get, list, watch]
  - apiGroups: ["postgres-operator.crunchydata.com"]
    resources: [pgadmins, pgupgrades, postgresclusters]
    verbs: [get, list, watch]
  - apiGroups: ["agent.k8s.elastic.co"]
    resources: [agents]
    verbs: [get, list, watch]
  - apiGroups: ["apm.k8s.elastic.co"]
    resources: [apmservers]
    verbs: [get, list, watch]
  - apiGroups: ["autoscaling.k8s.elastic.co"]
    resources: [elasticsearchautoscalers]
    verbs: [list]
  - apiGroups: ["beat.k8s.elastic.co"]
    resources: [beats]
    verbs: [get, list, watch]
  - apiGroups: ["elasticsearch.k8s.elastic.co"]
    resources: [elasticsearches]
    verbs: [get, list, watch]
  - apiGroups: ["enterprisesearch.k8s.elastic.co"]
    resources: [enterprisesearches]
    verbs: [get, list, watch]
  - apiGroups: ["kibana.k8s.elastic.co"]
    resources: [kibanas]
    verbs: [get, list, watch]
  - apiGroups: ["logstash.k8s.elastic.co"]
    resources: [logstashes]
    verbs: [get, list, watch]
  - apiGroups: ["maps.k8s.elastic.co"]
    resources: [elasticmapsservers]
    verbs: [get, list, watch]
  - apiGroups: ["packageregistry.k8s.elastic.co"]
    resources: [packageregistries]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [namespaces, nodes, persistentvolumeclaims, pods, replicationcontrollers]
    verbs: [get, list, watch]
  - apiGroups: ["apps"]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [get, list, watch]
  - apiGroups: ["batch"]
    resources: [cronjobs, jobs]
    verbs: [get, list, watch]
  - apiGroups: ["storage.k8s.io"]
    resources: [storageclasses]
    verbs: [get, list, watch]
  - apiGroups: ["cdi.kubevirt.io"]
    resources: [datavolumes]
    verbs: [get, list, watch]
  - apiGroups: ["kubevirt.io"]
    resources: [virtualmachineinstancereplicasets, virtualmachineinstances, virtualmachines]
    verbs: [get, list, watch]
  - apiGroups: ["pool.kubevirt.io"]
    resources: [virtualmachinepools]
    verbs: [get, list, watch]
  - apiGroups: ["k8s.mariadb.com"]
    resources: [backups, mariadbs, maxscales, physicalbackups, restores, sqljobs]
    verbs: [get, list, watch]
  - apiGroups: ["minio.min.io"]
    resources: [tenants]
    verbs: [get, list, watch]
  - apiGroups: ["mongodbcommunity.mongodb.com"]
    resources: [mongodbcommunity]
    verbs: [get, list, watch]
  - apiGroups: ["apps.kruise.io"]
    resources: [advancedcronjobs, broadcastjobs, clonesets, daemonsets, statefulsets, uniteddeployments]
    verbs: [get, list, watch]
  - apiGroups: ["opensearch.opster.io"]
    resources: [opensearchclusters]
    verbs: [get, list, watch]
  - apiGroups: ["opensearch.org"]
    resources: [opensearchclusters]
    verbs: [get, list, watch]
  - apiGroups: ["opentelemetry.io"]
    resources: [instrumentations, opampbridges, opentelemetrycollectors, targetallocators]
    verbs: [get, list, watch]
  - apiGroups: ["redis.redis.opstreelabs.in"]
    resources: [redis, redisclusters, redisreplications, redissentinels]
    verbs: [get, list, watch]
  - apiGroups: ["psmdb.percona.com"]
    resources: [perconaservermongodbclustersyncs, perconaservermongodbs]
    verbs: [get, list, watch]
  - apiGroups: ["pxc.percona.com"]
    resources: [perconaxtradbclusterbackups, perconaxtradbclusterrestores, perconaxtradbclusters]
    verbs: [get, list, watch]
  - apiGroups: ["monitoring.coreos.com"]
    resources: [alertmanagers, prometheusagents, prometheuses, thanosrulers]
    verbs: [get, list, watch]
  - apiGroups: ["rabbitmq.com"]
    resources: [rabbitmqclusters]
    verbs: [get, list, watch]
  - apiGroups: ["scylla.scylladb.com"]
    resources: [scyllaclusters, scylladbclusters, scylladbdatacenters, scylladbmonitorings]
    verbs: [get, list, watch]
  - apiGroups: ["core.strimzi.io"]
    resources: [strimzipodsets]
    verbs: [get, list, watch]
  - apiGroups: ["kafka.strimzi.io"]
    resources: [kafkabridges, kafkaconnects, kafkamirrormaker2s, kafkanodepools, kafkas]
    verbs: [get, list, watch]
  - apiGroups: ["operator.victoriametrics.com"]
    resources: [vlagents, vlclusters, vldistributed, vlsingles, vmagents, vmalertmanagers, vmalerts, vmanomalies, vmauths, vmclusters, vmdistributed, vmsingles, vtclusters, vtsingles]
    verbs: [get, list, watch]
  - apiGroups: ["acid.zalan.do"]
    resources: [postgresqls]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "doorward"
  labels:
    app.kubernetes.io/instance: doorward
    app.kubernetes.io/name: doorward
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "doorward"
subjects:
  - kind: ServiceAccount
    name: "doorward"
    namespace: "doorward-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "doorward"
  namespace: "doorward-system"
  labels:
    app.kubernetes.io/instance: doorward
    app.kubernetes.io/name: doorward
rules:
  # With a name, create permits a server-side apply of that Secret and nothing else.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [doorward-tls]
    verbs: [get, list, watch, patch, create]
  # The self-check is a dry run of creating a ConfigMap.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [services]
    resourceNames: ["doorward"]
    verbs: [get]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "doorward"
  namespace: "doorward-system"
  labels:
    app.kubernetes.io/instance: doorward
    app.kubernetes.io/name: doorward
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "doorward"
subjects:
  - kind: ServiceAccount
    name: "doorward"
    namespace: "doorward-system"
---
apiVersion: v1
kind: Service
metadata:
  name: "doorward"
  namespace: "doorward-system"
  labels:
    app.kubernetes.io/instance: doorward
    app.kubernetes.io/name: doorward
spec:
  selector:
    app.kubernetes.io/name: doorward
    app.kubernetes.io/instance: "doorward"
  # By name, so that old and new Pods both serve while a port changes.
  ports:
    - name: https
      port: 443
      targetPort: https
    - name: admin
      port: 8080
      targetPort: admin
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "doorward"
  namespace: "doorward-system"
  labels:
    app.kubernetes.io/instance: doorward
    app.kubernetes.io/name: doorward
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: doorward
      app.kubernetes.io/instance: "doorward"
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      # No mesh: the API server is not part of it, and a sidecar's callers come from loopback.
      labels:
        app.kubernetes.io/instance: doorward
        app.kubernetes.io/name: doorward
        istio.io/dataplane-mode: none
        kuma.io/sidecar-injection: disabled
        sidecar.istio.io/inject: "false"
      annotations:
        consul.hashicorp.com/connect-inject: "false"
        linkerd.io/inject: disabled
    spec:
      serviceAccountName: "doorward"
      enableServiceLinks: false
      # A replica serves for 10 s after SIGTERM, then gives its last requests up to 10 s.
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: doorward
              app.kubernetes.io/instance: "doorward"
      # No runAsUser: the image has a numeric one, and OpenShift assigns its own.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: doorward
          image: "doorward:0.3.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --in-cluster
            - --name=doorward
            - --namespace=$(POD_NAMESPACE)
            - --listen=:9443
            - --admin-listen=:8080
            - --policy=/etc/doorward/policy/policy.yaml
            - --failure-mode=guarded
            - --log-level=info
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
              containerPort: 9443
            - name: admin
              containerPort: 8080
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
            limits:
              memory: 256Mi
            requests:
              cpu: 50m
              memory: 64Mi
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
      volumes:
        - name: policy
          configMap:
            name: doorward-policy
---
# Empty: the server fills it in. Replacing it would wipe the entries and the switch.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: "doorward"
  labels:
    app.kubernetes.io/instance: doorward
    app.kubernetes.io/name: doorward
  annotations:
    argocd.argoproj.io/sync-options: Replace=false
---
# Empty: the server fills it in. Replacing it would wipe the entries and the switch.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: "doorward"
  labels:
    app.kubernetes.io/instance: doorward
    app.kubernetes.io/name: doorward
  annotations:
    argocd.argoproj.io/sync-options: Replace=false
