//! The time by the API server's clock. That is who judges the certificates, and what all replicas share.

use std::ops::RangeInclusive;

use http::header::DATE;
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};
use kube::client::Body;
use tokio::time::Instant;

use super::{ApiError, Cluster};

/// Well below the wait between two steps of a rotation. Within it, the own clock is the finer one.
const TOLERANCE: SignedDuration = SignedDuration::from_secs(10);

/// It runs on from its last reading, so a jump of this machine's clock does not move it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Clock {
    /// How far this machine's is ahead. Zero within the tolerance.
    pub skew: SignedDuration,
    read: Timestamp,
    read_at: Instant,
}

impl Clock {
    /// The API server wrote `date` at some time within `exchange`.
    fn compared(exchange: RangeInclusive<Timestamp>, date: Option<Timestamp>) -> Self {
        let (sent, received) = exchange.into_inner();
        let skewed = date.filter(|date| {
            sent.duration_since(*date) > TOLERANCE || date.duration_since(received) > TOLERANCE
        });
        let read = skewed.unwrap_or(received);
        Self {
            skew: SignedDuration::from_secs(received.duration_since(read).as_secs()),
            read,
            read_at: Instant::now(),
        }
    }

    pub fn now(&self) -> Timestamp {
        (self.read.saturating_add(self.read_at.elapsed())).unwrap_or(self.read)
    }
}

impl Cluster {
    /// Any answer will do, since each has a `Date`.
    pub async fn clock(&self) -> Result<Clock, ApiError> {
        let mut request = http::Request::new(Body::empty());
        *request.uri_mut() = http::Uri::from_static("/version");
        let sent = Timestamp::now();
        let answer = self.client.send(request);
        let (head, body) = self.call("get the version", answer).await?.into_parts();
        let date = head.headers.get(DATE);
        let date = date.and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
        let clock = Clock::compared(sent..=Timestamp::now(), date);
        // Only a connection that is read to its end is used again.
        self.call("get the version", body.collect_bytes()).await?;
        Ok(clock)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_answer_is_no_skew() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let skew = |date| Clock::compared(at(100)..=at(160), date).skew.as_secs();
        assert_eq!([90, 100, 170].map(|date| skew(Some(at(date)))), [0; 3]);
        assert_eq!([89, 171].map(|date| skew(Some(at(date)))), [71, -11]);
        assert_eq!(skew(None), 0);
    }
}
