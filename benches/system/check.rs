//! `doorward check` on one long stream.

use std::process::Command;
use std::time::Instant;

use crate::support::process::{self, DOORWARD};
use crate::usage;

pub fn run() {
    let object = include_str!("../../examples/good-statefulset.yaml");
    for count in [10_000, 100_000] {
        let file = tempfile::NamedTempFile::new().unwrap();
        let stream: String = (0..count)
            .map(|n| format!("---\n{}", object.replace("orders", &format!("orders-{n}"))))
            .collect();
        std::fs::write(&file, &stream).unwrap();
        let mut times = [(); 5].map(|()| {
            let began = Instant::now();
            let checked =
                process::run(Command::new(DOORWARD).arg("check").arg(file.path()), "").succeeded();
            assert!(checked.stdout.contains(&format!("{count} objects")));
            began.elapsed()
        });
        println!(
            "{count} StatefulSets, {} MB: {:.2?}",
            stream.len() / 1_000_000,
            usage::percentile(&mut times, 0.5)
        );
    }
}
