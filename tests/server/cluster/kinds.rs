//! One sound object of each kind in the catalog, and an API server that serves them.

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use crate::support::api::{Api, collection_of};
use crate::support::http::Reply;
use crate::support::install::{Install, Pool};
use crate::support::objects::*;
use crate::support::until;

#[path = "../../cases/operators/samples.rs"]
pub mod samples;

/// The catalog's CRDs take an API server seconds, so the tests that need them take turns on one.
pub fn install_with_catalog_crds() -> (MutexGuard<'static, ()>, Install) {
    static TURN: Mutex<()> = Mutex::new(());
    static POOL: Pool = Mutex::new(Vec::new());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    (turn, Install::from_pool(&POOL).with_catalog())
}

/// In the test's namespace, with `more`.
pub fn served_samples(install: &Install, more: Vec<Value>) -> Vec<Value> {
    let mut all = [samples::all(), more].concat();
    for object in all
        .iter_mut()
        .filter(|object| object["kind"] != "ClusterWorkflowTemplate")
    {
        object["metadata"]["namespace"] = json!(install.namespace);
    }
    all.sort_by_key(Value::to_string);
    // What is applied is not cleaned up, and so is there for the next turn.
    serve(install, &all, Api::apply);
    all
}

pub fn serve_kinds_of(install: &Install, objects: &[Value]) {
    serve(install, objects, Api::create);
}

/// With CRDs of the test's own, which keep every field.
fn serve(install: &Install, objects: &[Value], write: fn(&Api, &Value) -> Reply) {
    let custom = objects.iter().filter_map(|object| {
        let (group, version) = object["apiVersion"]
            .as_str()?
            .split_once('/')
            .filter(|(group, _)| group.contains('.'))?;
        Some((group, version, object))
    });
    let mut crds: Vec<Value> = Vec::new();
    for (group, version, object) in custom {
        let collection = collection_of(object);
        let mut new = crd(
            group,
            version,
            object["kind"].as_str().unwrap(),
            collection.rsplit('/').next().unwrap(),
            None,
        );
        new["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["x-kubernetes-preserve-unknown-fields"] =
            json!(true);
        if object["metadata"]["namespace"].is_null() {
            new["spec"]["scope"] = json!("Cluster");
        }
        match crds
            .iter_mut()
            .find(|known| known["metadata"] == new["metadata"])
        {
            Some(known) if known == &new => {}
            Some(known) => {
                let served = with(new["spec"]["versions"][0].take(), json!({"storage": false}));
                let versions = known["spec"]["versions"].as_array_mut().unwrap();
                if versions.iter().all(|known| known["name"] != version) {
                    versions.push(served);
                }
            }
            None => crds.push(new),
        }
    }
    crds.iter()
        .for_each(|crd| drop(write(&install.api, crd).ok()));
    for object in objects {
        // The first list of a new kind can stall, by default for a minute.
        let list = format!("{}?timeout=5s", collection_of(object));
        until("its CRD", || install.api.get(&list), Reply::is_ok);
    }
}
