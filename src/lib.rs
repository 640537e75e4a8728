//! doorward is a Kubernetes admission webhook that guards stateful workloads.
//!
//! The product is the `doorward` command, and [`run`] is all that this library offers.

mod admission;
mod blocking;
mod cel;
mod cluster;
mod commands;
mod diagnosis;
mod files;
#[doc(hidden)]
pub mod internals;
mod kinds;
mod manifest;
mod object;
mod pki;
mod policy;
mod registration;
mod replica;
mod rules;
mod server;
mod text;
mod timers;
mod trash;

pub use commands::run;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded(all_cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases: internals::cases_of(all_cases),
        rng_seed: proptest::test_runner::RngSeed::Fixed(9443),
        failure_persistence: None,
        ..Default::default()
    }
}

/// With `UPDATE_DOCS` set, it writes the file first.
#[cfg(test)]
fn assert_generated(path: &str, generated: &str) {
    let path = format!("{}/{path}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, generated).unwrap();
    }
    let written = std::fs::read_to_string(&path).unwrap_or_default();
    assert!(
        written == generated,
        "{path} is out of date; run scripts/regenerate"
    );
}
