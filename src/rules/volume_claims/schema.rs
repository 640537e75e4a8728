//! The fields of a PersistentVolumeClaim, and their types.

pub type Fields = &'static [(&'static str, FieldType)];

#[derive(Debug, Clone, Copy)]
pub enum FieldType {
    Text,
    Integer,
    Quantity,
    /// Written by the API server, never by a person.
    Anything,
    List(&'static FieldType),
    Map(&'static FieldType),
    Object(Fields),
}

use FieldType::{Anything, Integer, List, Map, Object, Quantity, Text};

pub const CLAIM: Fields = &[
    ("apiVersion", Text),
    ("kind", Text),
    ("metadata", Object(METADATA)),
    ("spec", Object(SPEC)),
    ("status", Object(STATUS)),
];

const METADATA: Fields = &[
    ("name", Text),
    ("labels", Map(&Text)),
    ("annotations", Map(&Text)),
    ("namespace", Text),
    ("finalizers", List(&Text)),
    ("generateName", Text),
    ("ownerReferences", List(&Object(OWNER_REFERENCE))),
    ("creationTimestamp", Text),
    ("deletionTimestamp", Text),
    ("deletionGracePeriodSeconds", Integer),
    ("generation", Integer),
    ("managedFields", Anything),
    ("resourceVersion", Text),
    ("selfLink", Text),
    ("uid", Text),
];

const OWNER_REFERENCE: Fields = &[
    ("apiVersion", Text),
    ("kind", Text),
    ("name", Text),
    ("uid", Text),
    ("controller", Anything),
    ("blockOwnerDeletion", Anything),
];

pub const SPEC: Fields = &[
    ("accessModes", List(&Text)),
    ("resources", Object(RESOURCES)),
    ("storageClassName", Text),
    ("volumeMode", Text),
    ("volumeName", Text),
    ("volumeAttributesClassName", Text),
    ("selector", Object(SELECTOR)),
    ("dataSource", Object(DATA_SOURCE)),
    ("dataSourceRef", Object(DATA_SOURCE_REF)),
];

const RESOURCES: Fields = &[("requests", Map(&Quantity)), ("limits", Map(&Quantity))];

const SELECTOR: Fields = &[
    ("matchLabels", Map(&Text)),
    ("matchExpressions", List(&Object(EXPRESSION))),
];

const EXPRESSION: Fields = &[("key", Text), ("operator", Text), ("values", List(&Text))];

const DATA_SOURCE: Fields = &[("apiGroup", Text), ("kind", Text), ("name", Text)];

const DATA_SOURCE_REF: Fields = &[
    ("apiGroup", Text),
    ("kind", Text),
    ("name", Text),
    ("namespace", Text),
];

const STATUS: Fields = &[
    ("phase", Text),
    ("accessModes", Anything),
    ("allocatedResourceStatuses", Anything),
    ("allocatedResources", Anything),
    ("capacity", Anything),
    ("conditions", Anything),
    ("currentVolumeAttributesClassName", Anything),
    ("healthStatus", Anything),
    ("modifyVolumeStatus", Anything),
];

/// Where a field of this name belongs, for one that stands at the wrong depth.
pub fn home_of(name: &str) -> Option<&'static str> {
    let homes = [
        ("spec", SPEC),
        ("metadata", METADATA),
        ("spec.resources", RESOURCES),
        ("spec.resources.requests", &[("storage", Quantity)]),
        ("spec.selector", SELECTOR),
        ("", CLAIM),
    ];
    let (home, _) = homes
        .iter()
        .find(|(_, fields)| shape_of(fields, name).is_some())?;
    Some(home)
}

pub fn shape_of(fields: Fields, name: &str) -> Option<FieldType> {
    let (_, shape) = fields.iter().find(|(known, _)| *known == name)?;
    Some(*shape)
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::PersistentVolumeClaimSpec;
    use serde::Deserialize;
    use serde::de::{Deserializer, Error, Visitor, value};

    use super::*;

    /// Learns a struct's field names from its `Deserialize`.
    struct FieldNames<'a>(&'a mut &'static [&'static str]);

    impl<'de> Deserializer<'de> for FieldNames<'_> {
        type Error = value::Error;

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
            Err(Error::custom("only the names are wanted"))
        }

        fn deserialize_struct<V: Visitor<'de>>(
            self,
            _: &str,
            fields: &'static [&'static str],
            visitor: V,
        ) -> Result<V::Value, Self::Error> {
            *self.0 = fields;
            self.deserialize_any(visitor)
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
            unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    }

    fn assert_covers<'de, T: Deserialize<'de>>(fields: Fields) {
        let mut names: &[&str] = &[];
        assert!(T::deserialize(FieldNames(&mut names)).is_err() && !names.is_empty());
        for name in names {
            assert!(shape_of(fields, name).is_some(), "{name} is missing");
        }
    }

    #[test]
    fn knows_every_field_of_the_generated_types() {
        assert_covers::<PersistentVolumeClaimSpec>(SPEC);
        assert_covers::<k8s_openapi::api::core::v1::PersistentVolumeClaimStatus>(STATUS);
        assert_covers::<kube::api::ObjectMeta>(METADATA);
    }
}
