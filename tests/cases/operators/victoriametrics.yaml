# The zones called `inherits` keep the sizes of zoneCommon in effect.
apiVersion: operator.victoriametrics.com/v1beta1
kind: VMCluster
metadata: {name: metrics}
spec:
  vmstorage:
    podMetadata: {annotations: {note: here}}
    storage: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 7Gi}}}}}
    claimTemplates:
      - metadata: {name: extra}
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
  vmselect:
    podMetadata: {annotations: {note: here}}
    storage: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 7Gi}}}}}
    claimTemplates: [{metadata: {name: extra}, spec: {resources: {requests: {storage: 7Gi}}}}]
  vminsert: &stateless {podMetadata: {annotations: {note: here}}}
  requestsLoadBalancer: {enabled: true, spec: *stateless}
---
apiVersion: operator.victoriametrics.com/v1
kind: VLCluster
metadata: {name: logs}
spec:
  vlstorage:
    podMetadata: {annotations: {note: here}}
    storage: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 7Gi}}}}}
    claimTemplates:
      - metadata: {name: extra}
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
  vlselect: &stateless {podMetadata: {annotations: {note: here}}}
  vlinsert: *stateless
  requestsLoadBalancer: {enabled: true, spec: *stateless}
---
apiVersion: operator.victoriametrics.com/v1
kind: VTCluster
metadata: {name: traces}
spec:
  storage:
    podMetadata: {annotations: {note: here}}
    storage: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 7Gi}}}}}
    claimTemplates:
      - metadata: {name: extra}
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
  select: &stateless {podMetadata: {annotations: {note: here}}}
  insert: *stateless
  requestsLoadBalancer: {enabled: true, spec: *stateless}
---
apiVersion: operator.victoriametrics.com/v1beta1
kind: VMAlert
metadata: {name: rules}
spec:
  podMetadata: {annotations: {note: here}}
  volumes:
    - name: scratch
      ephemeral:
        volumeClaimTemplate:
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: operator.victoriametrics.com/v1beta1
kind: VMAuth
metadata: {name: gateway}
spec:
  podMetadata: {annotations: {note: here}}
  volumes:
    - name: scratch
      ephemeral:
        volumeClaimTemplate:
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: operator.victoriametrics.com/v1beta1
kind: VMAlertmanager
metadata: {name: alerts}
spec:
  podMetadata: {annotations: {note: here}}
  storage: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 7Gi}}}}}
  claimTemplates:
    - metadata: {name: extra}
      spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
  volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
---
apiVersion: operator.victoriametrics.com/v1
kind: VMAnomaly
metadata: {name: outliers}
spec:
  podMetadata: {annotations: {note: here}}
  storage: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 7Gi}}}}}
  claimTemplates:
    - metadata: {name: extra}
      spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
  volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
---
apiVersion: operator.victoriametrics.com/v1beta1
kind: VMAgent
metadata: {name: scraper}
spec:
  statefulMode: true
  podMetadata: {annotations: {note: here}}
  statefulStorage: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 7Gi}}}}}
  claimTemplates:
    - metadata: {name: extra}
      spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
  volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
---
apiVersion: operator.victoriametrics.com/v1
kind: VLAgent
metadata: {name: shipper}
spec:
  podMetadata: {annotations: {note: here}}
  storage: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 7Gi}}}}}
  claimTemplates:
    - metadata: {name: extra}
      spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
  volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
---
apiVersion: operator.victoriametrics.com/v1beta1
kind: VMSingle
metadata: {name: metrics}
spec:
  podMetadata: {annotations: {note: here}}
  storage: {resources: {requests: {storage: 7Gi}}}
  volumes:
    - name: scratch
      ephemeral:
        volumeClaimTemplate:
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: operator.victoriametrics.com/v1
kind: VLSingle
metadata: {name: logs}
spec:
  podMetadata: {annotations: {note: here}}
  storage: {resources: {requests: {storage: 7Gi}}}
  volumes:
    - name: scratch
      ephemeral:
        volumeClaimTemplate:
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: operator.victoriametrics.com/v1
kind: VTSingle
metadata: {name: traces}
spec:
  podMetadata: {annotations: {note: here}}
  storage: {resources: {requests: {storage: 7Gi}}}
  volumes:
    - name: scratch
      ephemeral:
        volumeClaimTemplate:
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: operator.victoriametrics.com/v1alpha1
kind: VMDistributed
metadata: {name: clusters}
spec:
  zoneCommon:
    vmcluster: &cluster
      spec:
        vmstorage:
          storage: &storage {volumeClaimTemplate: {spec: {resources: {requests: {storage: 7Gi}}}}}
        vmselect: {storage: *storage}
    vmagent: &agent {spec: {statefulMode: true, statefulStorage: *storage}}
  zones: [{name: inherits}, {name: own, vmcluster: *cluster, vmagent: *agent}]
---
apiVersion: operator.victoriametrics.com/v1alpha1
kind: VMDistributed
metadata: {name: singles}
spec:
  backendType: VMSingle
  zoneCommon:
    vmsingle: &single {spec: {storage: {resources: {requests: {storage: 7Gi}}}}}
  zones: [{name: inherits}, {name: own, vmsingle: *single}]
---
apiVersion: operator.victoriametrics.com/v1alpha1
kind: VLDistributed
metadata: {name: clusters}
spec:
  zoneCommon:
    vlcluster: &cluster
      spec:
        vlstorage:
          storage: &storage {volumeClaimTemplate: {spec: {resources: {requests: {storage: 7Gi}}}}}
    vlagent: &agent {spec: {storage: *storage}}
  zones: [{name: inherits}, {name: own, vlcluster: *cluster, vlagent: *agent}]
---
apiVersion: operator.victoriametrics.com/v1alpha1
kind: VLDistributed
metadata: {name: singles}
spec:
  backendType: VLSingle
  zoneCommon:
    vlsingle: &single {spec: {storage: {resources: {requests: {storage: 7Gi}}}}}
  zones: [{name: inherits}, {name: own, vlsingle: *single}]
