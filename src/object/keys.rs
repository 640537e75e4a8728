//! The labels and annotations that doorward gives meaning to.

use super::names::{is_label_key, is_label_value};

/// The prefix of doorward's own keys.
pub const OWN_PREFIX: &str = "doorward.dev/";
/// The annotations that ask for node labels.
pub const REQUEST_ANNOTATIONS: [&str; 2] = [
    "eck.k8s.elastic.co/downward-node-labels",
    "doorward.dev/downward-node-labels",
];
/// On a Pod that asks for node labels: [`PENDING`] until it has them all, and then [`DELIVERED`].
pub const DELIVERY_ANNOTATION: &str = "doorward.dev/node-labels";
pub const PENDING: &str = "pending";
pub const DELIVERED: &str = "delivered";
/// On a Pod: why some of its node labels were not delivered.
pub const DELIVERY_ERROR_ANNOTATION: &str = "doorward.dev/node-labels-error";
/// On a Namespace: Pods wait until their node labels can be delivered.
pub const REQUIRE_NODE_LABELS_LABEL: &str = "doorward.dev/require-node-labels";
/// The default policy gives it to every new object.
pub const CREATED_BY_LABEL: &str = "doorward.dev/created-by";
/// On a Job that cannot be labelled: the labels for its Pods to inherit, as `key=value,...`.
pub const HELD_LABELS_ANNOTATION: &str = "doorward.dev/labels";
pub const LAST_APPLIED_ANNOTATION: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// On a claim: older than `storageClassName`, and stronger.
pub const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";
/// The field manager of `doorward resize`.
pub const RESIZE_MANAGER: &str = "doorward-resize";
/// The field manager of `doorward restore`.
pub const RESTORE_MANAGER: &str = "doorward-restore";
/// On a volume in the trash: whose it was, and what it gets back when it leaves.
pub const TRASH_ANNOTATION: &str = "doorward.dev/trash";
/// On a volume in the trash: its deadline. Without one, it is kept for good.
pub const DELETE_AFTER_ANNOTATION: &str = "doorward.dev/delete-after";
/// On a volume in the trash, and on a claim that `restore --as` made: the volume's claim as it was.
pub const SAVED_CLAIM_ANNOTATION: &str = "doorward.dev/claim";
/// On a claim: the volume that `doorward restore` gave it.
pub const RESTORED_ANNOTATION: &str = "doorward.dev/restored";
/// The codes of the refusals that the object's author means, separated by commas.
pub const ACCEPT_ANNOTATION: &str = "doorward.dev/accept";
/// With the value `true`, it forbids the object's deletion.
pub const PROTECT_LABEL: &str = "doorward.dev/protect";
/// Helm and Argo CD run an object with one of these as a hook, apart from its release.
pub const HOOK_ANNOTATIONS: [&str; 2] = ["helm.sh/hook", "argocd.argoproj.io/hook"];
pub const APP_LABEL: &str = "app.kubernetes.io/name";
/// On the self-check's ConfigMap; its value is the nonce.
pub const PROBE_LABEL: &str = "doorward.dev/probe";

/// Whether an update that drops this label gets it back. To take the protection off is how a user lifts it.
pub fn is_put_back(label: &str) -> bool {
    label.starts_with(OWN_PREFIX) && label != PROTECT_LABEL
}

/// The keys in a request annotation's value, sorted and without repeats.
pub fn requested_keys(value: &str) -> Vec<&str> {
    let entries = value.split(',').map(str::trim);
    let mut keys: Vec<_> = entries.filter(|key| !key.is_empty()).collect();
    keys.sort_unstable();
    keys.dedup();
    keys
}

/// The valid labels in the value of [`HELD_LABELS_ANNOTATION`].
pub fn held_labels(value: &str) -> impl Iterator<Item = (&str, &str)> {
    let pairs = value.split(',').filter_map(|pair| pair.split_once('='));
    pairs.filter(|(key, value)| is_label_key(key) && is_label_value(value))
}
