//! Where the values of ownership labels come from.

use std::cell::OnceCell;
use std::fmt;

use super::settings::{LabelRule, LabelSource};
use super::value::label_value;
use crate::object::keys::OWN_PREFIX;
use crate::object::names::BUILT_IN_GROUPS;
use crate::rules::claim_lineage::lineage_of_claim;
use crate::rules::facts::{LabelledNamespace, OwnerRef, Unavailable};
use crate::rules::lineage::{GapCause, Lineage};
use crate::rules::{Origin, Subject};
use crate::text::quoted;

/// A source that could not be asked.
#[derive(Debug, PartialEq)]
pub struct Doubt {
    pub source: LabelSource,
    pub reason: String,
    pub unavailable: Option<Unavailable>,
    /// The source may well have had the label, so its absence is not refused.
    pub excuses: bool,
}

impl Doubt {
    /// The source could be read at another time.
    pub fn is_passing(&self) -> bool {
        matches!(
            self.unavailable,
            Some(Unavailable::NotInTime | Unavailable::Failed(_))
        )
    }
}

#[derive(Default)]
pub struct Resolved {
    pub value: Option<String>,
    /// These are about the sources that would have come before `value`.
    pub doubts: Vec<Doubt>,
    pub passed_over: Vec<PassedOver>,
}

impl Resolved {
    /// A label stays for good, so a passing fault must not leave it to a later source. Nor must it
    /// refuse an object to which that source would have given one.
    fn settled_on(mut self, value: Option<String>) -> Self {
        match self.doubts.iter_mut().find(|doubt| doubt.is_passing()) {
            Some(doubt) => doubt.excuses |= value.is_some(),
            None => self.value = value,
        }
        self
    }
}

/// A source's value that is not allowed.
pub struct PassedOver {
    pub source: LabelSource,
    value: String,
}

impl fmt::Display for PassedOver {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (source, value) = (self.source, quoted(&self.value));
        write!(formatter, "{source} gives {value}, which is not allowed")
    }
}

pub struct Sources<'s> {
    subject: &'s Subject<'s>,
    lineage: OnceCell<Lineage>,
}

impl<'s> Sources<'s> {
    pub fn new(subject: &'s Subject<'s>) -> Self {
        Self {
            subject,
            lineage: OnceCell::new(),
        }
    }

    pub fn resolve(&self, key: &str, rule: &LabelRule) -> Resolved {
        let mut resolved = Resolved::default();
        // The Pods of a workload with an old value keep agreeing with it.
        let is_handed_down = |source| {
            source == LabelSource::Owner
                && self.subject.origin == Origin::Review
                && self.subject.user.is_kubernetes_itself()
        };
        for source in &rule.from {
            match self.read(*source, key) {
                Ok(None) => {}
                Ok(Some(value)) if !rule.allows(&value) && !is_handed_down(*source) => {
                    let source = *source;
                    resolved.passed_over.push(PassedOver { source, value });
                }
                Ok(value) => return resolved.settled_on(value),
                Err(doubt) => resolved.doubts.push(doubt),
            }
        }
        let value = rule.value.as_deref().filter(|value| rule.allows(value));
        resolved.settled_on(value.map(str::to_owned))
    }

    /// A controller that no longer selects its child makes another one, for ever.
    pub fn owner_allows(&self, key: &str) -> Result<bool, Doubt> {
        let Lineage { ancestors, gap } = self.lineage();
        if let Some(owner) = ancestors.first() {
            return Ok(!owner.selects_by(key));
        }
        let may_select = gap.as_ref().is_some_and(|gap| {
            gap.cause != GapCause::Gone && BUILT_IN_GROUPS.contains(&gap.owner.group())
        });
        match self.doubt_about_owner() {
            Some(doubt) if may_select && !key.starts_with(OWN_PREFIX) => Err(doubt),
            _ => Ok(true),
        }
    }

