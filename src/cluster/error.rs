//! A failed request to the API server.

use std::time::Duration;

use crate::diagnosis::Unseen;
use crate::model::text::{clipped, with_causes};

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("cannot {action}: {reason}")]
pub struct ApiError {
    pub action: String,
    pub reason: String,
    /// The HTTP status, if the API server answered.
    pub code: Option<u16>,
}

impl ApiError {
    pub(super) fn new(action: &str, error: kube::Error) -> Self {
        let (code, reason) = match error {
            kube::Error::Api(status) => (Some(status.code), status.message),
            kube::Error::Service(cause) => (None, with_causes(&*cause)),
            other => (None, with_causes(&other)),
        };
        Self {
            action: action.to_owned(),
            reason: clipped(&reason, 1000).into_owned(),
            code,
        }
    }

    pub(super) fn no_answer(action: &str, patience: Duration) -> Self {
        let reason = format!("no answer within {:.1} s", patience.as_secs_f32());
        Self {
            action: action.to_owned(),
            reason,
            code: None,
        }
    }

    pub fn is_not_found(&self) -> bool {
        self.code == Some(404)
    }

    pub fn is_forbidden(&self) -> bool {
        self.code == Some(403)
    }

    /// Somebody else wrote first.
    pub fn is_conflict(&self) -> bool {
        self.code == Some(409)
    }
}

impl From<ApiError> for Unseen {
    fn from(error: ApiError) -> Self {
        match error.is_forbidden() {
            true => Self::Forbidden(error.action),
            false => Self::Failed(error.to_string()),
        }
    }
}
