//! `doctor --all` on 100 webhooks, each with a server of its own.

use std::time::Instant;

use serde_json::json;

use crate::support::install::Install;
use crate::support::relay::Relay;
use crate::support::webhook::{Conduct, Webhook};

pub fn run() {
    let (install, webhook) = (
        Install::apart().with_catalog(),
        Webhook::start(Conduct::Allow),
    );
    let servers = Vec::from_iter((0..100).map(|_| Relay::to(&[webhook.port])));
    for (n, server) in servers.iter().enumerate() {
        let mut configuration = webhook.configuration(&format!("hook-{n}"));
        configuration["webhooks"][0]["clientConfig"]["url"] =
            json!(format!("https://127.0.0.1:{}", server.port));
        install.api.create(&configuration).ok();
    }
    println!("| 100 webhooks | with a fault | `doctor --all` |\n|---|--:|--:|");
    for (name, hangs) in [("that answer", false), ("that hang", true)] {
        servers
            .iter()
            .for_each(|server| server.drop_new_connections(hangs));
        let began = Instant::now();
        let report = install.doorward(&["doctor", "--all", "-o", "json"]).json();
        let faults = report["webhooks"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["ok"] == false);
        println!("| {name} | {} | {:.1?} |", faults.count(), began.elapsed());
    }
}
