# Updates that take volumes out of use, and their harmless neighbours. They are model-labelled, after the operators' source.
# Each change is a JSON Patch in short: a pointer and its new value, where null removes. `from` is applied to the object first.
# A change `refuses` with an accept code, `warns`, or draws no word.
- object: &crunchy
    apiVersion: postgres-operator.crunchydata.com/v1beta1
    kind: PostgresCluster
    spec:
      instances:
        - {name: one, dataVolumeClaimSpec: &spec {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}, walVolumeClaimSpec: *spec}
        - {dataVolumeClaimSpec: *spec, tablespaceVolumes: [{name: big, dataVolumeClaimSpec: *spec}]}
      backups: {pgbackrest: {repos: [{name: repo1, volume: {volumeClaimSpec: *spec}}]}}
      userInterface: {pgAdmin: {dataVolumeClaimSpec: *spec}}
  changes:
    - {set: {/spec/instances/0/name: main}, refuses: 'are deleted, with their data: the PersistentVolumeClaims named db-one-*-pgdata; doorward''s trash would hold'}
    - {set: {/spec/instances/0: null}, refuses: 'instance set "01" is removed'}
    - {set: {/spec/instances/1/name: '01'}}
    - {set: {/spec/instances/1/tablespaceVolumes/0/name: large}, refuses: left behind}
    - {set: {/spec/instances/0/walVolumeClaimSpec: null}}
    - {set: {/spec/instances/0/replicas: 1}}
    - {set: {/spec/backups/pgbackrest/repos/0/volume: null}, refuses: named db-repo1}
    - {set: {/spec/userInterface: null}, refuses: are deleted}
- object:
    apiVersion: monitoring.coreos.com/v1
    kind: Prometheus
    spec: {shards: 2, storage: {volumeClaimTemplate: &template {spec: *spec}}, persistentVolumeClaimRetentionPolicy: &delete {whenDeleted: Delete}}
  changes:
    - {set: {/spec/serviceName: other}, refuses: all data would be lost}
    - {set: {/spec/serviceName: prometheus-operated, /spec/podManagementPolicy: Parallel}}
    - {set: {/spec/podManagementPolicy: OrderedReady, /spec/persistentVolumeClaimRetentionPolicy: null}, refuses: all data would be lost}
    - {from: &retain {/spec/persistentVolumeClaimRetentionPolicy: null}, set: {/spec/serviceName: other}, warns: Pods restart}
    - {set: {/spec/serviceName: other, /spec/paused: true}, warns: once it is no longer paused}
    - {set: {/spec/shards: null}, refuses: 'from 2 to 1, so the volumes are deleted, with their data: some of'}
    - {from: *retain, set: {/spec/shards: 1}, refuses: left behind}
    - {set: {/spec/shards: 1, /spec/storage: null}, refuses: all data would be lost}
    - {set: {/spec/shards: 3, /spec/replicas: 0}}
    - {set: {/spec/storage/disableMountSubPath: true}, warns: in another folder}
    - {set: {/spec/storage/disableMountSubPath: false}}
    - {from: *retain, set: {/spec/storage/volumeClaimTemplate/metadata: {name: other}}, refuses: 'new, empty volumes'}
    - {from: *retain, set: {/spec/storage/emptyDir: {}}, refuses: left behind}
- object: {apiVersion: monitoring.coreos.com/v1, kind: Alertmanager, spec: {storage: {volumeClaimTemplate: *template}, persistentVolumeClaimRetentionPolicy: *delete}}
  changes:
    - {set: {/spec/serviceName: other}, refuses: all data would be lost}
    - {set: {/spec/serviceName: alertmanager-operated}}
- object:
    apiVersion: opentelemetry.io/v1beta1
    kind: OpenTelemetryCollector
    spec: {volumeClaimTemplates: [&data {metadata: {name: data}, spec: *spec}], persistentVolumeClaimRetentionPolicy: *delete}
  changes:
    - {set: {/spec/serviceName: other}, refuses: all data would be lost}
    - {set: {/spec/serviceName: db-collector-headless}}
    - {set: {/spec/volumeClaimTemplates/-: {metadata: {name: more}, spec: *spec}}, refuses: all data would be lost}
    - {set: {/spec/podManagementPolicy: OrderedReady}, warns: stuck}
    - {set: {/spec/podManagementPolicy: OrderedReady, /spec/volumeClaimTemplates/0/metadata/name: other}, refuses: all data would be lost}
