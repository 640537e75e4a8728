//! A CA is replaced, and no call fails.

use std::collections::BTreeSet;
use std::time::Duration;

use super::api_server::ApiServer;
use super::installation::{Installation, Replica, USUAL};
use crate::admission::mode::FailureMode::{Closed, Guarded};
use crate::cluster::authorities;
use crate::pki::RotationPhase::{self, Published, Publishing, Retiring, Steady};

async fn ask_for_rotation(installation: &Installation) {
    let now = installation.certificates().await;
    installation.admin.ask_for_rotation(&now).await.unwrap();
}

/// Returns how many seconds that took.
async fn await_phase(installation: &mut Installation, phase: RotationPhase) -> usize {
    for seconds in 0..100 {
        if installation.certificates().await.phase() == phase {
            return seconds;
        }
        installation.pass_seconds(1).await;
    }
    panic!("the rotation never got to {phase:?}");
}

async fn assert_only_the_signer_is_trusted(installation: &Installation) {
    let signer = [installation.certificates().await.signer.certificate];
    for entry in installation.entries().await {
        assert_eq!(authorities(&entry), signer, "{}", entry.name);
    }
}

#[tokio::test(start_paused = true)]
async fn two_or_three_replicas_replace_each_ca_at_half_its_life() {
    for (count, mode) in [(2, Guarded), (3, Closed)] {
        let short_lived = Replica {
            mode,
            ca_seconds: 100,
            ..USUAL
        };
        let mut installation = Installation::of(&vec![short_lived; count]).await;
        let mut signers = BTreeSet::new();
        for _ in 0..13 {
            signers.insert(installation.certificates().await.signer.key_pem);
            installation.pass_seconds(10).await;
        }
        assert_eq!(signers.len(), 3);
        assert_only_the_signer_is_trusted(&installation).await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_others_finish_when_a_replica_is_killed_at_each_step() {
    let mut installation = Installation::of(&[USUAL; 4]).await;
    let old = installation.certificates().await.signer;
    ask_for_rotation(&installation).await;
    while installation.certificates().await.phase() != Publishing {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    installation.kill_newest();
    await_phase(&mut installation, Published).await;
    installation.kill_newest();
    let until_it_signs = await_phase(&mut installation, Retiring).await;
    installation.kill_newest();
    let until_the_old_one_goes = await_phase(&mut installation, Steady).await;

    for wait in [until_it_signs, until_the_old_one_goes] {
        assert!((58..=62).contains(&wait), "it waited {wait} s");
    }
    installation.pass_seconds(1).await;
    assert_ne!(installation.certificates().await.signer, old);
    assert_only_the_signer_is_trusted(&installation).await;
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_lags_fails_no_call() {
    let prompt = Replica {
        mode: Guarded,
        ..USUAL
    };
    let lagging = Replica {
        lag: Duration::from_secs(1),
        ..prompt
    };
    let mut installation = Installation::of(&[prompt, lagging]).await;
    installation.pass_seconds(10).await;
    ask_for_rotation(&installation).await;
    await_phase(&mut installation, Retiring).await;
    await_phase(&mut installation, Steady).await;
    installation.pass_seconds(10).await;
    assert_only_the_signer_is_trusted(&installation).await;
}

#[tokio::test(start_paused = true)]
async fn a_replica_whose_clock_is_wrong_goes_by_the_api_servers_and_issues_nothing_early() {
    for days in [16, 400, -400] {
        let mut installation = Installation::on(ApiServer::start(-days), &[USUAL]).await;
        let before = installation.certificates().await;
        installation.start(USUAL);
        installation.pass_seconds(20).await;
        assert_eq!(installation.certificates().await, before);
    }
}
