# The kinds that doorward covers without being told, in the format of a policy's `targets`.

- {group: '', kind: Pod, resource: pods, versions: [v1]}
- {group: '', kind: ReplicationController, resource: replicationcontrollers, versions: [v1], podTemplates: [spec.template]}
- {group: apps, kind: Deployment, resource: deployments, versions: [v1], podTemplates: [spec.template]}
- {group: apps, kind: ReplicaSet, resource: replicasets, versions: [v1], podTemplates: [spec.template]}
- {group: apps, kind: DaemonSet, resource: daemonsets, versions: [v1], podTemplates: [spec.template]}
- group: apps
  kind: StatefulSet
  resource: statefulsets
  versions: [v1]
  podTemplates: [spec.template]
  claimTemplates: [spec.volumeClaimTemplates]
  claims: {fixedSize: true}
- {group: batch, kind: Job, resource: jobs, versions: [v1], podTemplates: [spec.template]}
- group: batch
  kind: CronJob
  resource: cronjobs
  versions: [v1]
  podTemplates: [spec.jobTemplate.spec.template]
  podMetadata: [spec.jobTemplate.metadata]

# The Elastic operator
- group: elasticsearch.k8s.elastic.co
  kind: Elasticsearch
  resource: elasticsearches
  versions: [v1, v1beta1]
  podTemplates: ['spec.nodeSets[].podTemplate']
  claimTemplates: ['spec.nodeSets[].volumeClaimTemplates']
  zoneAwareness: ['spec.nodeSets[].zoneAwareness']
  claims:
    setNoun: node set
    statefulSet: '{name}-es-{set}'
    mounts: {podTemplate: podTemplate, unlessClaim: elasticsearch-data}
    migration: newSet
    defaultClaim: {name: elasticsearch-data, size: 1Gi, podTemplate: podTemplate}
    autoscaler:
      group: autoscaling.k8s.elastic.co
      version: v1alpha1
      kind: ElasticsearchAutoscaler
      resource: elasticsearchautoscalers
      targetName: spec.elasticsearchRef.name
- group: kibana.k8s.elastic.co
  kind: Kibana
  resource: kibanas
  versions: [v1, v1beta1]
  podTemplates: [spec.podTemplate]
- group: logstash.k8s.elastic.co
  kind: Logstash
  resource: logstashes
  versions: [v1alpha1]
  podTemplates: [spec.podTemplate]
  claimTemplates: [spec.volumeClaimTemplates]
  claims:
    statefulSet: '{name}-ls'
    defaultClaim: {name: logstash-data, size: 1.5Gi, podTemplate: podTemplate, besideOthers: true}
- group: agent.k8s.elastic.co
  kind: Agent
  resource: agents
  versions: [v1alpha1]
  podTemplates: [spec.daemonSet.podTemplate, spec.deployment.podTemplate, spec.statefulSet.podTemplate]
  claimTemplates: [spec.statefulSet.volumeClaimTemplates]
  claims: {fixedSize: true}
- group: beat.k8s.elastic.co
  kind: Beat
  resource: beats
  versions: [v1beta1]
  podTemplates: [spec.daemonSet.podTemplate, spec.deployment.podTemplate]
- group: apm.k8s.elastic.co
  kind: ApmServer
  resource: apmservers
  versions: [v1, v1beta1]
  podTemplates: [spec.podTemplate]
- group: enterprisesearch.k8s.elastic.co
  kind: EnterpriseSearch
  resource: enterprisesearches
  versions: [v1, v1beta1]
  podTemplates: [spec.podTemplate]
- group: maps.k8s.elastic.co
  kind: ElasticMapsServer
  resource: elasticmapsservers
  versions: [v1alpha1]
  podTemplates: [spec.podTemplate]
- group: packageregistry.k8s.elastic.co
  kind: PackageRegistry
  resource: packageregistries
  versions: [v1alpha1]
  podTemplates: [spec.podTemplate]

# prometheus-operator
- &prometheus
  group: monitoring.coreos.com
  kind: Prometheus
  resource: prometheuses
  versions: [v1]
  podMetadata: [spec.podMetadata]
  claimTemplates: [spec.storage.volumeClaimTemplate]
  claims: &recreated
    single: true
    operatorFills: [name, accessModes]
    recreatedOnChange: true
    overriddenBy: [emptyDir, ephemeral]
    retentionPolicy: spec.persistentVolumeClaimRetentionPolicy
    paused: spec.paused
    statefulSet: 'prometheus-{name}'
    defaultName: 'prometheus-{name}-db'
- <<: *prometheus
  kind: Alertmanager
  resource: alertmanagers
  claims: {<<: *recreated, statefulSet: 'alertmanager-{name}', defaultName: 'alertmanager-{name}-db'}
- <<: *prometheus
  kind: ThanosRuler
  resource: thanosrulers
  claims: {<<: *recreated, statefulSet: 'thanos-ruler-{name}', defaultName: 'thanos-ruler-{name}-data', retentionPolicy: null}
