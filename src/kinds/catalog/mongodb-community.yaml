name: MongoDB Community
source: mongodb/mongodb-kubernetes-operator@f6a53c9612
targets:
  - group: mongodbcommunity.mongodb.com
    kind: MongoDBCommunity
    resource: mongodbcommunity
    versions: [v1]
    podTemplates: [spec.statefulSet.spec.template]
    claimTemplates:
      - path: spec.statefulSet.spec.volumeClaimTemplates
        defaultSizes: {data-volume: 10G, logs-volume: 2G}
        statefulSet: '{name}'
        onChange: {grow: stalls, shrink: stalls, class: stalls, add: stalls, remove: ignored}
        onDelete: {outcome: leftBehind}
