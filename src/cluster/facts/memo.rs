//! Remembers outcomes for a while, and lets callers that ask at the same time share one request.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::OnceCell;

const MAX_REMEMBERED: usize = 2048;
/// Long enough for a rollout's Pods to share one lookup, short enough to follow a relabelled owner.
const REMEMBERED_FOR: Duration = Duration::from_secs(10);

pub struct Memo<K, V>(Mutex<HashMap<K, Dated<V>>>);

type Dated<V> = (Instant, Arc<OnceCell<V>>);

impl<K: Clone + Eq + Hash, V: Clone> Memo<K, V> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn forget(&self, key: &K) {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .remove(key);
    }

    /// An error is not remembered.
    pub async fn get<E>(&self, key: &K, fetch: impl Future<Output = Result<V, E>>) -> Result<V, E> {
        let cell = {
            let mut cells = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            if cells.len() >= MAX_REMEMBERED {
                cells.clear();
            }
            let fresh = || (Instant::now(), Arc::default());
            let (since, cell) = cells.entry(key.clone()).or_insert_with(fresh);
            if since.elapsed() > REMEMBERED_FOR {
                (*since, *cell) = fresh();
            }
            cell.clone()
        };
        cell.get_or_try_init(|| fetch).await.cloned()
    }
}
