apiVersion: v2
name: doorward
description: A Kubernetes admission webhook for stateful workloads that never takes the cluster down
type: application
version: 0.3.0
appVersion: 0.3.0
# For matchConditions. The -0 admits providers' versions, such as v1.30.4-eks-a737599.
kubeVersion: '>=1.30.0-0'
keywords: [admission, webhook, statefulset]
