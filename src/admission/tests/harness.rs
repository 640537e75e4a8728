//! A webhook with an in-memory cluster behind it.

use std::sync::{Arc, LazyLock};
use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures::FutureExt;
use kube::core::admission::AdmissionReview;
use kube::core::{ApiResource, DynamicObject, GroupVersionKind};
use serde_json::{Value, json};

use crate::admission::mode::{FailureMode, Modes};
use crate::admission::review::{Review, ReviewFields};
use crate::admission::{Gate, Route, Stage, StoredObject, response};
use crate::kinds::selectors::Selecting;
use crate::object::json::Json;
use crate::object::names::api_group;
use crate::object::selection::Selection;
use crate::policy::{DEFAULT_NAMESPACE, Policy};
use crate::rules::facts::{Answer, FactSource, Facts, Inquiry, Needs, Query, Unavailable};
use crate::rules::finding::Finding;
use crate::rules::ownership::{Backfill, Selectors};

const UID: &str = "review-1";

#[derive(Clone, Default)]
struct InMemory {
    objects: Vec<Value>,
    unavailable: Vec<(&'static str, Unavailable)>,
    /// With these, it keeps no more than the caches would.
    needs: Option<Needs>,
    /// No input makes a rule panic, so a question does, inside the rule that asks it.
    panics: bool,
}

impl Facts for InMemory {
    fn answer(&self, query: &Query) -> Answer {
        assert!(!self.panics, "as the test asked");
        let kind = &query.resource.kind;
        if let Some((_, why)) = self.unavailable.iter().find(|(known, _)| known == kind) {
            return Err(why.clone());
        }
        let of_kind = Vec::from_iter(self.objects.iter().filter(|one| one["kind"] == *kind));
        // A test that holds no class is not about them.
        if kind == "StorageClass" && of_kind.is_empty() {
            return Err(Unavailable::NoCluster);
        }
        let wanted = [
            ("namespace", Some(&query.namespace)),
            ("name", query.name.as_ref()),
            ("uid", query.uid.as_ref()),
        ];
        let is_meant = |object: &&Value| {
            wanted.iter().all(|(field, text)| {
                text.is_none_or(|text| text.is_empty() || object["metadata"][field] == *text)
            })
        };
        let read = |object: &Value| match &self.needs {
            Some(needs) => {
                let is_stated = needs.of(query.fact).next().is_some();
                assert!(is_stated, "no rule states that it needs {query:?}");
                let text = object.to_string();
                let object = Selection::of(query.fact.fields).parse(text.as_bytes());
                needs.read(query.fact, &object.unwrap())
            }
            None => (query.fact.read)(&object.clone().into(), &|_| true),
        };
        Ok(of_kind
            .into_iter()
            .filter(is_meant)
            .filter_map(read)
            .collect())
    }
}

impl Inquiry for InMemory {}

impl FactSource for InMemory {
    fn inquiry(&self) -> Box<dyn Inquiry + '_> {
        Box::new(self.clone())
    }
}

#[derive(Clone)]
pub struct Webhook {
    policy: Arc<Policy>,
    cluster: InMemory,
    user: Value,
    modes: Modes,
}

impl Default for Webhook {
    fn default() -> Self {
        static DEFAULT: LazyLock<Webhook> = LazyLock::new(|| Webhook::with_policy(""));
        DEFAULT.clone()
    }
}

impl Webhook {
    pub fn with_policy(yaml: &str) -> Self {
        Self {
            policy: Arc::new(Policy::parse(yaml.as_bytes(), DEFAULT_NAMESPACE).unwrap()),
            cluster: InMemory::default(),
            user: json!({"username": "alice", "groups": ["developers"]}),
            modes: Modes::default(),
        }
    }

    pub fn holding(mut self, objects: impl IntoIterator<Item = Value>) -> Self {
        self.cluster.objects.extend(objects);
        self
    }

    pub fn forbidden_to_read(mut self, kind: &'static str) -> Self {
        let resource = format!("{}s", kind.to_lowercase());
        self.cluster
            .unavailable
            .push((kind, Unavailable::Forbidden { resource }));
        self
    }

