policy: {}
idle: {mounts: {action: 'off'}}
examples:
  - name: persistence that is switched off
    old: &wiki
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: wiki}
      spec:
        selector: &selector {matchLabels: {app: wiki}}
        template:
          metadata: &labels {labels: {app: wiki}}
          spec:
            containers: &containers [{name: app, image: app, volumeMounts: [{name: data, mountPath: /data}]}]
            volumes: &claim [{name: data, persistentVolumeClaim: {claimName: wiki}}]
    object:
      <<: *wiki
      spec: {selector: *selector, template: {metadata: *labels, spec: {containers: *containers, volumes: [{name: data, emptyDir: {}}]}}}
    refuses: spec.template.spec.containers[0].volumeMounts[0]

  - name: a subPath that is added
    old: {<<: *wiki, metadata: {name: blog}}
    object:
      <<: *wiki
      metadata: {name: blog}
      spec:
        selector: *selector
        template:
          metadata: *labels
          spec: {containers: [{name: app, image: app, volumeMounts: [{name: data, mountPath: /data, subPath: live}]}], volumes: *claim}
    warns: the subPath changes

  - name: a volume and a container that are renamed
    old: {<<: *wiki, metadata: {name: shop}}
    object:
      <<: *wiki
      metadata: {name: shop}
      spec:
        selector: *selector
        template:
          metadata: *labels
          spec:
            containers: [{name: main, image: app, volumeMounts: [{name: files, mountPath: /data/}]}]
            volumes: [{name: files, persistentVolumeClaim: {claimName: wiki}}]

  - name: a mount that an operator's resource loses
    old: &rollout
      apiVersion: argoproj.io/v1alpha1
      kind: Rollout
      metadata: {name: wiki}
      spec: {template: {spec: {containers: *containers, volumes: *claim}}}
    object: {<<: *rollout, spec: {template: {spec: {containers: [{name: app, image: app}], volumes: *claim}}}}
    refuses: spec.template.spec.containers[0].volumeMounts

  - name: PostgreSQL with its claim above its data
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: postgres}
      spec:
        containers: [{name: db, image: 'postgres:16', volumeMounts: [{name: data, mountPath: /var/lib/postgresql}]}]
        volumes: *claim
    warns: keeps its data in "/var/lib/postgresql/data"

  - name: a claim that is a hook
    object:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: hook, annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    warns: the claim is a hook
