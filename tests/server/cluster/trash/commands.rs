//! How a user learns of the trash, and what `trash keep` and `trash empty` do.

use super::*;
use crate::support::browser::Browser;

#[test]
fn a_held_volume_shows_in_the_list_on_the_page_in_owners_and_to_a_new_claim_of_its_name() {
    let install = cluster();
    let (api, namespace) = (&install.api, &install.namespace);
    let replica = serve(&install, "open", "{}");
    let claim = labelled(new_claim(namespace, "data-db-0"), json!({"team": "shop"}));
    let disk = Disk::create(&install, &claim).trashed();
    let command = format!(
        "doorward restore {} --volume {}",
        disk.claim_name(),
        disk.volume
    );

    let held = until(
        "the user",
        || listed(&install, namespace)["volumes"][0].take(),
        |it| it["deletedBy"] == "alice",
    );
    let fields = ["volume", "namespace", "claim", "storageBytes"].map(|key| &held[key]);
    assert_eq!(
        json!(fields),
        json!([disk.volume, namespace, "data-db-0", 1 << 30])
    );
    assert_says(
        &doorward(&install, "trash").succeeded().stdout,
        &[&disk.claim_name(), "1.00 GiB", "alice", "TIME LEFT"],
    );
    let owners = doorward(
        &install,
        &format!("owners --by team --only {namespace} -o json"),
    );
    let shop = owners.succeeded().json()["owners"][0].take();
    assert_eq!(
        json!([shop["value"], shop["heldBytes"]]),
        json!(["shop", 1 << 30])
    );

    let mut page = Browser::open(&replica.admin_url("/"));
    assert_says(
        &page.await_text("trash", &command),
        &["expires in 10 minutes", "by alice", "1 GiB"],
    );
    for width in [390, 1280] {
        page.resize(width);
        assert_eq!(page.run("document.documentElement.scrollWidth"), width);
        page.screenshot(&format!("trash-{width}"));
    }

    assert_says(
        &api.dry_run(&claim).warnings.join(" "),
        &["is in the trash", &command],
    );
    assert!(
        api.dry_run(&new_claim(namespace, "other"))
            .warnings
            .is_empty()
    );
    api.create(&database(namespace)).ok();
    let of_claim = || {
        api.list(&format!(
            "/api/v1/namespaces/{namespace}/events?fieldSelector=reason=DataInTrash"
        ))
    };
    let told = until("an Event", of_claim, |all| !all.is_empty());
    assert_says(&told[0].to_string(), &[&command, "data-db-0"]);
}

#[test]
fn keep_and_empty_do_what_they_say_and_a_plain_delete_leaks_no_disk() {
    let install = cluster();
    let (api, namespace) = (&install.api, &install.namespace);
    let replica = serve(&install, "guarded", "{}");
    let [kept, named, other] = ["kept", "named", "other"]
        .map(|name| Disk::create(&install, &new_claim(namespace, name)).trashed());
    let elsewhere = Disk::create(&install, &new_claim(&api.namespace(json!({})), "data")).trashed();
    let [live, waiting] =
        ["live", "waiting"].map(|name| Disk::create(&install, &new_claim(namespace, name)));

    let empty_it = format!("trash empty {} --yes", named.volume);
    assert_says(
        &api.delete(&named.path()).refusal(),
        &["its disk stays behind", &empty_it],
    );
    doorward(&install, &format!("trash keep {}", kept.volume)).succeeded();
    let deleted = api.delete(&format!("{}?dryRun=All", kept.path()));
    assert_says(&deleted.warnings.join(" "), &["its disk stays behind"]);
    drop(replica);
    assert_says(&api.delete(&named.path()).text, &["failed calling webhook"]);

    let planned = doorward(&install, "trash empty --all").succeeded().stdout;
    assert_says(
        &planned,
        &[
            "deletes 3 volumes (3.00 GiB)",
            "add --yes",
            &format!("only by name: {}", kept.volume),
        ],
    );
    for action in ["empty --yes", "keep"] {
        let refused = doorward(
            &install,
            &format!("trash {action} {} {}", named.volume, live.volume),
        );
        assert_says(
            &refused.stdout,
            &["there is no volume", "Nothing was changed"],
        );
        assert_eq!(refused.code, 1);
    }
    named.await_held();
    doorward(&install, &empty_it).succeeded();
    named.await_deleted();

    waiting.delete_claim();
    waiting.await_claim_gone();
    doorward(
        &install,
        &format!("trash empty --all --only {namespace} --yes"),
    )
    .succeeded();
    other.await_deleted();
    waiting.await_deleted();
    assert!(
        [&kept, &elsewhere, &live]
            .into_iter()
            .all(Disk::has_its_file)
    );
    doorward(&install, &format!("trash empty {} --yes", kept.volume)).succeeded();
    kept.await_deleted();
}
