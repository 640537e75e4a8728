use jiff::{SignedDuration, Timestamp};

use super::plan::RotationStep;
use super::*;

const DAY: i64 = 86_400;

fn time(seconds: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + seconds).unwrap()
}

fn at(seconds: i64, names: &[String]) -> Circumstances<'_> {
    Circumstances {
        now: time(seconds),
        lifetimes: Lifetimes {
            ca: SignedDuration::from_secs(364 * DAY),
            serving: SignedDuration::from_secs(30 * DAY),
        },
        names,
        published: None,
        unwanted: None,
    }
}

fn names(name: &str) -> Vec<String> {
    vec![name.to_owned(), "127.0.0.1".to_owned(), "::1".to_owned()]
}

fn fresh() -> State {
    advance(None, &at(0, &names("a"))).unwrap().state
}

#[test]
fn a_fresh_state_rests_until_half_the_serving_certificates_life() {
    let names = names("a");
    let rested = advance(Some(fresh()), &at(1, &names)).unwrap();
    assert_eq!((rested.steps, rested.next_due), (vec![], time(15 * DAY)));
    let renewed = advance(Some(rested.state), &at(15 * DAY, &names)).unwrap();
    assert_eq!(renewed.steps, [RotationStep::RenewServing]);
}

#[test]
fn a_rotation_waits_for_the_bundle_to_be_read_back() {
    let names = names("a");
    let mut state = fresh();
    let old = state.signer.certificate.clone();
    let fingerprint = old.fingerprint();
    let mut step = |seconds, is_published: bool| {
        let held: Vec<_> = state
            .bundle()
            .take(if is_published { 2 } else { 1 })
            .cloned()
            .collect();
        let circumstances = Circumstances {
            published: Some(&held),
            unwanted: Some(&fingerprint),
            ..at(seconds, &names)
        };
        let advanced = advance(Some(state.clone()), &circumstances).unwrap();
        state = advanced.state;
        assert_eq!(
            State::from_files(&state.to_files()),
            Ok((state.clone(), None))
        );
        advanced.steps
    };
    assert_eq!(step(10, false), [RotationStep::IntroduceNext]);
    assert_eq!(step(500, false), []);
    assert_eq!(step(600, true), [RotationStep::RecordPublished]);
    assert_eq!(step(659, true), []);
    assert_eq!(step(660, false), [RotationStep::RecordUnpublished]);
    assert_eq!(step(700, true), [RotationStep::RecordPublished]);
    assert_eq!(step(760, true), [RotationStep::Switch]);
    assert_eq!(step(819, true), []);
    assert_eq!(step(820, true), [RotationStep::DropRetired]);
    assert_eq!(step(821, true), []);
    assert!(state.bundle().all(|ca| *ca != old));
}

#[test]
fn a_serving_certificate_never_outlives_its_ca() {
    let names = names("a");
    let late = Circumstances {
        published: Some(&[]),
        ..at(360 * DAY, &names)
    };
    let state = advance(Some(fresh()), &late).unwrap().state;
    assert_eq!(
        state.serving.unwrap().certificate.not_after,
        state.signer.certificate.not_after
    );
}

#[test]
fn what_expired_while_everything_was_off_is_replaced_at_once() {
    let names = names("a");
    let steps = |days| {
        advance(Some(fresh()), &at(days * DAY, &names))
            .unwrap()
            .steps
    };
    assert_eq!(steps(40), [RotationStep::RepairServing]);
    assert_eq!(steps(400), [RotationStep::StartOver]);
}

#[test]
fn replicas_that_need_different_names_settle() {
    let (a, b) = (names("a"), names("b"));
    let repaired = advance(Some(fresh()), &at(1, &b)).unwrap();
    assert_eq!(repaired.steps, [RotationStep::RepairServing]);
    assert_eq!(advance(Some(repaired.state), &at(2, &a)).unwrap().steps, []);
}

#[test]
fn memory_wins_over_a_lost_stale_or_foreign_secret() {
    let (old, foreign) = (fresh(), fresh());
    let new = advance(Some(old.clone()), &at(15 * DAY, &names("a")))
        .unwrap()
        .state;
    let held = [old.signer.certificate.clone()];
    let decide = |stored, remembered| recover(stored, remembered, &held, time(0));
    assert_eq!(decide(None, Some(&new)), Recovery::Restore);
    assert_eq!(decide(Some(&old), Some(&new)), Recovery::Restore);
    assert_eq!(decide(Some(&foreign), Some(&new)), Recovery::Restore);
    assert_eq!(decide(Some(&new), Some(&old)), Recovery::Adopt);
    assert_eq!(decide(Some(&new), Some(&foreign)), Recovery::Adopt);
    assert_eq!(decide(None, Some(&foreign)), Recovery::Defer);
    assert_eq!(decide(None, None), Recovery::Defer);
}

#[test]
fn damage_is_named() {
    let damaged = |name: &str, contents: &[u8]| {
        let mut files = fresh().to_files();
        files.insert(name.to_owned(), contents.to_vec());
        State::from_files(&files)
            .map(|(_, damage)| damage)
            .unwrap_or_else(Some)
            .unwrap()
            .to_string()
    };
    assert!(damaged("ca.crt", b"junk").starts_with("ca.crt is damaged"));
    assert_eq!(
        damaged("ca.key", fresh().signer.key_pem.as_bytes()),
        "ca.key is not the key of ca.crt"
    );
    assert_eq!(
        damaged("tls.key", fresh().signer.key_pem.as_bytes()),
        "tls.key is not the key of tls.crt"
    );
}

#[test]
fn the_stored_format_is_version_1() {
    let mut files = fresh().to_files();
    assert_eq!(
        String::from_utf8_lossy(&files["rotation.json"]),
        r#"{"version":1,"generation":1,"publishedAt":null,"switchedAt":"2027-01-15T08:00:00Z"}"#
    );
    assert!(
        files
            .keys()
            .eq(["ca.crt", "ca.key", "rotation.json", "tls.crt", "tls.key"])
    );
    files.insert(
        "rotation.json".into(),
        br#"{"version":2,"generation":7,"newer":1}"#.into(),
    );
    assert_eq!(State::from_files(&files).unwrap().0.generation, 7);
}

#[test]
fn no_key_is_ever_printed() {
    assert!(!format!("{:?}", fresh()).contains("PRIVATE"));
}

#[test]
fn a_secret_that_the_first_release_left_in_a_rotation_opens_whole() {
    let json = include_str!("../../tests/released/secret-in-rotation.json");
    let secret: k8s_openapi::api::core::v1::Secret = serde_json::from_str(json).unwrap();
    let files: Files = secret
        .data
        .into_iter()
        .flatten()
        .map(|(name, bytes)| (name, bytes.0))
        .collect();
    let (state, damage) = State::from_files(&files).unwrap();
    assert_eq!((state.phase(), damage), (RotationPhase::Published, None));
    assert_eq!(state.to_files(), files);
}
