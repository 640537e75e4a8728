//! The questions of one review.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use futures::future::{BoxFuture, join_all};

use super::ClusterFacts;
use super::lookup::Lookup;
use crate::rules::facts::{Answer, Facts, Inquiry, Question, Unavailable};
use crate::rules::summary::Summary;

/// One object cannot make doorward flood the API server.
const MAX_LOOKUPS: usize = 64;

pub struct ClusterInquiry<'a> {
    facts: &'a ClusterFacts,
    answers: HashMap<Lookup, Answer>,
    misses: RefCell<HashSet<Lookup>>,
}

impl<'a> ClusterInquiry<'a> {
    pub fn new(facts: &'a ClusterFacts) -> Self {
        Self {
            facts,
            answers: HashMap::new(),
            misses: RefCell::default(),
        }
    }
}

impl Facts for ClusterInquiry<'_> {
    fn ask(&self, question: Question) -> Answer {
        if let Some(cached) = self.peek(question) {
            return Ok(Some(cached));
        }
        let lookup = lookup_for(question);
        if let Some(answer) = self.answers.get(&lookup) {
            return answer.clone();
        }
        let mut misses = self.misses.borrow_mut();
        if self.answers.len() + misses.len() < MAX_LOOKUPS {
            misses.insert(lookup);
        } else if !misses.contains(&lookup) {
            self.facts.note_failure(&lookup, &Unavailable::NotInTime);
        }
        Err(Unavailable::NotInTime)
    }

    fn peek(&self, question: Question) -> Option<Arc<Summary>> {
        let get = |group, kind, namespace, name, uid| {
            (self.facts).cached(group, kind, |store| store.get(namespace, name, uid))
        };
        match question {
            Question::Namespace(name) => get("", "Namespace", "", name, ""),
            Question::Node(name) => get("", "Node", "", name, ""),
            Question::Pod {
                namespace,
                name,
                uid,
            } => get("", "Pod", namespace, name, uid),
            Question::StatefulSet { namespace, name } => {
                get("apps", "StatefulSet", namespace, name, "")
            }
            Question::StorageClass(name) => get("storage.k8s.io", "StorageClass", "", name, ""),
            Question::DefaultStorageClass => {
                (self.facts).cached("storage.k8s.io", "StorageClass", |store| {
                    Summary::default_class(store.all())
                })
            }
            // The caches of these kinds hold too little for an owner.
            Question::Owner { namespace, owner }
                if !matches!(
                    (owner.group(), &*owner.kind),
                    ("", "Namespace" | "Node" | "Pod")
                ) && !owner.uid.is_empty() =>
            {
                let in_scope = |namespace| {
                    get(
                        owner.group(),
                        &owner.kind,
                        namespace,
                        &owner.name,
                        &owner.uid,
                    )
                };
                in_scope(namespace).or_else(|| in_scope(""))
            }
            Question::Owner { .. }
            | Question::PodAnnotations { .. }
            | Question::Volumes { .. }
            | Question::StorageClasses
            | Question::UserOfClaim { .. }
            | Question::Autoscaler { .. } => None,
        }
    }
}

impl Inquiry for ClusterInquiry<'_> {
    fn look_up_misses(&mut self, deadline: Instant) -> Option<BoxFuture<'_, ()>> {
        let misses = std::mem::take(self.misses.get_mut());
        if misses.is_empty() {
            return None;
        }
        let (facts, answers) = (self.facts, &mut self.answers);
        let look_up = move |lookup: Lookup| async move {
            let answer =
                tokio::time::timeout_at(deadline.into(), facts.lookups.look_up(&lookup)).await;
            if let (Lookup::Owner { owner, .. }, Ok(Ok(Some(_)))) = (&lookup, &answer) {
                facts.watch_kind_of(owner);
            }
            let answer = answer.unwrap_or(Err(Unavailable::NotInTime));
            if let Err(why) = &answer {
                facts.note_failure(&lookup, why);
            }
            (lookup, answer)
        };
        Some(Box::pin(async move {
            answers.extend(join_all(misses.into_iter().map(look_up)).await)
        }))
    }
}

fn lookup_for(question: Question) -> Lookup {
    match question {
        Question::Namespace(name) => Lookup::Namespace(name.into()),
        Question::Node(name) => Lookup::Node(name.into()),
        Question::Pod {
            namespace,
            name,
            uid,
        }
        | Question::PodAnnotations {
            namespace,
            name,
            uid,
        } => Lookup::Pod {
            namespace: namespace.into(),
            name: name.into(),
            uid: uid.into(),
        },
        Question::Owner { namespace, owner } => Lookup::Owner {
            namespace: namespace.into(),
            owner: owner.clone(),
        },
        Question::StatefulSet { namespace, name } => Lookup::StatefulSet {
            namespace: namespace.into(),
            name: name.into(),
        },
        Question::Volumes { namespace, names } => Lookup::Volumes {
            namespace: namespace.into(),
            names: names.into(),
        },
        Question::StorageClass(name) => Lookup::StorageClass(name.into()),
        Question::DefaultStorageClass => Lookup::DefaultStorageClass,
        Question::StorageClasses => Lookup::StorageClasses,
        Question::UserOfClaim { namespace, claim } => Lookup::UserOfClaim {
            namespace: namespace.into(),
            claim: claim.into(),
        },
        Question::Autoscaler {
            kind,
            namespace,
            name,
        } => Lookup::Autoscaler {
            kind: Box::new(kind.clone()),
            namespace: namespace.into(),
            name: name.into(),
        },
    }
}
