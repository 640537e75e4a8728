name: Elastic Cloud on Kubernetes
source: elastic/cloud-on-k8s@7b93383d8
targets:
  - group: elasticsearch.k8s.elastic.co
    kind: Elasticsearch
    labelsReachPods: &labels {ifAnnotated: eck.k8s.alpha.elastic.co/propagate-labels}
    resource: elasticsearches
    versions: [v1, v1beta1]
    podTemplates: ['spec.nodeSets[].podTemplate']
    zoneAwareness: ['spec.nodeSets[].zoneAwareness']
    claimTemplates:
      - path: spec.nodeSets[].volumeClaimTemplates
        replicas: count
        setNoun: node set
        statefulSet: '{name}-es-{set}'
        mounts:
          podTemplate: podTemplate
          unlessClaim: elasticsearch-data
          data: {container: elasticsearch, path: /usr/share/elasticsearch/data, config: config, setting: path.data}
        migration: newSet
        onDelete: {outcome: deletes, unless: ['spec.volumeClaimDeletePolicy=DeleteOnScaledownOnly']}
        defaultClaim: {name: elasticsearch-data, size: 1Gi, podTemplate: podTemplate}
        autoscaler:
          group: autoscaling.k8s.elastic.co
          version: v1alpha1
          kind: ElasticsearchAutoscaler
          resource: elasticsearchautoscalers
          targetName: spec.elasticsearchRef.name
  - group: logstash.k8s.elastic.co
    kind: Logstash
    labelsReachPods: *labels
    resource: logstashes
    versions: [v1alpha1]
    podTemplates: [spec.podTemplate]
    claimTemplates:
      - path: spec.volumeClaimTemplates
        replicas: spec.count
        statefulSet: '{name}-ls'
        onDelete: {outcome: leftBehind}
        defaultClaim: {name: logstash-data, size: 1.5Gi, podTemplate: podTemplate, besideOthers: true}
  - group: agent.k8s.elastic.co
    kind: Agent
    labelsReachPods: *labels
    resource: agents
    versions: [v1alpha1]
    podTemplates: [spec.daemonSet.podTemplate, spec.deployment.podTemplate, spec.statefulSet.podTemplate]
    claimTemplates:
      - path: spec.statefulSet.volumeClaimTemplates
        changes: fixed
        replicas: spec.statefulSet.replicas
        otherFields: [{field: '!spec.statefulSet', outcome: leftBehind}]
        onDelete: {outcome: leftBehind}
  - group: kibana.k8s.elastic.co
    kind: Kibana
    labelsReachPods: *labels
    resource: kibanas
    versions: [v1, v1beta1]
    podTemplates: [spec.podTemplate]
  - group: beat.k8s.elastic.co
    kind: Beat
    labelsReachPods: *labels
    resource: beats
    versions: [v1beta1]
    podTemplates: [spec.daemonSet.podTemplate, spec.deployment.podTemplate]
  - group: apm.k8s.elastic.co
    kind: ApmServer
    labelsReachPods: *labels
    resource: apmservers
    versions: [v1, v1beta1]
    podTemplates: [spec.podTemplate]
  - group: enterprisesearch.k8s.elastic.co
    kind: EnterpriseSearch
    labelsReachPods: *labels
    resource: enterprisesearches
    versions: [v1, v1beta1]
    podTemplates: [spec.podTemplate]
  - group: maps.k8s.elastic.co
    kind: ElasticMapsServer
    labelsReachPods: *labels
    resource: elasticmapsservers
    versions: [v1alpha1]
    podTemplates: [spec.podTemplate]
  - group: packageregistry.k8s.elastic.co
    kind: PackageRegistry
    labelsReachPods: *labels
    resource: packageregistries
    versions: [v1alpha1]
    podTemplates: [spec.podTemplate]
