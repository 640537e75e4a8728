//! Ways in for the benchmarks, the fuzz targets and the tests. They are no part of the public
//! interface, and the binary calls none of them.

use std::sync::Arc;
use std::time::Instant;

use futures::FutureExt;

use crate::admission::mode::Modes;
use crate::admission::{Gate, Route, response};
use crate::manifest::{Applier, Explanation, Source};
use crate::object::quantity::Quantity;
pub use crate::pki::crypto_provider;
use crate::policy::{DEFAULT_NAMESPACE, Policy, PolicyFile};
use crate::rules::facts::NoCluster;

/// A standalone server without its network.
pub struct Offline(Gate);

impl Offline {
    pub fn new(policy: &[u8]) -> Result<Self, String> {
        let policy = Policy::parse(policy, DEFAULT_NAMESPACE).map_err(|error| error.to_string())?;
        std::hint::black_box(policy.warnings());
        Ok(Self(Gate::new(Arc::new(policy), Arc::new(NoCluster))))
    }

    pub fn parses(&self, review: &[u8]) -> bool {
        self.0.parse(Route::VALIDATE, review).is_ok()
    }

    pub fn validate(&self, review: &[u8]) -> Option<Vec<u8>> {
        self.answer(Route::VALIDATE, review)
    }

    pub fn mutate(&self, review: &[u8]) -> Option<Vec<u8>> {
        self.answer(Route::MUTATE, review)
    }

    /// How many objects the manifests hold.
    pub fn explain(&self, manifests: &[u8]) -> Option<usize> {
        Some(self.explanation(manifests)?.objects.len())
    }

    /// Whether `check` finds no error in the manifests.
    pub fn admits(&self, manifests: &[u8]) -> Option<bool> {
        let Explanation {
            objects, errors, ..
        } = self.explanation(manifests)?;
        Some(errors.is_empty() && objects.iter().all(|object| object.allowed))
    }

    fn explanation(&self, manifests: &[u8]) -> Option<Explanation> {
        let source = Source::decode(manifests).ok()?;
        self.0
            .explain(&source, None, Applier::UNKNOWN, Instant::now())
            .now_or_never()
    }

    fn answer(&self, route: Route, review: &[u8]) -> Option<Vec<u8>> {
        let review = self.0.parse(route, review).ok()?;
        let request = review.request();
        let verdict = self
            .0
            .decide(route, &request, Modes::default(), Instant::now())
            .now_or_never()?;
        Some(response(&request, &verdict))
    }
}

/// The shortest spelling of a quantity.
pub fn quantity(text: &str) -> Option<String> {
    Some(text.parse::<Quantity>().ok()?.to_string())
}

/// Each rule's name, with its examples in YAML.
pub fn examples() -> Vec<(&'static str, &'static str)> {
    let file = PolicyFile::default();
    file.rules()
        .map(|rule| (rule.name(), rule.examples()))
        .collect()
}

/// How many of its cases a property test tries. `scripts/release` asks for all of them.
pub fn cases_of(all: u32) -> u32 {
    std::env::var_os("ALL_CASES").map_or(all / 8, |_| all)
}
