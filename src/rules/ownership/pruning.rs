//! Labels that must not be inherited.

/// Tools that delete an object which has one of their labels and is not among their manifests.
/// A key that ends in `-` is a prefix.
const PRUNING_LABELS: [(&str, &str); 16] = [
    ("addonmanager.kubernetes.io/mode", "the addon manager"),
    ("app.kubernetes.io/instance", "Argo CD"),
    ("applyset.kubernetes.io/part-of", "kubectl apply --prune"),
    ("argocd.argoproj.io/instance", "Argo CD"),
    ("argocd.argoproj.io/tracking-id", "Argo CD"),
    ("aws.cdk.eks/prune-", "the AWS CDK"),
    ("fluxcd.io/sync-gc-mark", "Flux"),
    ("kapp.k14s.io/app", "kapp"),
    ("kluctl.io/discriminator", "Kluctl"),
    ("kubecfg.ksonnet.io/garbage-collect-tag", "kubecfg"),
    ("kustomize.toolkit.fluxcd.io/name", "Flux"),
    ("kustomize.toolkit.fluxcd.io/namespace", "Flux"),
    ("objectset.rio.cattle.io/hash", "Fleet"),
    ("qbec.io/application", "qbec"),
    ("qbec.io/environment", "qbec"),
    ("tanka.dev/environment", "Tanka"),
];

/// The tool that prunes by this label.
pub fn pruner(key: &str) -> Option<&'static str> {
    let is_key = |known: &str| key == known || known.ends_with('-') && key.starts_with(known);
    Some(PRUNING_LABELS.iter().find(|(known, _)| is_key(known))?.1)
}

pub fn warning(key: &str) -> Option<String> {
    Some(format!(
        "{} tracks objects by {key}, and may prune those that are given this label",
        pruner(key)?
    ))
}
