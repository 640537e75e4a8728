//! Owners, and what their children inherit from them.

use super::fact::{Caching, Fact, ResourceRef};
use super::labels::KeptLabels;
use crate::kinds::Kinds;
use crate::object::json::Json;
use crate::object::keys::{
    HELD_LABELS_ANNOTATION, REQUEST_ANNOTATIONS, held_labels, requested_keys,
};
use crate::object::names::api_group;

/// An object of any kind, as the owner of another.
#[derive(Debug, Clone, Default, Hash)]
pub struct Owner {
    labels: KeptLabels,
    /// A Job holds these for its Pods.
    held_labels: KeptLabels,
    pub parents: Parents,
    /// The node labels that its own annotations ask for.
    pub requested: Box<[String]>,
    /// Each key of its selector, with its value unless it stands in `matchExpressions`.
    selector: Box<[(String, Option<String>)]>,
}

impl Fact for Owner {
    const FIELDS: &[&str] = &[
        "metadata.labels",
        "metadata.annotations",
        "metadata.ownerReferences",
        "spec.selector",
    ];
    const CACHING: Caching = Caching::Watched("");

    fn resource() -> Option<ResourceRef> {
        None
    }

    fn of(object: &Json) -> Option<Self> {
        Some(Self::new(object))
    }

    fn keep_labels(&mut self, is_needed: &dyn Fn(&str) -> bool) {
        self.labels.keep(is_needed);
        self.held_labels.keep(is_needed);
    }
}

impl Owner {
    pub fn new(object: &Json) -> Self {
        let held = object.at(&["metadata", "annotations", HELD_LABELS_ANNOTATION]);
        let selector = object.at(&["spec", "selector"]);
        // A ReplicationController's selector is a plain map.
        let equalities = selector.get("matchLabels").string_entries();
        let equalities = equalities.chain(selector.string_entries());
        let expressions = selector.get("matchExpressions").items().iter();
        let terms = (equalities.map(|(key, value)| (key, Some(value.to_owned()))))
            .chain(expressions.map(|term| (term.get("key").text(), None)));
        Self {
            labels: KeptLabels::of(object),
            held_labels: KeptLabels::new(held_labels(held.text())),
            parents: Parents::of(object),
            requested: requested_by(object),
            selector: terms.map(|(key, value)| (key.to_owned(), value)).collect(),
        }
    }

    pub fn with_controller(controller: Option<OwnerRef>) -> Self {
        Self {
            parents: Parents(controller.map(|owner| (owner, true))),
            ..Self::default()
        }
    }

    /// Whether an object with these labels may be its own. Only plain equalities are compared.
    pub fn selects(&self, labels: &Json) -> bool {
        let mut terms = self.selector.iter();
        terms.all(|(key, value)| value.is_none() || labels.get(key).as_str() == value.as_deref())
    }

    pub fn selects_by(&self, label: &str) -> bool {
        self.selector.iter().any(|(key, _)| key == label)
    }

    pub fn inherited_label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).or_else(|| self.held_labels.get(key))
    }
}

pub(super) fn requested_by(object: &Json) -> Box<[String]> {
    let requests = REQUEST_ANNOTATIONS.map(|key| object.at(&["metadata", "annotations", key]));
    let keys = requests.iter().flat_map(|keys| requested_keys(keys.text()));
    keys.map(str::to_owned).collect()
}

/// An object's controller, or else its first owner, with whether that is its controller.
#[derive(Debug, Clone, Default, Hash)]
pub struct Parents(Option<(OwnerRef, bool)>);

impl Parents {
    pub fn of(object: &Json) -> Self {
        let first = object.at(&["metadata", "ownerReferences"]).items().first();
        let controller = OwnerRef::controller_of(object).map(|owner| (owner, true));
        Self(controller.or_else(|| Some((OwnerRef::of(first?), false))))
    }

    /// Gives the controller, or the owner whose kind counts as one.
    pub fn nearest(&self, kinds: &Kinds) -> Option<&OwnerRef> {
        let (owner, is_controller) = self.0.as_ref()?;
        (*is_controller || kinds.owns_without_control(owner.group(), &owner.kind)).then_some(owner)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct OwnerRef {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
}

impl OwnerRef {
    pub fn controller_of(object: &Json) -> Option<Self> {
        let mut owners = object.at(&["metadata", "ownerReferences"]).items().iter();
        let controller = owners.find(|owner| owner.get("controller").is_true());
        controller.map(Self::of)
    }

    /// Gives the object's [nearest](Parents::nearest) parent.
    pub fn parent_of(object: &Json, kinds: &Kinds) -> Option<Self> {
        Parents::of(object).nearest(kinds).cloned()
    }

    pub fn of(reference: &Json) -> Self {
        let text = |key| reference.get(key).text().to_owned();
        Self {
            api_version: text("apiVersion"),
            kind: text("kind"),
            name: text("name"),
            uid: text("uid"),
        }
    }

    pub fn group(&self) -> &str {
        api_group(&self.api_version)
    }
}
