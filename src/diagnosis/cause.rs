//! The root causes. Their names are a public interface.

use std::fmt;

use serde::{Serialize, Serializer};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    NotRegistered,
    ServiceMissing,
    NoEndpoints,
    ConnectionRefused,
    Timeout,
    UntrustedCertificate,
    WrongCertificateName,
    ExpiredCertificate,
    WrongBackend,
    AddressNotAllowed,
    Konnectivity,
    Proxy,
    Forbidden,
    PolicyRefused,
    Starting,
    Unknown,
}

impl Cause {
    pub fn name(self) -> &'static str {
        self.words().0
    }

    pub fn meaning(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::NotRegistered => (
                "not-registered",
                "the API server has not been told to call the webhook",
            ),
            Self::ServiceMissing => (
                "service-missing",
                "the address in the configuration does not exist",
            ),
            Self::NoEndpoints => ("no-endpoints", "no ready Pod stands behind the Service"),
            Self::ConnectionRefused => ("connection-refused", "nothing listens at the address"),
            Self::Timeout => ("timeout", "the API server's calls get no answer"),
            Self::UntrustedCertificate => (
                "untrusted-certificate",
                "the served certificate is not signed by a CA in caBundle",
            ),
            Self::WrongCertificateName => (
                "wrong-certificate-name",
                "the served certificate is for another name",
            ),
            Self::ExpiredCertificate => {
                ("expired-certificate", "a certificate is outside its dates")
            }
            Self::WrongBackend => (
                "wrong-backend",
                "something answers, but not as this webhook should",
            ),
            Self::AddressNotAllowed => (
                "address-not-allowed",
                "the control plane may not call the Pod's address",
            ),
            Self::Konnectivity => (
                "konnectivity",
                "the tunnel from the control plane to the nodes is down",
            ),
            Self::Proxy => ("proxy", "the control plane's HTTP proxy is in the way"),
            Self::Forbidden => ("forbidden", "a right is missing"),
            Self::PolicyRefused => (
                "policy-refused",
                "the policy that was installed is not the one in force",
            ),
            Self::Starting => ("starting", "doorward is still starting"),
            Self::Unknown => ("unknown", "the fault is not one that doorward recognises"),
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl Serialize for Cause {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// Go has one wording for both ends of a certificate's dates.
pub fn is_not_yet_valid(error: &str) -> bool {
    error.contains(" is before ") || error.contains("not valid yet")
}

pub fn describe(cause: Cause, error: &str) -> &'static str {
    match cause {
        Cause::ExpiredCertificate if is_not_yet_valid(error) => {
            "a certificate is not yet valid, which means clock skew"
        }
        _ => cause.meaning(),
    }
}
