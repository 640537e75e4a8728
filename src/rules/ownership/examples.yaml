policy:
  ownership:
    labels:
      doorward.dev/created-by: {from: [creator]}
      team: {from: [owner], required: true, allowed: [search, 'shop-.+']}
idle: {ownership: {labels: {}}}
examples:
  - name: an object without a required label
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: orphan, labels: {doorward.dev/created-by: bob}}}
    refuses: metadata.labels[team]

  - name: a new object
    object: {apiVersion: v1, kind: ServiceAccount, metadata: {name: new, labels: {team: search}}}
    adds: {labels: {doorward.dev/created-by: alice}}

  - name: a Job without labels of its own
    object:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: report, annotations: {doorward.dev/labels: team=search}}
      spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}}
    adds: {annotations: {doorward.dev/labels: 'team=search,doorward.dev/created-by=alice'}}

  - name: an update that drops a label
    old: {apiVersion: v1, kind: ConfigMap, metadata: {name: config, labels: &both {team: search, doorward.dev/created-by: bob}}}
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: config, labels: {team: search}}}
    warns: was put back
    adds: {labels: {doorward.dev/created-by: bob}}

  - name: an object that has every label
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: complete, labels: *both}}

  - name: an empty label where one is required
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: blank, labels: {team: '', doorward.dev/created-by: bob}}}
    refuses: metadata.labels[team]

  - name: a value that is not allowed in a pod template
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, labels: *both}
      spec: &spec-of-ads
        selector: &selector {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web, team: ads}}
          spec: &pod {containers: [{name: app, image: app}]}
    refuses: spec.template.metadata.labels[team]

  - name: an update that changes only that value
    old: &daemons
      apiVersion: apps/v1
      kind: DaemonSet
      metadata: {name: agent, labels: *both}
      spec: {selector: *selector, template: &template {metadata: {labels: {app: web, team: shop-eu}}, spec: *pod}}
    object: {<<: *daemons, spec: *spec-of-ads}
    refuses: spec.template.metadata.labels[team]

  - name: a Job that shares that value with its template
    object:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: once, labels: {team: ads, doorward.dev/created-by: bob}}
      spec: &job-of-ads
        template: {metadata: {labels: {team: ads}}, spec: {<<: *pod, restartPolicy: Never}}
    refuses: spec.template.metadata.labels[team]

  - name: that value in a CronJob
    object: {apiVersion: batch/v1, kind: CronJob, metadata: {name: daily, labels: *both}, spec: {schedule: '@daily', jobTemplate: {spec: *job-of-ads}}}
    refuses: spec.jobTemplate.spec.template.metadata.labels[team]

  - name: that value in a claim template
    object:
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: labelled-claims, labels: *both}
      spec:
        selector: *selector
        template: *template
        volumeClaimTemplates:
          - metadata: {name: data, labels: {team: ads}}
            spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    refuses: spec.volumeClaimTemplates[0].metadata.labels[team]

  - name: that value in an ephemeral volume
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: scratch, labels: *both}
      spec:
        <<: *pod
        volumes:
          - {name: tmp, emptyDir: {}}
          - {name: scratch, ephemeral: {volumeClaimTemplate: &claim-of-ads {metadata: {labels: {team: ads}}, spec: *claim}}}
    refuses: spec.volumes[1].ephemeral.volumeClaimTemplate.metadata.labels[team]

  - name: an update that gives that value to an operator's Pods
    old: &prometheus
      apiVersion: monitoring.coreos.com/v1
      kind: Prometheus
      metadata: {name: labelled-pods, labels: *both}
      spec: {podMetadata: {labels: {team: search}}}
    object: {<<: *prometheus, spec: {podMetadata: {labels: {team: ads}}}}
    refuses: spec.podMetadata.labels[team]

  - name: that value on an operator's claims
    object: {<<: *prometheus, metadata: {name: labelled-claims, labels: *both}, spec: {storage: {volumeClaimTemplate: *claim-of-ads}}}
    refuses: spec.storage.volumeClaimTemplate.metadata.labels[team]
