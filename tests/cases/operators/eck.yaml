apiVersion: elasticsearch.k8s.elastic.co/v1
kind: Elasticsearch
metadata: {name: search}
spec:
  nodeSets:
    - name: main
      count: 1
      volumeClaimTemplates:
        - metadata: {name: elasticsearch-data}
          spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
      podTemplate:
        metadata: {annotations: {note: here}}
        spec:
          containers:
            - name: elasticsearch
              volumeMounts: [{name: elasticsearch-data, mountPath: /usr/share/elasticsearch/data}]
          volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
---
apiVersion: logstash.k8s.elastic.co/v1alpha1
kind: Logstash
metadata: {name: pipeline}
spec:
  count: 1
  volumeClaimTemplates:
    - metadata: {name: logstash-data}
      spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
  podTemplate:
    metadata: {annotations: {note: here}}
    spec:
      containers: [{name: logstash}]
      volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
---
apiVersion: agent.k8s.elastic.co/v1alpha1
kind: Agent
metadata: {name: daemon-set}
spec:
  daemonSet:
    podTemplate:
      metadata: {annotations: {note: here}}
      spec:
        containers: [{name: agent}]
        volumes:
          - name: scratch
            ephemeral:
              volumeClaimTemplate:
                spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: agent.k8s.elastic.co/v1alpha1
kind: Agent
metadata: {name: deployment}
spec:
  deployment:
    podTemplate:
      metadata: {annotations: {note: here}}
      spec:
        containers: [{name: agent}]
        volumes:
          - name: scratch
            ephemeral:
              volumeClaimTemplate:
                spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: agent.k8s.elastic.co/v1alpha1
kind: Agent
metadata: {name: stateful-set}
spec:
  statefulSet:
    replicas: 1
    volumeClaimTemplates:
      - metadata: {name: data}
        spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
    podTemplate:
      metadata: {annotations: {note: here}}
      spec:
        containers:
          - name: agent
            volumeMounts: [{name: data, mountPath: /data}]
        volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
---
apiVersion: kibana.k8s.elastic.co/v1
kind: Kibana
metadata: {name: console}
spec:
  podTemplate:
    metadata: {annotations: {note: here}}
    spec:
      containers: [{name: kibana}]
      volumes:
        - name: scratch
          ephemeral:
            volumeClaimTemplate:
              spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: beat.k8s.elastic.co/v1beta1
kind: Beat
metadata: {name: daemon-set}
spec:
  type: filebeat
  daemonSet:
    podTemplate:
      metadata: {annotations: {note: here}}
      spec:
        containers: [{name: filebeat}]
        volumes:
          - name: scratch
            ephemeral:
              volumeClaimTemplate:
                spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: beat.k8s.elastic.co/v1beta1
kind: Beat
metadata: {name: deployment}
spec:
  type: heartbeat
  deployment:
    podTemplate:
      metadata: {annotations: {note: here}}
      spec:
        containers: [{name: heartbeat}]
        volumes:
          - name: scratch
            ephemeral:
              volumeClaimTemplate:
                spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: apm.k8s.elastic.co/v1
kind: ApmServer
metadata: {name: traces}
spec:
  podTemplate:
    metadata: {annotations: {note: here}}
    spec:
      containers: [{name: apm-server}]
      volumes:
        - name: scratch
          ephemeral:
            volumeClaimTemplate:
              spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: enterprisesearch.k8s.elastic.co/v1
kind: EnterpriseSearch
metadata: {name: portal}
spec:
  podTemplate:
    metadata: {annotations: {note: here}}
    spec:
      containers: [{name: enterprise-search}]
      volumes:
        - name: scratch
          ephemeral:
            volumeClaimTemplate:
              spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: maps.k8s.elastic.co/v1alpha1
kind: ElasticMapsServer
metadata: {name: tiles}
spec:
  podTemplate:
    metadata: {annotations: {note: here}}
    spec:
      containers: [{name: maps}]
      volumes:
        - name: scratch
          ephemeral:
            volumeClaimTemplate:
              spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: packageregistry.k8s.elastic.co/v1alpha1
kind: PackageRegistry
metadata: {name: packages}
spec:
  podTemplate:
    metadata: {annotations: {note: here}}
    spec:
      containers: [{name: package-registry}]
      volumes:
        - name: scratch
          ephemeral:
            volumeClaimTemplate:
              spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
