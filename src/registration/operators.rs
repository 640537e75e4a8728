//! Tells an operator from somebody who merely names an owner, by asking the API server's authorizer.
//!
//! An operator is a service account that may write the status of the object's controller. Some
//! operators add that right to the `edit` and `admin` roles, so it does not count if it holds only
//! in one namespace, for an account that has one of those roles there.
//!
//! The API server allows two questions to the authorizer in a condition, and seven in an entry.

use std::collections::BTreeMap;

use k8s_openapi::api::admissionregistration::v1::MatchCondition;
use kube::api::{ApiResource, GroupVersionKind};
use serde_json::json;

use super::conditions::{USER, condition};
use crate::object::names::BUILT_IN_GROUPS;
use crate::policy::Policy;
use crate::rules::user::SERVICE_ACCOUNT_PREFIX;

/// A condition that runs out of its budget fails, and failing open that would be a way around.
const MAX_OWNERS: usize = 16;
/// A right that `edit` and `admin` have, and that an operator has no use for.
const HAS_EDIT_ROLE: &str = "authorizer.group('').resource('serviceaccounts').namespace(request.namespace).check('impersonate').allowed()";
/// Of the owner reference `o`.
const OWNER_GROUP: &str = "o.apiVersion.contains('/') ? o.apiVersion.split('/')[0] : ''";
const USUAL_PLURAL: &str = "k.matches('(s|x|z|ch|sh)$') ? k + 'es' : k.matches('[^aeiou]y$') ? k.substring(0, size(k) - 1) + 'ies' : k + 's'";

pub fn not_an_operator(policy: &Policy) -> [MatchCondition; 3] {
    let may_write_status = |name: &str, test: &str| {
        let is_operator = format!(
            "{USER}.startsWith('{SERVICE_ACCOUNT_PREFIX}') && request.resource.group in {} &&\n\
             has(object.metadata.ownerReferences) && size(object.metadata.ownerReferences) <= {MAX_OWNERS} &&\n\
             object.metadata.ownerReferences.exists(o, o.?controller.orValue(false) &&\n\
             [o.kind.lowerAscii()].exists(k, [authorizer.group({OWNER_GROUP}).resource({}).subresource('status').name(o.name)].exists(status,\n\
             {test})))",
            json!(BUILT_IN_GROUPS),
            owner_resource(policy),
        );
        condition(name, format!("!({is_operator})"))
    };
    let in_namespace = |verb: &str| {
        may_write_status(
            &format!("not-an-operator-that-may-{verb}-in-the-namespace"),
            &format!(
                "status.namespace(request.namespace).check('{verb}').allowed() && !{HAS_EDIT_ROLE}"
            ),
        )
    };
    [
        may_write_status(
            "not-a-cluster-wide-operator",
            "status.check('update').allowed() || status.check('patch').allowed()",
        ),
        in_namespace("update"),
        in_namespace("patch"),
    ]
}

/// An owner reference has only the kind, `k` in lower case. The plural of a target is known.
fn owner_resource(policy: &Policy) -> String {
    let irregular: BTreeMap<_, _> = (policy.targets.iter())
        .filter(|target| {
            let kind = GroupVersionKind::gvk(&target.group, "", &target.kind);
            ApiResource::from_gvk(&kind).plural != *target.resource
        })
        .map(|target| {
            (
                format!("{}/{}", &*target.group, &*target.kind),
                &*target.resource,
            )
        })
        .collect();
    match irregular.is_empty() {
        true => USUAL_PLURAL.to_owned(),
        false => format!(
            "{}[?({OWNER_GROUP}) + '/' + o.kind].orValue({USUAL_PLURAL})",
            json!(irregular)
        ),
    }
}
