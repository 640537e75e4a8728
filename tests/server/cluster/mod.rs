//! Behind a real API server. `KUBERNETES_VERSION=1.30.3` runs these on another version.

/// Makes two tests of each function, which takes the failure mode.
macro_rules! closed_and_guarded {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[test]
            fn closed() {
                super::$test("closed");
            }

            #[test]
            fn guarded() {
                super::$test("guarded");
            }
        }
    )+};
}

mod admission;
mod audit;
mod authors;
mod catalog;
mod certificates;
mod controllers;
mod delivery;
mod doctor;
mod examples;
mod failure_mode;
mod forewarning;
mod freshness;
mod guarded;
mod kinds;
mod label;
mod listed_kinds;
mod losses;
mod oracles;
mod other_webhooks;
mod outages;
mod policy;
mod registration;
mod released;
mod resize;
mod side_effects;
mod soundness;
mod spared_calls;
mod trash;
