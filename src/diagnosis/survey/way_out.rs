//! The narrowest change that lets writes through while a webhook is broken. It is only ever printed.

use std::fmt;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Serialize;
use serde_json::{Value, json};

use super::webhook::{Role, Webhook, writes};
use crate::diagnosis::Cause;
use crate::diagnosis::symptom::Symptom;
use crate::object::keys::LAST_APPLIED_ANNOTATION;
use crate::registration::{PROBE_ENTRY, SWITCH_ANNOTATION, WebhookEntry};
use crate::text::{clipped, quoted, shell_word};

const SKIPPED: &str = "skipped-for-now";
/// Field managers that write once, or write only `caBundle` and the status.
const ONE_TIME_WRITERS: [&str; 6] = [
    "kubectl",
    "kube-apiserver",
    "cainjector",
    "cert-manager-cainjector",
    "kube-webhook-certgen",
    "before-first-apply",
];

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WayOut {
    pub unchecked: String,
    pub unblock: String,
    pub undo: String,
    /// Who is likely to undo it unasked.
    pub restored_by: Option<String>,
}

impl WayOut {
    /// Returns None if the webhook blocks nothing.
    pub fn of(webhook: &Webhook, symptom: Symptom) -> Option<Self> {
        let object = webhook.kubectl_name();
        let (unchecked, [unblock, undo]) = match &webhook.role {
            Role::Admission(_, entry) if webhook.is_doorwards() => {
                return (webhook.fails_closed() && entry.name != PROBE_ENTRY)
                    .then(|| Self::of_doorward(webhook));
            }
            Role::Admission(_, entry) => {
                let (until, changes) = changes_to(entry, webhook.fails_closed(), symptom)?;
                let patch = |mut change: Value| {
                    change["name"] = json!(entry.name);
                    format!(
                        "kubectl patch {object} -p {}",
                        word(&json!({"webhooks": [change]}))
                    )
                };
                let unchecked = format!(
                    "{until}, {} is neither checked nor changed by {}, and nothing makes up for that later.",
                    clipped(&writes(entry), 500),
                    entry.name
                );
                (unchecked, changes.map(patch))
            }
            Role::Conversion(conversion) if conversion.is_needed() => {
                let patch = |settings: &Value| {
                    let replace =
                        json!([{"op": "replace", "path": "/spec/conversion", "value": settings}]);
                    format!("kubectl patch {object} --type json -p {}", word(&replace))
                };
                let unchecked = format!(
                    "THIS CAN LOSE DATA, so mend the webhook if you can. A {} is then no longer converted: in another version than it is stored in ({}), \
                     it is read without the fields that differ, and a write loses them for good. Stop its operator first, and back the objects up.",
                    conversion.kind,
                    conversion.stored.join(", ")
                );
                (
                    unchecked,
                    [&json!({"strategy": "None"}), &conversion.settings].map(patch),
                )
            }
            Role::Conversion(_) => return None,
            Role::ApiService(api) => {
                let mut annotations = webhook.metadata.annotations.clone().unwrap_or_default();
                annotations.remove(LAST_APPLIED_ANNOTATION);
                let metadata = ObjectMeta {
                    name: webhook.metadata.name.clone(),
                    labels: webhook.metadata.labels.clone(),
                    annotations: Some(annotations),
                    owner_references: webhook.metadata.owner_references.clone(),
                    ..ObjectMeta::default()
                };
                let again = json!({"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": metadata, "spec": api.spec});
                let unchecked = "Its API is then gone, and discovery works again. A namespace that is deleted meanwhile leaves that API's objects behind.";
                let create = format!("printf %s {} | kubectl create -f -", word(&again));
                (
                    unchecked.to_owned(),
                    [format!("kubectl delete {object}"), create],
                )
            }
        };
        Some(Self {
            unchecked,
            unblock,
            undo,
            restored_by: restorer(&webhook.metadata),
        })
    }