- object:
    apiVersion: clickhouse.altinity.com/v1
    kind: ClickHouseInstallation
    spec:
      defaults: {templates: {dataVolumeClaimTemplate: slow}}
      configuration: {clusters: [{name: main, layout: {shardsCount: 2}}, {name: side}]}
      templates: {volumeClaimTemplates: [{name: slow, spec: *spec}, {name: fast, spec: *spec}]}
  changes:
    - {set: {/spec/defaults/templates/dataVolumeClaimTemplate: fast}, refuses: '"slow" no longer get its volumes, so the volumes are deleted'}
    - {from: {/spec/templates/volumeClaimTemplates/0/reclaimPolicy: Retain}, set: {/spec/defaults: null}, refuses: left behind}
    - {set: {/spec/configuration/clusters/1/templates: {dataVolumeClaimTemplate: fast}}, refuses: some of}
    - {set: {/spec/configuration/clusters/-: {name: new, templates: {dataVolumeClaimTemplate: fast}}}}
    - {set: {/spec/defaults: null, /spec/configuration/clusters/0/templates: &slow {dataVolumeClaimTemplate: slow}, /spec/configuration/clusters/1/templates: *slow}}
    - {set: &mounted {/spec/defaults/templates: {podTemplate: pod}, /spec/templates/podTemplates: [{name: pod, spec: {containers: [{name: db, volumeMounts: [{name: slow, mountPath: /data}]}]}}]}}
    - {from: *mounted, set: {/spec/defaults/templates/podTemplate: other}, refuses: are deleted}
    - {set: {/spec/templates/volumeClaimTemplates/1: null}}
    - {set: {/spec/templates/volumeClaimTemplates/0: null}, refuses: are deleted}
    - {set: {/spec/configuration/clusters/1/name: other}, refuses: 'no longer has "side"'}
    - {from: &by-default {/spec/defaults/storageManagement: {reclaimPolicy: Retain}}, set: {/spec/configuration/clusters/1: null}, refuses: 'left behind: some of the PersistentVolumeClaims named slow-chi-db-*-0;'}
    - {from: {<<: *by-default, /spec/templates/volumeClaimTemplates/0/reclaimPolicy: Delete}, set: {/spec/configuration/clusters/1: null}, refuses: are deleted}
    - {from: {/spec/configuration: null}, set: {/spec/configuration: {clusters: [{name: main}]}}, refuses: 'no longer has "cluster"'}
    - {from: {/spec/configuration/clusters/0/layout: {replicas: [{shardsCount: 3}]}}, set: {/spec/configuration/clusters/0/layout/replicas/0/shardsCount: 2}, refuses: 'no longer has "2"'}
    - {set: &hosts {/spec/configuration/clusters/1/layout: {shards: [{replicas: [{name: a}, {name: b}]}]}}, refuses: 'replicas no longer has "0"'}
    - {from: *hosts, set: {/spec/configuration/clusters/1/layout: {replicasCount: 2}}, refuses: 'no longer has "a", "b"'}
    - {set: {/spec/configuration/clusters/1/layout: {shards: [{replicas: [{}, {}]}]}}}
    - {from: &borrowed {/spec/templates: null, /spec/useTemplates: [{name: base}]}, set: {/spec/configuration/clusters/1: null}, refuses: 'no longer has "side", so the volumes are deleted'}
    - {from: {/spec/templates: null}, set: {/spec/configuration/clusters/1: null}}
    - {from: *borrowed, set: {/spec/useTemplates: null}, warns: unless that template gives no claim}
    - {from: *borrowed, set: {/spec/useTemplates/-: {name: more}}}
    - {set: {/spec/configuration/clusters/0/layout/shardsCount: 1}, refuses: 'no longer has "1" in "main"'}
    - {set: {/spec/configuration/clusters/0/layout: {shards: [{name: a}, {name: b}]}}, refuses: 'no longer has "0", "1"'}
    - {set: {/spec/configuration/clusters/0/layout: {shards: [{}, &fast {templates: {dataVolumeClaimTemplate: fast}}]}}, refuses: some of}
    - {set: {/spec/configuration/clusters/0/layout: {shards: [{}, {}, *fast]}}}
    - {from: &spare {/spec/templates/podTemplates: [{name: short, generateName: 'db-{shard}'}, {name: plain}]}, set: {/spec/defaults/templates/podTemplate: short}, refuses: are deleted}
    - {from: *spare, set: {/spec/defaults/templates/podTemplate: plain, /spec/templates/podTemplates/0/generateName: other}}
    - {from: {<<: *spare, /spec/configuration: null, /spec/defaults/templates/podTemplate: short}, set: {/spec/templates/podTemplates/0/generateName: other}, refuses: are deleted}
    - {from: &listed {/spec/configuration/clusters/0/layout: {shards: [{name: '0'}, {}], replicas: [{name: a}, {name: b}]}}, set: {/spec/configuration/clusters/0/layout/shards/1: null}, refuses: are deleted}
    - {from: *listed, set: {/spec/configuration/clusters/0/layout: {shardsCount: 2, replicas: [{name: a}]}}}
    - {from: *listed, set: {/spec/configuration/clusters/0/layout/replicas/0/name: c}, refuses: 'no longer has "a"'}
    - {set: {/spec/configuration/clusters/0/layout: {shards: [{}, {}], replicasCount: 2}}}
