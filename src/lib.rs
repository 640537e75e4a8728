//! doorward is a Kubernetes admission webhook that guards stateful workloads.
//!
//! The product is the `doorward` command, and [`run`] is all that this library offers.

mod admission;
mod cli;
mod cluster;
mod diagnosis;
mod files;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
mod manifest;
mod object;
mod pki;
mod policy;
mod registration;
mod replica;
mod rules;
mod server;
mod text;

pub use cli::run;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(9443),
        failure_persistence: None,
        ..Default::default()
    }
}
