apiVersion: acid.zalan.do/v1
kind: postgresql
metadata: {name: orders}
spec:
  podAnnotations: {note: here}
  volume: {size: 7Gi}
  additionalVolumes:
    - name: scratch
      mountPath: /scratch
      volumeSource:
        ephemeral:
          volumeClaimTemplate:
            spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
