//! Tells an operator from somebody who merely names an owner, by asking the API server's authorizer.
//!
//! An operator is a service account that may write the status of the object's controller. Some
//! operators add that right to the `edit` and `admin` roles, so it does not count if it holds only
//! in one namespace, for an account that has one of those roles there.
//!
//! The API server allows two questions to the authorizer in a condition, and seven in an entry.

use std::collections::BTreeMap;

use kube::api::{ApiResource, GroupVersionKind};

use crate::cel::{Expr, USER, literal};
use crate::policy::Policy;
use crate::rules::user::{KUBE_SYSTEM_ACCOUNT_PREFIX, SERVICE_ACCOUNT_PREFIX};

/// A condition that runs out of its budget fails, and failing open that would be a way around.
const MAX_OWNERS: usize = 16;
/// A condition must stay short however many targets there are.
const MOST_PLURALS: usize = 100;
const IN_NAMESPACE: &str = ".namespace(request.?namespace.orValue(''))";
/// `edit` and `admin` have this right, and an operator has no use for it.
const HAS_EDIT_ROLE: &str = "authorizer.group('').resource('serviceaccounts').namespace(request.?namespace.orValue('')).check('impersonate').allowed()";
/// This is the API group of the owner reference `o`.
const OWNER_GROUP: &str = "o.apiVersion.contains('/') ? o.apiVersion.split('/')[0] : ''";
const USUAL_PLURAL: &str = "k.matches('(s|x|z|ch|sh)$') ? k + 'es' : k.matches('[^aeiou]y$') ? k.substring(0, size(k) - 1) + 'ies' : k + 's'";

/// These create owned objects all day, and are never sent anyway.
const BUSY_CONTROLLERS: [&str; 4] = [
    "daemon-set-controller",
    "job-controller",
    "replicaset-controller",
    "statefulset-controller",
];

/// Gives two named conditions about `object`, which is `oldObject` on a delete.
pub fn not_an_operator(
    policy: &Policy,
    object: &str,
    is_worth_asking: Expr,
) -> [(String, Expr); 2] {
    let busy = BUSY_CONTROLLERS.map(|name| format!("{KUBE_SYSTEM_ACCOUNT_PREFIX}{name}"));
    let is_worth_asking = (!Expr::new(format!("{USER} in {}", literal(busy)))).and(is_worth_asking);
    ["update", "patch"].map(|verb| {
        let status = Expr::new(HAS_EDIT_ROLE).choose("status", &format!("status{IN_NAMESPACE}"));
        (
            format!("not-an-operator-that-may-{verb}"),
            !is_account_that(may(verb, &status), policy, object, is_worth_asking.clone()),
        )
    })
}

/// This asks two questions, which leave room for more in the same condition. It holds for an editor too.
pub fn may_be_an_operator(policy: &Policy, object: &str) -> Expr {
    let status = format!("status{IN_NAMESPACE}");
    let is_allowed = may("update", &status).or(may("patch", &status));
    is_account_that(is_allowed, policy, object, Expr::ALWAYS)
}

fn may(verb: &str, resource: &str) -> Expr {
    Expr::new(format!("{resource}.check('{verb}').allowed()"))
}

/// `is_allowed` asks about `status`, that of the object's controller.
fn is_account_that(is_allowed: Expr, policy: &Policy, object: &str, is_worth_asking: Expr) -> Expr {
    let owners = format!("{object}.metadata.ownerReferences");
    let status = format!(
        "[authorizer.group({OWNER_GROUP}).resource({}).subresource('status').name(o.name)]",
        owner_resource(policy)
    );
    let of_owner = Expr::exists(
        "[o.kind.lowerAscii()]",
        "k",
        Expr::exists(&status, "status", is_allowed),
    );
    let of_controller = Expr::new("o.?controller.orValue(false)").and(of_owner);
    Expr::all([
        Expr::new(format!("has({owners})")),
        Expr::new(format!("{USER}.startsWith('{SERVICE_ACCOUNT_PREFIX}')")),
        Expr::new(format!("size({owners}) <= {MAX_OWNERS}")),
        is_worth_asking,
        Expr::exists(&owners, "o", of_controller),
    ])
}

/// An owner reference has only the kind, `k` in lower case. The plural of a target is known.
fn owner_resource(policy: &Policy) -> String {
    let irregular: BTreeMap<_, _> = policy
        .kinds
        .targets()
        .filter(|target| {
            let kind = GroupVersionKind::gvk(&target.group, "", &target.name);
            ApiResource::from_gvk(&kind).plural != target.resource
        })
        .take(MOST_PLURALS)
        .map(|target| {
            (
                format!("{}/{}", target.group, target.name),
                &*target.resource,
            )
        })
        .collect();
    match irregular.is_empty() {
        true => USUAL_PLURAL.to_owned(),
        false => format!(
            "{}[?({OWNER_GROUP}) + '/' + o.kind].orValue({USUAL_PLURAL})",
            literal(irregular)
        ),
    }
}
