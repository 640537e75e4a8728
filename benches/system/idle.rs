//! What an idle replica holds in a cluster, with the whole catalog and no CRDs.

use std::process::Command;
use std::time::Duration;

use crate::support::install::Install;
use crate::support::process::{self, DOORWARD};
use crate::usage::{own_mib, resident_mib};

const SETTLE: Duration = Duration::from_secs(8);

pub fn run() {
    println!("| replica | resident | of that, not from a file |\n|---|--:|--:|");
    for mode in ["open", "guarded"] {
        let install = Install::apart().with_catalog();
        for start in ["that registers", "that joins"] {
            drop_from_page_cache();
            let replica = install.start(&["--failure-mode", mode, "--self-check-interval", "30s"]);
            replica.await_cause(None);
            std::thread::sleep(SETTLE);
            let (all, own) = (resident_mib(replica.pid()), own_mib(replica.pid()));
            println!("| {mode}, {start} | {all:.1} MiB | {own:.1} MiB |");
            install.service.remove(replica.port);
        }
    }
}

/// The kernel maps a file that the linker has just written in larger pieces than one that it reads.
fn drop_from_page_cache() {
    process::run(Command::new("sync").arg(DOORWARD), "").succeeded();
    let arguments = [&format!("if={DOORWARD}"), "iflag=nocache", "count=0"];
    process::run(Command::new("dd").args(arguments), "").succeeded();
}
