//! A new StatefulSet whose claims the API server can tell are sound. It is sent to `/mutate` anyway,
//! so it gets its warnings there, and is spared the second call.

use super::bare_claim::PLAIN_SIZE;
use super::values::{ACCESS_MODES, VOLUME_MODES};
use crate::cel::{Expr, literal};
use crate::rules::Subject;
use crate::rules::facts::OwnerRef;

const TEMPLATES: &str = "object.spec.volumeClaimTemplates";

pub fn has_claims() -> Expr {
    Expr::new(format!("has({TEMPLATES})"))
}

/// Whether it has claims that the rule might refuse, or that may be an operator's.
pub fn is_doubtful() -> Expr {
    let modes = literal(ACCESS_MODES.map(|(mode, _)| [mode]));
    let is_plain = Expr::all(
        [
            "t.?metadata.?name.orValue('').matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$')"
                .to_owned(),
            format!("t.?spec.?resources.?requests.?storage.orValue('').matches('{PLAIN_SIZE}')"),
            format!("t.spec.?accessModes.orValue([]) in {modes}"),
            format!(
                "t.spec.?volumeMode.orValue('Block') in {}",
                literal(VOLUME_MODES)
            ),
        ]
        .map(Expr::new),
    );
    let is_repeated = Expr::new(format!("size({TEMPLATES}) > 1")).and(!Expr::new(format!(
        "{TEMPLATES}.exists_one(other, other.?metadata.?name == t.?metadata.?name)"
    )));
    let is_odd = Expr::any([!is_plain, Expr::new("has(t.spec.selector)"), is_repeated]);
    has_claims().and(Expr::any([
        Expr::new("has(object.metadata.ownerReferences)"),
        Expr::new(format!("size({TEMPLATES}) > 16")),
        Expr::exists(TEMPLATES, "t", is_odd),
    ]))
}

/// An operator reads no warning, and anybody else's owned StatefulSet reaches `/validate`.
pub fn is_warned_early(subject: &Subject) -> bool {
    OwnerRef::controller_of(subject.object).is_none() && !subject.user.is_kubernetes_itself()
}
