//! Whom to believe when the Secret and a replica's memory disagree.

use jiff::Timestamp;

use super::certificate::Certificate;
use super::state::State;

#[derive(Debug, PartialEq, Eq)]
pub enum Recovery {
    /// The Secret is right.
    Adopt,
    /// The Secret is lost, out of date or someone else's: put the memory back.
    Restore,
    /// The Secret is lost, and another replica may remember it better. Give that one a moment.
    Defer,
}

/// `published` are the CAs that the configurations hold.
pub fn recover(
    stored: Option<&State>,
    remembered: Option<&State>,
    published: &[Certificate],
    now: Timestamp,
) -> Recovery {
    match (stored, remembered) {
        (Some(stored), Some(remembered)) => {
            let signer = &remembered.signer.certificate;
            let memory_is_better = match stored
                .bundle()
                .any(|ca| remembered.bundle().any(|own| own == ca))
            {
                true => stored.generation < remembered.generation,
                // A replica that slept through a whole rotation is no longer trusted, and yields.
                false => signer.is_valid_at(now) && published.contains(signer),
            };
            if memory_is_better {
                Recovery::Restore
            } else {
                Recovery::Adopt
            }
        }
        (Some(_), None) => Recovery::Adopt,
        (None, _) => {
            let is_unknown =
                |ca: &Certificate| remembered.is_none_or(|own| own.bundle().all(|own| own != ca));
            match published
                .iter()
                .any(|ca| ca.is_valid_at(now) && is_unknown(ca))
            {
                true => Recovery::Defer,
                false => Recovery::Restore,
            }
        }
    }
}
