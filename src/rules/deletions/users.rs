//! A claim that a workload names. Nothing makes that again, so the workload is lost at its next restart.

use super::{DELETION, name_field};
use crate::kinds::Kind;
use crate::object::json::Json;
use crate::object::metadata::{annotation, is_being_deleted, name_of};
use crate::rules::Subject;
use crate::rules::facts::{Fact, OwnerRef, Query, ResourceRef, Unavailable};
use crate::rules::finding::Finding;
use crate::text::quoted;

const TEMPLATES: [&str; 2] = ["spec.template", "spec.jobTemplate.spec.template"];
const APPLY_SET_LABEL: &str = "applyset.kubernetes.io/part-of";
/// By these, kubectl, Flux and Argo CD tell the objects that they prune together.
const SET_LABELS: [&str; 4] = [
    APPLY_SET_LABEL,
    "kustomize.toolkit.fluxcd.io/name",
    "argocd.argoproj.io/instance",
    "app.kubernetes.io/instance",
];

/// A live workload that names claims. It is never cached: `helm uninstall` deletes it a moment before its claim.
#[derive(Hash)]
pub struct Workload {
    name: String,
    claims: Vec<String>,
    has_controller: bool,
    pruned_with: Option<String>,
    is_helms: bool,
}

impl Fact for Workload {
    const FIELDS: &[&str] = &[
        "metadata.name",
        "metadata.labels",
        "metadata.annotations",
        "metadata.ownerReferences",
        "metadata.deletionTimestamp",
        "spec.template.spec.volumes.persistentVolumeClaim",
        "spec.jobTemplate.spec.template.spec.volumes.persistentVolumeClaim",
        "status.conditions",
    ];
    /// The ReplicaSets of past revisions are many, and their owner speaks for them.
    const LABELS: &str = "!pod-template-hash,!rollouts-pod-template-hash";

    fn resource() -> Option<ResourceRef> {
        None
    }

    fn of(workload: &Json) -> Option<Self> {
        let templates = TEMPLATES.map(|path| path.split('.').fold(workload, Json::get));
        let volumes = templates
            .iter()
            .flat_map(|it| it.at(&["spec", "volumes"]).items());
        let claims =
            volumes.filter_map(|it| it.at(&["persistentVolumeClaim", "claimName"]).as_str());
        let claims = Vec::from_iter(claims.map(str::to_owned));
        let has_ended = workload
            .at(&["status", "conditions"])
            .items()
            .iter()
            .any(|it| {
                matches!(it.get("type").text(), "Complete" | "Failed")
                    && it.get("status").text() == "True"
            });
        (!claims.is_empty() && !has_ended && !is_being_deleted(workload)).then(|| Self {
            name: name_of(workload).to_owned(),
            claims,
            has_controller: OwnerRef::controller_of(workload).is_some(),
            pruned_with: pruned_with(workload).map(str::to_owned),
            is_helms: is_helms(workload),
        })
    }
}

/// Helm's objects have none, since Helm uninstalls Kubernetes' workloads before its claim.
fn pruned_with<'a>(object: &'a Json) -> Option<&'a str> {
    let tracked = annotation(object, "argocd.argoproj.io/tracking-id");
    let mut labels = SET_LABELS.iter();
    let labelled = labels.find_map(|key| object.at(&["metadata", "labels", key]).as_str());
    let set = tracked.and_then(|id| id.split(':').next()).or(labelled);
    set.filter(|_| !is_helms(object))
}

pub fn is_helms(object: &Json) -> bool {
    annotation(object, "meta.helm.sh/release-name").is_some()
}

/// `warning` says what the deletion of the claim takes. This makes it a refusal if the claim is in use.
pub fn check(subject: &Subject, warning: Finding) -> Finding {
    let has_template = |kind: &&Kind| {
        let mut templates = kind.pod_templates.iter();
        templates.any(|it| TEMPLATES.contains(&&*it.to_string()))
    };
    let ask = |kind| {
        (
            kind,
            subject
                .facts
                .ask::<Workload>(&Query::of_kind::<Workload>(kind, subject.namespace)),
        )
    };
    let answers = Vec::from_iter(subject.kinds.targets().filter(has_template).map(ask));
    let users = answers.iter().flat_map(|(kind, all)| {
        let users = all
            .iter()
            .flatten()
            .filter(|it| it.claims.iter().any(|name| name == subject.name()));
        users.map(move |user| (may_go_too(subject, kind, user), kind, user))
    });
    let Some((may_go_too, kind, user)) = users.min_by_key(|(may_go_too, ..)| *may_go_too) else {
        return match answers.into_iter().find_map(|(_, answer)| answer.err()) {
            None | Some(Unavailable::NoCluster) => warning,
            Some(why) => warning.in_doubt(format!("a workload may still name it: {why}")),
        };
    };
    let user = format!("the {} {}", kind.name, quoted(&user.name));
    if may_go_too {
        return warning.in_doubt(format!("{user} still names it"));
    }
    let problem = format!(
        "{user} names this claim, and nothing would make it again, so its Pods would not start; {}",
        warning.fix
    );
    let fix = "change or delete that first. To keep a claim that leaves its Helm release, annotate it with helm.sh/resource-policy=keep";
    Finding::error(name_field(), problem, fix).acceptable(subject, DELETION)
}

/// An operator that cleans up, and a tool that prunes, may delete the claim before its workload.
/// So does `helm uninstall`, which takes custom resources last.
fn may_go_too(subject: &Subject, kind: &Kind, user: &Workload) -> bool {
    let is_program = subject.user.service_account().is_some();
    let may_prune = is_program || subject.metadata("labels").entry(APPLY_SET_LABEL).is_some();
    let own = pruned_with(subject.object);
    let is_of_a_custom_resource = user.has_controller || user.is_helms && !kind.is_built_in();
    // Flux prunes a HelmRelease with the claim, and uninstalls the release only afterwards.
    let is_pruned_too = own == user.pruned_with.as_deref() || user.is_helms;
    may_prune && (user.has_controller || own.is_some() && is_pruned_too)
        || is_helms(subject.object) && is_of_a_custom_resource
}
