//! How to get claim templates that differ from those that exist. Followed to the letter, a recipe
//! loses no data, or says first what is lost. A kind on which none is known to work gets none.

use super::update::Update;
use crate::kinds::{ClaimPath, Migration, Outcome, claim_name, claim_size};
use crate::object::json::Json;
use crate::object::path::PathPattern;
use crate::object::quantity::Quantity;
use crate::rules::Subject;
use crate::rules::commands::Commands;
use crate::rules::facts::OwnerRef;
use crate::text::{clipped, quoted};

#[derive(Clone, Copy)]
pub enum Goal<'a> {
    Add,
    Remove,
    /// This holds the name from before.
    Rename(&'a str),
    Metadata,
    /// This holds the claim's name.
    Spec(&'a str),
    /// A change outside the claims, with what is left to do afterwards.
    Other(&'a str),
    Shrink(Quantity),
    Grow {
        claim: &'a str,
        from: Quantity,
        to: Quantity,
    },
}

pub fn fields(path: &ClaimPath) -> Vec<PathPattern> {
    let has_recipe = path.migration == Some(Migration::OrphanDelete);
    let replicas = has_recipe.then(|| PathPattern::of("spec.replicas"));
    let version = path
        .on_change
        .switch_since
        .iter()
        .map(|it| it.field.clone());
    version.chain(replicas).collect()
}

pub fn way(update: &Update, goal: Goal) -> String {
    let (options, kind) = (update.slot.options, &update.subject.kind.name);
    let set = options.set_noun.as_deref().unwrap_or("entry");
    let keep = match goal {
        Goal::Rename(old) => format!(
            "the Pods would get new, empty volumes, and the data would stay behind, so keep the name {}",
            quoted(old)
        ),
        Goal::Remove => {
            "the Pods would lose that volume, and its data would stay behind, so keep it".to_owned()
        }
        Goal::Shrink(size) => format!("keep at least {size}"),
        Goal::Grow { from, .. } => format!("keep {from}"),
        Goal::Add | Goal::Metadata | Goal::Spec(_) | Goal::Other(_) => "undo it".to_owned(),
    };
    // Of the lists that the catalog describes, only some take an item in another's place.
    let has_sets = update.slot.set_name().is_some()
        && (options.on_change.is_frozen() || options.set_noun.is_some());
    let otherwise = match (options.migration, goal) {
        (Some(Migration::NewSet), ..) => format!(
            "migrate: add a new {set} with the change, under another name, then remove this one, \
             whose data the operator moves first"
        ),
        (Some(Migration::OrphanDelete), _) => {
            OrphanDelete::of(update.subject, update.old).steps(goal)
        }
        (None, Goal::Grow { .. }) => {
            return format!(
                "{keep} here, and expand each PersistentVolumeClaim itself if its class allows that"
            );
        }
        (None, ..) if has_sets => format!(
            "add a new {set} with the change, under another name; it starts on empty volumes, so \
             remove this one only once you have moved its data"
        ),
        (None, ..) => {
            format!("create another {kind} with the change, which starts on empty volumes")
        }
    };
    match goal {
        Goal::Grow { from, .. } if !from.is_whole() => otherwise,
        _ => format!("{keep}, or else {otherwise}"),
    }
}

pub fn consequence(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Refused => "its operator refuses that",
        Outcome::Stalls => "its operator would be stuck on that until it is undone",
        Outcome::Reverted => "its operator would write the old size back",
        Outcome::Ignored => "its operator would leave the volumes as they are",
        Outcome::IgnoredWithAll => {
            "its operator would ignore that, and every other change to this storage with it"
        }
        Outcome::NewVolumes => "only new volumes would get that",
        Outcome::Moves => {
            "the Pods would look for their data in another folder, so they may start empty"
        }
        Outcome::LeftBehind => "the data is left behind",
        Outcome::Deletes => "the volumes are deleted, with their data",
        Outcome::Recreates => "the operator will recreate its StatefulSet, so all its Pods restart",
        Outcome::Unknown | Outcome::Harmless | Outcome::Expanded => {
            "it is not established what its operator does with that"
        }
    }
}

pub fn remedy(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::LeftBehind => "undo it to keep using that data",
        Outcome::Deletes => "undo it, or first copy that data",
        Outcome::Unknown => "look at the PersistentVolumeClaims afterwards",
        _ => "the PersistentVolumeClaims that exist stay as they are",
    }
}

