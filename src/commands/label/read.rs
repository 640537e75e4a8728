//! Reads the cluster's selectors and objects into a plan.

use super::plan::LabelPlan;
use crate::admission::StoredObject;
use crate::cluster::ServedResource;
use crate::cluster::list::Collection;
use crate::commands::scan::Scan;
use crate::commands::{Error, output};
use crate::kinds::Kind;
use crate::kinds::selectors::Selecting;
use crate::object::json::Json;
use crate::policy::{Coverage, common_fields};
use crate::rules::ownership::{Backfill, Selectors};

/// What is needed to judge an object, at first and again after a conflict.
pub struct Labeller<'a> {
    pub scan: &'a Scan,
    /// The kinds that were listed, in their order.
    pub kinds: Vec<(ServedResource, (&'a Kind, &'a Coverage))>,
    selectors: Selectors,
}

impl<'a> Labeller<'a> {
    pub async fn new(scan: &'a Scan) -> Result<Self, Error> {
        let policy = &scan.gate.policy;
        let mut labeller = Self {
            scan,
            kinds: Vec::new(),
            selectors: Selectors::naming(policy.file.ownership.labels().map(|(key, _)| key)),
        };
        for selecting in Selecting::all(&policy.kinds) {
            labeller.read_selectors(&selecting).await?;
        }
        Ok(labeller)
    }

    pub async fn plan(&mut self) -> Result<LabelPlan, Error> {
        let (scan, policy) = (self.scan, &self.scan.gate.policy);
        let (mut plan, mut fields) = (LabelPlan::default(), common_fields());
        fields.keep(["metadata", "resourceVersion"]);
        for covered in policy.stored_kinds() {
            let Some(served) = scan.served(covered.0).await else {
                continue;
            };
            let visit = async |object: &Json| {
                if !policy.exempts_namespace(object.at(&["metadata", "namespace"]).text()) {
                    let backfill = self.backfill(covered, object).await;
                    plan.add(self.kinds.len(), &served.resource.kind, object, backfill);
                }
                Ok(())
            };
            scan.each(&served, &fields, true, visit).await?;
            self.kinds.push((served, covered));
        }
        Ok(plan)
    }

    pub async fn backfill(&self, covered: (&Kind, &Coverage), object: &Json<'_>) -> Backfill {
        let (stored, gate) = (StoredObject { covered, object }, &self.scan.gate);
        gate.backfill(stored, &self.selectors, Scan::deadline())
            .await
    }

    async fn read_selectors(&mut self, selecting: &Selecting) -> Result<(), Error> {
        let (scan, resource) = (self.scan, &selecting.resource);
        let served = match scan.cluster.served(&selecting.group, resource).await {
            Ok(Some(served)) if scan.may_hold(&served) => served.resource,
            Ok(_) => return Ok(()),
            Err(error) => {
                self.cannot_read(selecting, None, error.into());
                return Ok(());
            }
        };
        let read = async |selectors: &mut Selectors, namespace| {
            let mut add = async |object: &Json| {
                selectors.add(selecting, &served.kind, object);
                Ok(())
            };
            let (all, fields) = (
                Collection::of(&served, namespace),
                Selectors::fields(selecting),
            );
            scan.each_of(&all, &fields, &mut add).await
        };
        if selecting.reaches_other_namespaces() && !scan.only.is_empty() {
            match read(&mut self.selectors, None).await? {
                None => return Ok(()),
                Some(Error::Api(error)) if error.is_forbidden() => {
                    let warning = format!(
                        "the selectors of {resource} in other namespaces are not looked at, for lack of the right to list them"
                    );
                    scan.progress.suspend(|| output::warn(warning));
                }
                Some(error) => self.cannot_read(selecting, None, error),
            }
        }
        for namespace in scan.namespaces() {
            if let Some(error) = read(&mut self.selectors, namespace).await? {
                self.cannot_read(selecting, namespace, error);
            }
        }
        Ok(())
    }

    fn cannot_read(&mut self, selecting: &Selecting, namespace: Option<&str>, error: Error) {
        let kind = &selecting.resource;
        let consequence = format!("what {kind} can select is left out");
        self.scan.fail(kind, &consequence, error.to_string());
        let why = format!("{kind} could not be listed");
        self.selectors.add_unknown(selecting, namespace, &why);
    }
}
