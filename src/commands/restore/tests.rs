use serde_json::{Value, json};

use super::choice::{Choice, Request};
use super::claim::NamespacePhase;
use super::plan::{Observed, Refusal};
use crate::cluster::Object;
use crate::rules::TrashSettings;
use crate::trash::plan::{record_of, retain};
use crate::trash::tests::{held, hours, merged, read, volume};
use crate::trash::{Journal, Record};

/// It is named `data`, and is bound to the volume `new`.
fn live(changes: Value) -> Value {
    let claim = json!({
        "metadata": {"name": "data", "uid": "2"},
        "spec": {"volumeName": "new", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
        "status": {"phase": "Bound"},
    });
    merged(claim, &changes)
}

fn terminating() -> Value {
    json!({"metadata": {"deletionTimestamp": hours(1)}})
}

fn retained(volume: Value) -> Value {
    merged(
        volume,
        &json!({"spec": {"persistentVolumeReclaimPolicy": "Retain"}}),
    )
}

fn reserved(volume: Value, claim: &str) -> Value {
    let restore = Some(Journal {
        claim: claim.to_owned(),
        ..Journal::default()
    });
    let patch = retain(
        &Record {
            restore,
            ..record_of(&read(&volume))
        },
        None,
        None,
    );
    let available = json!({"spec": {"claimRef": {"name": claim, "uid": null}}, "status": {"phase": "Available"}});
    merged(merged(volume, &patch), &available)
}

/// `words` are a claim, a volume and a new name, with `-` for none.
fn chosen(words: &str, volumes: &[Value], claims: &[Value]) -> String {
    let mut words = words
        .split(' ')
        .map(|word| (word != "-").then(|| word.to_owned()));
    let [claim, volume, new_name] = [(); 3].map(|()| words.next().flatten());
    let volumes = Vec::from_iter(volumes.iter().map(read));
    let claims = Vec::from_iter(claims.iter().cloned().map(Object::from));
    let choices = Request {
        claim,
        volume,
        new_name,
    }
    .choose(&volumes, &claims, NamespacePhase::Active, hours(2));
    let said = choices.into_iter().map(|(name, choice)| match choice {
        Choice::Restore(volume) => format!("{name} gets {}", volume.name),
        Choice::Done(volume) => format!("{name} has {volume}"),
        Choice::Refused(why) => why,
    });
    String::from_iter(said)
}

#[test]
fn a_volume_is_chosen_only_if_its_claim_is_gone_or_going_and_there_is_no_doubt() {
    let (old, older, new) = (
        held(volume("old", "1")),
        held(volume("older", "0")),
        volume("new", "2"),
    );
    let users_own = retained(volume("own", "3"));
    let is_going = merged(
        volume("old", "1"),
        &json!({"status": {"phase": "Released"}}),
    );
    let (plain, leaving) = ([live(json!({}))], [live(terminating())]);
    let restored = [live(
        json!({"metadata": {"annotations": {"doorward.dev/restored": "new"}}}),
    )];
    let unfinished = reserved(older.clone(), "data");
    let also_begun = reserved(old.clone(), "data");
    let cases: [(&str, &[&Value], &[Value], &str); 21] = [
        ("data", &[&old, &new], &plain, "data gets old"),
        ("-", &[&old, &new], &plain, "data gets old"),
        ("- old", &[&old, &older], &[], "data gets old"),
        ("data", &[&new], &[], "data gets new"),
        ("data", &[&new], &leaving, "data gets new"),
        ("data", &[&new], &plain, "no volume is left"),
        ("data", &[&is_going], &[], "no volume is left"),
        (
            "other new",
            &[&new],
            &plain,
            "new is not the volume of a deleted claim",
        ),
        ("data", &[&old, &new], &leaving, "it has had 2 volumes"),
        ("data", &[&old, &users_own], &[], "it has had 2 volumes"),
        ("data", &[&users_own, &new], &plain, "data gets own"),
        ("data", &[&old, &new], &restored, "data has new"),
        ("data old", &[&old, &new], &restored, "data gets old"),
        ("data new", &[&old, &new], &plain, "data has new"),
        ("data new", &[&old], &plain, "new is not the volume"),
        ("data", &[&old, &unfinished], &[], "data gets older"),
        (
            "data old",
            &[&old, &unfinished],
            &[],
            "another restore is unfinished",
        ),
        (
            "data old",
            &[&also_begun, &unfinished],
            &[],
            "data gets old",
        ),
        ("data - look", &[&old, &new], &restored, "look gets old"),
        (
            "gone old data",
            &[&old, &new],
            &plain,
            "a claim of this name exists",
        ),
        ("data - look", &[&new], &leaving, "its claim is Terminating"),
    ];
    for (words, volumes, claims, expected) in cases {
        let said = chosen(
            words,
            &Vec::from_iter(volumes.iter().copied().cloned()),
            claims,
        );
        assert!(
            said.starts_with(expected),
            "{words}: {said}, and not {expected}"
        );
    }
    assert_eq!(chosen("-", &[users_own, new], &plain), "");
}

/// Gives the first word of each step that puts `old` in the place of the live claim's volume.
fn steps(claim: Value, new: Value, pod: Value) -> Result<String, Refusal> {
    let observed = Observed {
        name: "data".to_owned(),
        volume: read(&held(volume("old", "1"))),
        claim: Some(claim.into()),
        other_volumes: vec![read(&new)],
        pods: vec![merged(json!({"metadata": {"name": "app", "uid": "7"}}), &pod).into()],
        ..Observed::default()
    };
    let steps = observed.steps(&observed.volume, &TrashSettings::default())?;
    Ok(Vec::from_iter(steps.iter().filter_map(|it| it.text.split(' ').next())).join(" "))
}

#[test]
fn the_live_claim_goes_only_once_its_data_is_safe_and_its_pods_will_return() {
    let (new, claim) = (|| volume("new", "2"), || live(json!({})));
    let owned = || json!({"metadata": {"ownerReferences": [{"controller": true}]}});
    let pending = |size| {
        live(json!({"spec": {"volumeName": null, "resources": {"requests": {"storage": size}}}}))
    };
    for (outcome, expected) in [
        (
            steps(claim(), new(), owned()),
            Ok("Reserve Wait Retain Accept Delete Create Wait Restart Wait Put Take"),
        ),
        (
            steps(claim(), retained(new()), owned()),
            Ok("Reserve Wait Accept Delete Create Wait Restart Wait Take"),
        ),
        (
            steps(pending("1Gi"), json!({}), owned()),
            Ok("Reserve Wait Mark Wait Take"),
        ),
        (
            steps(pending("2Gi"), json!({}), owned()),
            Ok("Reserve Wait Delete Create Wait Take"),
        ),
        (
            steps(
                merged(
                    pending("1Gi"),
                    &json!({"spec": {"volumeAttributesClassName": "fast"}}),
                ),
                json!({}),
                owned(),
            ),
            Ok("Reserve Wait Delete Create Wait Take"),
        ),
        (
            steps(claim(), retained(merged(new(), &terminating())), owned()),
            Err(Refusal::WouldDelete("new".to_owned())),
        ),
        (
            steps(claim(), merged(new(), &terminating()), owned()),
            Err(Refusal::WouldDelete("new".to_owned())),
        ),
        (
            steps(
                live(json!({"metadata": {"labels": {"doorward.dev/protect": "true"}}})),
                new(),
                owned(),
            ),
            Err(Refusal::Protected),
        ),
        (
            steps(claim(), new(), json!({"spec": {"nodeName": "a"}})),
            Err(Refusal::BarePod("app".to_owned())),
        ),
        (
            steps(
                live(json!({"spec": {"volumeMode": "Block"}})),
                new(),
                owned(),
            ),
            Err(Refusal::VolumeMode),
        ),
    ] {
        assert_eq!(outcome, expected.map(str::to_owned));
    }
}

#[test]
fn a_volume_that_has_expired_or_got_another_claim_since_it_was_chosen_is_not_touched() {
    let chosen = held(volume("old", "1"));
    for now in [
        merged(
            chosen.clone(),
            &json!({"spec": {"persistentVolumeReclaimPolicy": "Delete"}}),
        ),
        merged(chosen.clone(), &json!({"spec": {"claimRef": {"uid": "9"}}})),
        reserved(chosen.clone(), "look"),
    ] {
        let observed = Observed {
            name: "data".to_owned(),
            volume: read(&now),
            ..Observed::default()
        };
        let steps = observed.steps(&read(&chosen), &TrashSettings::default());
        assert_eq!(steps.err(), Some(Refusal::VolumeChanged));
    }
}