- object:
    apiVersion: kafka.strimzi.io/v1
    kind: KafkaNodePool
    spec: {storage: {type: jbod, volumes: [{id: 0, type: persistent-claim, size: 10Gi}, {id: 1, type: persistent-claim, size: 10Gi, deleteClaim: true}]}}
  changes:
    - {set: {/spec/storage/volumes/1/id: 2}, refuses: 'are deleted, with their data: the PersistentVolumeClaims named data-1-*-db-*'}
    - {set: {/spec/storage/volumes/0: null}, refuses: left behind}
    - {set: {/spec/storage/volumes/-: {id: 2, type: persistent-claim, size: 10Gi}}}
    - {from: {/metadata/labels: {strimzi.io/cluster: a}}, set: {/metadata/labels/strimzi.io~1cluster: b}, refuses: 'changes from "a" to "b"'}
    - {set: {/metadata/labels: {strimzi.io/cluster: a}}}
    - {set: &single {/spec/storage: {type: persistent-claim, size: 10Gi}}, refuses: would ignore}
    - {from: {/spec/storage: {type: ephemeral}}, set: {/spec/storage: {type: jbod, volumes: [{id: 0, type: ephemeral}]}}, refuses: would ignore}
- object:
    apiVersion: operator.victoriametrics.com/v1beta1
    kind: VMCluster
    spec: {vmstorage: {storage: {volumeClaimTemplate: *template}, persistentVolumeClaimRetentionPolicy: *delete}}
  changes:
    - {set: {/spec/vmstorage: null}, refuses: 'spec.vmstorage is no longer set, so the volumes are deleted'}
    - {set: {/spec/vmstorage/storage: null}, refuses: left behind}
    - {set: {/spec/useLegacyNaming: true}, refuses: 'spec.useLegacyNaming is now true, so the data is left behind'}
    - {set: {/spec/useLegacyNaming: false, /spec/vmstorage/replicaCount: 1}}
- object:
    apiVersion: operator.victoriametrics.com/v1beta1
    kind: VMAgent
    spec: {statefulMode: true, statefulStorage: {volumeClaimTemplate: *template}, persistentVolumeClaimRetentionPolicy: *delete}
  changes:
    - {set: {/spec/statefulMode: false}, refuses: are deleted}
    - {set: {/spec/daemonSetMode: true}, refuses: are deleted}
    - {set: {/spec/shardCount: 2}, refuses: from unset to 2}
    - {from: {/spec/shardCount: 2}, set: {/spec/shardCount: 3}}
- object: {apiVersion: acid.zalan.do/v1, kind: postgresql, spec: {volume: {size: 10Gi}}}
  changes:
    - {set: {/spec/volume/size: 5Gi}, refuses: cannot shrink}
    - {set: {/spec/volume/subPath: live}, warns: in another folder}
