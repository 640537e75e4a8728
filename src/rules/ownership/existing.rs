//! Objects that the cluster already holds. Who created one is not stored, so the subject's user is
//! nobody, and gives no value.

use super::job::label_of;
use super::labels::{field, missing};
use super::selectors::Selectors;
use super::settings::{LabelRule, LabelSource, Ownership};
use super::sources::{Doubt, Sources};
use crate::rules::facts::OwnerRef;
use crate::rules::finding::Finding;
use crate::rules::{Addition, Subject};
use crate::text::{quoted, shell_word};

/// What an existing object would be given today.
#[derive(Debug, Default, PartialEq)]
pub struct Backfill {
    pub labels: Vec<Addition>,
    pub hindrance: Option<Hindrance>,
    /// How many owners it has above it.
    pub depth: usize,
}

/// Why an object must be left as it is.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hindrance {
    pub reason: String,
    /// Another try may not meet it.
    pub is_passing: bool,
}

impl Hindrance {
    fn lasting(reason: String) -> Self {
        Self {
            reason,
            is_passing: false,
        }
    }
}

impl From<Doubt> for Hindrance {
    fn from(doubt: Doubt) -> Self {
        Self {
            is_passing: doubt.is_passing(),
            reason: doubt.reason,
        }
    }
}

impl Ownership {
    pub fn backfill(&self, subject: &Subject, selectors: &Selectors) -> Backfill {
        let sources = Sources::new(subject);
        let (mut labels, mut selected_by_owner, mut hindrance) = (Vec::new(), Vec::new(), None);
        for (key, rule) in missing(self, subject) {
            match value_for(&sources, key, rule) {
                Ok(None) => {}
                Ok(Some(value)) => match sources.owner_allows(key) {
                    Ok(true) => labels.push(Addition::new(key, value)),
                    Ok(false) => selected_by_owner.push(Addition::new(key, value)),
                    Err(doubt) => hindrance = Some(doubt.into()),
                },
                Err(why) => hindrance = Some(why),
            }
        }
        // Those that its owner selects by are never added, but if that matters it is said.
        let all = Vec::from_iter(labels.iter().chain(&selected_by_owner));
        let objection = |added: &[&Addition]| selectors.objection(subject, added);
        if !all.is_empty() {
            hindrance = hindrance.or_else(|| {
                let selected = objection(&all).or_else(|| objection(&all[..labels.len()]));
                selected
                    .or_else(|| restarts_pods(subject, &labels))
                    .map(Hindrance::lasting)
            });
        }
        Backfill {
            depth: if labels.is_empty() {
                0
            } else {
                sources.depth()
            },
            labels,
            hindrance,
        }
    }
}

/// A label stays for good, so a later source does not stand in for one that may yet give it.
fn value_for(sources: &Sources, key: &str, rule: &LabelRule) -> Result<Option<String>, Hindrance> {
    // Its operator's name would have come first, and that is not stored.
    let is_a_user = |source| matches!(source, &LabelSource::Creator | &LabelSource::ServiceAccount);
    if rule.from.first().is_some_and(is_a_user) && sources.is_an_operators() {
        return Ok(None);
    }
    let resolved = sources.resolve(key, rule);
    let unread = resolved
        .doubts
        .into_iter()
        .find(|doubt| doubt.unavailable.is_some());
    let mut passed_over = resolved.passed_over.iter();
    match (
        unread,
        passed_over.find(|it| it.source == LabelSource::Owner),
    ) {
        (Some(doubt), _) => Err(doubt.into()),
        (None, Some(passed)) => Err(Hindrance::lasting(format!("{passed} for {key}"))),
        (None, None) => Ok(resolved.value),
    }
}

fn restarts_pods(subject: &Subject, labels: &[Addition]) -> Option<String> {
    let copying = subject.kind.labels_reach_pods.as_deref()?;
    let is_annotated = |key: &String| subject.metadata("annotations").entry(key).is_some();
    let is_copied = |label: &&Addition| {
        !copying
            .except
            .iter()
            .any(|start| label.key.starts_with(start))
    };
    let copied = labels.iter().find(is_copied)?;
    let key = &copied.key;
    (copying.if_annotated.as_ref().is_none_or(is_annotated)).then(|| {
        format!(
            "its operator would copy {key} to its Pods and restart them; add it when that suits you"
        )
    })
}

/// Gives what `audit` says of a stored object's labels.
pub fn findings(settings: &Ownership, subject: &Subject) -> Vec<Finding> {
    let sources = Sources::new(subject);
    let mut findings = Vec::new();
    for (key, rule) in settings.labels() {
        findings.extend(match label_of(subject.kind, subject.object, key) {
            Some(value) => disagreement(&sources, key, rule, value),
            None => unlabelled(subject, &sources, key, rule),
        });
    }
    let is_bare = missing(settings, subject).count() == settings.labels.len();
    let is_first = |(_, rule): &(&str, &LabelRule)| rule.required || is_bare && findings.is_empty();
    let untold = missing(settings, subject).filter(is_first);
    let untold = Vec::from_iter(
        untold.filter_map(|(key, rule)| creator_unknown(subject, &sources, key, rule)),
    );
    findings.extend(untold);
    findings
}

/// The finding on its parent stands for both, if that lacks the label too.
fn unlabelled(
    subject: &Subject,
    sources: &Sources,
    key: &str,
    rule: &LabelRule,
) -> Option<Finding> {
    let value = value_for(sources, key, rule).ok()??;
    if sources.parent_lacks(key) || sources.owner_allows(key) != Ok(true) {
        return None;
    }
    let fix =
        restarts_pods(subject, &[Addition::new(key, &value)]).unwrap_or_else(|| {
            match subject.namespace {
                "" => "run `doorward label`".to_owned(),
                namespace => format!("run `doorward label --only {}`", shell_word(namespace)),
            }
        });
    let problem = format!("this label is missing, and would be {}", quoted(&value));
    Some(Finding::warning(field(key), problem, fix))
}

fn creator_unknown(
    subject: &Subject,
    sources: &Sources,
    key: &str,
    rule: &LabelRule,
) -> Option<Finding> {
    let had_one = rule.from.contains(&LabelSource::Creator)
        || rule.required && rule.from.contains(&LabelSource::ServiceAccount);
    let is_a_persons =
        OwnerRef::controller_of(subject.object).is_none() && !subject.user.is_kubernetes_itself();
    (had_one && is_a_persons && value_for(sources, key, rule) == Ok(None) && sources.depth() == 0).then(|| {
        Finding::warning(
            field(key),
            "this label is missing, and who created the object is not stored",
            "if you know, set it on this object, and `doorward label` passes it on to what that owns",
        )
    })
}

/// Compares a label with the first source that has a value. A user that comes before may have given another.
fn disagreement(sources: &Sources, key: &str, rule: &LabelRule, value: &str) -> Option<Finding> {
    let is_stored =
        |source: &&LabelSource| matches!(source, LabelSource::Owner | LabelSource::Namespace);
    let mut answers = rule
        .from
        .iter()
        .take_while(is_stored)
        .map(|source| (source, sources.read(*source, key)));
    let (source, theirs) = answers.find(|(_, answer)| *answer != Ok(None))?;
    let theirs = theirs
        .ok()?
        .filter(|theirs| theirs != value && rule.allows(theirs))?;
    (!value.is_empty() && sources.owner_allows(key) == Ok(true)).then(|| {
        let problem = format!(
            "it is {}, but {source} has {}",
            quoted(value),
            quoted(&theirs)
        );
        let fix = "if that is not meant, change it yourself: doorward changes no value";
        Finding::warning(field(key), problem, fix)
    })
}
