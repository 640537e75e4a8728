//! Grows a StatefulSet's volumes, and replaces it with one that has the new size.
//!
//! Each step is chosen from what the cluster holds, so a run that was killed is finished by the next.
//! While the StatefulSet is replaced, a ConfigMap beside it holds the journal from which it is made again.

use std::time::Instant;

use tokio_util::sync::CancellationToken;

use super::client::{CLAIMS, Client};
use super::journal;
use super::report::Progress;
use super::report::{Report, State};
use super::request::Request;
use super::stage::Stage;
use super::steps::{Interruption, Steps};
use crate::cluster::{ApiError, Cluster};
use crate::kinds::Kinds;

/// A resize that has been looked at.
pub struct Resize<'a> {
    client: Client<'a>,
    kinds: &'a Kinds,
    stage: Stage,
    pub report: Report,
}

impl<'a> Resize<'a> {
    /// It writes nothing.
    pub async fn plan(
        cluster: &'a Cluster,
        request: &'a Request,
        kinds: &'a Kinds,
    ) -> Result<Self, ApiError> {
        let client = Client {
            cluster,
            request,
            is_dry_run: false,
        };
        let (set, all) = (client.stateful_set().await?, client.list(CLAIMS).await?);
        let (stage, checks) = client.stage(set.as_ref(), &all, kinds).await?;
        let claims = request.claims_among(&all, &stage.stateful_set().or(set).unwrap_or_default());
        let claims = Vec::from_iter(claims.iter().map(Progress::of));
        let plan = stage.describe(client, &claims);
        let (state, message) = match stage {
            Stage::Refused => (State::Refused, "Refused. Nothing was changed."),
            _ if plan.is_empty() => (State::Planned, "There is nothing to change."),
            _ => (
                State::Planned,
                "Nothing was changed. To carry this out, add --yes.",
            ),
        };
        let report = Report {
            namespace: request.namespace.clone(),
            name: request.name.clone(),
            state,
            message: message.to_owned(),
            checks,
            plan,
            claims,
        };
        Ok(Self {
            client,
            kinds,
            stage,
            report,
        })
    }

    /// `say` is told of each step, and of each change in a claim. After `stop`, only a replacement
    /// that has begun goes on.
    pub async fn carry_out(
        mut self,
        deadline: Instant,
        stop: &CancellationToken,
        say: &mut dyn FnMut(&str),
    ) -> Report {
        let mut steps = Steps {
            client: self.client,
            deadline,
            stop,
            set: self.stage.stateful_set().unwrap_or_default(),
            say,
            claims: &mut self.report.claims,
            asked: Vec::new(),
        };
        let outcome = match self.stage {
            Stage::Refused => return self.report,
            Stage::Intact { has_journal, .. } => steps.start(has_journal, self.kinds).await,
            Stage::Begun { journal, .. } => steps.finish(journal).await,
            Stage::Abandoned(journal) => steps.abandon(journal).await,
        };
        (self.report.state, self.report.message) = match outcome {
            Ok(message) => (State::Done, message),
            Err(Interruption::Stopped(why)) => (State::Pending, why),
            Err(Interruption::Api(error)) => (
                State::Pending,
                format!("Not finished: {error}. The same command goes on from here."),
            ),
        };
        self.report
    }
}

impl Cluster {
    /// The arguments of the resize whose journal is in the ConfigMap of this name, if there is one.
    pub async fn unfinished_resize(
        &self,
        namespace: &str,
        config_map: &str,
    ) -> Result<Option<String>, ApiError> {
        let Some(name) = config_map.strip_prefix(journal::NAME_PREFIX) else {
            return Ok(None);
        };
        let client = Client {
            cluster: self,
            request: &Request {
                namespace: namespace.to_owned(),
                name: name.to_owned(),
                sizes: Vec::new(),
            },
            is_dry_run: false,
        };
        Ok(client.journal().await?.flatten().map(|it| it.arguments()))
    }
}
