//! The root causes. Their names are a public interface.

use std::fmt;

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    NotRegistered,
    ServiceMissing,
    NoEndpoints,
    ConnectionRefused,
    ConnectionClosed,
    Timeout,
    UntrustedCertificate,
    WrongCertificateName,
    ExpiredCertificate,
    WrongBackend,
    BadResponse,
    Denied,
    MatchCondition,
    AddressNotAllowed,
    Konnectivity,
    Proxy,
    Forbidden,
    PolicyRefused,
    Starting,
    NotAWebhook,
    Unknown,
}

impl Cause {
    /// A write that was rightly stopped, or was stopped by something else, is no webhook's fault.
    pub fn is_a_webhooks_fault(self) -> bool {
        !matches!(self, Self::Denied | Self::NotAWebhook)
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::NotRegistered => "the API server has not been told to call the webhook",
            Self::ServiceMissing => "the API server cannot find the webhook's address",
            Self::NoEndpoints => "no ready Pod stands behind the Service",
            Self::ConnectionRefused => "nothing listens at the address",
            Self::ConnectionClosed => "the connection was closed before an answer came",
            Self::Timeout => "the API server's calls get no answer",
            Self::UntrustedCertificate => {
                "the served certificate is not signed by a CA in caBundle"
            }
            Self::WrongCertificateName => "the served certificate is for another name",
            Self::ExpiredCertificate => "a certificate is outside its dates",
            Self::WrongBackend => "something answers, but not as this webhook should",
            Self::BadResponse => "the webhook gives no answer that the API server can use",
            Self::Denied => "the webhook was reached, and said no",
            Self::MatchCondition => {
                "a webhook's matchCondition failed to evaluate, so the API server refused the write without a call"
            }
            Self::AddressNotAllowed => "the control plane may not call the Pod's address",
            Self::Konnectivity => "the tunnel from the control plane to the nodes is down",
            Self::Proxy => "the control plane's HTTP proxy is in the way",
            Self::Forbidden => "a right is missing",
            Self::PolicyRefused => "the policy that was installed is not the one in force",
            Self::Starting => "doorward is still starting",
            Self::NotAWebhook => "this error does not come from a call to a webhook",
            Self::Unknown => "the fault is not one that doorward recognises",
        }
    }
}

/// Text shows the name that JSON has.
impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}
