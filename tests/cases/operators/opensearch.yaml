apiVersion: opensearch.org/v1
kind: OpenSearchCluster
metadata: {name: search}
spec:
  nodePools: [{component: main, diskSize: 7Gi, annotations: {note: here}}]
  bootstrap: {diskSize: 7Gi, annotations: {note: here}}
  dashboards: {enable: true, annotations: {note: here}}
---
apiVersion: opensearch.opster.io/v1
kind: OpenSearchCluster
metadata: {name: old-group}
spec:
  nodePools: [{component: main, diskSize: 7Gi, annotations: {note: here}}]
  bootstrap: {diskSize: 7Gi, annotations: {note: here}}
  dashboards: {enable: true, annotations: {note: here}}
