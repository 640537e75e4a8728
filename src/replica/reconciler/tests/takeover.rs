//! Replicas that want different entries.

use std::sync::atomic::Ordering;
use std::time::Duration;

use super::api_server::ApiServer;
use super::installation::{Installation, Replica, USUAL};
use crate::admission::mode::FailureMode::{Closed, Guarded};
use crate::registration::{ConfigurationPatch, TURN_ANNOTATION};

const MISADDRESSED: Replica = Replica {
    url: "https://nowhere.example",
    is_reachable: false,
    ..USUAL
};

#[tokio::test(start_paused = true)]
async fn replicas_that_disagree_do_not_fight_and_the_survivors_have_the_last_word() {
    for mode in [Closed, Guarded] {
        let old = Replica { mode, ..USUAL };
        let mut installation = Installation::of(&[old; 2]).await;
        let original = installation.entries().await;
        installation.start(Replica {
            policy: "{catalog: [], exempt: {users: [new]}}",
            ..old
        });
        installation.pass_seconds(2).await;
        let writes = installation.writes();
        assert_ne!(installation.entries().await, original);

        installation.pass_seconds(60).await;
        assert_eq!(installation.writes(), writes);
        installation.kill_newest();
        installation.pass_seconds(4).await;
        assert_eq!(installation.entries().await, original);
    }
}

#[tokio::test(start_paused = true)]
async fn a_replica_at_another_url_takes_over_from_a_dead_one() {
    let mut installation = Installation::of(&[USUAL]).await;
    let original = installation.entries().await;
    installation.start(Replica {
        url: "https://elsewhere.example",
        ..USUAL
    });
    installation.pass_seconds(20).await;
    for entry in installation.entries().await {
        assert_eq!(entry.address().unwrap().host(), "elsewhere.example");
    }
    installation.kill_newest();
    tokio::time::sleep(Duration::from_secs(5)).await;
    assert_eq!(installation.entries().await, original);
}

#[tokio::test(start_paused = true)]
async fn a_wrong_url_fails_no_call_however_often_it_starts_and_has_8_seconds_of_grace() {
    for mode in [Closed, Guarded] {
        let mut installation = Installation::of(&[Replica { mode, ..USUAL }]).await;
        let original = installation.entries().await;
        for _ in 0..6 {
            installation.start(Replica {
                mode,
                ..MISADDRESSED
            });
            installation.pass_seconds(1).await;
            installation.kill_newest();
            installation.pass_seconds(6).await;
            assert_ne!(installation.entries().await, original);
            installation.pass_seconds(9).await;
            assert_eq!(installation.entries().await, original);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn two_replicas_that_are_both_cut_off_stop_taking_over_from_each_other() {
    let mut installation = Installation::of(&[USUAL]).await;
    installation.kill_newest();
    installation.start(MISADDRESSED);
    installation.start(Replica {
        url: "https://nowhere-either.example",
        ..MISADDRESSED
    });
    let mut writes = Vec::new();
    for _ in 0..3 {
        tokio::time::sleep(Duration::from_secs(80)).await;
        writes.push(installation.writes());
    }
    assert_eq!(writes[1], writes[2], "{writes:?}");
}

const WITH_CATALOG: Replica = Replica {
    policy: "{}",
    mode: Guarded,
    ..USUAL
};

#[tokio::test(start_paused = true)]
async fn replicas_that_start_together_make_the_api_server_compile_no_more_than_one_does() {
    let mut counts = Vec::new();
    for replicas in [1, 3] {
        let api = ApiServer::start(1);
        Installation::on(api.clone(), &vec![WITH_CATALOG; replicas]).await;
        counts.push(api.compilations.load(Ordering::Relaxed));
    }
    assert!(counts[0] > 0 && counts[1] == counts[0], "{counts:?}");
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_died_in_its_turn_to_write_holds_nobody_up_for_long() {
    let mut installation = Installation::of(&[USUAL]).await;
    let (admin, original) = (installation.admin.clone(), installation.entries().await);
    let read = async || admin.configurations().await.unwrap().validating.unwrap();
    let turn = ConfigurationPatch::annotating(TURN_ANNOTATION, Some("dead".to_owned()));
    admin.change(&read().await, turn).await.unwrap();
    installation.start(WITH_CATALOG);
    installation.pass_seconds(20).await;
    assert!(read().await.entries.len() > original.len() + 5);
    assert_eq!(read().await.annotation(TURN_ANNOTATION), None);
}