- object:
    apiVersion: pxc.percona.com/v1
    kind: PerconaXtraDBCluster
    spec: {crVersion: 1.20.0, pxc: {volumeSpec: &volume {persistentVolumeClaim: *spec}}, proxysql: {enabled: true, volumeSpec: *volume}}
  changes:
    - {set: {/spec/pxc/volumeSpec/persistentVolumeClaim/resources/requests/storage: 5Gi}, refuses: cannot shrink}
    - {set: &grown {/spec/pxc/volumeSpec/persistentVolumeClaim/resources/requests/storage: 20Gi}, warns: set spec.storageScaling.enableVolumeScaling}
    - {from: {/spec/crVersion: 1.9.0}, set: *grown, warns: set spec.enableVolumeExpansion}
    - {set: {/spec/proxysql/enabled: false}, refuses: left behind}
    - {from: {/metadata/finalizers: [percona.com/delete-proxysql-pvc]}, set: {/spec/proxysql: null}, refuses: are deleted}
- object: {apiVersion: psmdb.percona.com/v1, kind: PerconaServerMongoDB, spec: {replsets: [{volumeSpec: *volume}]}}
  changes:
    - {set: {/spec/replsets/0/name: rs0}}
    - {set: {/spec/replsets/0/name: main}, warns: stuck}
- object: {apiVersion: minio.min.io/v2, kind: Tenant, spec: {pools: [{name: first, volumeClaimTemplate: *template}]}}
  changes:
    - {set: {/spec/pools/0/name: second}, refuses: left behind}
    - {set: {/spec/subPath: /live}, warns: in another folder}
- object: {apiVersion: opensearch.org/v1, kind: OpenSearchCluster, spec: {nodePools: [{component: hot, diskSize: 10Gi, persistence: {pvc: {}}}]}}
  changes:
    - {set: {/spec/nodePools/0/component: warm}, refuses: left behind}
    - {set: {/spec/nodePools/0/component: warm, /spec/confMgmt: {autoScaler: false}}}
    - {set: {/spec/nodePools/0: null, /spec/confMgmt: {smartScaler: false}}, refuses: left behind}
    - {set: &both {/spec/nodePools/0/persistence/emptyDir: {}}}
    - {from: *both, set: {/spec/nodePools/0/persistence/pvc: null}, refuses: left behind}
- object:
    apiVersion: redis.redis.opstreelabs.in/v1beta2
    kind: Redis
    metadata: {annotations: &recreate {redis.opstreelabs.in/recreate-statefulset: 'true'}}
    spec: {storage: {volumeClaimTemplate: *template}, kubernetesConfig: {persistentVolumeClaimRetentionPolicy: *delete}}
  changes:
    - {set: {/spec/storage/volumeClaimTemplate/spec/resources/requests/storage: 20Gi}, refuses: all data would be lost}
    - {set: {/metadata/annotations/note: new}, refuses: all data would be lost}
    - {set: {/metadata/labels: {doorward.dev/protect: 'true'}}, refuses: changes at doorward.dev/protect}
    - {from: &plain {/metadata/annotations: null}, set: {/metadata/annotations: *recreate}, refuses: all data would be lost}
    - {from: *plain, set: {/metadata/labels: {team: shop}}}
    - {from: {/metadata/annotations/redis.opstreelabs.in~1recreate-statefulset-strategy: orphan}, set: {/spec/storage: null}, refuses: left behind}
- object:
    apiVersion: apps.kruise.io/v1alpha1
    kind: UnitedDeployment
    spec: {template: {statefulSetTemplate: {spec: {volumeClaimTemplates: [*data]}}}, topology: {subsets: [{name: a}, {name: b}]}}
  changes:
    - {set: {/spec/topology/subsets/1: null}, refuses: left behind}
    - {set: {/spec/template: {deploymentTemplate: {}}}, refuses: left behind}
