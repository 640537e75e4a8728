//! What `audit` and `label` make of an object that the cluster already holds.

use std::time::Instant;

use super::case::Case;
use super::gate::Gate;
use super::owned::{Owned, validate_unattributed};
use crate::kinds::Kind;
use crate::object::json::Json;
use crate::policy::Coverage;
use crate::rules::Origin;
use crate::rules::claim_lineage::lineage_of_claim;
use crate::rules::facts::OwnerRef;
use crate::rules::facts::with_facts;
use crate::rules::finding::Finding;
use crate::rules::ownership::{Backfill, Selectors};
use crate::rules::user::User;

/// What Kubernetes puts into a cluster by itself, without naming an owner.
const MADE_BY_KUBERNETES: [(&str, &str); 5] = [
    ("serviceaccounts", "default"),
    ("configmaps", "kube-root-ca.crt"),
    ("services", "kubernetes"),
    ("priorityclasses", "system-cluster-critical"),
    ("priorityclasses", "system-node-critical"),
];
/// Kubernetes puts this label on its own roles and their bindings.
const BOOTSTRAP_LABEL: &str = "kubernetes.io/bootstrapping";

#[derive(Clone, Copy)]
pub struct StoredObject<'a> {
    pub covered: (&'a Kind, &'a Coverage),
    pub object: &'a Json<'a>,
}

impl StoredObject<'_> {
    fn is_made_by_kubernetes(&self) -> bool {
        let metadata = self.object.get("metadata");
        MADE_BY_KUBERNETES.contains(&(&self.covered.0.resource, metadata.get("name").text()))
            || metadata.get("labels").entry(BOOTSTRAP_LABEL).is_some()
    }

    /// Who created it is not stored. All that can be told is whether it was a controller.
    fn creator(&self) -> User<'static> {
        match OwnerRef::controller_of(self.object).is_some() || self.is_made_by_kubernetes() {
            true => User::named("system:kube-controller-manager"),
            false => User::default(),
        }
    }
}

impl Gate {
    pub async fn audit(&self, stored: StoredObject<'_>, deadline: Instant) -> Vec<Finding> {
        let StoredObject { covered, object } = stored;
        let namespace = object.at(&["metadata", "namespace"]).text();
        let controller = OwnerRef::controller_of(object);
        let (nobody, creator) = (User::default(), stored.creator());
        with_facts(&*self.facts, deadline, |facts| {
            let by = |user| Case::new(&self.policy, covered, Origin::Stored, user, object, facts);
            let is_left_to_owner = controller.as_ref().is_some_and(|controller| {
                let owned = Owned {
                    group: &covered.0.group,
                    kind: &covered.0.name,
                    namespace,
                    controller,
                };
                owned.is_left_to_owner(&self.policy, facts)
            });
            let is_from_template = || {
                let claim = by(&nobody).subject;
                claim.kind.is_claim() && !lineage_of_claim(&claim).ancestors.is_empty()
            };
            let mut findings =
                match stored.is_made_by_kubernetes() || is_left_to_owner || is_from_template() {
                    true => Vec::new(),
                    false => validate_unattributed(&by(&nobody)),
                };
            findings.extend(by(&creator).audit());
            findings
        })
        .await
    }

    /// The labels that it lacks and would be given today.
    pub async fn backfill(
        &self,
        stored: StoredObject<'_>,
        selectors: &Selectors,
        deadline: Instant,
    ) -> Backfill {
        let (StoredObject { covered, object }, creator) = (stored, stored.creator());
        with_facts(&*self.facts, deadline, |facts| {
            let subject = Case::new(
                &self.policy,
                covered,
                Origin::Stored,
                &creator,
                object,
                facts,
            )
            .subject;
            match subject.is_being_deleted() {
                true => Backfill::default(),
                false => self.policy.file.ownership.backfill(&subject, selectors),
            }
        })
        .await
    }
}
