//! A steady stream of writes that doorward must judge, each over a new connection to it.

use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::http::Reply;
use super::install::Install;
use super::objects::{bad_stateful_set, good_stateful_set};
use super::relay::Relay;
use super::until;

const PACE: Duration = Duration::from_millis(50);

#[derive(Default)]
struct Record {
    made: usize,
    failures: Vec<String>,
    is_over: bool,
}

pub struct Writes {
    record: Arc<Mutex<Record>>,
    service: Relay,
    writer: Option<JoinHandle<()>>,
}

impl Writes {
    pub fn start(install: &Install) -> Self {
        let [good, bad] =
            [good_stateful_set, bad_stateful_set].map(|make| make(&install.namespace));
        let record = Arc::<Mutex<Record>>::default();
        let (api, service, shared) = (install.api.clone(), install.service.clone(), record.clone());
        let writer = thread::spawn(move || {
            loop {
                thread::sleep(PACE);
                let mut record = shared.lock().unwrap();
                if record.is_over {
                    return;
                }
                service.close_idle(PACE);
                record.made += 1;
                // The second shows that doorward answered, whatever the mode.
                let (reply, is_right) = match record.made % 2 {
                    0 => (api.dry_run(&good), Reply::is_ok as fn(&Reply) -> bool),
                    _ => (api.dry_run(&bad), is_explained as _),
                };
                if !is_right(&reply) {
                    record
                        .failures
                        .push(format!("{} {}", jiff::Timestamp::now(), reply.text));
                }
            }
        });
        Self {
            record,
            service: install.service.clone(),
            writer: Some(writer),
        }
    }

    /// Runs `act` between two writes, so that no write is on its way to a replica that it kills.
    pub fn between_two<T>(&self, act: impl FnOnce() -> T) -> T {
        let _paused = self.record.lock().unwrap();
        let outcome = act();
        self.service.close_idle(Duration::ZERO);
        outcome
    }

    pub fn await_more(&self, count: usize) {
        let made = || self.record.lock().unwrap().made;
        let goal = made() + count;
        until("more writes", made, |made| *made >= goal);
    }

    #[track_caller]
    pub fn assert_none_failed(self) {
        self.await_more(10);
        let record = self.record.lock().unwrap();
        let (made, failures) = (record.made, record.failures.clone());
        drop(record);
        assert!(
            failures.is_empty(),
            "{} of {made} writes failed: {:#?}",
            failures.len(),
            &failures[..failures.len().min(5)]
        );
        assert!(
            self.service.accepted() >= made / 2,
            "the writes did not open new connections"
        );
    }
}

fn is_explained(reply: &Reply) -> bool {
    reply.code == 403 && reply.text.contains("[volume-claims]")
}

impl Drop for Writes {
    fn drop(&mut self) {
        if let Ok(mut record) = self.record.lock() {
            record.is_over = true;
        }
        self.writer.take().map(JoinHandle::join);
    }
}
