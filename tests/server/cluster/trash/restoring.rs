//! `doorward restore`, in each state that a claim's name can be in.

use std::process::Command;

use super::*;
use crate::support::fatal_writes;
use crate::support::process::DOORWARD;

/// Kills the command after one of its writes, each time a later one and on a fresh `case`.
/// `case` gives the disk to restore, and what must hold once the same command has finished.
/// In `words`, CLAIM, NAMESPACE and VOLUME stand for the disk's.
fn killed_after_any_write<'a, Check: FnOnce(&Disk)>(
    install: &'a Install,
    words: &str,
    least_writes: usize,
    mut case: impl FnMut(&str) -> (Disk<'a>, Check),
) {
    for writes in fatal_writes() {
        let (disk, check) = case(&install.api.namespace(json!({})));
        let words = format!("restore {words} --yes")
            .replace("CLAIM", &disk.claim_name())
            .replace("NAMESPACE", disk.namespace())
            .replace("VOLUME", &disk.volume);
        let mut command = Command::new(DOORWARD);
        command.args(words.split(' '));
        let was_killed = install.is_killed_after(writes, command);
        assert_says(
            &doorward(install, &words).succeeded().stdout,
            &["Done: 1 claim restored"],
        );
        assert_eq!(disk.policy(), "Delete");
        disk.assert_is_behind(if words.contains("--as look") {
            "look"
        } else {
            name_of(&disk.claim)
        });
        check(&disk);
        if !was_killed {
            return assert!(writes > least_writes, "it ended before write {writes}");
        }
    }
}

fn uid_of(install: &Install, object: &Value) -> Value {
    install.api.get(&path_of(object)).json()["metadata"]["uid"].take()
}

#[test]
fn a_claim_that_is_gone_comes_back_as_it_was_and_the_next_apply_passes() {
    let install = &cluster();
    let _replica = serve(install, "open", "{}");
    killed_after_any_write(install, "CLAIM", 4, |namespace| {
        let metadata =
            json!({"metadata": {"labels": {"tier": "gold"}, "annotations": {"note": "kept"}}});
        let claim = with(new_claim(namespace, "data"), metadata);
        let apply = |claim: &Value| {
            install
                .plane()
                .kubectl(&["apply", "--server-side", "-f", "-"], &claim.to_string())
                .succeeded()
        };
        apply(&claim);
        let check = move |disk: &Disk| {
            let back = disk.assert_is_back();
            assert_eq!(back["metadata"]["labels"], disk.claim["metadata"]["labels"]);
            assert_eq!(back["metadata"]["annotations"]["note"], "kept");
            apply(&with(
                claim,
                json!({"metadata": {"labels": {"tier": "silver"}}, "spec": {"resources": {"requests": {"storage": "2Gi"}}}}),
            ));
        };
        (Disk::of(install, namespace, "data").trashed(), check)
    });
}

#[test]
fn with_doorward_dead_a_stateful_set_on_an_empty_claim_gets_its_data_back() {
    let install = &cluster();
    drop(serve(install, "guarded", "{}"));
    killed_after_any_write(install, "CLAIM", 9, |namespace| {
        install.api.create(&database(namespace)).ok();
        let (disk, old_pod) = (
            Disk::of(install, namespace, "data-db-0"),
            scheduled_pod(install, namespace, &Value::Null),
        );
        disk.delete_claim();
        install.api.delete(&path_of(&old_pod)).ok();
        disk.await_claim_gone();
        // The StatefulSet's controller looks at a Pod without its claim only when something changes.
        let set = path_of(&database(namespace));
        install
            .api
            .patch(&set, json!({"metadata": {"labels": {"look": "again"}}}))
            .ok();
        let (empty, pod) = (
            Disk::of(install, namespace, "data-db-0"),
            scheduled_pod(install, namespace, &old_pod),
        );
        let plan = doorward(install, &format!("restore {}", disk.claim_name())).succeeded();
        assert_says(
            &plan.stdout,
            &[
                "Restart the Pod db-0",
                &format!("Put {} in the trash", empty.volume),
                "add --yes",
            ],
        );
        let check = move |disk: &Disk| {
            empty.await_held();
            scheduled_pod(install, disk.namespace(), &pod);
        };
        (disk, check)
    });
}