    /// Whether the object has a parent that doorward labels too, and that lacks this label.
    pub fn parent_lacks(&self, key: &str) -> bool {
        let controller = OwnerRef::parent_of(self.subject.object, self.subject.kinds);
        controller.is_none_or(|owner| self.subject.kinds.get(owner.group(), &owner.kind).is_some())
            && self
                .lineage()
                .ancestors
                .first()
                .is_some_and(|parent| parent.inherited_label(key).is_none())
    }

    /// Whether an operator made the object, and not a person or Kubernetes itself.
    pub fn is_an_operators(&self) -> bool {
        let parent = OwnerRef::parent_of(self.subject.object, self.subject.kinds);
        parent.is_some_and(|owner| !BUILT_IN_GROUPS.contains(&owner.group()))
    }

    pub fn depth(&self) -> usize {
        self.lineage().ancestors.len()
    }

    pub fn read(&self, source: LabelSource, key: &str) -> Result<Option<String>, Doubt> {
        let Subject {
            user,
            origin,
            namespace,
            facts,
            ..
        } = *self.subject;
        let of_user = |name: Option<&str>| {
            let name = name.filter(|name| !name.is_empty() && !user.is_kubernetes_itself());
            Ok(name.map(|name| label_value(name).into_owned()))
        };
        match source {
            LabelSource::Creator => of_user(Some(user.name)),
            LabelSource::ServiceAccount => of_user(user.service_account()),
            LabelSource::Owner => {
                let mut ancestors = self.lineage().ancestors.iter();
                match ancestors.find_map(|owner| value_of(owner.inherited_label(key))) {
                    Some(value) => Ok(Some(value)),
                    None => self.doubt_about_owner().map_or(Ok(None), Err),
                }
            }
            // Only in a manifest does a namespaced object come without its namespace.
            LabelSource::Namespace if namespace.is_empty() && origin != Origin::Manifest => {
                Ok(None)
            }
            LabelSource::Namespace => match facts.get::<LabelledNamespace>("", namespace) {
                Ok(found) => Ok(found.and_then(|ns| value_of(ns.labels.get(key)))),
                Err(reason) => Err(Doubt {
                    source,
                    reason: match namespace {
                        "" => format!("the namespace could not be read: {reason}"),
                        name => {
                            format!("the namespace {} could not be read: {reason}", quoted(name))
                        }
                    },
                    excuses: self.failed_to_read(&reason),
                    unavailable: Some(reason),
                }),
            },
        }
    }

    fn doubt_about_owner(&self) -> Option<Doubt> {
        let gap = self.lineage().gap.as_ref()?;
        let unavailable = match &gap.cause {
            GapCause::Unavailable(reason) => Some(reason.clone()),
            _ => None,
        };
        // The author chooses the owner, and could choose one that doorward can never read.
        let kind = self.subject.kinds.get(gap.owner.group(), &gap.owner.kind);
        let is_readable = kind.is_some_and(|kind| kind.is_target || kind.is_listed())
            && !matches!(unavailable, Some(Unavailable::Forbidden { .. }));
        Some(Doubt {
            source: LabelSource::Owner,
            reason: gap.to_string(),
            excuses: is_readable && unavailable.iter().any(|why| self.failed_to_read(why)),
            unavailable,
        })
    }

    /// A standalone server sees the final object, and there is nothing that it failed to read.
    fn failed_to_read(&self, reason: &Unavailable) -> bool {
        *reason != Unavailable::NoCluster || self.subject.origin == Origin::Manifest
    }

    fn lineage(&self) -> &Lineage {
        self.lineage.get_or_init(|| {
            let Subject {
                facts, namespace, ..
            } = *self.subject;
            let controller = OwnerRef::parent_of(self.subject.object, self.subject.kinds);
            if controller.is_none() && self.subject.kind.is_claim() {
                return lineage_of_claim(self.subject);
            }
            Lineage::trace(facts, self.subject.kinds, namespace, controller.as_ref())
        })
    }
}

/// An empty label, as a chart renders an unset value, leaves the choice to the next source.
fn value_of(label: Option<&str>) -> Option<String> {
    label.filter(|value| !value.is_empty()).map(str::to_owned)
}
