use serde_json::json;

use super::plan::LabelPlan;
use super::report::{LabelReport, Written};
use crate::commands::Exit;
use crate::commands::scan::FailedRead;
use crate::rules::Addition;
use crate::rules::ownership::{Backfill, Hindrance};

const KINDS: [&str; 2] = ["Pod", "Deployment"];

fn team(value: &str, depth: usize) -> Backfill {
    Backfill {
        labels: vec![Addition::new("team", value)],
        hindrance: None,
        depth,
    }
}

fn hindrance(is_passing: bool) -> Hindrance {
    Hindrance {
        reason: "a Service would select it".into(),
        is_passing,
    }
}

fn hindered(is_passing: bool) -> Backfill {
    Backfill {
        hindrance: Some(hindrance(is_passing)),
        ..team("a", 0)
    }
}

fn plan_of(objects: impl IntoIterator<Item = (usize, &'static str, Backfill)>) -> LabelPlan {
    let mut plan = LabelPlan::default();
    for (kind, name, backfill) in objects {
        let object =
            json!({"metadata": {"namespace": "shop", "name": name, "resourceVersion": "7"}});
        plan.add(kind, KINDS[kind], &object.into(), backfill);
    }
    plan
}

fn shop() -> LabelPlan {
    plan_of([
        (0, "web-1", team("a", 2)),
        (0, "web-2", team("a", 2)),
        (0, "bare", team("b", 0)),
        (0, "labelled", Backfill::default()),
        (0, "selected", hindered(false)),
        (1, "web", team("a", 0)),
    ])
}

#[test]
fn owners_are_written_before_what_they_own_and_hindered_objects_never() {
    let plan = shop();
    let rounds = plan
        .rounds()
        .map(|round| Vec::from_iter(round.map(|(_, it)| &*it.name)));
    assert_eq!(
        Vec::from_iter(rounds),
        [["bare", "web"], ["web-1", "web-2"]]
    );
    assert!(plan.rounds().flatten().all(|(_, it)| &*it.version == "7"));
}

#[test]
fn objects_that_get_the_same_labels_share_a_row() {
    let plan = shop();
    let report = LabelReport::of(&plan, Vec::new());
    let row = |kind, objects, team| json!({"namespace": "shop", "kind": kind, "objects": objects, "labels": {"team": team}});
    let expected = json!({
        "state": "planned", "examined": 6, "labelled": 0, "failed": [], "errors": [],
        "message": "4 to label among 6 objects; 1 skipped. Nothing was changed: add --yes to do it.",
        "plan": [row("Pod", 2, "a"), row("Pod", 1, "b"), row("Deployment", 1, "a")],
        "skipped": [{"namespace": "shop", "kind": "Pod", "names": ["selected"], "reason": "a Service would select it"}],
    });
    assert_eq!((json!(report), report.exit()), (expected, Exit::Clean));
}

#[test]
fn a_plan_that_could_not_see_everything_is_no_all_clear() {
    let doubtful = plan_of([(0, "web-1", hindered(true))]);
    assert_eq!(LabelReport::of(&doubtful, Vec::new()).exit(), Exit::Failed);

    let (plan, kind, message) = (shop(), "Job".to_owned(), "forbidden".to_owned());
    let mut report = LabelReport::of(&plan, vec![FailedRead { kind, message }]);
    report.finish(None);
    assert_eq!(
        (report.exit(), &json!(report)["state"]),
        (Exit::Failed, &json!("pending"))
    );
}

#[test]
fn the_outcome_counts_what_changed_meanwhile_and_names_each_object_once() {
    let plan = shop();
    let finished = |is_passing, stopped| {
        let mut report = LabelReport::of(&plan, Vec::new());
        let left_out = Written::LeftOut(hindrance(is_passing));
        let answers = [
            Written::Labelled,
            Written::Labelled,
            Written::NotNeeded,
            left_out,
        ];
        for (write, written) in plan.rounds().flatten().zip(answers) {
            report.record(write, Ok(written));
        }
        report.finish(stopped);
        (report.exit(), report.outcome_as_text())
    };
    let (exit, text) = finished(false, None);
    assert!(
        text.contains(
            "2 labelled among 6 objects; 2 skipped; 1 were deleted or labelled meanwhile."
        ),
        "{text}"
    );
    assert!(
        exit == Exit::Clean && text.contains("Pod shop/web-2") && !text.contains("shop/selected")
    );
    for (exit, text) in [finished(true, None), finished(false, Some("interrupted"))] {
        assert!(
            exit == Exit::Found && text.contains("The same command does the rest."),
            "{text}"
        );
    }
}
