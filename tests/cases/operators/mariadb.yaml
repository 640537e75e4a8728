# Here a volumeClaimTemplate is a bare claim spec with metadata, even in an ephemeral volume.
apiVersion: k8s.mariadb.com/v1alpha1
kind: MariaDB
metadata: {name: size-in-field}
spec:
  podMetadata: {annotations: {note: here}}
  inheritMetadata: {annotations: {note: here}}
  metrics: {enabled: true, exporter: {podMetadata: {annotations: {note: here}}}}
  storage: {size: 7Gi}
  bootstrapFrom:
    s3: {bucket: backups, endpoint: s3.example.com}
    stagingStorage:
      persistentVolumeClaim: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: k8s.mariadb.com/v1alpha1
kind: MariaDB
metadata: {name: size-in-template}
spec:
  replicas: 3
  storage:
    volumeClaimTemplate: &template
      metadata: {labels: {team: shop}}
      accessModes: [ReadWriteOnce]
      resources: {requests: {storage: 7Gi}}
  galera: {enabled: true, config: {volumeClaimTemplate: *template}}
  volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: *template}}]
---
apiVersion: k8s.mariadb.com/v1alpha1
kind: MaxScale
metadata: {name: proxy}
spec:
  podMetadata: {annotations: {note: here}}
  inheritMetadata: {annotations: {note: here}}
  metrics: {enabled: true, exporter: {podMetadata: {annotations: {note: here}}}}
  config:
    volumeClaimTemplate:
      metadata: {labels: {team: shop}}
      accessModes: [ReadWriteOnce]
      resources: {requests: {storage: 7Gi}}
---
apiVersion: k8s.mariadb.com/v1alpha1
kind: Backup
metadata: {name: to-volume}
spec:
  podMetadata: {annotations: {note: here}}
  inheritMetadata: {annotations: {note: here}}
  storage:
    persistentVolumeClaim: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: k8s.mariadb.com/v1alpha1
kind: Backup
metadata: {name: staged}
spec:
  storage: {s3: {bucket: backups, endpoint: s3.example.com}}
  stagingStorage:
    persistentVolumeClaim: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: k8s.mariadb.com/v1alpha1
kind: PhysicalBackup
metadata: {name: to-volume}
spec:
  podMetadata: {annotations: {note: here}}
  inheritMetadata: {annotations: {note: here}}
  storage:
    persistentVolumeClaim: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: k8s.mariadb.com/v1alpha1
kind: PhysicalBackup
metadata: {name: staged}
spec:
  storage: {s3: {bucket: backups, endpoint: s3.example.com}}
  stagingStorage:
    persistentVolumeClaim: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: k8s.mariadb.com/v1alpha1
kind: Restore
metadata: {name: staged}
spec:
  podMetadata: {annotations: {note: here}}
  inheritMetadata: {annotations: {note: here}}
  s3: {bucket: backups, endpoint: s3.example.com}
  stagingStorage:
    persistentVolumeClaim: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 7Gi}}}
---
apiVersion: k8s.mariadb.com/v1alpha1
kind: SqlJob
metadata: {name: report}
spec:
  podMetadata: {annotations: {note: here}}
  inheritMetadata: {annotations: {note: here}}
