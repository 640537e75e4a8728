# yaml-language-server: $schema=../docs/policy.schema.json
# Everything that an operator creates says who manages it and what it is part of.
ownership:
  secrets: true # operators make Secrets too; the API server then sends them to doorward
  labels:
    app.kubernetes.io/managed-by: {from: [serviceAccount, owner]}
    app.kubernetes.io/part-of: {from: [owner, namespace], value: unassigned}
    doorward.dev/created-by: {from: [owner, creator]}
