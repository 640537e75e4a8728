apiVersion: mongodbcommunity.mongodb.com/v1
kind: MongoDBCommunity
metadata: {name: documents}
spec:
  statefulSet:
    spec:
      volumeClaimTemplates:
        - metadata: {name: data-volume}
          spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
      template:
        metadata: {annotations: {note: here}}
        spec:
          containers: [{name: mongod}]
          volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *claim}}}]
