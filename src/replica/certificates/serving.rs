//! Hands a certificate to the TLS listener, and its dates to the status report.

use std::sync::Arc;

use tokio::sync::watch;

use crate::diagnosis::CertificateDates;
use crate::pki::{Certificate, State};
use crate::replica::status::Status;
use crate::server::{CertificateSlot, TlsError};

#[derive(Clone)]
pub struct ServingCertificate {
    pub slot: Arc<CertificateSlot>,
    pub status: watch::Sender<Status>,
}

impl ServingCertificate {
    /// Serves from doorward's own CA. `origin` says where that is kept.
    pub fn own(&self, state: &State, origin: &str) {
        let Some(serving) = &state.serving else {
            return;
        };
        if let Err(error) = self.slot.serve(
            serving.certificate.to_pem().as_bytes(),
            serving.key_pem.as_bytes(),
        ) {
            return tracing::error!("cannot serve the certificate in {origin}: {error}");
        }
        let ca = &state.signer.certificate;
        let fingerprint = ca.fingerprint();
        if !self
            .status
            .borrow()
            .certificates
            .iter()
            .any(|old| old.role == "ca" && old.fingerprint == fingerprint)
        {
            tracing::info!(
                "using the CA {fingerprint} in {origin}, valid until {}",
                ca.not_after
            );
        }
        let next = state.next.iter().map(|next| ("next-ca", &next.certificate));
        let retired = state.retired.iter().map(|ca| ("retired-ca", ca));
        self.report(
            [("serving", &serving.certificate), ("ca", ca)]
                .into_iter()
                .chain(next)
                .chain(retired),
        );
    }

    /// Serves another tool's certificate.
    pub fn external(
        &self,
        chain_pem: &[u8],
        key_pem: &[u8],
        ca_pem: &[u8],
    ) -> Result<(), TlsError> {
        let chain = Certificate::all_from_pem(chain_pem).map_err(|_| TlsError::Certificate)?;
        self.slot.serve(chain_pem, key_pem)?;
        let authorities = Certificate::all_from_pem(ca_pem).unwrap_or_default();
        let ca = authorities
            .iter()
            .max_by_key(|ca| ca.not_after)
            .map(|ca| ("ca", ca));
        self.report(
            chain
                .first()
                .map(|serving| ("serving", serving))
                .into_iter()
                .chain(ca),
        );
        Ok(())
    }

    fn report<'a>(&self, certificates: impl Iterator<Item = (&'static str, &'a Certificate)>) {
        let dates = certificates.map(|(role, certificate)| CertificateDates {
            role,
            fingerprint: certificate.fingerprint(),
            not_before: certificate.not_before,
            not_after: certificate.not_after,
        });
        self.status
            .send_modify(|status| status.certificates = dates.collect());
    }
}
