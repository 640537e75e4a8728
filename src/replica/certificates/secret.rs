//! Carries the rotation plan out against the Secret.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::serving::ServingCertificate;
use crate::cluster::{Clock, Cluster, StoredSecret, authorities};
use crate::pki::{Circumstances, Lifetimes, Recovery, State, advance, recover};
use crate::registration::{Configurations, Destination, WebhookEntry};
use crate::replica::{ReplicaConfig, ReplicaError};

pub struct CertificateReconciler {
    cluster: Cluster,
    config: Arc<ReplicaConfig>,
    serving: ServingCertificate,
    remembered: Option<State>,
    /// The last pass saw the Secret hold what is remembered.
    is_confirmed: bool,
    deferring_since: Option<Instant>,
}

impl CertificateReconciler {
    pub fn new(cluster: Cluster, config: Arc<ReplicaConfig>, serving: ServingCertificate) -> Self {
        Self {
            cluster,
            config,
            serving,
            remembered: None,
            is_confirmed: false,
            deferring_since: None,
        }
    }

    /// Only that may be published: another replica may have moved the Secret on.
    pub fn just_confirmed(&self) -> Option<&State> {
        self.remembered.as_ref().filter(|_| self.is_confirmed)
    }

    fn confirm(&mut self, state: &State) {
        if self.remembered.as_ref() != Some(state) {
            let origin = format!(
                "the Secret {}/{}",
                self.cluster.namespace,
                self.cluster.secret_name()
            );
            self.serving.own(state, &origin);
        }
        self.remembered = Some(state.clone());
        (self.is_confirmed, self.deferring_since) = (true, None);
    }

    /// Returns how long it is until the next step.
    pub async fn reconcile(
        &mut self,
        live: &Configurations,
        lifetimes: Lifetimes,
        clock: Clock,
    ) -> Result<Duration, ReplicaError> {
        let cluster = &self.cluster.clone();
        self.is_confirmed = false;
        let secret = cluster.secret().await?;
        let stored = secret
            .as_ref()
            .and_then(|secret| Some(State::from_files(&secret.files).ok()?.0));
        let now = clock.now();
        let trusted: Vec<_> = live.entries().map(authorities).collect();

        let recovery = recover(
            stored.as_ref(),
            self.remembered.as_ref(),
            &trusted.concat(),
            now,
        );
        if recovery == Recovery::Defer {
            let waited = self
                .deferring_since
                .get_or_insert_with(Instant::now)
                .elapsed();
            if let Some(rest) = self.config.timers.secret_deferral.checked_sub(waited) {
                return Ok(rest);
            }
        }
        // This is an uninstall, and a Secret made now would have no owner to go with.
        if secret.is_none() && live.validating.is_none() && self.remembered.is_some() {
            return Ok(Duration::MAX);
        }

        let in_all = trusted.iter().cloned().reduce(|mut common, held| {
            common.retain(|ca| held.contains(ca));
            common
        });
        let circumstances = Circumstances {
            now,
            lifetimes,
            names: &names(cluster, &self.config.destination, live),
            published: in_all.as_deref(),
            unwanted: secret.as_ref().and_then(StoredSecret::unwanted_ca),
        };
        let start = if recovery == Recovery::Adopt {
            &stored
        } else {
            &self.remembered
        };
        let advanced = advance(start.clone(), &circumstances)?;
        let state = advanced.state;
        if stored.as_ref() != Some(&state) {
            let written = match &secret {
                Some(secret) => cluster.update_secret(secret, &state).await,
                None => {
                    cluster
                        .create_secret(&state, live.validating.as_ref(), &self.config.object_labels)
                        .await
                }
            };
            // A renewal that cannot be stored is no reason to stop serving what is still good.
            if let (Err(error), Some(stored), Recovery::Adopt) = (&written, &stored, &recovery)
                && !error.is_conflict()
                && stored
                    .serving
                    .as_ref()
                    .is_some_and(|serving| serving.certificate.is_valid_at(now))
            {
                self.confirm(stored);
            }
            written?;
            if recovery != Recovery::Adopt && self.remembered.is_some() {
                tracing::warn!("restored the Secret {} from memory", cluster.secret_name());
            }
            advanced
                .steps
                .iter()
                .for_each(|step| tracing::info!("{step}"));
        }
        self.confirm(&state);
        Ok(advanced
            .next_due
            .duration_since(clock.now())
            .try_into()
            .unwrap_or_default())
    }
}

/// This replica's names, and those that another replica's entries are called by.
fn names(cluster: &Cluster, destination: &Destination, live: &Configurations) -> Vec<String> {
    let service = format!("{}.{}.svc", cluster.name, cluster.namespace);
    let mut names = vec![
        format!("{service}.cluster.local"),
        service,
        "localhost".to_owned(),
        "127.0.0.1".to_owned(),
    ];
    if let Destination::Url(url) = destination {
        let others = live
            .entries()
            .filter_map(|entry: &WebhookEntry| entry.client_config.url.as_ref()?.parse().ok());
        names.extend(
            [url.clone()]
                .into_iter()
                .chain(others)
                .filter_map(|url: http::Uri| {
                    let host = url.host()?.trim_matches(['[', ']']);
                    Some(
                        host.parse().map_or_else(
                            |_| host.to_owned(),
                            |ip: std::net::IpAddr| ip.to_string(),
                        ),
                    )
                }),
        );
    }
    names.sort();
    names.dedup();
    names
}
