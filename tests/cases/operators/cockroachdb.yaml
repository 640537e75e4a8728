apiVersion: crdb.cockroachlabs.com/v1alpha1
kind: CrdbCluster
metadata: {name: ledger}
spec:
  additionalAnnotations: {note: here}
  dataStore:
    pvc:
      source: {claimName: ''}
      spec: {accessModes: [ReadWriteOnce], volumeMode: Filesystem, resources: {requests: {storage: 7Gi}}}