    /// A live replica would undo a patch.
    fn of_doorward(webhook: &Webhook) -> Self {
        let name = shell_word(webhook.configuration());
        let switch = |mode| format!("doorward failure-mode {} --name {name}", shell_word(mode));
        let mut annotations = webhook.metadata.annotations.iter();
        let asked = annotations.find_map(|all| all.get(SWITCH_ANNOTATION));
        Self {
            unchecked: "While doorward is down, no write is checked. `doorward audit` shows later what slipped in.".to_owned(),
            unblock: switch("open"),
            undo: switch(asked.map_or("default", String::as_str)),
            restored_by: None,
        }
    }
}

/// Returns for how long writes go unchecked, the change, and the one that undoes it.
fn changes_to(
    entry: &WebhookEntry,
    fails_closed: bool,
    symptom: Symptom,
) -> Option<(&'static str, [Value; 2])> {
    let [open, closed] = ["Ignore", "Fail"].map(|policy| json!({"failurePolicy": policy}));
    Some(match symptom {
        // failurePolicy does not cover these.
        Symptom::BadPatch | Symptom::NoDryRun => (
            "Until you undo it",
            [
                json!({"name": SKIPPED, "expression": "false"}),
                json!({"name": SKIPPED, "$patch": "delete"}),
            ]
            .map(|condition| json!({"matchConditions": [condition]})),
        ),
        _ if !fails_closed => return None,
        // Each write would still wait, and some clients give up first.
        _ if symptom.cause() == Cause::Timeout => (
            "Whenever a call fails or takes over 1 s",
            [("Ignore", 1), ("Fail", entry.timeout_seconds)].map(
                |(policy, seconds)| json!({"failurePolicy": policy, "timeoutSeconds": seconds}),
            ),
        ),
        _ => ("Whenever a call fails", [open, closed]),
    })
}

fn word(json: &Value) -> String {
    shell_word(&json.to_string())
}

/// Names who will undo the change. Whoever acts soonest comes first: Argo CD and Flux also leave Helm's marks.
fn restorer(metadata: &ObjectMeta) -> Option<String> {
    let mark = |key: &str| {
        let mut maps = metadata.annotations.iter().chain(&metadata.labels);
        maps.find_map(|map| map.get(key))
            .map(|value| quoted(value.split(':').next().unwrap_or_default()))
    };
    let entries = metadata.managed_fields.iter().flatten();
    let mut managers = entries.filter_map(|it| it.manager.as_deref());
    let is_argos = managers.clone().any(|name| name.starts_with("argocd"));
    let argo = mark("argocd.argoproj.io/tracking-id").or(mark("argocd.argoproj.io/instance"));
    let flux = mark("kustomize.toolkit.fluxcd.io/name").or(mark("helm.toolkit.fluxcd.io/name"));
    let who = if let Some(owner) = metadata.owner_references.iter().flatten().next() {
        let (kind, name) = (&owner.kind, quoted(&owner.name));
        format!("the operator of its owner, the {kind} {name}, probably at once")
    } else if argo.is_some() || is_argos {
        let application = argo.map_or(String::new(), |name| format!(" of the application {name}"));
        format!("Argo CD, at the next sync{application}, or at once with self-heal")
    } else if let Some(name) = flux {
        format!("Flux, when it next reconciles {name}")
    } else if mark("addonmanager.kubernetes.io/mode") == Some(quoted("Reconcile")) {
        "the cluster's add-on manager, within minutes".to_owned()
    } else if let Some(owner) = mark("olm.owner") {
        format!("the Operator Lifecycle Manager, for {owner}")
    } else if let Some(release) = mark("meta.helm.sh/release-name") {
        format!("Helm, at the next upgrade of the release {release}")
    } else {
        let writes_once = |name: &str| ONE_TIME_WRITERS.iter().any(|it| name.starts_with(it));
        let name = quoted(managers.find(|name| !writes_once(name))?);
        format!(
            "the program that wrote it, {name}; an operator does so at once, or when it restarts"
        )
    };
    Some(who)
}

impl fmt::Display for WayOut {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (unchecked, unblock, undo) = (&self.unchecked, &self.unblock, &self.undo);
        let restored = match &self.restored_by {
            Some(who) => &format!("It is likely to be put back by {who}."),
            None => "Nothing is known that would put it back by itself.",
        };
        write!(
            formatter,
            "The way out, until it is mended. {unchecked}\n  {unblock}\nTo undo that:\n  {undo}\n{restored}"
        )
    }
}