    pub fn too_slow_to_read(mut self, kind: &'static str) -> Self {
        self.cluster
            .unavailable
            .push((kind, Unavailable::NotInTime));
        self
    }

    pub fn panicking(mut self) -> Self {
        self.cluster.panics = true;
        self
    }

    pub fn in_force(mut self, mode: FailureMode) -> Self {
        self.modes.in_force = mode;
        self
    }

    pub fn called_by(mut self, user: &str) -> Self {
        self.user = json!({"username": user});
        self
    }

    pub fn switched_open(mut self) -> Self {
        self.modes.switch = Some(FailureMode::Open);
        self
    }

    pub fn gate(&self) -> Gate {
        let cluster = InMemory {
            needs: Some(self.policy.needs.clone()),
            ..self.cluster.clone()
        };
        Gate::new(self.policy.clone(), Arc::new(cluster))
    }

    pub fn audit(&self, object: &Value) -> Vec<Finding> {
        let (gate, json) = (self.gate(), object.clone().into());
        let audit = gate.audit(stored(&gate, object, &json), Instant::now());
        audit.now_or_never().unwrap()
    }

    /// With the selectors of the objects that it holds.
    pub fn backfill(&self, object: &Value) -> Backfill {
        let (gate, json) = (self.gate(), object.clone().into());
        let keys = gate.policy.file.ownership.labels().map(|(key, _)| key);
        let mut selectors = Selectors::naming(keys);
        for selecting in Selecting::all(&gate.policy.kinds) {
            for held in &self.cluster.objects {
                let (kind, text) = (held["kind"].as_str().unwrap(), held.to_string());
                if ApiResource::from_gvk(&GroupVersionKind::gvk("", "", kind)).plural
                    == selecting.resource
                {
                    let held = Selectors::fields(&selecting).parse(text.as_bytes());
                    selectors.add(&selecting, kind, &held.unwrap());
                }
            }
        }
        let backfill = gate.backfill(stored(&gate, object, &json), &selectors, Instant::now());
        backfill.now_or_never().unwrap()
    }

    pub fn review(&self, object: &Value, old: Option<&Value>) -> Value {
        let group = api_group(object["apiVersion"].as_str().unwrap());
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
            "uid": UID,
            "kind": {"group": group, "version": "v1", "kind": object["kind"]},
            "subResource": if object["kind"] == "Binding" { "binding" } else { "" },
            "namespace": object["metadata"]["namespace"],
            "operation": if old.is_some() { "UPDATE" } else { "CREATE" },
            "userInfo": self.user,
            "object": object,
            "oldObject": old,
        }})
    }

    pub fn create(&self, object: &Value) -> Reply {
        self.send(Stage::Validate, &self.review(object, None).to_string())
    }

    pub fn update(&self, old: &Value, new: &Value) -> Reply {
        self.send(Stage::Validate, &self.review(new, Some(old)).to_string())
    }

    pub fn delete(&self, object: &Value) -> Reply {
        self.delete_with(object, Value::Null)
    }

    pub fn delete_with(&self, object: &Value, options: Value) -> Reply {
        let mut review = self.review(object, Some(object));
        let changes = json!({"operation": "DELETE", "object": null, "options": options});
        json_patch::merge(&mut review["request"], &changes);
        self.send(Stage::Validate, &review.to_string())
    }

    pub fn mutate(&self, object: &Value) -> Reply {
        self.send(Stage::Mutate, &self.review(object, None).to_string())
    }

    pub fn mutate_update(&self, old: &Value, new: &Value) -> Reply {
        self.send(Stage::Mutate, &self.review(new, Some(old)).to_string())
    }

    /// The object as it would be stored.
    pub fn admit(&self, object: &Value) -> Value {
        self.mutate(object).applied_to(object)
    }

    pub fn send(&self, stage: Stage, body: &str) -> Reply {
        let gate = self.gate();
        let route = Route::ALL
            .into_iter()
            .find(|route| route.stage == stage)
            .unwrap();
        let answer = |gate: &Gate, review: &Review| {
            let request = review.request();
            let verdict = gate.decide(route, &request, self.modes, Instant::now());
            response(&request, &verdict.now_or_never().unwrap())
        };
        let selected = gate.parse(route, body.as_bytes()).unwrap();
        let reply = Reply::checked(&answer(&gate, &selected));

        // A field or a label that a rule reads and does not ask for would read as absent.
        let whole = Review::parse(
            body.as_bytes(),
            &ReviewFields::new(&|_, _| Some(&Selection::All)),
        )
        .unwrap();
        if whole.request().unreadable.is_none() {
            let unfiltered = Gate::new(self.policy.clone(), Arc::new(self.cluster.clone()));
            assert_eq!(
                reply.0,
                Reply::checked(&answer(&unfiltered, &whole)).0,
                "a rule reads more than it states"
            );
        }
        reply
    }
}

