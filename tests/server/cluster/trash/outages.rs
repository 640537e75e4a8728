//! Deletions while doorward is dead, lacks its right, or is not served by the API server.

use super::holding::doomed;
use super::*;
use crate::support::install::VALIDATING;
use crate::support::proxy::{Fault, Proxy};

const RELEASES: &str = "releases.trash.guard.doorward.dev";

fn releases_entry(install: &Install) -> Value {
    let entries = install.api.get(VALIDATING).ok()["webhooks"].take();
    let mut entries = entries.as_array().unwrap().iter();
    entries
        .find(|entry| entry["name"] == RELEASES)
        .cloned()
        .unwrap_or_default()
}

/// Its claim is gone, and Kubernetes cannot release it.
fn await_waiting(disk: &Disk) {
    disk.await_claim_gone();
    let release = json!({"status": {"phase": "Released"}});
    let tried = disk
        .install
        .api
        .patch(&format!("{}/status", disk.path()), release);
    assert_says(&tried.text, &[RELEASES]);
    assert!(disk.has_its_file() && disk.policy() == "Delete");
}

#[test]
fn by_default_a_dead_doorward_lets_claims_and_namespaces_go_and_keeps_their_disks() {
    let install = cluster();
    let doomed = doomed(&install);
    let mut by_default = install.command();
    by_default.env_remove("DOORWARD_FAILURE_MODE");
    let replica = install.enlist(Replica::start_with(by_default, &[]));
    install.await_working(&replica);
    install.await_in_force("guarded");
    drop(replica);

    doomed.iter().for_each(|(_, delete)| delete());
    doomed.iter().for_each(|(disk, _)| await_waiting(disk));
    let namespace = format!("/api/v1/namespaces/{}", doomed[0].0.namespace());
    until(
        "the namespace's end",
        || install.api.get(&namespace).code,
        |code| *code == 404,
    );
    assert_says(
        &doorward(&install, "trash").succeeded().stdout,
        &["wait for a replica", &doomed[0].0.volume],
    );

    let (now, later) = doomed.split_at(3);
    for (disk, _) in now {
        disk.restore("");
        disk.assert_is_back();
    }
    let _replica = serve(&install, "guarded", "{}");
    for (disk, _) in later {
        disk.await_held();
        disk.restore("");
        disk.assert_is_back();
    }
}

#[test]
fn opening_the_switch_first_holds_what_waits_or_else_lets_it_go_on_waiting() {
    let install = cluster();
    let disks = ["a", "b"].map(|name| Disk::create(&install, &new_claim(&install.namespace, name)));
    drop(serve(&install, "closed", "{}"));
    disks.iter().for_each(Disk::delete_claim);
    disks.iter().for_each(await_waiting);

    let proxy = Proxy::for_user_of(&install, &install.plane().kubeconfig);
    proxy.spoil(|target| {
        target
            .contains("/persistentvolumes/")
            .then_some(Fault::Refuse(403, None))
    });
    let opened = doorward(
        &install,
        &format!("failure-mode open --kubeconfig {}", proxy.kubeconfig),
    )
    .succeeded();
    assert_says(
        &opened.stderr,
        &["2 of 2 could not be put in the trash", "stays closed"],
    );
    assert_says(&opened.stdout, &["in force:   open"]);
    assert_eq!(releases_entry(&install)["failurePolicy"], "Fail");

    let opened = doorward(&install, "failure-mode open").succeeded();
    assert_says(
        &opened.stdout,
        &["would have let Kubernetes delete 2 volumes"],
    );
    assert_eq!(releases_entry(&install)["failurePolicy"], "Ignore");
    disks.iter().for_each(|disk| drop(disk.await_held()));
}

#[test]
fn a_replica_that_cannot_be_reached_holds_what_waits_before_it_opens_the_releases() {
    let install = cluster();
    let disk = Disk::create(&install, &new_claim(&install.namespace, "data"));
    drop(serve(&install, "closed", "{}"));
    disk.delete_claim();
    await_waiting(&disk);
    let switch = json!({"metadata": {"annotations": {"doorward.dev/failure-mode": "open"}}});
    install.api.patch(VALIDATING, switch).ok();

    let _behind_no_service = Replica::start_with(install.command(), &[]);
    until(
        "the open entry",
        || releases_entry(&install),
        |it| it["failurePolicy"] == "Ignore",
    );
    disk.await_held();
}

#[test]
fn an_api_server_that_sheds_load_costs_no_volume_even_in_open() {
    let install = cluster();
    let proxy = Proxy::of(&install);
    let _replica = install.serve(&["--kubeconfig", &proxy.kubeconfig]);
    let disk = Disk::create(&install, &new_claim(&install.namespace, "data"));
    let is_for_volume = |target: &str| target.contains("/persistentvolumes/");
    proxy.spoil(move |target| is_for_volume(target).then_some(Fault::Refuse(429, Some(1))));
    disk.delete_claim();
    await_waiting(&disk);
    until(
        "further tries",
        || proxy.count(is_for_volume),
        |count| *count > 3,
    );
    proxy.spoil(|_| None);
    disk.await_held();
}

#[test]
fn without_its_right_it_delays_nothing_and_doctor_says_so() {
    let install = cluster();
    let (api, role) = (
        &install.api,
        "/apis/rbac.authorization.k8s.io/v1/clusterroles/doorward",
    );
    let mut rules = api.get(role).ok()["rules"].take();
    let all = rules.as_array_mut().unwrap();
    all.retain(|rule| rule["resources"] != json!(["persistentvolumes"]));
    api.patch(role, json!({"rules": rules})).ok();
    let replica = serve(&install, "guarded", "{}");
    replica.await_log("may not patch persistentvolumes");
    until("no entry", || releases_entry(&install), Value::is_null);
    let doctor = doorward(&install, "doctor");
    assert_says(
        &doctor.stdout,
        &["may not patch persistentvolumes", "Cause: forbidden"],
    );
    assert_eq!(doctor.code, 1);

    let disk = Disk::create(&install, &new_claim(&install.namespace, "data"));
    disk.delete_claim();
    disk.await_deleted();

    drop(replica);
    let _replica = serve(&install, "guarded", "trash: {keep: 0s}");
    doorward(&install, "doctor").succeeded();
}
