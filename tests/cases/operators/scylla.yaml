# The racks and datacenters called `inherits` keep the storage of the levels above them in effect.
apiVersion: scylla.scylladb.com/v1
kind: ScyllaCluster
metadata: {name: events}
spec:
  podMetadata: {annotations: {note: here}}
  datacenter:
    name: east
    racks:
      - name: main
        storage: {capacity: 7Gi}
        volumes:
          - name: scratch
            ephemeral:
              volumeClaimTemplate:
                spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: scylla.scylladb.com/v1alpha1
kind: ScyllaDBDatacenter
metadata: {name: east}
spec:
  metadata: {annotations: {note: here}}
  rackTemplate:
    scyllaDB:
      storage: {capacity: 7Gi}
      volumes:
        - name: scratch
          ephemeral:
            volumeClaimTemplate:
              spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
  racks:
    - name: inherits
    - name: own
      scyllaDB:
        storage: {capacity: 7Gi}
        volumes: [{name: spill, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
---
apiVersion: scylla.scylladb.com/v1alpha1
kind: ScyllaDBCluster
metadata: {name: by-datacenter}
spec:
  metadata: {annotations: {note: here}}
  datacenterTemplate:
    metadata: {annotations: {note: here}}
    scyllaDB: &database {storage: {capacity: 7Gi}}
    racks: &racks [{name: inherits}, {name: own, scyllaDB: *database}]
  datacenters:
    - name: inherits
    - {name: own, metadata: {annotations: {note: here}}, scyllaDB: *database, racks: *racks}
---
apiVersion: scylla.scylladb.com/v1alpha1
kind: ScyllaDBCluster
metadata: {name: by-rack-template}
spec:
  datacenterTemplate:
    rackTemplate: &rack {scyllaDB: {storage: {capacity: 7Gi}}}
    racks: [{name: inherits}]
  datacenters: [{name: inherits}, {name: own, rackTemplate: *rack}]
---
apiVersion: scylla.scylladb.com/v1alpha1
kind: ScyllaDBMonitoring
metadata: {name: metrics}
spec:
  components:
    prometheus:
      storage: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 7Gi}}}}}