/// The `response` of an AdmissionReview.
#[derive(Debug)]
pub struct Reply(pub Value);

impl Reply {
    /// Whatever a test is about, kube's own types must be able to read the answer.
    fn checked(body: &[u8]) -> Self {
        let mut review: Value = serde_json::from_slice(body).unwrap();
        let reply = Self(review["response"].clone());
        // The API server reads the patch as base64, and kube as a list of bytes.
        review["response"]["patch"] = json!(reply.patch_bytes());
        // kube also wants a status where the API server needs none.
        if reply.is_allowed() {
            review["response"]["status"] = json!({});
        }
        let typed: AdmissionReview<DynamicObject> = serde_json::from_value(review).unwrap();
        let typed = typed.response.unwrap();
        assert_eq!(
            (typed.uid.as_str(), typed.allowed),
            (UID, reply.is_allowed())
        );
        assert_eq!(typed.result.code, if typed.allowed { 0 } else { 403 });
        assert_eq!(typed.patch.is_some(), reply.0["patchType"] == "JSONPatch");
        assert!(!reply.warnings().concat().contains(char::is_control));
        reply
    }

    pub fn is_allowed(&self) -> bool {
        self.0["allowed"].as_bool().unwrap()
    }

    pub fn message(&self) -> &str {
        self.0["status"]["message"].as_str().unwrap_or_default()
    }

    /// The field of each cause.
    pub fn fields(&self) -> Vec<&str> {
        let causes = self.0["status"]["details"]["causes"]
            .as_array()
            .into_iter()
            .flatten();
        causes
            .map(|cause| cause["field"].as_str().unwrap())
            .collect()
    }

    pub fn warnings(&self) -> Vec<&str> {
        let warnings = self.0["warnings"].as_array().into_iter().flatten();
        warnings.map(|warning| warning.as_str().unwrap()).collect()
    }

    fn patch_bytes(&self) -> Option<Vec<u8>> {
        Some(STANDARD.decode(self.0["patch"].as_str()?).unwrap())
    }

    pub fn patch(&self) -> json_patch::Patch {
        serde_json::from_slice(&self.patch_bytes().unwrap_or("[]".into())).unwrap()
    }

    #[track_caller]
    pub fn applied_to(&self, object: &Value) -> Value {
        assert!(self.is_allowed(), "{self:#?}");
        let mut patched = object.clone();
        json_patch::patch(&mut patched, &self.patch()).unwrap();
        patched
    }

    /// Allowed, with no warning and no patch.
    #[track_caller]
    pub fn assert_silent(&self) {
        assert_eq!(self.0, json!({"uid": UID, "allowed": true}));
    }

    #[track_caller]
    pub fn assert_warns(&self, words: &str) {
        let warns = self.warnings().iter().any(|w| w.contains(words));
        assert!(self.is_allowed() && warns, "no {words:?} in {self:#?}");
    }

    /// Refused for this one field.
    #[track_caller]
    pub fn assert_refuses(&self, field: &str, words: &str) {
        assert_eq!(self.fields(), [field], "{self:#?}");
        assert!(self.message().contains(words), "no {words:?} in {self:#?}");
    }
}

fn stored<'a>(gate: &'a Gate, of: &Value, object: &'a Json<'a>) -> StoredObject<'a> {
    let group = api_group(of["apiVersion"].as_str().unwrap());
    let covered = gate
        .policy
        .coverage(group, of["kind"].as_str().unwrap())
        .unwrap();
    StoredObject { covered, object }
}
