//! The facts of one type and one kind. Objects with equal facts, such as a workload's Pods, share one.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::Arc;

use crate::rules::facts::{AnyFact, FactList};

/// A keyed 128-bit hash, which is smaller than what it stands for.
type Digest = [u64; 2];

#[derive(Default)]
pub struct Store {
    /// Each is found by its namespace and name, and has a hash of its UID.
    objects: HashMap<Digest, (Arc<dyn AnyFact>, u64)>,
    shared: HashMap<Digest, Arc<dyn AnyFact>>,
    /// This many were shared after the last sweep.
    swept_to: usize,
    hasher: RandomState,
}

impl Store {
    pub fn get(&self, namespace: &str, name: &str, uid: Option<&str>) -> Option<Arc<dyn AnyFact>> {
        let (fact, own_uid) = self.objects.get(&self.digest((namespace, name)))?;
        let is_meant = uid.is_none_or(|uid| *own_uid == self.hasher.hash_one(uid));
        is_meant.then(|| fact.clone())
    }

    pub fn all(&self) -> FactList {
        Vec::from_iter(self.objects.values().map(|(fact, _)| fact.clone()))
    }

    pub fn put(&mut self, namespace: &str, name: &str, uid: &str, fact: Arc<dyn AnyFact>) {
        let (key, contents) = (self.digest((namespace, name)), self.digest(&*fact));
        let fact = self.shared.entry(contents).or_insert(fact).clone();
        self.objects.insert(key, (fact, self.hasher.hash_one(uid)));
        if self.shared.len() > self.swept_to + self.swept_to / 4 + 64 {
            self.shared.retain(|_, fact| Arc::strong_count(fact) > 1);
            self.swept_to = self.shared.len();
        }
    }

    pub fn remove(&mut self, namespace: &str, name: &str) -> Option<Arc<dyn AnyFact>> {
        Some(self.objects.remove(&self.digest((namespace, name)))?.0)
    }

    fn digest(&self, value: impl Hash) -> Digest {
        [0_u8, 1].map(|half| self.hasher.hash_one((half, &value)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::facts::PodClaims;

    fn fact(text: &str) -> Arc<dyn AnyFact> {
        Arc::new(PodClaims(vec![text.to_owned()]))
    }

    #[test]
    fn another_uid_is_another_object() {
        let mut store = Store::default();
        store.put("ns", "a", "1", fact("x"));
        let has = |namespace, uid| store.get(namespace, "a", uid).is_some();
        assert!(has("ns", Some("1")) && has("ns", None));
        assert!(!has("ns", Some("2")) && !has("other", Some("1")));
    }

    #[test]
    fn siblings_share_one_fact() {
        let mut store = Store::default();
        for (name, text) in [("a", "x"), ("b", "x"), ("c", "y")] {
            store.put("ns", name, "1", fact(text));
        }
        assert_eq!((store.all().len(), store.shared.len()), (3, 2));
    }

    #[test]
    fn churn_leaves_nothing_behind() {
        let mut store = Store::default();
        for round in 0..10_000 {
            store.put("ns", "a", "1", fact(&round.to_string()));
        }
        assert!(store.shared.len() < 100);
    }

    #[test]
    fn a_fact_of_many_short_strings_is_not_small() {
        let keys = |count| Arc::new(PodClaims(vec!["a".to_owned(); count])) as Arc<dyn AnyFact>;
        assert!(keys(100).is_small() && !keys(400).is_small());
    }
}
