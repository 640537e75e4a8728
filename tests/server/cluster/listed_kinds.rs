//! `ownership.kinds`, and the conditions by which the API server sends a label to be checked.

use serde_json::{Value, json};

use crate::support::api::path_of;
use crate::support::install::Install;
use crate::support::objects::*;
use crate::support::{assert_says, until};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

closed_and_guarded!(listed_kinds_are_labelled_and_checked);

fn listed_kinds_are_labelled_and_checked(mode: &str) {
    let install = Install::new();
    let (api, bare) = (&install.api, install.namespace.as_str());
    let shop = api.namespace(json!({"team": "shop"}));
    api.create(&crd(
        "example.com",
        "v1alpha3",
        "Octopus",
        "octopodes",
        None,
    ))
    .ok();
    let old = api.create(&object(RBAC, "Role", &shop, "old")).ok();
    let policy = install.policy(
        "
ownership:
  kinds: [roles.rbac.authorization.k8s.io, clusterroles.rbac.authorization.k8s.io, octopodes.example.com, limitranges]
  labels:
    team: {from: [namespace], required: true, allowed: [shop, 'data-.+']}
    doorward.dev/created-by: {from: [creator]}
",
    );
    let _replica = install.serve(&["--policy", &policy, "--failure-mode", mode]);
    install.await_in_force(mode);
    let role = |namespace| object(RBAC, "Role", namespace, "new");
    let of = |team, object| labelled(object, json!({"team": team}));
    until(
        "the entries",
        || api.dry_run(&role(bare)),
        |reply| !reply.is_ok(),
    );

    let expected = json!({"team": "shop", "doorward.dev/created-by": "admin"});
    let octopus = object("example.com/v1alpha3", "Octopus", &shop, "paul");
    let octopodes = format!("/apis/example.com/v1alpha3/namespaces/{shop}/octopodes");
    for reply in [
        api.create(&role(&shop)),
        api.create(&object("v1", "LimitRange", &shop, "limits")),
        api.create(&of("shop", object(RBAC, "ClusterRole", "", "wide"))),
        api.send("POST", &octopodes, &octopus),
    ] {
        assert_eq!(reply.ok()["metadata"]["labels"], expected);
    }
    for (object, words) in [
        (role(bare), "is required"),
        (object(RBAC, "ClusterRole", "", "nobodys"), "is required"),
        (of("", role(&shop)), "is empty"),
        (of("", pod(&shop, "web")), "is empty"),
        (of("workshop", role(&shop)), "(allowed: shop, data-.+)"),
        (of("data", pod(&shop, "web")), "is not allowed"),
    ] {
        assert_says(&api.dry_run(&object).refusal(), &[words]);
    }
    let relabel = |team| api.patch(&path_of(&role(&shop)), of(team, json!({})));
    assert_says(&relabel("other").refusal(), &["is not allowed"]);
    relabel("data-eu").ok();

    let label = install.doorward(&["label", "--yes", "--only", &shop, "--policy", &policy]);
    assert_says(&label.succeeded().stdout, &["1 labelled among 4 objects"]);
    let labels = api.get(&path_of(&old)).ok()["metadata"]["labels"].take();
    assert_eq!(labels, json!({"team": "shop"}));
}

#[test]
fn a_name_that_does_not_exist_is_reported_with_the_nearest() {
    let install = Install::new();
    let widgets = crd("example.com", "v1", "Widget", "widgets", None);
    install.api.create(&widgets).ok();
    let policy =
        install.policy("ownership: {kinds: [widgts.example.com, ingress.networking.k8s.io]}");
    let nearest = [
        "nearest is \"widgets.example.com\"",
        "nearest is \"ingresses.networking.k8s.io\"",
    ];
    let label = || install.doorward(&["label", "--policy", &policy]).stderr;
    assert_says(
        &until("the CRD", label, |said| said.contains(nearest[0])),
        &nearest,
    );

    let replica = install.serve(&["--policy", &policy]);
    let diagnostics = || Value::to_string(&replica.diagnostics()).replace('\\', "");
    assert_says(
        &until("the note", diagnostics, |said| said.contains(nearest[0])),
        &nearest,
    );
}
