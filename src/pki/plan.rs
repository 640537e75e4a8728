//! The next step, as a function of the state and the time. Any replica may take it.
//!
//! A CA rotates in three moves with a wait between them: the next CA enters the bundle, then it
//! signs, then the old one leaves. No call fails as long as the lag of any replica or API server,
//! plus the skew between their clocks, stays below one wait.

use std::fmt;

use jiff::{SignedDuration, Timestamp};

use super::certificate::Certificate;
use super::issue::{self, BACKDATE, IssueError, later};
use super::state::State;

const LONGEST_WAIT: SignedDuration = SignedDuration::from_secs(60);
const MAX_KEPT_NAMES: usize = 16;

#[derive(Debug, Clone, Copy)]
pub struct Lifetimes {
    pub ca: SignedDuration,
    pub serving: SignedDuration,
}

#[derive(Debug, Clone, Copy)]
pub struct Circumstances<'a> {
    pub now: Timestamp,
    pub lifetimes: Lifetimes,
    /// What the serving certificate must be valid for.
    pub names: &'a [String],
    /// The CAs that every configuration was just read holding; none if nobody holds a bundle.
    pub published: Option<&'a [Certificate]>,
    /// The fingerprint of a CA that `doorward rotate` wants gone.
    pub unwanted: Option<&'a str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RotationStep {
    StartOver,
    RepairServing,
    RenewServing,
    IntroduceNext,
    RecordPublished,
    RecordUnpublished,
    Switch,
    DropRetired,
}

#[derive(Debug)]
pub struct Advanced {
    pub state: State,
    pub steps: Vec<RotationStep>,
    /// When the next step is due, if nothing else happens.
    pub next_due: Timestamp,
}

/// Takes every step that is due. The result must be stored before it is served.
pub fn advance(state: Option<State>, at: &Circumstances) -> Result<Advanced, IssueError> {
    // More than any state needs; it stops a clock that is far off from spinning here.
    const MAX_STEPS: usize = 6;
    let (mut state, mut steps) = match state {
        Some(state) => (state, Vec::new()),
        None => (fresh(0, at)?, vec![RotationStep::StartOver]),
    };
    loop {
        let (next_due, step) = next_step(&state, at);
        if next_due > at.now || steps.len() == MAX_STEPS {
            return Ok(Advanced {
                state,
                steps,
                next_due,
            });
        }
        state = take(step, state, at)?;
        steps.push(step);
    }
}

fn next_step(state: &State, at: &Circumstances) -> (Timestamp, RotationStep) {
    let (now, signer) = (at.now, &state.signer.certificate);
    let next = state
        .next
        .as_ref()
        .map(|next| &next.certificate)
        .filter(|ca| ca.is_valid_at(now));
    let last_resort = if next.is_some() {
        RotationStep::Switch
    } else {
        RotationStep::StartOver
    };
    if !signer.is_valid_at(now) {
        return (now, last_resort);
    }
    let serving = state.serving.as_ref().map(|serving| &serving.certificate);
    let has_names =
        |serving: &Certificate| at.names.iter().all(|name| serving.names.contains(name));
    let Some(serving) = serving.filter(|serving| serving.is_valid_at(now) && has_names(serving))
    else {
        return (now, RotationStep::RepairServing);
    };

    let wait = (life(signer, at.lifetimes.ca) / 10).min(LONGEST_WAIT);
    let is_published = next.is_some_and(|next| at.published.is_none_or(|held| held.contains(next)));
    let rotation = match (next, state.published_at) {
        (Some(_), None) if is_published => (now, RotationStep::RecordPublished),
        (Some(_), None) => (signer.not_after, last_resort),
        (Some(_), Some(_)) if !is_published => (now, RotationStep::RecordUnpublished),
        (Some(_), Some(since)) => (later(since, wait), RotationStep::Switch),
        (None, _) if !state.retired.is_empty() => (
            state.switched_at.map_or(now, |since| later(since, wait)),
            RotationStep::DropRetired,
        ),
        (None, _) if at.unwanted == Some(&signer.fingerprint()) => {
            (now, RotationStep::IntroduceNext)
        }
        (None, _) => (
            half_life(signer, at.lifetimes.ca),
            RotationStep::IntroduceNext,
        ),
    };
    // A certificate that ends with its CA gains nothing from a renewal.
    let renewal = match serving.not_after < signer.not_after {
        true => (
            half_life(serving, at.lifetimes.serving),
            RotationStep::RenewServing,
        ),
        false => (signer.not_after, last_resort),
    };
    std::cmp::min_by_key(rotation, renewal, |(due, _)| *due)
}