#[test]
fn a_terminating_claim_that_is_still_mounted_is_saved_with_no_restart() {
    let install = &cluster();
    let _replica = serve(install, "open", "{}");
    killed_after_any_write(install, "CLAIM", 5, |namespace| {
        let disk = Disk::create(install, &new_claim(namespace, "data"));
        install
            .api
            .create(&with(pod(namespace, "app"), mounting(Some("data"))))
            .ok();
        let pod = scheduled_pod(install, namespace, &Value::Null);
        disk.delete_claim();
        let terminating = json!([{"namespace": namespace, "claim": "data", "volume": disk.volume, "pods": ["app"]}]);
        assert_eq!(listed(install, namespace)["terminatingClaims"], terminating);
        (disk, move |_: &Disk| {
            assert_eq!(uid_of(install, &pod), pod["metadata"]["uid"])
        })
    });
}

#[test]
fn a_namespace_a_look_beside_and_a_deployments_claim_each_survive_a_kill_after_any_write() {
    let install = &cluster();
    let api = &install.api;
    let _replica = serve(install, "open", "{}");
    // A namespace takes seconds to go, so these go side by side.
    let mut gone = Vec::from_iter(
        (0..8).map(|_| Disk::create(install, &new_claim(&api.namespace(json!({})), "data"))),
    );
    for disk in &gone {
        api.delete(&format!("/api/v1/namespaces/{}", disk.namespace()))
            .ok();
    }
    let trashed = |namespace: &str| Disk::create(install, &new_claim(namespace, "data")).trashed();
    killed_after_any_write(install, "CLAIM --as look", 3, |namespace| {
        (trashed(namespace), |_: &Disk| ())
    });
    killed_after_any_write(install, "CLAIM --volume VOLUME", 8, |namespace| {
        let (disk, empty) = (
            trashed(namespace),
            Disk::create(install, &new_claim(namespace, "data")),
        );
        let template = json!({"spec": {"template": mounting(Some("data"))}});
        api.create(&with(workload("Deployment", namespace, "web"), template))
            .ok();
        let pod = scheduled_pod(install, namespace, &Value::Null);
        (disk, move |disk: &Disk| {
            empty.await_held();
            scheduled_pod(install, disk.namespace(), &pod);
        })
    });
    killed_after_any_write(install, "NAMESPACE", 4, |_| {
        let disk = gone.pop().unwrap();
        disk.await_held();
        (disk, |_: &Disk| ())
    });
}

#[test]
fn every_claim_of_a_namespace_comes_back_while_that_is_terminating_and_doorward_is_dead_and_closed()
{
    let install = cluster();
    let namespace = &install.namespace;
    let disks = ["a", "b", "c"].map(|name| Disk::create(&install, &new_claim(namespace, name)));
    drop(serve(
        &install,
        "closed",
        "ownership: {labels: {team: {required: true}}}",
    ));
    install
        .api
        .delete(&format!("/api/v1/namespaces/{namespace}"))
        .ok();
    let restore = format!("restore {namespace} --yes");
    let mut command = Command::new(DOORWARD);
    command.args(restore.split(' '));
    // The first three writes reserve the volumes, and the next makes the namespace.
    assert!(install.is_killed_after(4, command));
    for _ in 0..2 {
        assert_says(
            &doorward(&install, &restore).succeeded().stdout,
            &["Done: 3 claims restored"],
        );
    }
    disks.iter().for_each(|disk| drop(disk.assert_is_back()));
}

