//! What `audit` finds by holding StatefulSets and PersistentVolumeClaims against each other.

use super::report::locate;
use super::size;
use crate::kinds::{Claim, Slot, claim_size};
use crate::object::field::FieldPath;
use crate::object::keys::OWN_PREFIX;
use crate::object::names::is_dns_label;
use crate::object::quantity::Quantity;
use crate::rules::Subject;
use crate::rules::claim_lineage::readings;
use crate::rules::facts::{OwnerRef, PodClaims, StatefulSet, StorageClass};
use crate::rules::finding::{Finding, Findings};
use crate::rules::volumes::{Expansion, Volumes};
use crate::text::quoted;

const SELECTED_NODE_ANNOTATION: &str = "volume.kubernetes.io/selected-node";

/// Finds templates that say something else than the claims which were made from them.
pub fn check_stateful_set(subject: &Subject, findings: &mut Findings) {
    for slot in subject
        .kind
        .claims
        .iter()
        .flat_map(|path| Slot::all(path, subject.object))
    {
        // Kubernetes 1.30 stores any name, and makes no claim from a bad one.
        for claim in slot
            .claims()
            .into_iter()
            .filter(|claim| is_dns_label(claim.name))
        {
            findings.extend(
                drift(subject, &claim)
                    .into_iter()
                    .map(|finding| locate(&claim, finding)),
            );
        }
    }
}

fn drift(subject: &Subject, claim: &Claim) -> Vec<Finding> {
    let (namespace, name) = (subject.namespace, subject.name());
    let names = &format!("{}-{name}-#", claim.name);
    let volumes = Volumes::named(subject.facts, namespace, names);
    let (Ok(Some(volumes)), Some(size)) = (volumes, claim_size(&claim.template)) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    if let (Some(least), Some(most)) = (volumes.requests.first(), volumes.requests.last())
        && (*least, *most) != (size, size)
    {
        let real = if least == most {
            most.to_string()
        } else {
            format!("{least} to {most}")
        };
        let wanted = size.max(*most);
        let fix = match OwnerRef::controller_of(subject.object) {
            Some(_) => "set the size in its owner".to_owned(),
            None if volumes.has_failed => format!(
                "an expansion has failed, so make them alike with `doorward resize {namespace}/{name} {}=SIZE`, \
                 at a size above {} that the driver can give, and write that size in the manifest",
                claim.name, volumes.smallest
            ),
            None => format!(
                "make them alike with `doorward resize {namespace}/{name} {}={wanted}`, and write that size in the manifest",
                claim.name
            ),
        };
        let problem =
            format!("the template says {size}, but its PersistentVolumeClaims ask for {real}");
        found.push(Finding::warning(size::field(), problem, fix));
    }
    if let Some(class) = claim.class()
        && let Some(other) = volumes.classes.iter().find(|other| *other != class)
    {
        let problem = format!(
            "the template says {}, but a PersistentVolumeClaim of it has the class {}",
            quoted(class),
            quoted(other)
        );
        let fix = "only new claims get the template's class, so move the data if you want it there";
        found.push(Finding::warning(
            FieldPath::new("spec.storageClassName"),
            problem,
            fix,
        ));
    }
    found
}

pub fn check_claim(subject: &Subject, findings: &mut Findings) {
    let describe = format!(
        "`kubectl describe persistentvolumeclaims {} -n {}` says why",
        subject.name(),
        subject.namespace
    );
    let size = claim_size(subject.object).unwrap_or(Quantity::ZERO);
    let left = left_behind(subject).map(|why| {
        let problem = format!("this claim of {size} is left behind: no Pod uses it, and {why}");
        Finding::warning(
            FieldPath::new("metadata.name"),
            problem,
            "delete it once you are sure that its data is not needed",
        )
    });
    if subject.object.at(&["status", "phase"]).text() == "Pending" {
        if left.is_none() && !waits_for_a_pod(subject) {
            findings.push(Finding::warning(
                FieldPath::new("status.phase"),
                "the claim is Pending, so it has no volume",
                describe,
            ));
        }
    } else {
        let problem = match Expansion::of(subject.object, size) {
            Expansion::Done => None,
            Expansion::AwaitsPod if is_unused(subject) => None,
            Expansion::Failed(why) => Some((
                format!("the expansion to {size} has failed: {why}"),
                format!(
                    "to go back, ask for a smaller size that is above {}; `doorward resize` does that for a StatefulSet",
                    subject.object.at(&["status", "capacity", "storage"]).text()
                ),
            )),
            Expansion::UnderWay => Some((
                format!("the expansion to {size} has not finished"),
                describe,
            )),
            Expansion::AwaitsPod => Some((
                format!("the volume has grown to {size}, but its file system has not"),
                format!(
                    "wait, since a mounted one grows by itself within minutes; if it does not, {describe}"
                ),
            )),
        };
        findings
            .extend(problem.map(|(problem, fix)| Finding::warning(size::field(), problem, fix)));
    }
    findings.extend(left);
}

/// Some classes make a volume only for a claim that a Pod uses.
fn waits_for_a_pod(subject: &Subject) -> bool {
    let class = subject.object.at(&["spec", "storageClassName"]).text();
    let class = subject.facts.get::<StorageClass>("", class);
    let annotations = subject.metadata("annotations");
    class
        .ok()
        .flatten()
        .is_some_and(|class| class.waits_for_pod)
        && annotations.entry(SELECTED_NODE_ANNOTATION).is_none()
        && is_unused(subject)
}

/// Why no StatefulSet would use the claim again, if its name and labels are those of a StatefulSet's.
fn left_behind(subject: &Subject) -> Option<String> {
    let (namespace, labels) = (subject.namespace, subject.metadata("labels"));
    let ordinal: u32 = subject.name().rsplit('-').next()?.parse().ok()?;
    let mut why = None;
    for (template, name) in readings(subject.name()) {
        // Where that cannot be read, nothing is claimed.
        let Some(set) = subject.facts.get::<StatefulSet>(namespace, name).ok()? else {
            continue;
        };
        why = Some(match set.has_template(template) {
            true if set.ordinals.contains(&ordinal) => return None,
            true => format!("the StatefulSet {} is scaled down", quoted(name)),
            false if set.as_owner.selects(labels) => format!(
                "the StatefulSet {} no longer has the template {}",
                quoted(name),
                quoted(template)
            ),
            false => continue,
        });
    }
    // The controller copies its selector's labels to each claim.
    let is_selected = |(key, _): (&str, &str)| !key.starts_with(OWN_PREFIX);
    let looks_made = readings(subject.name()).next().is_some()
        && labels.string_entries().any(is_selected)
        && subject.metadata("ownerReferences").is_vacant();
    why.or_else(|| {
        looks_made.then(|| {
            "its name is that of a StatefulSet's claim, but there is no such StatefulSet".to_owned()
        })
    })
    .filter(|_| is_unused(subject))
}

fn is_unused(subject: &Subject) -> bool {
    let uses_it = |pod: &PodClaims| pod.0.iter().any(|claim| claim == subject.name());
    let pods = subject.facts.list::<PodClaims>(subject.namespace);
    pods.is_ok_and(|pods| !pods.iter().any(|pod| uses_it(pod)))
}
