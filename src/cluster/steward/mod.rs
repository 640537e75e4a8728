//! Looks after a replica's place in the cluster: the Secret, the registration and the self-check.
//!
//! There is no leader. Each replica runs the same pass whenever something changes: read both
//! configurations and the Secret afresh, take the steps that are due, write by compare-and-swap.
//! Watches only say when; nothing is decided from a cache.

mod announce;
mod census;
mod certificates;
mod registrar;
mod self_check;

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::stream::{self, BoxStream, StreamExt};
use kube::runtime::watcher::Config;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use self::certificates::Keeper;
use self::registrar::Registrar;
use super::configuration::Kind;
use super::watch::follow;
use super::{ApiError, Cluster, Destination, Labels};
use crate::diagnosis::{Address, Cause, Health};
use crate::model::mode::FailureMode;
use crate::pki::{IssueError, Lifetimes, State};
use crate::policy::Policy;

/// Makes up for a missed event, and finds the versions of a new CRD.
const RESYNC: Duration = Duration::from_secs(15);
/// Bounds the writes if another controller does fight doorward.
const LEAST_PAUSE: Duration = Duration::from_millis(50);
const FIGHT_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(4);

pub struct StewardSettings {
    pub replica: String,
    pub destination: Destination,
    pub failure_mode: FailureMode,
    pub object_labels: Labels,
    /// None with `--external-certs`.
    pub lifetimes: Option<Lifetimes>,
    pub self_check_interval: Duration,
}

pub struct Steward {
    pub cluster: Cluster,
    pub settings: StewardSettings,
    pub policy: watch::Receiver<Arc<Policy>>,
    pub health: watch::Sender<Health>,
    /// Is given each state of the certificates, to serve.
    pub serve: Box<dyn Fn(&State) + Send + Sync>,
    /// Only between these two does the Service lead to this replica, so only then does it claim.
    pub warm: CancellationToken,
    pub draining: CancellationToken,
}

#[derive(Debug, thiserror::Error)]
pub enum StewardError {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Issue(#[from] IssueError),
    #[error(
        "--url will not take over the {kind} that points at the Service {service}; \
         choose another --name, or uninstall that doorward first"
    )]
    PointsAtService {
        kind: &'static str,
        service: Address,
    },
}

/// What the self-check tells the pass.
#[derive(Debug, Clone, Default)]
struct Evidence {
    /// When the last self-check began, if it passed.
    passed_at: Option<Instant>,
    /// Where the probe was last answered.
    proven_address: Option<Address>,
    /// A digest that no live replica wants any more.
    abandoned: Option<String>,
    /// No replica of an older version answers any more.
    all_serve_new_routes: bool,
}

/// How the pass and the self-check, which run side by side, reach each other.
#[derive(Default)]
struct Signals {
    evidence: watch::Sender<Evidence>,
    /// Another replica's digest on the configurations, and since when.
    rival: watch::Sender<Option<(String, Instant)>>,
    /// An entry is kept on the route that older versions serve.
    has_old_route: watch::Sender<bool>,
    check_now: Notify,
}

impl Steward {
    /// Fails if this replica must not register at all.
    pub async fn check_takeover(&self) -> Result<(), StewardError> {
        match self.cluster.configurations().await {
            Ok(live) => registrar::check_takeover(&live, &self.settings.destination),
            Err(_) => Ok(()),
        }
    }

    pub async fn run(self) {
        let signals = Signals::default();
        tokio::join!(
            self.keep_in_order(&signals),
            self_check::run(&self, &signals),
            announce::policy_changes(&self),
        );
    }

    async fn keep_in_order(&self, signals: &Signals) {
        let (mut keeper, mut registrar) = (Keeper::default(), Registrar::default());
        let (mut policy, mut evidence) = (self.policy.clone(), signals.evidence.subscribe());
        let mut changes = self.changes();
        let mut retry = LEAST_PAUSE;
        loop {
            let was_warm = self.warm.is_cancelled();
            let rest = match self.pass(&mut keeper, &mut registrar, signals).await {
                Ok(rest) => {
                    self.report(None, signals);
                    retry = LEAST_PAUSE;
                    rest.min(RESYNC)
                }
                Err(StewardError::Api(error)) if error.is_conflict() => Duration::ZERO,
                Err(error) => {
                    self.report(Some(error), signals);
                    retry = (retry * 2).min(LONGEST_RETRY);
                    retry
                }
            };
            let pause = if registrar.is_in_a_fight() {
                FIGHT_PAUSE
            } else {
                LEAST_PAUSE
            };
            tokio::time::sleep(pause).await;
            tokio::select! {
                () = tokio::time::sleep(rest.saturating_sub(pause)) => {}
                Some(()) = changes.next() => {}
                () = self.warm.cancelled(), if !was_warm => {}
                Ok(()) = policy.changed() => {}
                Ok(()) = evidence.changed() => {}
            }
            while let Some(Some(())) = changes.next().now_or_never() {}
        }
    }

    fn report(&self, error: Option<StewardError>, signals: &Signals) {
        let fault = error.map(|error| match &error {
            StewardError::Api(api) if api.is_forbidden() => (Cause::Forbidden, error.to_string()),
            _ => (Cause::Unknown, error.to_string()),
        });
        if self.health.borrow().upkeep_fault != fault {
            fault
                .iter()
                .for_each(|(_, message)| tracing::error!("{message}"));
            self.health
                .send_modify(|health| health.upkeep_fault = fault);
            signals.check_now.notify_one();
        }
    }

    /// Returns how long it may rest.
    async fn pass(
        &self,
        keeper: &mut Keeper,
        registrar: &mut Registrar,
        signals: &Signals,
    ) -> Result<Duration, StewardError> {
        // The configurations come first: a patch guarded by their versions then never carries a
        // bundle that is older than the one it replaces.
        let live = self.cluster.configurations().await?;
        registrar::check_takeover(&live, &self.settings.destination)?;
        let kept = match self.settings.lifetimes {
            Some(lifetimes) => keeper.keep(self, &live, lifetimes).await,
            None => Ok(RESYNC),
        };
        // A Secret that cannot be read or written must not hold up the switch.
        let bundle = keeper.just_confirmed().map(State::bundle_pem);
        if !matches!(&kept, Err(StewardError::Api(error)) if error.is_conflict()) {
            registrar
                .register(self, live, bundle.as_deref(), signals)
                .await?;
        }
        kept
    }

    fn changes(&self) -> BoxStream<'static, ()> {
        let named = |name: &str| Config::default().fields(&format!("metadata.name={name}"));
        let of_configuration = |kind| {
            let events = follow(
                self.cluster.configuration_api(kind),
                named(&self.cluster.name),
            );
            events.map(|event| event.is_ok()).boxed()
        };
        let mut watches = Vec::from(Kind::BOTH.map(of_configuration));
        if self.settings.lifetimes.is_some() {
            let events = follow(
                self.cluster.secret_api(),
                named(&self.cluster.secret_name()),
            );
            watches.push(events.map(|event| event.is_ok()).boxed());
        }
        stream::select_all(watches)
            .filter_map(|is_event| std::future::ready(is_event.then_some(())))
            .boxed()
    }
}