- object: {apiVersion: apps.kruise.io/v1beta1, kind: StatefulSet, spec: {replicas: 3, volumeClaimTemplates: [*data], persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}
  changes:
    - {set: {/spec/reserveOrdinals: ['1-2']}, refuses: 'go: data-db-1'}
    - {set: {/spec/reserveOrdinals: [1], /spec/replicas: 2}}
    - {set: {/spec/reserveOrdinals: [7]}}
- object: {apiVersion: scylla.scylladb.com/v1alpha1, kind: ScyllaDBDatacenter, spec: {racks: [{name: a, scyllaDB: {storage: {capacity: 10Gi}}}]}}
  changes:
    - {set: {/spec/datacenterName: other}, refuses: left behind}
    - {set: {/spec/datacenterName: db}}
- object:
    apiVersion: pool.kubevirt.io/v1beta1
    kind: VirtualMachinePool
    spec: {virtualMachineTemplate: {spec: {dataVolumeTemplates: [{metadata: {name: disk}, spec: {pvc: *spec, source: {blank: {}}}}]}}}
  changes:
    - {set: &source {/spec/virtualMachineTemplate/spec/dataVolumeTemplates/0/spec/source: {http: {url: other}}}, refuses: are deleted}
    - {from: &lazy {/spec/updateStrategy: {opportunistic: {}}}, set: *source}
    - {from: *lazy, set: {/spec/updateStrategy: null}, warns: are deleted}
- object:
    apiVersion: kubevirt.io/v1
    kind: VirtualMachine
    spec:
      dataVolumeTemplates: [{metadata: {name: disk}, spec: {pvc: *spec}}]
      template: {spec: {domain: {devices: {}}, volumes: [{name: root, dataVolume: {name: disk}}]}}
  changes:
    - {set: {/spec/template/spec/volumes/0/dataVolume/name: other}, warns: left behind}
    - {set: {/spec/template/spec/volumes: [{name: other, dataVolume: {name: other}}]}, warns: left behind}
    - {set: &tpm {/spec/template/spec/domain/devices/tpm: {persistent: true}}}
    - {from: *tpm, set: {/spec/template/spec/domain/devices/tpm: null}, warns: 'are deleted, with their data: the PersistentVolumeClaims named persistent-state-for-db-*'}
- object: {apiVersion: agent.k8s.elastic.co/v1alpha1, kind: Agent, spec: {statefulSet: {volumeClaimTemplates: [*data]}}}
  changes:
    - {set: {/spec: {daemonSet: {}}}, refuses: left behind}
- object:
    apiVersion: apps/v1
    kind: StatefulSet
    spec:
      replicas: 2
      selector: {matchLabels: {app: db}}
      template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db, volumeMounts: [{name: data, mountPath: /data}]}]}}
      volumeClaimTemplates: [*data]
      persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}
  changes:
    - {set: &start {/spec/ordinals: {start: 1}}, refuses: 'deletes the volumes of the Pods that go: data-db-0'}
    - {from: *retain, set: *start, warns: left behind}
    - {from: *start, set: {/spec/ordinals: null, /spec/replicas: 3}}
    - {set: {/spec/replicas: 1}}
- object: {apiVersion: elasticsearch.k8s.elastic.co/v1, kind: Elasticsearch, spec: {nodeSets: [{name: a}]}}
  changes:
    - {set: {/spec/nodeSets/0/name: b}}
    - {set: {/spec/nodeSets: [&scratch {name: b, podTemplate: {spec: {volumes: [{name: elasticsearch-data, emptyDir: {}}]}}}]}, refuses: no other has a claim}
    - {set: {/spec/nodeSets/-: *scratch}}
- object: {apiVersion: operator.victoriametrics.com/v1beta1, kind: VMSingle, spec: {storage: *spec}}
  changes:
    - {set: {/spec/storageDataPath: /other}, warns: in another folder}
- object: {apiVersion: k8s.mariadb.com/v1alpha1, kind: MariaDB, spec: {storage: {size: 10Gi}}}
  changes:
    - {set: &galera {/spec/galera: {enabled: true, config: {reuseStorageVolume: true}}}, warns: in another folder}
    - {from: *galera, set: {/spec/galera/enabled: false}, warns: in another folder}
    - {set: {/spec/galera: {enabled: true}}}
- object:
    apiVersion: rabbitmq.com/v1beta1
    kind: RabbitmqCluster
    spec: {override: {statefulSet: {spec: {volumeClaimTemplates: [{metadata: {name: persistence}, spec: *spec}, {metadata: {name: quorum}, spec: *spec}]}}}}
  changes:
    - {set: {/spec/override/statefulSet/spec/volumeClaimTemplates/0/spec/resources/requests/storage: 20Gi, /spec/override/statefulSet/spec/volumeClaimTemplates/1: null}, refuses: left behind}
    - {set: {/spec/override: null, /spec/persistence: {storage: 20Gi}}, warns: left behind}
