//! A failed request to the API server.

use std::time::Duration;

use kube::client::UpgradeConnectionError;
use kube::core::Status;

use crate::diagnosis::Unseen;
use crate::text::{clipped, with_causes};

/// Whatever pause the API server asks for, doorward looks again after this.
pub const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(120);

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("cannot {action}: {reason}")]
pub struct ApiError {
    pub action: String,
    pub reason: String,
    /// How long the API server wants to be left alone.
    pub retry_after: Duration,
    kind: ErrorKind,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum ErrorKind {
    /// The API server answered with this HTTP status.
    Status(u16),
    TimedOut,
    Transport,
}

impl ApiError {
    pub(super) fn new(action: &str, error: kube::Error) -> Self {
        let details = match &error {
            kube::Error::Api(status) => status.details.as_ref(),
            _ => None,
        };
        let seconds = details.map_or(0, |details| details.retry_after_seconds);
        let (kind, reason) = match error {
            kube::Error::Api(status) => (ErrorKind::Status(status.code), status.message),
            kube::Error::UpgradeConnection(UpgradeConnectionError::ProtocolSwitch(status)) => {
                (ErrorKind::Status(status.as_u16()), status.to_string())
            }
            kube::Error::Service(cause) => (ErrorKind::Transport, with_causes(&*cause)),
            other => (ErrorKind::Transport, with_causes(&other)),
        };
        Self {
            action: action.to_owned(),
            reason: clipped(&reason, 1000).into_owned(),
            retry_after: Duration::from_secs(seconds.into()).min(LONGEST_RETRY_AFTER),
            kind,
        }
    }

    pub(super) fn timed_out(action: &str, timeout: Duration) -> Self {
        Self {
            action: action.to_owned(),
            reason: format!("no answer within {:.1} s", timeout.as_secs_f32()),
            retry_after: Duration::ZERO,
            kind: ErrorKind::TimedOut,
        }
    }

    pub(super) fn broke_off(action: &str) -> Self {
        Self {
            action: action.to_owned(),
            reason: "it did not end when it was due".to_owned(),
            retry_after: Duration::ZERO,
            kind: ErrorKind::Transport,
        }
    }

    pub fn is_not_found(&self) -> bool {
        self.kind == ErrorKind::Status(404)
    }

    pub fn is_forbidden(&self) -> bool {
        self.kind == ErrorKind::Status(403)
    }

    pub fn is_unavailable(&self) -> bool {
        self.kind == ErrorKind::Status(503)
    }

    /// Somebody else wrote first.
    pub fn is_conflict(&self) -> bool {
        self.kind == ErrorKind::Status(409)
    }

    /// The API server or a webhook has said no to this request, and would again.
    pub fn is_refusal(&self) -> bool {
        matches!(
            self.kind,
            ErrorKind::Status(400 | 403 | 404 | 409 | 413 | 422)
        ) || self.reason.contains("failed calling webhook")
    }

    pub fn is_timeout(&self) -> bool {
        self.kind == ErrorKind::TimedOut
    }
}

/// What the authorizer denied, if `status` is its answer: the resource, and the object's name. A
/// refusal by admission, or by a proxied server, has other details or none.
pub fn denied(status: &Status) -> Option<(&str, &str)> {
    let details = status.details.as_ref().filter(|_| status.code == 403)?;
    Some((&details.kind, &details.name))
}

impl From<ApiError> for Unseen {
    fn from(error: ApiError) -> Self {
        match error.is_forbidden() {
            true => Self::Forbidden(error.action),
            false => Self::Failed(error.to_string()),
        }
    }
}
