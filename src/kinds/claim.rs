//! One claim of any shape, seen as a PersistentVolumeClaim.

use std::borrow::Cow;

use super::claim_path::{ClaimPath, Filled, Shape};
use crate::object::field::FieldPath;
use crate::object::identity::Identity;
use crate::object::json::Json;
use crate::object::path::PathPattern;
use crate::object::place::Place;
use crate::object::quantity::Quantity;

pub const CLAIM_SIZE: [&str; 4] = ["spec", "resources", "requests", "storage"];
const CLAIM_CLASS: [&str; 2] = ["spec", "storageClassName"];
const CLAIM_NAME: [&str; 2] = ["metadata", "name"];

pub struct Claim<'a> {
    pub name: &'a str,
    /// With the fields of a PersistentVolumeClaim, wherever they were written.
    pub template: Cow<'a, Json<'a>>,
    pub options: &'a ClaimPath,
    /// The operator adds it, and it is not written anywhere.
    pub is_implied: bool,
    /// The size is the operator's.
    pub has_default_size: bool,
    value: &'a Json<'a>,
    place: &'a Place<'a>,
    /// None for a claim that is not in a list.
    index: Option<usize>,
}

impl<'a> Claim<'a> {
    pub(super) fn written(
        place: &'a Place<'a>,
        options: &'a ClaimPath,
        index: Option<usize>,
        value: &'a Json<'a>,
    ) -> Self {
        let (name, template) = match options.shape {
            Shape::List if options.key.is_some() && value.is_map() => {
                let name = below(&options.key, value);
                (
                    name.text(),
                    Cow::Owned(value.clone().with(&CLAIM_NAME, name.clone())),
                )
            }
            Shape::Template if options.ignores_name && !claim_name(value).is_empty() => {
                ("", Cow::Owned(value.clone().with(&CLAIM_NAME, Json::Null)))
            }
            Shape::List | Shape::Template => (claim_name(value), Cow::Borrowed(value)),
            Shape::Spec => ("", Cow::Owned(Json::Null.with(&["spec"], value.clone()))),
            Shape::Fields => {
                let mut template = Json::Null.with(&["spec"], below(&options.spec, value).clone());
                for field in [&CLAIM_SIZE[..], &CLAIM_CLASS] {
                    if let Some((_, own)) =
                        own_field(options, field, value).filter(|(_, own)| !own.is_null())
                    {
                        template = template.with(field, own.clone());
                    }
                }
                ("", Cow::Owned(template))
            }
        };
        Self {
            name,
            template,
            options,
            is_implied: false,
            has_default_size: false,
            value,
            place,
            index,
        }
    }

    pub(super) fn implied(
        place: &'a Place<'a>,
        options: &'a ClaimPath,
        name: &'a str,
        size: &'a str,
    ) -> Self {
        let mut claim = Self {
            name,
            template: Cow::Borrowed(&Json::Null),
            options,
            is_implied: true,
            has_default_size: false,
            value: &Json::Null,
            place,
            index: None,
        };
        claim.fill(size);
        claim
    }

    /// Adds the size and the access modes, as far as they are not written.
    pub(super) fn fill(&mut self, size: &'a str) {
        let modes = Json::List(vec![Json::String("ReadWriteOnce".into())]);
        self.has_default_size = self.template.at(&CLAIM_SIZE).is_null();
        for (field, default) in [
            (&CLAIM_SIZE[..], Json::String(size.into())),
            (&["spec", "accessModes"], modes),
        ] {
            if self.template.at(field).is_null() {
                self.template = Cow::Owned(self.template.as_ref().clone().with(field, default));
            }
        }
    }

    /// Whether it may lack `part`, which its operator then fills in.
    pub fn may_lack(&self, part: Filled) -> bool {
        let name = match self.name {
            "" => self.options.default_name.as_deref().unwrap_or_default(),
            name => name,
        };
        self.options.may_lack(part)
            || part != Filled::Name && self.options.default_sizes.contains_key(name)
    }

    pub fn class(&self) -> Option<&str> {
        self.template.at(&CLAIM_CLASS).as_str()
    }

    /// Where a field of [`Self::template`] is written in the object, or else the claim as a whole.
    pub fn source_of(&self, field: &FieldPath) -> FieldPath {
        let whole = self
            .index
            .into_iter()
            .fold(self.place.field(), FieldPath::index);
        whole.join(&self.written_as(field).unwrap_or_default())
    }

    /// Gives where a field is written, from the claim's start, if its shape has a place for that.
    pub fn written_as(&self, field: &FieldPath) -> Option<FieldPath> {
        let is = |path: &[&str]| field.is_within(&FieldPath::default().fields(path));
        let moved = |path: &PathPattern| FieldPath::new(&path.to_string());
        let in_spec = || field.below(&FieldPath::new("spec"));
        match self.options.shape {
            _ if self.is_implied => None,
            Shape::List if self.options.key.is_some() && is(&CLAIM_NAME) => {
                self.options.key.as_ref().map(moved)
            }
            Shape::List | Shape::Template => Some(field.clone()),
            Shape::Spec => in_spec(),
            Shape::Fields => {
                let part = [&CLAIM_SIZE[..], &CLAIM_CLASS]
                    .into_iter()
                    .find(|part| is(part));
                let is_only_in_spec = |part, own: &Json| {
                    own.is_null() && !self.template.at(part).is_null() && !self.has_default_size
                };
                let own = part.and_then(|part| {
                    own_field(self.options, part, self.value)
                        .filter(|(_, own)| !is_only_in_spec(part, own))
                });
                match own {
                    Some((path, _)) => Some(moved(path)),
                    None => Some(moved(self.options.spec.as_ref()?).join(&in_spec()?)),
                }
            }
        }
    }

    /// How many Pods get one, if the object says so.
    pub fn replicas(&self) -> Option<u64> {
        let replicas = self.options.replicas.as_ref()?;
        replicas.value_in(self.place.item).as_u64()
    }

    /// Tells it in another version of the object.
    pub fn identity(&self) -> Identity {
        self.place.identity().named(self.name)
    }
}

fn below<'a>(path: &Option<PathPattern>, value: &'a Json<'a>) -> &'a Json<'a> {
    path.as_ref()
        .map_or(&Json::Null, |path| path.value_in(value))
}

/// The operator's own field for the size or the class, and its value, in which `""` is unset.
fn own_field<'a>(
    options: &'a ClaimPath,
    part: &[&str],
    fields: &'a Json<'a>,
) -> Option<(&'a PathPattern, &'a Json<'a>)> {
    let is_size = part == CLAIM_SIZE;
    let path = if is_size {
        &options.size
    } else {
        &options.class
    }
    .as_ref()?;
    let value = path.value_in(fields);
    let is_unset = value.as_str() == Some("")
        || is_size && options.zero_is_unset && Quantity::from_json(value) == Ok(Quantity::ZERO);
    Some((path, if is_unset { &Json::Null } else { value }))
}

pub fn claim_name<'a>(template: &'a Json) -> &'a str {
    template.at(&CLAIM_NAME).text()
}

pub fn claim_size(template: &Json) -> Option<Quantity> {
    Quantity::from_json(template.at(&CLAIM_SIZE)).ok()
}
