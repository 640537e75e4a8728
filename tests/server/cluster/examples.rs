//! Every rule's own examples, once straight to doorward and once through the API server, whose
//! `matchConditions` must let each through that the rule has something to say about.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::api::{collection_of, path_of};
use crate::support::http::Client;
use crate::support::install::Install;
use crate::support::objects::{crd, review, with};
use crate::support::replica::Replica;
use crate::support::until;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Examples {
    /// Under which they hold.
    policy: Value,
    /// Under which the rule asks for no call, and so cannot hide that another rule forgot to.
    idle: Value,
    /// Cluster-scoped objects that they need.
    #[serde(default)]
    given: Vec<Value>,
    examples: Vec<Example>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Example {
    name: String,
    /// With `DELETE`, the object is stored and then deleted.
    operation: Option<String>,
    old: Option<Value>,
    object: Value,
    /// The one field that it is refused for.
    refuses: Option<String>,
    warns: Option<String>,
    /// What its metadata then holds.
    adds: Option<Value>,
}

#[derive(Debug)]
struct Outcome {
    causes: Value,
    warnings: String,
    metadata: Value,
}

impl Example {
    fn is_deletion(&self) -> bool {
        self.operation.as_deref() == Some("DELETE")
    }

    fn is_met_by(&self, outcome: &Outcome) -> bool {
        let causes = outcome.causes.as_array().into_iter().flatten();
        let fields: Vec<_> = causes.map(|cause| cause["field"].as_str()).collect();
        let has = |added: &Value| with(outcome.metadata.clone(), added.clone()) == outcome.metadata;
        fields == Vec::from_iter(self.refuses.as_deref().map(Some))
            && self
                .warns
                .as_ref()
                .map_or(outcome.warnings.is_empty(), |words| {
                    outcome.warnings.contains(words)
                })
            && self.adds.iter().all(has)
    }

    fn straight(&self, install: &Install, replica: &Replica) -> Outcome {
        let (mut object, mut warnings) = (self.object.clone(), Vec::new());
        let mut causes = Value::Null;
        for route in ["/mutate", "/validate"] {
            let update = self
                .old
                .as_ref()
                .map(|old| json!({"request": {"operation": "UPDATE", "oldObject": old}}));
            let deletion = self.is_deletion().then(
                || json!({"request": {"operation": "DELETE", "object": null, "oldObject": object}}),
            );
            let body = with(review(&object), update.or(deletion).unwrap_or(json!({}))).to_string();
            let reply = Client::trusting(&install.bundle()).send(
                "POST",
                &replica.url(route),
                &[],
                body.as_bytes(),
            );
            let mut response = reply.unwrap().ok()["response"].take();
            let patch = response["patch"]
                .as_str()
                .map_or(b"[]".to_vec(), |patch| STANDARD.decode(patch).unwrap());
            json_patch::patch(
                &mut object,
                &serde_json::from_slice::<json_patch::Patch>(&patch).unwrap(),
            )
            .unwrap();
            warnings.extend(
                response["warnings"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(|text| text.as_str().unwrap().to_owned()),
            );
            causes = response["status"]["details"]["causes"].take();
        }
        Outcome {
            causes,
            warnings: warnings.concat(),
            metadata: object["metadata"].take(),
        }
    }

    fn through_api_server(&self, install: &Install) -> Outcome {
        let alice = install.api.as_user("alice");
        let reply = match self.old {
            None if self.is_deletion() => {
                alice.delete(&format!("{}?dryRun=All", path_of(&self.object)))
            }
            None => alice.dry_run(&self.object),
            Some(_) => {
                let path = path_of(&self.object);
                let version = alice.get(&path).ok()["metadata"]["resourceVersion"].take();
                let object = with(
                    self.object.clone(),
                    json!({"metadata": {"resourceVersion": version}}),
                );
                alice.send("PUT", &format!("{path}?dryRun=All"), &object)
            }
        };
        let mut body = reply.json();
        let own = reply
            .warnings
            .iter()
            .filter(|warning| warning.contains("doorward"));
        Outcome {
            causes: if reply.is_ok() || reply.code == 403 {
                body["details"]["causes"].take()
            } else {
                json!([body])
            },
            warnings: own.cloned().collect(),
            metadata: body["metadata"].take(),
        }
    }

    fn prepare(&mut self, install: &Install) {
        for object in self.old.iter_mut().chain([&mut self.object]) {
            object["metadata"]["namespace"] = json!(install.namespace);
        }
        let (api, collection) = (&install.api, collection_of(&self.object));
        if let Some((group, version)) = self.object["apiVersion"].as_str().unwrap().split_once('/')
            && api.get(&collection).code == 404
        {
            let (kind, plural) = (
                self.object["kind"].as_str().unwrap(),
                collection.rsplit('/').next().unwrap(),
            );
            api.create(&crd(group, version, kind, plural, None)).ok();
            until("the CRD", || api.get(&collection).code, |code| *code == 200);
        }
        let stored = self
            .old
            .iter()
            .chain(self.is_deletion().then_some(&self.object));
        stored.for_each(|object| drop(api.create(object).ok()));
    }
}

#[test]
fn every_rule_does_what_its_examples_say_and_is_called_for_them() {
    let install = Install::new().with_catalog();
    let read = |(rule, yaml)| (rule, serde_saphyr::from_str::<Examples>(yaml).unwrap());
    let mut rules: Vec<_> = doorward::internals::examples()
        .into_iter()
        .map(read)
        .collect();
    for (
        rule,
        Examples {
            given, examples, ..
        },
    ) in &mut rules
    {
        let acts =
            |one: &Example| one.refuses.is_some() || one.warns.is_some() || one.adds.is_some();
        assert!(
            examples.iter().any(acts) && !examples.iter().all(acts),
            "{rule} needs both kinds of example"
        );
        given
            .iter()
            .for_each(|object| drop(install.api.create(object).ok()));
        examples
            .iter_mut()
            .for_each(|example| example.prepare(&install));
    }

    for (rule, own) in &rules {
        let others = rules.iter().filter(|(other, _)| other != rule);
        let policy = others.fold(own.policy.clone(), |policy, (_, other)| {
            with(policy, other.idle.clone())
        });
        let replica = install.start(&["--policy", &install.policy(&policy.to_string())]);
        replica.await_cause(None);
        // By then the API server has dropped the entries of the rule before.
        replica.await_self_checks(1);
        for example in &own.examples {
            let (what, outcome) = (
                format!("{rule}: {}", example.name),
                example.straight(&install, &replica),
            );
            assert!(example.is_met_by(&outcome), "{what}: {outcome:#?}");
            until(
                &what,
                || example.through_api_server(&install),
                |outcome| example.is_met_by(outcome),
            );
        }
        install.service.remove(replica.port);
    }
}
