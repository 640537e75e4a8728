//! The queries of one review.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::time::Instant;

use futures::future::{BoxFuture, join_all};

use super::ClusterFacts;
use super::lookup::is_for_owner;
use crate::rules::facts::{Answer, FactList, Facts, Inquiry, Query, Unavailable};

/// One object cannot make doorward flood the API server. The policy, and not the object, decides
/// how many kinds are searched, so those lookups do not count.
const MAX_LOOKUPS: usize = 64;

pub struct ClusterInquiry<'a> {
    facts: &'a ClusterFacts,
    answers: HashMap<Query, Answer>,
    misses: RefCell<HashSet<Query>>,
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
    fn answer(&self, query: &Query) -> Answer {
        if let Some(answer) = self.answers.get(query) {
            return answer.clone();
        }
        let mut misses = self.misses.borrow_mut();
        let counts = |query: &&Query| !query.resource.is_of_any_version();
        let made = || self.answers.keys().chain(&*misses).filter(counts).count();
        if !counts(&query) || made() < MAX_LOOKUPS {
            misses.insert(query.clone());
        } else if !misses.contains(query) {
            self.facts.note_failure(query, &Unavailable::NotInTime);
        }
        Err(Unavailable::NotInTime)
    }

    fn cached(&self, query: &Query) -> FactList {
        let caches = self.facts.caches();
        let found = caches.iter().find_map(|cache| cache.answer(query));
        found.unwrap_or_default()
    }
}

impl Inquiry for ClusterInquiry<'_> {
    fn look_up_misses(&mut self, deadline: Instant) -> Option<BoxFuture<'_, ()>> {
        let misses = std::mem::take(self.misses.get_mut());
        if misses.is_empty() {
            return None;
        }
        let (facts, answers) = (self.facts, &mut self.answers);
        let look_up = move |query: Query| async move {
            let lookup = || tokio::time::timeout_at(deadline.into(), facts.lookups.look_up(&query));
            // A request that is given up at once still burdens the API server. An owner may be remembered.
            let answer = match Instant::now() < deadline || is_for_owner(&query) {
                true => lookup().await.unwrap_or(Err(Unavailable::NotInTime)),
                false => Err(Unavailable::NotInTime),
            };
            match &answer {
                Ok(found) if is_for_owner(&query) && !found.is_empty() => {
                    facts.watch_kind_of(&query.resource);
                }
                Ok(_) => {}
                Err(why) => facts.note_failure(&query, why),
            }
            (query, answer)
        };
        Some(Box::pin(async move {
            answers.extend(join_all(misses.into_iter().map(look_up)).await)
        }))
    }
}
