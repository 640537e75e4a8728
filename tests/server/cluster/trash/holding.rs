//! Which volumes are held, and for how long.

use jiff::Timestamp;

use super::*;
use crate::cluster::losses::way_to_accept;
use crate::support::process::tool;

type Deletion<'a> = Box<dyn Fn() + 'a>;

/// Claims with files, each with the way in which it is to be deleted.
pub fn doomed(install: &Install) -> Vec<(Disk<'_>, Deletion<'_>)> {
    let (api, namespace) = (&install.api, || install.api.namespace(json!({})));
    let deleting = |path: String| Box::new(move || drop(api.delete(&path).ok())) as Deletion;
    let kubectl = |words: &str, input: &Value| {
        install
            .plane()
            .kubectl(&Vec::from_iter(words.split(' ')), &input.to_string())
            .succeeded();
    };
    let mut all = Vec::new();

    let with_namespace = Disk::create(install, &new_claim(&namespace(), "data"));
    let path = format!("/api/v1/namespaces/{}", with_namespace.namespace());
    all.push((with_namespace, deleting(path)));

    // The policy exempts this namespace from the rules.
    let by_hand = Disk::create(install, &new_claim("kube-system", &install.namespace));
    let path = path_of(&by_hand.claim);
    all.push((by_hand, deleting(path)));

    let definition = crd(
        &format!("{}.example.com", install.namespace),
        "v1",
        "Database",
        "databases",
        None,
    );
    // While doorward is up, it refuses this at first.
    let accept = move |path: &str| {
        let reply = api.delete(&format!("{path}?dryRun=All"));
        if reply.code == 403 {
            install
                .plane()
                .kubectl(&way_to_accept(&reply.refusal()).0, "")
                .succeeded();
        }
    };
    api.create(&definition).ok();
    let database_kind = object(
        &format!("{}.example.com/v1", install.namespace),
        "Database",
        &namespace(),
        "db",
    );
    let owner = until("the CRD", || api.create(&database_kind), |it| it.is_ok()).ok();
    let owned = owned_by(
        new_claim(owner["metadata"]["namespace"].as_str().unwrap(), "data"),
        &owner,
    );
    all.push((
        Disk::create(install, &owned),
        Box::new(move || {
            accept(&path_of(&definition));
            api.delete(&path_of(&definition)).ok();
        }),
    ));

    let scaled = namespace();
    let set = with(
        database(&scaled),
        json!({"spec": {"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}}}),
    );
    api.create(&set).ok();
    let scale = move || {
        drop(
            api.patch(&path_of(&set), json!({"spec": {"replicas": 0}}))
                .ok(),
        )
    };
    all.push((Disk::of(install, &scaled, "data-db-0"), Box::new(scale)));

    let pruned = namespace();
    let applied = |object| labelled(object, json!({"app": "shop"}));
    kubectl("apply -f -", &applied(new_claim(&pruned, "data")));
    let rest = applied(object("v1", "ConfigMap", &pruned, "settings"));
    let prune = move || {
        kubectl(
            "apply -f - --prune -l app=shop --prune-allowlist=core/v1/PersistentVolumeClaim",
            &rest,
        )
    };
    all.push((Disk::of(install, &pruned, "data"), Box::new(prune)));

    for words in ["uninstall shop", "upgrade shop . --set name=renamed"] {
        let (release, disk) = helm::installed(install, tool("helm"));
        all.push((disk, Box::new(move || drop(release.helm(words)))));
    }

    // The garbage collector learns of a new kind only every 30 s, and then finishes this delete.
    let canary = with(database_kind, json!({"metadata": {"name": "canary"}}));
    api.create(&canary).ok();
    let canary = path_of(&canary);
    api.delete(&format!("{canary}?propagationPolicy=Foreground"))
        .ok();
    until(
        "the garbage collector",
        || api.get(&canary).code,
        |code| *code == 404,
    );
    all
}

#[test]
fn however_a_claim_from_before_doorward_is_deleted_its_file_is_kept_and_comes_back() {
    let install = cluster();
    let doomed = doomed(&install);
    let replicas = [(); 2].map(|()| serve(&install, "guarded", "{}"));
    doomed.iter().for_each(|(_, delete)| delete());
    for (disk, _) in &doomed {
        disk.await_held();
        let held = until(
            "its Event",
            || events(&install, "VolumeHeld", &disk.volume),
            |all| all.len() == 1,
        );
        assert_says(
            &held[0].to_string(),
            &[&format!("doorward restore {}", disk.claim_name())],
        );
    }
    for replica in &replicas {
        until(
            "the count",
            || replica.metric("doorward_trash_volumes"),
            |count| *count == 7.0,
        );
        assert_eq!(
            replica.metric("doorward_trash_bytes"),
            7.0 * 1024f64.powi(3)
        );
    }
    for (disk, _) in &doomed {
        disk.restore("");
        let back = disk.assert_is_back();
        assert_eq!(back["metadata"]["labels"], disk.claim["metadata"]["labels"]);
        assert!(back["metadata"]["ownerReferences"].is_null());
    }
}

#[test]
fn scratch_space_fixed_pools_exceptions_and_retained_volumes_are_left_alone() {
    let install = cluster();
    let (api, namespace) = (&install.api, &install.namespace);
    let excepted = api.namespace(json!({}));
    let policy = format!("trash: {{exceptClasses: ['ca.*'], exceptNamespaces: [{excepted}]}}");
    let _replica = serve(&install, "guarded", &policy);
    let in_class = |name: &str| {
        with(
            new_claim(namespace, name),
            json!({"spec": {"storageClassName": name}}),
        )
    };
    for name in ["cache", "pool"] {
        api.create(&class(name)).ok();
    }
    let gone = [
        new_claim(&excepted, "data"),
        in_class("cache"),
        in_class("pool"),
    ]
    .map(|claim| Disk::create(&install, &claim));
    // The class makes one volume, and then stands for a pool that holds it.
    api.delete(&path_of(&class("pool"))).ok();
    api.create(&with(
        class("pool"),
        json!({"provisioner": "kubernetes.io/no-provisioner"}),
    ))
    .ok();

    let template = json!({"volumeClaimTemplate": {"spec": new_claim(namespace, "")["spec"]}});
    let job = with(
        pod(namespace, "job"),
        json!({"spec": {"volumes": [{"name": "tmp", "ephemeral": template}]}}),
    );
    api.create(&job).ok();
    let scratch = Disk::of(&install, namespace, "job-tmp");
    let [retained, bound] =
        ["retained", "bound"].map(|name| Disk::create(&install, &new_claim(namespace, name)));
    api.patch(
        &retained.path(),
        json!({"spec": {"persistentVolumeReclaimPolicy": "Retain"}}),
    )
    .ok();
    let before = bound.read();

    api.delete(&format!("{}?dryRun=All", path_of(&bound.claim)))
        .ok();
    api.patch(
        &format!("{}/status?dryRun=All", bound.path()),
        json!({"status": {"phase": "Released"}}),
    )
    .ok();
    api.delete(&path_of(&job)).ok();
    gone.iter().chain([&retained]).for_each(Disk::delete_claim);
    gone.iter().chain([&scratch]).for_each(Disk::await_deleted);
    assert!(
        !retained.await_released()["metadata"]
            .to_string()
            .contains("doorward")
    );
    assert_eq!(bound.read(), before);
    assert_eq!(listed(&install, namespace)["volumes"], json!([]));

    retained.restore("");
    retained.assert_is_behind("retained");
    assert_eq!(retained.policy(), "Retain");
}

#[test]
fn at_its_deadline_a_volume_is_really_deleted_and_never_one_that_was_kept_or_bound_again() {
    let install = cluster();
    let (api, namespace) = (&install.api, &install.namespace);
    let replica = serve(&install, "open", "{}");
    let [kept, rebound, reserved, shared, expired] =
        ["kept", "rebound", "reserved", "shared", "expired"]
            .map(|name| Disk::create(&install, &new_claim(namespace, name)).trashed());
    let time = |field: &str| {
        listed(&install, namespace)["volumes"][0][field]
            .as_str()
            .unwrap()
            .parse::<Timestamp>()
            .unwrap()
    };
    let minutes = time("deleteAfter")
        .duration_since(time("deletedAt"))
        .as_mins();
    assert_eq!(minutes, 10);
    drop(replica);

    for disk in [&kept, &rebound, &reserved, &shared, &expired] {
        api.patch(
            &disk.path(),
            json!({"metadata": {"annotations": {DELETE_AFTER: "2001-01-01T00:00:00Z"}}}),
        )
        .ok();
    }
    doorward(&install, &format!("trash keep {}", kept.volume)).succeeded();
    for disk in [&rebound, &reserved] {
        api.patch(
            &disk.path(),
            json!({"spec": {"claimRef": {"uid": null, "resourceVersion": null}}}),
        )
        .ok();
    }
    let source = json!({"spec": {"hostPath": {"path": shared.folder}, "capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"]}});
    api.create(&with(
        object("v1", "PersistentVolume", "", namespace),
        source,
    ))
    .ok();
    let refused = doorward(&install, &format!("trash empty {} --yes", shared.volume));
    assert_says(&refused.stdout, &[&format!("the same disk as {namespace}")]);
    assert_eq!(refused.code, 1);
    // By the time that doorward is back, the volume is Released again and still has its old deadline.
    let by_hand = Disk::create(&install, &new_claim(namespace, "rebound"));
    assert_eq!(by_hand.volume, rebound.volume);
    by_hand.delete_claim();
    rebound.await_released();

    let _replicas = [(); 2].map(|()| serve(&install, "open", "trash: {keep: 2s}"));
    expired.await_deleted();
    let brief = Disk::create(&install, &new_claim(namespace, "brief"));
    brief.delete_claim();
    brief.await_deleted();
    for (reason, disk) in [
        ("VolumeHeld", &brief),
        ("VolumeExpired", &brief),
        ("VolumeTakenOut", &rebound),
        ("VolumeTakenOut", &reserved),
        ("VolumeTakenOut", &shared),
    ] {
        until(
            reason,
            || events(&install, reason, &disk.volume).len(),
            |count| *count == 1,
        );
    }
    for disk in [&kept, &rebound, &reserved, &shared] {
        assert!(disk.has_its_file() && disk.policy() == "Retain");
    }
    let left = listed(&install, namespace)["volumes"].take();
    assert_eq!(
        json!([left[0]["claim"], left[0]["deleteAfter"], left[1]]),
        json!(["kept", null, null])
    );

    kept.restore("--as look");
    api.delete(&path_of(&kept.assert_is_behind("look"))).ok();
    let released = kept.await_released();
    assert!(released["metadata"]["annotations"][DELETE_AFTER].is_null());
    assert!(kept.has_its_file() && kept.policy() == "Retain");
}
