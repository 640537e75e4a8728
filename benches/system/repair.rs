//! How soon two replicas repair what somebody broke, and how they fare without their API server.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::install::{Install, SECRET, VALIDATING};
use crate::support::objects::good_stateful_set;
use crate::support::relay::Relay;
use crate::support::until;
use crate::usage;

pub fn run() {
    let install = Install::apart().with_catalog();
    let (api, link) = (&install.api, Relay::to(&[install.plane().port]));
    let kubeconfig = install
        .plane()
        .kubeconfig_of("doorward-system", "doorward", link.port);
    let replicas = [(); 2].map(|()| {
        install.serve_in(
            "guarded",
            &["--kubeconfig", &kubeconfig, "--self-check-interval", "30s"],
        )
    });
    let state = || (install.entry(VALIDATING), install.secret("ca.key"));
    let whole = state();
    let damages: [(&str, &dyn Fn() -> _); 3] = [
        ("the Secret is deleted", &|| api.delete(SECRET)),
        ("caBundle is wiped", &|| {
            api.patch(
                VALIDATING,
                json!([{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]),
            )
        }),
        ("the entries are wiped", &|| {
            api.patch(VALIDATING, json!({"webhooks": []}))
        }),
    ];
    for (name, damage) in damages {
        let mut times = [(); 5].map(|()| {
            damage().ok();
            let began = Instant::now();
            until("the repair", || state() == whole, |repaired| *repaired);
            began.elapsed()
        });
        println!(
            "{name}: repaired in {:.2?} at worst",
            usage::percentile(&mut times, 1.0)
        );
    }

    let (pid, began, attempts) = (replicas[0].pid(), Instant::now(), link.accepted());
    let before = usage::resident_mib(pid);
    link.remove(install.plane().port);
    link.close_idle(Duration::ZERO);
    while began.elapsed() < Duration::from_secs(60) {
        api.dry_run(&good_stateful_set(&install.namespace)).ok();
        std::thread::sleep(Duration::from_millis(50));
    }
    let (after, attempts) = (
        usage::resident_mib(pid),
        (link.accepted() - attempts) / replicas.len(),
    );
    link.add(install.plane().port);
    let began = Instant::now();
    replicas[0].await_cause(None);
    println!(
        "the API server is away for 60 s: {before:.1} to {after:.1} MiB, {attempts} attempts, recovered in {:.1?}",
        began.elapsed()
    );
}
