//! What `audit` says of an object that the cluster already holds.

use std::time::Instant;

use super::case::Case;
use super::gate::Gate;
use super::owned::{Owned, validate_unattributed};
use crate::object::json::Json;
use crate::rules::Origin;
use crate::rules::claim_lineage::lineage_of_claim;
use crate::rules::facts::with_facts;
use crate::rules::finding::Finding;
use crate::rules::summary::OwnerRef;
use crate::rules::user::User;

/// What Kubernetes puts into a cluster by itself, without naming an owner.
const MADE_BY_KUBERNETES: [(&str, &str); 3] = [
    ("ServiceAccount", "default"),
    ("ConfigMap", "kube-root-ca.crt"),
    ("Service", "kubernetes"),
];

#[derive(Clone, Copy)]
pub struct StoredObject<'a> {
    pub group: &'a str,
    pub kind: &'a str,
    pub object: &'a Json<'a>,
}

impl Gate {
    pub async fn audit(&self, stored: StoredObject<'_>, deadline: Instant) -> Vec<Finding> {
        let StoredObject {
            group,
            kind,
            object,
        } = stored;
        let text = |field| object.at(&["metadata", field]).text();
        let (namespace, controller) = (text("namespace"), OwnerRef::controller_of(object));
        // Who created it is not stored. All that matters is whether it was Kubernetes itself.
        let (somebody, kubernetes) = (
            User::named("somebody"),
            User::named("system:kube-controller-manager"),
        );
        let is_built_in = MADE_BY_KUBERNETES.contains(&(kind, text("name")));
        let user = match controller.is_some() || is_built_in {
            true => &kubernetes,
            false => &somebody,
        };
        let Some(covered) = self.policy.coverage(group, kind) else {
            return Vec::new();
        };
        with_facts(&*self.facts, deadline, |facts| {
            let by = |user| Case::new(&self.policy, covered, Origin::Stored, user, object, facts);
            let is_left_to_owner = controller.as_ref().is_some_and(|controller| {
                let owned = Owned {
                    group,
                    kind,
                    namespace,
                    controller,
                };
                owned.is_left_to_owner(&self.policy, facts)
            });
            let is_from_template = || {
                let claim = by(&somebody).subject;
                claim.is_core("PersistentVolumeClaim")
                    && !lineage_of_claim(&claim).ancestors.is_empty()
            };
            let mut findings = match is_built_in || is_left_to_owner || is_from_template() {
                true => Vec::new(),
                false => validate_unattributed(&by(&somebody)),
            };
            findings.extend(by(user).missed());
            findings
        })
        .await
    }
}
