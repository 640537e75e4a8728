//! Takes this replica's turn at writing new conditions.

use tokio::time::Instant;

use super::Reconciler;
use crate::cluster::ApiError;
use crate::registration::{Configuration, ConfigurationPatch, TURN_ANNOTATION};

#[derive(Default)]
pub struct Turns {
    /// Another replica's turn, and when this one first had to wait for it.
    waiting_for: Option<(String, Instant)>,
}

impl Turns {
    /// Returns the configuration with this replica's name on it, or none while it has another's.
    /// A replica that does not use its turn in time loses it, since it may be dead.
    pub async fn take(
        &mut self,
        reconciler: &Reconciler,
        read: Configuration,
    ) -> Result<Option<Configuration>, ApiError> {
        let (own, holder) = (&reconciler.config.replica, read.annotation(TURN_ANNOTATION));
        self.waiting_for
            .take_if(|(known, _)| Some(known.as_str()) != holder);
        match holder {
            Some(holder) if holder == own => return Ok(Some(read)),
            Some(holder) => {
                let (_, since) =
                    (self.waiting_for).get_or_insert_with(|| (holder.to_owned(), Instant::now()));
                if since.elapsed() < reconciler.config.timers.turn {
                    return Ok(None);
                }
            }
            None => {}
        }
        let change = ConfigurationPatch::annotating(TURN_ANNOTATION, Some(own.clone()));
        reconciler.cluster.change(&read, change).await.map(Some)
    }
}
