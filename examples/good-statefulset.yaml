# Admitted. Each Pod finds its node's zone in $ZONE.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: orders
  annotations:
    doorward.dev/downward-node-labels: topology.kubernetes.io/zone
spec:
  serviceName: orders
  selector:
    matchLabels: {app: orders}
  template:
    metadata:
      labels: {app: orders}
    spec:
      containers:
        - name: app
          image: busybox:1
          command: [sh, -c, 'echo "zone: $ZONE"; exec sleep 86400']
          env:
            - name: ZONE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['topology.kubernetes.io/zone']
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 1Gi
