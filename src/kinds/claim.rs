//! One claim of any shape, seen as a PersistentVolumeClaim.

use std::borrow::Cow;

use super::claim_path::{ClaimPath, Shape};
use crate::object::field::FieldPath;
use crate::object::identity::Identity;
use crate::object::json::Json;
use crate::object::path::{PathPattern, Place};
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
        let below = |path: &Option<PathPattern>| {
            path.as_ref()
                .map_or(&Json::Null, |path| path.value_in(value))
        };
        let (name, template) = match options.shape {
            Shape::List if options.key.is_some() && value.is_map() => {
                let name = below(&options.key);
                (
                    name.text(),
                    Cow::Owned(value.clone().with(&CLAIM_NAME, name.clone())),
                )
            }
            Shape::List | Shape::Template => (claim_name(value), Cow::Borrowed(value)),
            Shape::Spec => ("", Cow::Owned(Json::Null.with(&["spec"], value.clone()))),
            Shape::Fields => {
                // In an operator's own field, an empty string is an unset one.
                let set = |field| {
                    Some(below(field))
                        .filter(|value| value.as_str() != Some(""))
                        .cloned()
                        .unwrap_or_default()
                };
                let template = Json::Null
                    .with(&CLAIM_SIZE, set(&options.size))
                    .with(&CLAIM_CLASS, set(&options.class));
                ("", Cow::Owned(template))
            }
        };
        Self {
            name,
            template,
            options,
            is_implied: false,
            place,
            index,
        }
    }

    pub(super) fn implied(
        place: &'a Place<'a>,
        options: &'a ClaimPath,
        name: &'a str,
        template: Json<'a>,
    ) -> Self {
        Self {
            name,
            template: Cow::Owned(template),
            options,
            is_implied: true,
            place,
            index: None,
        }
    }

    /// Where a field of [`Self::template`] is written in the object, or else the claim as a whole.
    pub fn source_of(&self, field: &FieldPath) -> FieldPath {
        let whole = self
            .index
            .into_iter()
            .fold(self.place.field(), FieldPath::index);
        whole.join(&self.written_as(field).unwrap_or_default())
    }

    /// Likewise, from where the claim starts. None for a field that its shape has no place for.
    pub fn written_as(&self, field: &FieldPath) -> Option<FieldPath> {
        let is = |path: &[&str]| field.is_within(&FieldPath::default().fields(path));
        let moved = |path: &Option<PathPattern>| {
            path.as_ref().map(|path| FieldPath::new(&path.to_string()))
        };
        match self.options.shape {
            _ if self.is_implied => None,
            Shape::List if self.options.key.is_some() && is(&CLAIM_NAME) => {
                moved(&self.options.key)
            }
            Shape::List | Shape::Template => Some(field.clone()),
            Shape::Spec => field.below(&FieldPath::new("spec")),
            Shape::Fields if is(&CLAIM_SIZE) => moved(&self.options.size),
            Shape::Fields if is(&CLAIM_CLASS) => moved(&self.options.class),
            Shape::Fields => None,
        }
    }

    /// How many Pods get one, if the object says so.
    pub fn replicas(&self) -> Option<u64> {
        match self.options.replicas.as_ref()?.value_in(self.place.item) {
            Json::Number(count) => count.as_u64(),
            _ => None,
        }
    }

    /// Tells it in another version of the object.
    pub fn identity(&self) -> Identity {
        self.place.identity().named(self.name)
    }
}

pub fn claim_name<'a>(template: &'a Json) -> &'a str {
    template.at(&CLAIM_NAME).text()
}

pub fn claim_size(template: &Json) -> Option<Quantity> {
    Quantity::from_json(template.at(&CLAIM_SIZE)).ok()
}
