//! Whatever the object, a patch applies, only adds, and leaves nothing for a second pass.

use std::sync::LazyLock;

use json_patch::PatchOperation;
use proptest::prelude::*;
use proptest::{collection, option, sample};
use serde_json::{Value, json};

use super::harness::Webhook;
use super::objects::*;

const KEYS: [&str; 6] = [
    "app",
    "a~b/c",
    "app.kubernetes.io/part-of",
    "doorward.dev/created-by",
    REQUEST,
    ZONE,
];

/// Labels or annotations, now and then of the wrong shape.
fn string_map() -> impl Strategy<Value = Value> {
    let values = sample::select(vec!["", "x", ZONE, HOSTNAME]);
    prop_oneof![
        4 => collection::btree_map(sample::select(&KEYS[..]), values, 0..5).prop_map(|map| json!(map)),
        1 => sample::select(vec![json!(null), json!([]), json!("x"), json!(1)]),
    ]
}

fn any_object() -> impl Strategy<Value = Value> {
    let start = sample::select(vec![
        pod(),
        pod().with("spec.nodeName", "n1"),
        pod().with("metadata", json!(null)),
        stateful_set([claim("data", "1Gi")]).with("spec.template.metadata.labels.app", "db"),
        object("v1", "Secret", "a").owned_by(&stateful_set(json!([]))),
    ]);
    (start, option::of(string_map()), option::of(string_map())).prop_map(
        |(object, labels, annotations)| {
            let maps = [
                ("metadata.labels", labels),
                ("metadata.annotations", annotations),
            ];
            maps.into_iter()
                .fold(object, |object, (field, map)| match map {
                    Some(map) => object.with(field, map),
                    None => object,
                })
        },
    )
}

/// Whether all of `before` is still in `after`, the values that delivery owns aside.
fn is_kept(before: &Value, after: &Value) -> bool {
    match before {
        Value::Null => true,
        Value::Object(map) => map
            .iter()
            .all(|(key, value)| key == ZONE || is_kept(value, &after[key])),
        _ => before == after,
    }
}

static WEBHOOK: LazyLock<Webhook> = LazyLock::new(|| {
    Webhook::with_policy(include_str!(
        "../../../examples/standard-labels-policy.yaml"
    ))
    .holding([super::objects::object("v1", "Node", "n1").labelled(ZONE, "z1")])
});

proptest! {
    #![proptest_config(crate::seeded(400))]

    #[test]
    fn a_patch_applies_only_adds_and_is_idempotent(
        object in any_object(), old in option::of(any_object()), user in "\\PC{0,70}",
    ) {
        let webhook = WEBHOOK.clone().called_by(&user);
        let mutate = |object: &Value| match &old {
            Some(old) => webhook.mutate_update(old, object),
            None => webhook.mutate(object),
        };
        let reply = mutate(&object);
        let patched = reply.applied_to(&object);
        prop_assert!(reply.patch().iter().all(|step| matches!(step, PatchOperation::Add(_))));
        prop_assert!(is_kept(&object, &patched), "{patched}");
        prop_assert_eq!(&patched["spec"], &object["spec"]);
        prop_assert!(mutate(&patched).patch().is_empty());
    }
}