pub fn way_for_stateful_set(subject: &Subject, old: &Json, goal: Goal) -> String {
    format!(
        "undo it, or else {}",
        OrphanDelete::of(subject, old).steps(goal)
    )
}

/// The steps that replace a StatefulSet, whose Pods and claims outlive an orphan delete.
struct OrphanDelete<'a> {
    commands: Commands<'a>,
    resource: String,
    name: &'a str,
    first_pod: String,
    /// Without replicas in its manifest, as when something else scales it, it would come back with one.
    apply: String,
    owner: Option<OwnerRef>,
    /// The command that grows its claims, if it is Kubernetes' own kind.
    resize: Option<String>,
}

impl<'a> OrphanDelete<'a> {
    fn of(subject: &Subject<'a>, old: &Json) -> Self {
        let commands = Commands::for_object(subject);
        let first = old.at(&["spec", "ordinals", "start"]).as_u64().unwrap_or(0);
        Self {
            owner: OwnerRef::controller_of(subject.object),
            resize: subject
                .kind
                .is_built_in()
                .then(|| commands.resize(subject.name(), &grown(subject.object, old))),
            commands,
            resource: subject.kind.qualified_resource(),
            name: subject.name(),
            apply: match (
                subject.object.at(&["spec", "replicas"]),
                old.at(&["spec", "replicas"]),
            ) {
                (Json::Null, Json::Number(pods)) => {
                    format!("apply again with spec.replicas set to {pods}, as it is now")
                }
                (Json::Null, _) => {
                    "apply again with spec.replicas set to the number of its Pods".to_owned()
                }
                _ => "apply again".to_owned(),
            },
            first_pod: format!("{}-{first}", subject.name()),
        }
    }

    fn steps(&self, goal: Goal) -> String {
        let Self {
            commands,
            first_pod,
            apply,
            ..
        } = self;
        match (&self.owner, &self.resize, goal) {
            (Some(owner), ..) => {
                return format!(
                    "change its owner, {} {}",
                    clipped(&owner.kind, 63),
                    quoted(&owner.name)
                );
            }
            (_, Some(resize), Goal::Grow { .. }) => {
                return format!(
                    "grow the volumes with `{resize}`, which shows its plan first and restarts no Pod, and apply again"
                );
            }
            _ => {}
        }
        let delete = commands.orphan_delete(&self.resource, self.name);
        let recreate = format!("run `{delete}`, which leaves its Pods running, and {apply}");
        let replace_pods = format!(
            "the rollout is stuck until you delete each Pod in turn, from the first: `{}`",
            commands.delete_pod(first_pod)
        );
        let only_new = "the PersistentVolumeClaims that exist do not get the change, only new ones";
        match goal {
            Goal::Rename(_) => format!("start on empty volumes: {recreate}; {replace_pods}"),
            Goal::Add => {
                format!("{recreate}; the Pods keep their other volumes, and {replace_pods}")
            }
            Goal::Remove => {
                format!("{recreate}; its PersistentVolumeClaims stay until you delete them")
            }
            Goal::Other(afterwards) => format!("{recreate}; {afterwards}"),
            Goal::Metadata | Goal::Shrink(_) => format!("{recreate}; {only_new}"),
            Goal::Spec(claim) => format!(
                "{recreate}; {only_new}, so a claim that is stuck Pending has to be deleted too, with its Pod: `{}`, and so on for each",
                commands.delete_pending_claim(&format!("{claim}-{first_pod}"), first_pod)
            ),
            Goal::Grow { claim, to, .. } => format!(
                "expand each PersistentVolumeClaim, which its class must allow: `{}`, and so on; then {recreate}",
                commands.expand_claim(&format!("{claim}-{first_pod}"), to)
            ),
        }
    }
}

/// The claim templates of a StatefulSet that are larger than they were.
fn grown<'a>(new: &'a Json<'a>, old: &Json) -> Vec<(&'a str, Quantity)> {
    const TEMPLATES: [&str; 2] = ["spec", "volumeClaimTemplates"];
    // Each of them has a finding that repeats this list.
    const MOST: usize = 16;
    let before = |name| {
        old.at(&TEMPLATES)
            .items()
            .iter()
            .take(MOST)
            .find(|old| claim_name(old) == name)
            .and_then(claim_size)
    };
    let sized = new
        .at(&TEMPLATES)
        .items()
        .iter()
        .take(MOST)
        .filter_map(|claim| Some((claim_name(claim), claim_size(claim)?)));
    sized
        .filter(|(name, size)| before(*name).is_some_and(|before| before < *size))
        .collect()
}
