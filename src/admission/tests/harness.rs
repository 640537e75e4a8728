//! A webhook with an in-memory cluster behind it.

use std::sync::{Arc, LazyLock};
use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures::FutureExt;
use futures::future::BoxFuture;
use kube::core::admission::AdmissionReview;
use kube::core::{ApiResource, DynamicObject, GroupVersionKind};
use serde_json::{Value, json};

use crate::admission::mode::{FailureMode, Modes};
use crate::admission::review::{Review, ReviewFields};
use crate::admission::{Gate, Stage, StoredObject, response};
use crate::kinds::selectors::Selecting;
use crate::object::json::Json;
use crate::object::names::api_group;
use crate::object::selection::Selection;
use crate::policy::{DEFAULT_NAMESPACE, Policy};
use crate::rules::facts::{Answer, FactSource, Facts, Inquiry, Question, Unavailable};
use crate::rules::finding::Finding;
use crate::rules::ownership::{Backfill, Selectors};
use crate::rules::summary::Summary;
use crate::rules::volumes::{VolumeNames, Volumes};
use crate::rules::{Cached, Needs};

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

impl InMemory {
    fn all(&self, kind: &str) -> Result<Vec<&Value>, Unavailable> {
        if let Some((_, why)) = self.unavailable.iter().find(|(known, _)| *known == kind) {
            return Err(why.clone());
        }
        Ok(self.objects.iter().filter(|o| o["kind"] == kind).collect())
    }

    /// An empty `namespace` or `uid` matches any.
    fn get(&self, kind: &str, namespace: &str, name: &str, uid: &str) -> Answer {
        let found = self.all(kind)?.into_iter().find(|object| {
            let is = |field, text: &str| text.is_empty() || object["metadata"][field] == text;
            object["metadata"]["name"] == name && is("namespace", namespace) && is("uid", uid)
        });
        Ok(found.map(summary))
    }
}

fn summary(object: &Value) -> Arc<Summary> {
    Arc::new(Summary::of(&object.clone().into()))
}

impl Facts for InMemory {
    fn ask(&self, question: Question) -> Answer {
        assert!(!self.panics, "as the test asked");
        let cached = match question {
            Question::Namespace(_) => Cached::Namespaces,
            Question::Node(_) => Cached::Nodes,
            Question::Pod { .. } => Cached::UnboundPods,
            Question::Owner { .. } | Question::StatefulSet { .. } => Cached::Owners,
            _ => return self.look_up(question),
        };
        Ok(self.look_up(question)?.map(|found| match &self.needs {
            Some(needs) => Arc::new(needs.narrow(cached, Summary::clone(&found))),
            None => found,
        }))
    }
}

impl InMemory {
    fn look_up(&self, question: Question) -> Answer {
        match question {
            Question::Namespace(name) => self.get("Namespace", "", name, ""),
            Question::Node(name) => self.get("Node", "", name, ""),
            Question::Pod {
                namespace,
                name,
                uid,
            } => self.get("Pod", namespace, name, uid),
            Question::PodAnnotations {
                namespace, name, ..
            } => self.get("Pod", namespace, name, ""),
            Question::Owner { namespace, owner } => {
                self.get(&owner.kind, namespace, &owner.name, &owner.uid)
            }
            Question::StatefulSet { namespace, name } => {
                self.get("StatefulSet", namespace, name, "")
            }
            Question::Volumes { names, .. } => {
                let all = self.all("PersistentVolumeClaim")?.into_iter();
                let all: Vec<_> = all
                    .filter_map(|claim| Volumes::named(&claim.clone().into()))
                    .collect();
                let volumes = VolumeNames::new(names).among(&all).map(Box::new);
                Ok(volumes.is_some().then(|| {
                    Arc::new(Summary {
                        volumes,
                        ..Summary::default()
                    })
                }))
            }
            Question::UserOfClaim { claim, .. } => {
                let mut pods = self.all("Pod")?.into_iter();
                Ok(pods
                    .find(|pod| {
                        pod["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"] == claim
                    })
                    .map(summary))
            }
            Question::StorageClasses => {
                let all = self.all("StorageClass")?.into_iter();
                let storage_classes: Box<[_]> = all
                    .flat_map(|class| summary(class).storage_classes.clone())
                    .collect();
                // A test that holds no class is not about them.
                Ok((!storage_classes.is_empty()).then(|| {
                    Arc::new(Summary {
                        storage_classes,
                        ..Summary::default()
                    })
                }))
            }
            Question::StorageClass(name) => self.get("StorageClass", "", name, ""),
            Question::Autoscaler { kind, name, .. } => {
                let mut all = self.all(&kind.kind)?.into_iter();
                let found = all.find(|one| kind.target_of(&(*one).clone().into()) == name);
                Ok(found.map(summary))
            }
            Question::DefaultStorageClass => Ok(Summary::default_class(
                self.all("StorageClass")?.into_iter().map(summary),
            )),
        }
    }
}

impl Inquiry for InMemory {
    fn look_up_misses(&mut self, _: Instant) -> Option<BoxFuture<'_, ()>> {
        None
    }
}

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
        let answer = |gate: &Gate, review: &Review| {
            let request = review.request();
            let verdict = gate.decide(stage, &request, self.modes, Instant::now());
            response(&request, &verdict.now_or_never().unwrap())
        };
        let selected = gate.parse(stage, body.as_bytes()).unwrap();
        let reply = Reply::checked(&answer(&gate, &selected));

        // A field or a label that a rule reads and does not ask for would read as absent.
        let whole = Review::parse(
            body.as_bytes(),
            &ReviewFields::new(&|_, _, _| Some(&Selection::All)),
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
