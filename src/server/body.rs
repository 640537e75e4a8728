//! Reads request bodies, within one budget of memory for all of them.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use http_body_util::BodyExt;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::timers::Timers;

pub const MAX_BODY_BYTES: usize = 32 << 20;
/// Such a body never waits. The limit on connections bounds their total.
const SMALL_BYTES: usize = 32 << 10;
const LARGE_BYTES: usize = 256 << 10;
const BUDGET_BYTES: usize = 64 << 20;
/// What large bodies may hold of the budget, so that they cannot starve the others.
const LARGE_SHARE_BYTES: usize = 48 << 20;

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("the body is larger than {} MiB", .0 >> 20)]
    TooLarge(usize),
    #[error("too many large bodies are in flight; try again")]
    Busy,
    #[error("the body stopped coming")]
    Stalled,
    #[error("the body broke off: {0}")]
    Broken(#[from] axum::Error),
}

impl BodyError {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Busy => StatusCode::SERVICE_UNAVAILABLE,
            Self::Stalled => StatusCode::REQUEST_TIMEOUT,
            Self::Broken(_) => StatusCode::BAD_REQUEST,
        }
    }
}

pub struct Budget {
    all: Semaphore,
    large: Semaphore,
    /// A body waits this long for its share, which leaves its request the time to say so.
    longest_wait: Duration,
    /// A body that holds budget and sends nothing keeps others waiting.
    longest_silence: Duration,
}

type Share<'b> = (SemaphorePermit<'b>, Option<SemaphorePermit<'b>>);

/// It holds its share of the budget until it is dropped.
pub struct HeldBody<'b> {
    pub bytes: Bytes,
    _share: Option<Share<'b>>,
}

impl Budget {
    pub fn new(timers: &Timers) -> Self {
        Self {
            all: Semaphore::new(BUDGET_BYTES),
            large: Semaphore::new(LARGE_SHARE_BYTES),
            longest_wait: timers.request * 4 / 5,
            longest_silence: timers.request / 5,
        }
    }

    pub async fn read(&self, mut body: Body, limit: usize) -> Result<HeldBody<'_>, BodyError> {
        let declared = body
            .size_hint()
            .exact()
            .map(|length| usize::try_from(length).unwrap_or(usize::MAX));
        let expected = declared.unwrap_or(limit);
        if expected > limit {
            return Err(BodyError::TooLarge(limit));
        }
        let (mut buffer, mut share) = (Vec::new(), None);
        loop {
            let frame = match share {
                Some(_) => timeout(self.longest_silence, body.frame())
                    .await
                    .map_err(|_| BodyError::Stalled)?,
                None => body.frame().await,
            };
            let Some(frame) = frame else {
                return Ok(HeldBody {
                    bytes: buffer.into(),
                    _share: share,
                });
            };
            let bytes = frame?.into_data().unwrap_or_default();
            if Some(bytes.len()) == declared {
                return Ok(HeldBody {
                    bytes,
                    _share: share,
                });
            }
            let length = buffer.len() + bytes.len();
            if length > limit {
                return Err(BodyError::TooLarge(limit));
            }
            // Headers alone reserve nothing. Then it is all at once: piecemeal would deadlock.
            if share.is_none() && length > SMALL_BYTES {
                share = Some(self.reserve(expected).await?);
                buffer.reserve_exact(expected.saturating_sub(buffer.len()));
            }
            buffer.extend_from_slice(&bytes);
        }
    }

    async fn reserve(&self, bytes: usize) -> Result<Share<'_>, BodyError> {
        let permits = u32::try_from(bytes).map_err(|_| BodyError::Busy)?;
        let acquire = async {
            let large = match bytes > LARGE_BYTES {
                true => Some(self.large.acquire_many(permits).await.ok()?),
                false => None,
            };
            Some((self.all.acquire_many(permits).await.ok()?, large))
        };
        timeout(self.longest_wait, acquire)
            .await
            .ok()
            .flatten()
            .ok_or(BodyError::Busy)
    }
}
