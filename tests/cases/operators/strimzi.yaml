# Only v1beta2 has ZooKeeper, and storage in the Kafka itself.
apiVersion: kafka.strimzi.io/v1
kind: KafkaNodePool
metadata: {name: single}
spec:
  template: {pod: {metadata: {annotations: {note: here}}}}
  storage: {type: persistent-claim, size: 7Gi}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaNodePool
metadata: {name: jbod}
spec:
  storage: {type: jbod, volumes: [{id: 0, type: persistent-claim, size: 7Gi}]}
---
apiVersion: kafka.strimzi.io/v1
kind: Kafka
metadata: {name: with-pools}
spec:
  kafka: &component {template: {pod: {metadata: {annotations: {note: here}}}}}
  entityOperator: *component
  cruiseControl: *component
  kafkaExporter: *component
---
apiVersion: kafka.strimzi.io/v1beta2
kind: Kafka
metadata: {name: single}
spec:
  kafka:
    storage: &volume {type: persistent-claim, size: 7Gi}
  zookeeper:
    template: {pod: {metadata: {annotations: {note: here}}}}
    storage: *volume
---
apiVersion: kafka.strimzi.io/v1beta2
kind: Kafka
metadata: {name: jbod}
spec:
  kafka:
    storage: {type: jbod, volumes: [{id: 0, type: persistent-claim, size: 7Gi}]}
  zookeeper:
    storage: {type: ephemeral}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaConnect
metadata: {name: connect}
spec:
  template: {pod: {metadata: {annotations: {note: here}}}}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaMirrorMaker2
metadata: {name: mirror}
spec:
  template: {pod: {metadata: {annotations: {note: here}}}}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaBridge
metadata: {name: bridge}
spec:
  template: {pod: {metadata: {annotations: {note: here}}}}
---
apiVersion: core.strimzi.io/v1
kind: StrimziPodSet
metadata: {name: brokers}
spec:
  selector: {matchLabels: {app: broker}}
  pods: []
