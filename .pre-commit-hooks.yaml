- id: doorward
  name: doorward check
  description: Check Kubernetes manifests with the rules of the doorward webhook
  language: rust
  entry: doorward check
  files: \.(ya?ml|json)$
  # A run that finds no object fails, so it is given folders in args, not the changed files.
  pass_filenames: false
  args: [.]
