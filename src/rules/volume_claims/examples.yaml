policy: {}
idle: {volumeClaims: {action: 'off'}}
examples:
  - name: a size in thousandths of a byte
    object:
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: ledger}
      spec:
        selector: {matchLabels: {app: ledger}}
        template:
          metadata: {labels: {app: ledger}}
          spec: {containers: [{name: app, image: app, volumeMounts: [{name: data, mountPath: /data}]}]}
        volumeClaimTemplates:
          - metadata: {name: data}
            spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 500m}}}
    refuses: spec.volumeClaimTemplates[0].spec.resources.requests.storage

  - name: a claim that no container mounts
    object:
      apiVersion: elasticsearch.k8s.elastic.co/v1
      kind: Elasticsearch
      metadata: {name: search}
      spec:
        nodeSets:
          - name: hot
            podTemplate: {spec: {containers: [{volumeMounts: [{name: data}]}]}}
            volumeClaimTemplates:
              - {metadata: {name: data}, spec: &sound {accessModes: [ReadWriteOnce], resources: {requests: {storage: 5Gi}}}}
              - {metadata: {name: spare}, spec: *sound}
    refuses: spec.nodeSets[0].volumeClaimTemplates[1].metadata.name

  - name: an update that takes away the last claim
    old:
      apiVersion: logstash.k8s.elastic.co/v1alpha1
      kind: Logstash
      metadata: {name: logs}
      spec: {volumeClaimTemplates: [{metadata: {name: queue}, spec: *sound}]}
    object: {apiVersion: logstash.k8s.elastic.co/v1alpha1, kind: Logstash, metadata: {name: logs}, spec: {}}
    refuses: spec.volumeClaimTemplates

  - name: growth that restarts the Pods
    old: &prometheus
      apiVersion: monitoring.coreos.com/v1
      kind: Prometheus
      metadata: {name: main}
      spec: {storage: {volumeClaimTemplate: {spec: *sound}}}
    object:
      <<: *prometheus
      spec: {storage: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 9Gi}}}}}}
    warns: all its Pods restart

  - name: a sound claim
    object: {<<: *prometheus, metadata: {name: sound}}

  - name: a claim of a StatefulSet that nothing mounts
    object:
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: idle}
      spec:
        selector: {matchLabels: {app: idle}}
        template: &idle {metadata: {labels: {app: idle}}, spec: {containers: [{name: app, image: app}]}}
        volumeClaimTemplates: [{metadata: {name: data}, spec: *sound}]
    warns: its volume stays empty

  - name: claims that the API server dropped from a Deployment
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: idle
        annotations:
          kubectl.kubernetes.io/last-applied-configuration: '{"spec": {"volumeClaimTemplates": [{"metadata": {"name": "data"}}]}}'
      spec: {selector: {matchLabels: {app: idle}}, template: *idle}
    refuses: spec.volumeClaimTemplates

  - name: claims in a pod template that has no schema
    object:
      apiVersion: elasticsearch.k8s.elastic.co/v1
      kind: Elasticsearch
      metadata: {name: indented}
      spec: {nodeSets: [{name: hot, podTemplate: {spec: {volumeClaimTemplates: [{spec: *sound}]}}}]}
    refuses: spec.nodeSets[0].podTemplate.spec.volumeClaimTemplates
