//! Who owns a StatefulSet, and what it owns. Nothing here does I/O.

use kube::api::ApiResource;
use serde_json::json;

use super::journal::Dependent;
use super::object::owner_reference;
use super::report::Precondition;
use super::request::{Resize, TemplateClaim};
use crate::cluster::Object;
use crate::kinds::{CLAIM_SIZE, ClaimPath, Kinds, Shape};
use crate::object::metadata::{managed_fields, name_of, uid_of};
use crate::rules::facts::OwnerRef;
use crate::rules::volumes::VolumeNames;
use crate::text::{clipped, counted, first_few, quoted, shell_word};

/// The objects in its namespace that have to do with a StatefulSet.
#[derive(Default)]
pub struct Related {
    pub dependents: Vec<Dependent>,
    /// Some operators set no owner reference, so their objects are known by the StatefulSet's name.
    operator_object: Option<OwnerRef>,
    /// The resources that the user may not list.
    pub unlisted: Vec<String>,
}

impl Related {
    pub fn add(&mut self, resource: &ApiResource, object: &Object, set: &Object, kinds: &Kinds) {
        let (name, uid) = (name_of(object), uid_of(object));
        if let Some(owner) = owner_reference(object, uid_of(set)) {
            self.dependents.push(Dependent {
                api_version: resource.api_version.clone(),
                resource: resource.plural.clone(),
                name: name.to_owned(),
                uid: Some(uid.to_owned()),
                owner: json!(owner),
            });
        }
        let paths = claim_paths(kinds, &resource.group, &resource.kind);
        let mut patterns = paths.iter().flat_map(|path| &path.stateful_set);
        if patterns.any(|pattern| pattern.replace("{name}", name) == name_of(set)) {
            self.operator_object = Some(OwnerRef {
                api_version: resource.api_version.clone(),
                kind: resource.kind.clone(),
                name: name.to_owned(),
                uid: uid.to_owned(),
            });
        }
    }

    /// An operator would make its StatefulSet again, with the size in its own object.
    pub fn check_owner(
        &self,
        resize: &Resize,
        set: &Object,
        claims: &[TemplateClaim],
        kinds: &Kinds,
    ) -> Precondition {
        let owner = OwnerRef::parent_of(set, kinds).or(self.operator_object.clone());
        let problem = owner.map(|owner| advice_for_owner(set, &owner, kinds));
        let mut problem = problem.or_else(|| advice_for_manager(set));
        let grow = |claim: &TemplateClaim| {
            let (name, namespace) = (shell_word(claim.name()), &resize.namespace);
            let patch = claim.size_patch();
            format!("`kubectl patch persistentvolumeclaims {name} -n {namespace} -p '{patch}'`")
        };
        let commands = Vec::from_iter(claims.iter().filter(|it| it.needs_new_size()).map(grow));
        if let Some(problem) = problem.as_mut().filter(|_| !commands.is_empty()) {
            *problem += ". If the operator does not then grow the claims, run ";
            *problem += &commands.join(", ");
        }
        Precondition::of("owner", problem, "no operator owns the StatefulSet")
    }

    /// A dependent that is not found loses its owner, and so would outlive the StatefulSet.
    pub fn check_dependents(&self) -> Precondition {
        if !self.unlisted.is_empty() {
            let unlisted = first_few(&self.unlisted, 5);
            let why =
                format!("you may not list {unlisted}, so any that it owns would lose their owner");
            return Precondition::not_checked("dependents", &why);
        }
        let found = counted(self.dependents.len(), "object");
        let detail = format!("it owns {found} besides its Pods, and will again");
        Precondition::of("dependents", None, &detail)
    }
}

fn claim_paths<'k>(kinds: &'k Kinds, group: &str, kind: &str) -> &'k [ClaimPath] {
    kinds.target(group, kind).map_or(&[], |kind| &kind.claims)
}

/// The field manager of the claim templates may be an operator, by its name.
fn advice_for_manager(set: &Object) -> Option<String> {
    let templates = ["fieldsV1", "f:spec", "f:volumeClaimTemplates"];
    let entries = managed_fields(set).iter();
    let entries = entries.filter(|entry| entry.at(&templates).is_map());
    let mut managers = entries.map(|entry| entry.get("manager").text());
    let manager = quoted(managers.find(|manager| manager.ends_with("operator"))?);
    Some(format!(
        "{manager} manages the StatefulSet, and would undo this; change the size in that operator's own object"
    ))
}

fn advice_for_owner(set: &Object, owner: &OwnerRef, kinds: &Kinds) -> String {
    let paths = claim_paths(kinds, owner.group(), &owner.kind).iter();
    let mut paths = Vec::from_iter(paths.filter(|path| !path.on_change.is_free()));
    let makes_set = |path: &&ClaimPath| {
        path.stateful_set.as_ref().is_some_and(|pattern| {
            let names = pattern.replace("{name}", &owner.name).replace("{set}", "*");
            VolumeNames::new(&names).include(name_of(set))
        })
    };
    if paths.iter().any(makes_set) {
        paths.retain(makes_set);
    }
    let field = match paths.is_empty() {
        true => "the size".to_owned(),
        false => Vec::from_iter(paths.into_iter().map(size_field)).join(" or "),
    };
    let owner = format!("{} {}", clipped(&owner.kind, 63), quoted(&owner.name));
    format!("the {owner} owns the StatefulSet, and would undo this; change {field} in that object")
}

fn size_field(claims: &ClaimPath) -> String {
    let (path, size) = (&claims.path, CLAIM_SIZE.join("."));
    match (claims.shape, &claims.size) {
        (_, Some(own)) => path.join(own).to_string(),
        (Shape::List, _) => format!("{path}[].{size}"),
        (Shape::Spec, _) => format!("{path}.{}", CLAIM_SIZE[1..].join(".")),
        _ => format!("{path}.{size}"),
    }
}
