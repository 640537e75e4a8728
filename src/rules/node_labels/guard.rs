//! What the API server can refuse alone: a request for a label that is not exposed.

use super::requests::{ZONE_LABEL, maps_of};
use super::settings::NodeLabels;
use crate::cel::{Expr, Gathered, UNSURE, ValueSource, has_type, literal, value_at};
use crate::kinds::Kind;
use crate::object::keys::REQUEST_ANNOTATIONS;
use crate::object::path::PathPattern;
use crate::rules::Guard;
use crate::rules::Operation::{Create, Update};
use crate::text::quoted;

/// Every label key matches this.
const LIKE_A_KEY: &str = "^([a-z0-9.-]+/)?[A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?$";
/// These bound all the requests in one object. Each new key is looked for among the old ones.
const MOST_BYTES: usize = 2048;
const MOST_KEYS: usize = 128;
/// This stands for requests that were not looked at.
const UNSEEN: &str = "(too many)";

pub fn unexposed<'k>(settings: &NodeLabels, kinds: &[&'k Kind]) -> Option<Guard<'k>> {
    let maps = Gathered::from(kinds, |kind| sources(settings, kind))?;
    let patterns = settings.exposed.iter().map(|pattern| pattern.in_cel());
    let patterns = Vec::from_iter(patterns.map(|pattern| format!("(?:{pattern})")));
    let is_exposed = |pattern: &str| Expr::new(format!("key.matches({})", literal(pattern)));
    let is_exposed =
        is_exposed(LIKE_A_KEY).and(is_exposed(&format!("^(?:{})$", patterns.join("|"))));

    let requests = format!(
        "it == {UNSURE} ? '{UNSEEN}' : type(it) != map ? '' : \
         {}.map(k, k in it && type(it[k]) == string, string(it[k])).join(',')",
        literal(REQUEST_ANNOTATIONS)
    );
    let keys = format!(
        "{}.map(both, both.map(all, (size(all) > {MOST_BYTES} ? '{UNSEEN}' : all).split(',').map(k, k.trim() != '', k.trim())))",
        maps.in_both_versions(&requests, "join(',')")
    );
    let is_new = Expr::new(format!("key != '{UNSEEN}'")).and(!Expr::new("key in keys[1]"));
    let is_made = Expr::all([
        Expr::new(format!("size(keys[0]) <= {MOST_KEYS}")),
        Expr::exists("keys[0]", "key", is_new.and(!is_exposed)),
        !Expr::new(format!("'{UNSEEN}' in keys[1]")),
    ]);
    // A request that an update adds to a Pod is not worth a second entry: delivery refuses it.
    let operations = |kind: &Kind| match kind.is("", "Pod") {
        true => &[Create][..],
        false => &[Create, Update],
    };
    let kinds = maps.kinds.iter().map(|kind| (*kind, operations(kind)));
    Some(Guard {
        is_possible: maps.is_touched.clone(),
        ..Guard::new(
            "node-label-is-not-exposed",
            kinds,
            Expr::exists(&keys, "keys", is_made),
        )
    })
}

pub fn warnings(settings: &NodeLabels) -> Vec<String> {
    let left_out = settings
        .exposed
        .iter()
        .filter(|pattern| !pattern.is_portable());
    let warnings = left_out.map(|pattern| {
        format!(
            "CEL may read the exposed pattern {} in another sense, so it is left out of the guard, \
             which admits any label that matches {}",
            quoted(&pattern.to_string()),
            quoted(&pattern.in_cel())
        )
    });
    warnings.collect()
}

/// Each source gives a map of annotations.
fn sources(settings: &NodeLabels, kind: &Kind) -> Vec<ValueSource> {
    let source = |path: &PathPattern, only_if, values| ValueSource {
        path: path.clone(),
        only_if,
        values,
        is_list: false,
    };
    let has_no_placeholder = |map: &PathPattern| {
        let tests = kind.placeholder().into_iter().flat_map(|placeholder| {
            let has_one = has_type("x", "string")
                .and(Expr::new(format!("x.contains({})", literal(placeholder))));
            // The old version's keys all count, since each can only excuse a request.
            let counts = Expr::new("old").or(!has_one);
            REQUEST_ANNOTATIONS.map(|key| (map.then(key), counts.clone()))
        });
        tests.collect()
    };
    let maps = maps_of(kind).map(|map| source(&map, has_no_placeholder(&map), "[it]".to_owned()));

    let key = format!(
        "[dyn({})].map(k, {{{}: type(k) == string && k.trim() != '' ? k : {}}})",
        value_at("it", ["topologyKey"]),
        literal(REQUEST_ANNOTATIONS[1]),
        literal(ZONE_LABEL)
    );
    let as_request = has_type("it", "map").choose(&key, "[]");
    let zones = kind
        .zone_awareness
        .iter()
        .filter(|_| !settings.exposed.is_empty());
    maps.chain(zones.map(|path| source(path, Vec::new(), as_request.clone())))
        .collect()
}
