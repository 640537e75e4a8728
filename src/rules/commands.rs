//! Commands to paste.

use super::subject::{Origin, Subject};
use crate::kinds::Kind;
use crate::object::keys::ACCEPT_ANNOTATION;
use crate::object::names::{is_dns_label, is_dns_subdomain};
use crate::object::quantity::Quantity;

const CLAIMS: &str = "persistentvolumeclaims";

/// What is unknown or no valid name becomes a word in capitals, which names
/// nothing, so that the command fails.
pub struct Commands<'a> {
    namespace: &'a str,
}

impl<'a> Commands<'a> {
    pub fn for_object(subject: &Subject<'a>) -> Self {
        // Not the namespace that is assumed for a manifest without one: these commands delete.
        let namespace = match subject.origin {
            Origin::Manifest => subject.metadata("namespace").text(),
            Origin::Review | Origin::Stored => subject.namespace,
        };
        Self {
            namespace: if is_dns_label(namespace) {
                namespace
            } else {
                "NAMESPACE"
            },
        }
    }

    pub fn orphan_delete(&self, resource: &str, name: &str) -> String {
        self.command("delete", resource, name) + " --cascade=orphan"
    }

    /// `codes` need no quotes.
    pub fn accept(&self, kind: &Kind, name: &str, codes: &str) -> String {
        let annotate = self.on("annotate", kind, name);
        format!("{annotate} {ACCEPT_ANNOTATION}={codes} --overwrite")
    }

    pub fn restore(&self, claim: Option<&str>) -> String {
        let claim = claim.filter(|name| is_dns_subdomain(name));
        let claim = String::from_iter(claim.map(|name| format!("/{name}")));
        format!("doorward restore {}{claim}", self.namespace)
    }

    pub fn owners_of_claim(&self, claim: &str) -> String {
        self.command("get", CLAIMS, claim) + " -o 'jsonpath={.metadata.ownerReferences}'"
    }

    pub fn resize(&self, name: &str, sizes: &[(&str, Quantity)]) -> String {
        let name = if is_dns_subdomain(name) { name } else { "NAME" };
        let sizes = sizes.iter().map(|(claim, size)| {
            format!(
                " {}={size}",
                if is_dns_label(claim) { claim } else { "CLAIM" }
            )
        });
        format!(
            "doorward resize {}/{name}{}",
            self.namespace,
            sizes.collect::<String>()
        )
    }

    pub fn delete_pod(&self, pod: &str) -> String {
        self.command("delete", "pods", pod)
    }

    /// A claim that is bound holds data, and stops the command. The controller makes both again at
    /// once, and a kubectl that waits may take the new one for the old, and wait for ever.
    pub fn delete_pending_claim(&self, claim: &str, pod: &str) -> String {
        format!(
            "{} '--for=jsonpath={{.status.phase}}=Pending' --timeout=0 && {} --wait=false && {} --wait=false",
            self.command("wait", CLAIMS, claim),
            self.command("delete", CLAIMS, claim),
            self.delete_pod(pod)
        )
    }

    pub fn expand_claim(&self, claim: &str, size: Quantity) -> String {
        let patch =
            serde_json::json!({"spec": {"resources": {"requests": {"storage": size.to_string()}}}});
        format!("{} -p '{patch}'", self.command("patch", CLAIMS, claim))
    }

    fn on(&self, verb: &str, kind: &Kind, name: &str) -> String {
        match kind.is_cluster_scoped {
            true => kubectl(verb, &kind.qualified_resource(), name),
            false => self.command(verb, &kind.qualified_resource(), name),
        }
    }

    fn command(&self, verb: &str, resource: &str, name: &str) -> String {
        format!("{} -n {}", kubectl(verb, resource, name), self.namespace)
    }
}

fn kubectl(verb: &str, resource: &str, name: &str) -> String {
    let name = if is_dns_subdomain(name) { name } else { "NAME" };
    format!("kubectl {verb} {resource} {name}")
}