#[test]
fn of_several_volumes_one_is_chosen_looked_at_and_put_under_an_operators_larger_claim() {
    let install = cluster();
    let (api, namespace) = (&install.api, &install.namespace);
    let _replica = serve(&install, "open", "{}");
    let claim = labelled(new_claim(namespace, "data"), json!({"app": "web"}));
    let [first, second] = [(); 2].map(|()| Disk::create(&install, &claim).trashed());
    let operator = api
        .create(&object("v1", "ConfigMap", namespace, "operator"))
        .ok();
    let larger = owned_by(sized_claim(namespace, "data", "5Gi"), &operator);
    let live = Disk::create(&install, &larger);
    api.create(&with(
        workload("Deployment", namespace, "web"),
        json!({"spec": {"template": mounting(Some("data"))}}),
    ))
    .ok();
    let pod = scheduled_pod(&install, namespace, &Value::Null);

    let refused = doorward(&install, &format!("restore {namespace}/data --yes"));
    assert_says(
        &refused.stdout,
        &[
            "--volume",
            &first.volume,
            &second.volume,
            "Nothing was changed",
        ],
    );
    assert_eq!(refused.code, 1);

    let beside = format!("--volume {} --as look", first.volume);
    assert_says(&first.restore(&beside), &["No Pod restarts"]);
    let look = first.assert_is_behind("look");
    assert!(look["metadata"]["labels"]["app"].is_null());
    assert_eq!(
        [&pod, &live.claim].map(|it| uid_of(&install, it)),
        [&pod, &live.claim].map(|it| it["metadata"]["uid"].clone())
    );
    api.delete(&path_of(&look)).ok();
    first.await_held();

    let said = first.restore(&format!("--volume {}", first.volume));
    assert_says(&said, &[&format!("Restart the Pod {}", name_of(&pod))]);
    let back = first.assert_is_back();
    assert_eq!(back["metadata"]["labels"]["app"], "web");
    assert_eq!(
        back["metadata"]["ownerReferences"],
        live.claim["metadata"]["ownerReferences"]
    );
    scheduled_pod(&install, namespace, &pod);
    live.await_held();
    second.await_held();
    install
        .plane()
        .kubectl(&["apply", "-f", "-"], &larger.to_string())
        .succeeded();
}

#[test]
fn a_pod_with_several_claims_restarts_once_all_are_back() {
    let install = cluster();
    let (api, namespace) = (&install.api, &install.namespace);
    let _replica = serve(&install, "open", "{}");
    // They are more than the command works on at once.
    let names = Vec::from_iter((0..9).map(|number| format!("data-{number}")));
    let create_all = || {
        names
            .iter()
            .for_each(|it| drop(api.create(&new_claim(namespace, it)).ok()));
        Vec::from_iter(names.iter().map(|it| Disk::of(&install, namespace, it)))
    };
    let disks = create_all();
    disks.iter().for_each(Disk::delete_claim);
    disks.iter().for_each(|disk| drop(disk.await_held()));
    // The last claim has had two volumes, so its restore is refused at first.
    let last = format!("--volume {}", disks[8].volume);
    let _second = Disk::create(&install, &new_claim(namespace, &names[8])).trashed();
    let _empty = create_all();
    let volumes = names
        .iter()
        .map(|it| json!({"name": it, "persistentVolumeClaim": {"claimName": it}}));
    let template = with(
        mounting(None),
        json!({"spec": {"volumes": Vec::from_iter(volumes)}}),
    );
    api.create(&with(
        workload("Deployment", namespace, "web"),
        json!({"spec": {"template": template}}),
    ))
    .ok();
    let pod = scheduled_pod(&install, namespace, &Value::Null);

    let restore_all = || doorward(&install, &format!("restore {namespace} --yes"));
    let partly = restore_all();
    assert_says(
        &partly.stdout,
        &["choose one with --volume", "restarts only once"],
    );
    assert_eq!(
        (partly.code, &uid_of(&install, &pod)),
        (1, &pod["metadata"]["uid"])
    );
    for disk in &disks[..8] {
        assert_eq!(disk.read()["status"]["phase"], "Bound");
    }
    assert_says(&disks[8].restore(&last), &["Restart the Pod"]);
    scheduled_pod(&install, namespace, &pod);
    assert!(!restore_all().succeeded().stdout.contains("Restart the Pod"));
    disks.iter().for_each(|disk| drop(disk.assert_is_back()));
}
