//! Runs replicas of the real plan against a simulated Secret and two configurations, with every
//! read and write a separate move that chance may delay, or cut short with a crash.

use std::collections::{HashMap, VecDeque};

use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;

use super::*;

const TICK_MS: i64 = 100;
const TICKS: usize = 450;
const LIFETIMES: Lifetimes = Lifetimes {
    ca: SignedDuration::from_secs(20),
    serving: SignedDuration::from_secs(10),
};

/// In ticks. A wait is 20 of them.
#[derive(Debug, Clone, Copy)]
struct Bounds {
    /// Between any two clocks.
    skew: i64,
    /// The longest that a replica stands still before it has caught up.
    replica_lag: usize,
    api_server_lag: usize,
}

type ModelBundle = Vec<Certificate>;

#[derive(Default)]
struct ModelCluster {
    secret: (u64, Option<State>),
    configurations: [(u64, ModelBundle); 2],
}

/// One pass of the steward's loop, between its reads and writes.
#[derive(Default)]
enum Pass {
    #[default]
    Idle,
    ReadConfigurations([(u64, ModelBundle); 2]),
    ReadSecret([(u64, ModelBundle); 2], u64, Box<Option<State>>),
    Publishing([(u64, ModelBundle); 2], Box<State>, usize),
}

#[derive(Default)]
struct ModelReplica {
    clock_offset: i64,
    pass: Pass,
    serving: Option<Certificate>,
    caught_up_at: usize,
    pass_began_at: usize,
}

fn time(tick: i64) -> Timestamp {
    Timestamp::from_millisecond(1_800_000_000_000 + tick * TICK_MS).unwrap()
}

impl ModelReplica {
    fn make_a_move(&mut self, cluster: &mut ModelCluster, tick: usize) {
        self.pass = match std::mem::take(&mut self.pass) {
            Pass::Idle => {
                self.pass_began_at = tick;
                Pass::ReadConfigurations(cluster.configurations.clone())
            }
            Pass::ReadConfigurations(seen) => {
                Pass::ReadSecret(seen, cluster.secret.0, Box::new(cluster.secret.1.clone()))
            }
            Pass::ReadSecret(seen, version, stored) => {
                let in_both: ModelBundle = seen[0]
                    .1
                    .iter()
                    .filter(|ca| seen[1].1.contains(ca))
                    .cloned()
                    .collect();
                let circumstances = Circumstances {
                    now: time(tick as i64 + self.clock_offset),
                    lifetimes: LIFETIMES,
                    names: &["doorward".to_owned()],
                    published: Some(&in_both),
                    unwanted: None,
                };
                let advanced = advance(*stored, &circumstances).unwrap();
                if !advanced.steps.is_empty() {
                    if cluster.secret.0 != version {
                        return;
                    }
                    cluster.secret = (version + 1, Some(advanced.state.clone()));
                }
                self.serving = advanced.state.serving.clone().map(|s| s.certificate);
                self.caught_up_at = self.pass_began_at;
                Pass::Publishing(seen, Box::new(advanced.state), 0)
            }
            Pass::Publishing(_, _, 2) => Pass::Idle,
            Pass::Publishing(seen, state, which) => {
                let (bundle, live) = (
                    state.bundle().cloned().collect(),
                    &mut cluster.configurations[which],
                );
                if live.0 == seen[which].0 && live.1 != bundle {
                    *live = (live.0 + 1, bundle);
                }
                Pass::Publishing(seen, state, which + 1)
            }
        };
    }
}

/// Returns how many CAs have signed, or the first failed call.
fn simulate(bounds: Bounds, offsets: &[u8], dice: &[u8]) -> Result<usize, String> {
    let mut dice = dice.iter().copied().cycle();
    let mut roll = move || dice.next().unwrap_or_default();
    let mut cluster = ModelCluster::default();
    let replica = |offset: &u8| ModelReplica {
        clock_offset: i64::from(*offset) % (bounds.skew + 1) - bounds.skew / 2,
        ..ModelReplica::default()
    };
    let mut replicas: Vec<_> = offsets.iter().map(replica).collect();
    // Until the first bundle is published, only the probe is registered.
    (0..6).for_each(|_| replicas[0].make_a_move(&mut cluster, 0));

    let mut held: VecDeque<(usize, ModelBundle)> = VecDeque::new();
    let mut signatures = HashMap::new();
    let mut signers = Vec::new();
    for tick in 0..TICKS {
        for replica in &mut replicas {
            match roll() {
                0..3 => (replica.pass, replica.serving) = (Pass::Idle, None),
                3..200 => {}
                moves => (0..moves % 4).for_each(|_| replica.make_a_move(&mut cluster, tick)),
            }
            while tick - replica.caught_up_at >= bounds.replica_lag {
                replica.make_a_move(&mut cluster, tick);
            }
            for (_, bundle) in &cluster.configurations {
                held.retain(|(seen, other)| {
                    other != bundle && tick - seen <= bounds.api_server_lag
                });
                held.push_back((tick, bundle.clone()));
            }
        }
        for served in replicas.iter().flat_map(|replica| &replica.serving) {
            for (_, bundle) in &held {
                let mut signs = |ca: &&Certificate| {
                    *signatures
                        .entry((served.der.clone(), ca.der.clone()))
                        .or_insert_with(|| served.is_signed_by(ca))
                };
                let ca = bundle
                    .iter()
                    .find(&mut signs)
                    .ok_or(format!("untrusted at tick {tick}"))?;
                let clocks =
                    [-bounds.skew / 2, bounds.skew / 2].map(|offset| time(tick as i64 + offset));
                if !clocks
                    .iter()
                    .all(|now| ca.is_valid_at(*now) && served.is_valid_at(*now))
                {
                    return Err(format!("expired at tick {tick}"));
                }
                if !signers.contains(ca) {
                    signers.push(ca.clone());
                }
            }
        }
    }
    Ok(signers.len())
}

proptest! {
    #![proptest_config(crate::seeded(96))]

    #[test]
    fn every_served_certificate_verifies_against_every_bundle_still_held(
        skew in 0..=8_i64,
        offsets in prop::collection::vec(any::<u8>(), 1..=4),
        dice in prop::collection::vec(any::<u8>(), 997),
    ) {
        let lag = 19 - skew as usize;
        let bounds = Bounds { skew, replica_lag: lag, api_server_lag: lag };
        let signers = simulate(bounds, &offsets, &dice).map_err(TestCaseError::fail)?;
        prop_assert!(signers >= 3, "only {signers} CAs signed");
    }
}

#[test]
fn past_the_bound_the_model_finds_a_failed_call() {
    let eager = [255];
    let slow_api_server = Bounds {
        skew: 0,
        replica_lag: 5,
        api_server_lag: 30,
    };
    assert!(
        simulate(slow_api_server, &[0, 0], &eager)
            .unwrap_err()
            .starts_with("untrusted")
    );
    let one_eager_one_idle = [255, 100];
    let slow_replica = Bounds {
        skew: 0,
        replica_lag: 53,
        api_server_lag: 0,
    };
    assert!(simulate(slow_replica, &[0, 0], &one_eager_one_idle).is_err());
}
