//! The trash's entries. No exemption applies to them: everybody's data counts.

use k8s_openapi::api::admissionregistration::v1::RuleWithOperations;

use super::conditions::finish;
use super::configuration::WebhookEntry;
use super::names::{HELD_VOLUMES_ENTRY, RELEASES_ENTRY, TRASH_CLAIMS_ENTRY};
use super::scope::{rule, selector};
use crate::cel::{Expr, literal};
use crate::object::keys::{CLASS_ANNOTATION, TRASH_ANNOTATION};
use crate::rules::TrashSettings;
use crate::rules::pattern::Pattern;

/// Kubernetes releases one volume at a time, so a long wait for one would hold up the others.
const VOLUME_SECONDS: u8 = 3;
/// A claim's review is answered from memory.
const CLAIM_SECONDS: u8 = 1;
/// A condition must stay short, so further exceptions are left to doorward.
const MOST_PATTERNS: usize = 50;

/// `entry` makes one from its name and its timeout.
pub fn entries(
    settings: &TrashSettings,
    entry: impl Fn(&str, u8) -> WebhookEntry,
) -> Vec<WebhookEntry> {
    let matching = |name, seconds, rule, (condition, holds): (&str, Expr)| WebhookEntry {
        rules: vec![rule],
        match_conditions: finish([(condition.to_owned(), holds)]),
        namespace_selector: selector(Vec::new()),
        side_effects: "NoneOnDryRun".to_owned(),
        ..entry(name, seconds)
    };
    let of_volumes = |operation, resource| RuleWithOperations {
        scope: Some("Cluster".to_owned()),
        ..rule(&[operation], "", &["v1"], &[resource])
    };
    let is_held = format!(
        "{} in oldObject.metadata.?annotations.orValue({{}})",
        literal(TRASH_ANNOTATION)
    );
    let is_held = Expr::new(is_held).and(has_policy("oldObject", "Retain"));
    let deletions = of_volumes("DELETE", "persistentvolumes");
    // What is held stays so when the trash is turned off.
    let mut entries = vec![matching(
        HELD_VOLUMES_ENTRY,
        VOLUME_SECONDS,
        deletions,
        ("is-in-the-trash", is_held),
    )];
    if settings.is_on() {
        let releases = of_volumes("UPDATE", "persistentvolumes/status");
        let claims = rule(
            &["CREATE", "DELETE"],
            "",
            &["v1"],
            &["persistentvolumeclaims"],
        );
        entries.extend([
            matching(
                RELEASES_ENTRY,
                VOLUME_SECONDS,
                releases,
                ("would-be-deleted", would_be_deleted(settings)),
            ),
            matching(
                TRASH_CLAIMS_ENTRY,
                CLAIM_SECONDS,
                claims,
                ("gets-or-leaves-a-volume", gets_or_leaves_a_volume(settings)),
            ),
        ]);
    }
    entries
}

fn would_be_deleted(settings: &TrashSettings) -> Expr {
    let class = format!(
        "object.metadata.?annotations.orValue({{}})[?{}].orValue(object.spec.?storageClassName.orValue(''))",
        literal(CLASS_ANNOTATION)
    );
    Expr::all([
        Expr::new("object.?status.?phase.orValue('') == 'Released'"),
        !Expr::new("oldObject.?status.?phase.orValue('') in ['Released', 'Failed']"),
        has_policy("oldObject", "Delete"),
        !Expr::new("has(oldObject.metadata.deletionTimestamp)"),
        !is_named(&class, &settings.except_classes),
        !is_named(
            "object.spec.?claimRef.?namespace.orValue('')",
            &settings.except_namespaces,
        ),
    ])
}

fn gets_or_leaves_a_volume(settings: &TrashSettings) -> Expr {
    let has_volume = |claim| Expr::new(format!("{claim}.spec.?volumeName.orValue('') != ''"));
    let is_new = Expr::new("oldObject == null");
    let is_first_delete = !Expr::new("has(oldObject.metadata.deletionTimestamp)");
    let gets_one = is_new.clone().and(!has_volume("object"));
    let leaves_one = Expr::all([!is_new, has_volume("oldObject"), is_first_delete]);
    let is_excepted = is_named(
        "request.?namespace.orValue('')",
        &settings.except_namespaces,
    );
    gets_one.or(leaves_one).and(!is_excepted)
}

fn has_policy(volume: &str, policy: &str) -> Expr {
    Expr::new(format!(
        "{volume}.spec.?persistentVolumeReclaimPolicy.orValue('') == '{policy}'"
    ))
}

/// A pattern that CEL may read otherwise is left to doorward.
fn is_named(name: &str, patterns: &[Pattern]) -> Expr {
    let portable = patterns.iter().filter(|pattern| pattern.is_portable());
    let whole = Vec::from_iter(
        portable
            .take(MOST_PATTERNS)
            .map(|pattern| format!("^(?:{pattern})$")),
    );
    match whole.is_empty() {
        true => Expr::NEVER,
        false => Expr::new(format!("{name}.matches({})", literal(whole.join("|")))),
    }
}
