//! What `resize` checks before it writes.

use super::*;

#[test]
fn it_plans_without_writing_and_refuses_what_cannot_work() {
    let install = Install::with_controllers();
    let (api, db) = (&install.api, Database::applied(&install, &[]));
    let (namespace, uid) = (&db.namespace, db.settled()["metadata"]["uid"].take());
    let dated = object("v1", "PersistentVolumeClaim", namespace, "data-db-20240101");
    api.create(&with(claim("", "1Gi"), dated)).ok();
    let plan = db.resize("data=2Gi -o json").succeeded().json();
    assert_eq!(
        json!([
            plan["state"],
            plan["claims"][2]["name"],
            plan["claims"][2]["state"]
        ]),
        json!(["planned", "data-db-2", "to-grow"])
    );
    assert!(db.settled()["metadata"]["uid"] == uid && !db.has_journal());
    assert_eq!(db.resize("data=2GB").code, 2);

    db.assert_refuses("data=500Mi", "cannot shrink");
    db.assert_refuses("dtaa=2Gi", "did you mean \"data\"?");
    db.set_status_of("data-db-2", &json!({"phase": "Pending"}));
    db.assert_refuses("data=2Gi", "data-db-2 is not bound");
    db.set_status(json!({"phase": "Bound"}));

    let expands = |does| {
        api.patch(
            "/apis/storage.k8s.io/v1/storageclasses/elastic",
            json!({"allowVolumeExpansion": does}),
        )
        .ok()
    };
    expands(false);
    db.assert_refuses("data=2Gi", "does not allow expansion");
    expands(true);

    // Each claim alone would fit.
    let hard = json!({"requests.storage": "5Gi"});
    let quota = with(
        object("v1", "ResourceQuota", namespace, "disks"),
        json!({"spec": {"hard": hard}}),
    );
    api.create(&quota).ok();
    api.patch(
        &format!("{}/status", path_of(&quota)),
        json!({"status": {"hard": hard, "used": {"requests.storage": "3Gi"}}}),
    )
    .ok();
    db.assert_refuses(
        "data=2Gi",
        "leaves 2Gi of requests.storage, and this needs 3Gi",
    );
    let count = |count| json!({"requests.storage": null, "count/statefulsets.apps": count});
    api.patch(&path_of(&quota), json!({"spec": {"hard": count("0")}}))
        .ok();
    api.patch(
        &format!("{}/status", path_of(&quota)),
        json!({"status": {"hard": count("0"), "used": count("1")}}),
    )
    .ok();
    db.assert_refuses("data=2Gi", "could not be made again");
    api.delete(&path_of(&quota)).ok();

    api.create(&object("v1", "ServiceAccount", namespace, "viewer"))
        .ok();
    let bind = [
        "create",
        "rolebinding",
        "viewer",
        "-n",
        namespace,
        "--clusterrole=view",
        &format!("--serviceaccount={namespace}:viewer"),
    ];
    install.plane().kubectl(&bind, "").succeeded();
    let viewer = format!(
        "data=2Gi --kubeconfig {}",
        install
            .plane()
            .kubeconfig_of(namespace, "viewer", install.plane().port)
    );
    until("its rights", || db.resize(&viewer).code, |code| *code == 1);
    db.assert_refuses(
        &viewer,
        "you may not patch persistentvolumeclaims, delete statefulsets",
    );

    // An update may keep an old violation, and a create may not.
    let change = |change| api.patch(&db.path(), change).ok();
    change(asking_for(json!({}), "secret"));
    let _replica = install.serve(&["--policy", &install.policy("catalog: [rabbitmq]")]);
    db.assert_refuses("data=2Gi", "is not exposed");
    change(json!({"metadata": {"annotations": {REQUEST: null}}}));

    let partition = json!({"type": "RollingUpdate", "rollingUpdate": {"partition": 2}});
    change(
        json!({"spec": {"updateStrategy": partition, "template": {"metadata": {"labels": {"new": "yes"}}}}}),
    );
    db.assert_refuses("data=2Gi", "a rollout");

    let rabbit = json!({"apiVersion": "rabbitmq.com/v1beta1", "kind": "RabbitmqCluster", "metadata": {"name": "queue", "uid": "1"}});
    change(owned_by(json!({}), &rabbit));
    db.assert_refuses("data=2Gi", "the RabbitmqCluster \"queue\" owns the StatefulSet, and would undo this; change spec.persistence.storage");
}

#[test]
fn an_operators_stateful_set_is_known_without_an_owner_reference() {
    let install = Install::with_controllers();
    let (api, db) = (&install.api, Database::applied(&install, &[]));
    api.create(&crd(
        "acid.zalan.do",
        "v1",
        "postgresql",
        "postgresqls",
        None,
    ))
    .ok();
    let owner = object("acid.zalan.do/v1", "postgresql", &db.namespace, "db");
    until("the kind", || api.create(&owner), |reply| reply.is_ok());
    let refused = until("its discovery", || db.resize("data=2Gi"), |it| it.code == 1).stdout;
    assert_says(
        &refused,
        &["the postgresql \"db\" owns", "spec.volume.size"],
    );

    for command in refused.split('`').filter(|it| it.starts_with("kubectl ")) {
        let words = command
            .split(' ')
            .skip(1)
            .map(|word| word.trim_matches('\''));
        install
            .plane()
            .kubectl(&Vec::from_iter(words), "")
            .succeeded();
    }
    assert!(db.claims().iter().all(|claim| size_of(claim) == "2Gi"));

    let unknown = Database::applied(
        &install,
        &["--server-side", "--field-manager=pantry-operator"],
    );
    unknown.assert_refuses("data=2Gi", "\"pantry-operator\" manages the StatefulSet");
}