fn take(step: RotationStep, mut state: State, at: &Circumstances) -> Result<State, IssueError> {
    let serving = |state: &State, names| {
        issue::serving(&state.signer, names, at.now, at.lifetimes.serving).map(Some)
    };
    match step {
        RotationStep::StartOver => return fresh(state.generation, at),
        RotationStep::RepairServing => {
            state.serving = serving(&state, with_former_names(&state, at))?
        }
        RotationStep::RenewServing => state.serving = serving(&state, at.names.to_vec())?,
        RotationStep::IntroduceNext => {
            state.next = Some(issue::authority(at.now, at.lifetimes.ca)?);
            state.published_at = None;
        }
        RotationStep::RecordPublished => state.published_at = Some(at.now),
        RotationStep::RecordUnpublished => state.published_at = None,
        RotationStep::Switch => {
            if let Some(next) = state.next.take() {
                state
                    .retired
                    .push(std::mem::replace(&mut state.signer, next).certificate);
            }
            (state.published_at, state.switched_at) = (None, Some(at.now));
            state.serving = serving(&state, at.names.to_vec())?;
        }
        RotationStep::DropRetired => state.retired.clear(),
    }
    state.generation = state.generation.saturating_add(1);
    Ok(state)
}

/// The CAs that are trusted now stay for one wait, in case a replica still serves under them.
fn fresh(generation: u64, at: &Circumstances) -> Result<State, IssueError> {
    let signer = issue::authority(at.now, at.lifetimes.ca)?;
    let trusted = at.published.into_iter().flatten();
    Ok(State {
        generation: generation.saturating_add(1),
        serving: Some(issue::serving(
            &signer,
            at.names.to_vec(),
            at.now,
            at.lifetimes.serving,
        )?),
        signer,
        next: None,
        published_at: None,
        retired: trusted
            .filter(|ca| ca.can_sign() && ca.is_valid_at(at.now))
            .cloned()
            .collect(),
        switched_at: Some(at.now),
    })
}

/// Replicas that need different names would otherwise repair each other's certificate for ever.
fn with_former_names(state: &State, at: &Circumstances) -> Vec<String> {
    let former = state
        .serving
        .iter()
        .flat_map(|serving| &serving.certificate.names);
    let former = former
        .filter(|name| !at.names.contains(name))
        .take(MAX_KEPT_NAMES);
    at.names.iter().chain(former).cloned().collect()
}

fn issued_at(certificate: &Certificate) -> Timestamp {
    let if_backdated = later(certificate.not_before, BACKDATE);
    if if_backdated < certificate.not_after {
        if_backdated
    } else {
        certificate.not_before
    }
}

/// A shorter configured validity applies at once; a longer one, to the next certificate.
fn life(certificate: &Certificate, configured: SignedDuration) -> SignedDuration {
    certificate
        .not_after
        .duration_since(issued_at(certificate))
        .min(configured)
}

fn half_life(certificate: &Certificate, configured: SignedDuration) -> Timestamp {
    later(issued_at(certificate), life(certificate, configured) / 2)
}

impl fmt::Display for RotationStep {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::StartOver => "issued a new CA and serving certificate",
            Self::RepairServing => {
                "replaced a serving certificate that was missing, expired or had the wrong names"
            }
            Self::RenewServing => "renewed the serving certificate",
            Self::IntroduceNext => "added the next CA to the bundle",
            Self::RecordPublished => "the next CA is published, and signs after a wait",
            Self::RecordUnpublished => {
                "the next CA has left a configuration, so its wait starts over"
            }
            Self::Switch => "the next CA now signs the serving certificate",
            Self::DropRetired => "removed the old CA from the bundle",
        })
    }
}
