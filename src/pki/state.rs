//! All that replicas share about their certificates.

use jiff::Timestamp;

use super::certificate::{Certificate, Credential};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct State {
    /// Counts the steps taken, so that an old copy is known as one.
    pub generation: u64,
    /// The CA that signs the serving certificate.
    pub signer: Credential,
    /// None if what was stored is unusable.
    pub serving: Option<Credential>,
    /// The CA that will sign next. It is in the bundle already.
    pub next: Option<Credential>,
    /// When both configurations were read back holding `next`.
    pub published_at: Option<Timestamp>,
    /// Former CAs, whose certificates a lagging replica may still serve.
    pub retired: Vec<Certificate>,
    /// When `signer` began to sign.
    pub switched_at: Option<Timestamp>,
}

/// How far a CA rotation has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RotationPhase {
    Steady,
    Publishing,
    Published,
    Retiring,
}

impl State {
    /// The CAs that API servers must trust, the signer first.
    pub fn bundle(&self) -> impl Iterator<Item = &Certificate> {
        let with_keys = [&self.signer].into_iter().chain(&self.next);
        with_keys.map(|ca| &ca.certificate).chain(&self.retired)
    }

    /// Oldest first, so that a change of signer does not change the text.
    pub fn bundle_pem(&self) -> String {
        let mut bundle: Vec<_> = self.bundle().collect();
        bundle.sort_by_key(|ca| (ca.not_before, &ca.der));
        bundle.into_iter().map(Certificate::to_pem).collect()
    }

    pub fn phase(&self) -> RotationPhase {
        match (&self.next, self.published_at) {
            (Some(_), None) => RotationPhase::Publishing,
            (Some(_), Some(_)) => RotationPhase::Published,
            (None, _) if self.retired.is_empty() => RotationPhase::Steady,
            (None, _) => RotationPhase::Retiring,
        }
    }
}
