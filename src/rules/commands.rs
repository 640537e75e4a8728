//! Commands to paste.

use super::subject::{Origin, Subject};
use crate::kinds::Kind;
use crate::object::keys::{ACCEPT_ANNOTATION, PROTECT_LABEL};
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
        match subject.kind.is_cluster_scoped {
            true => Self::in_namespace(""),
            false
                if namespace.is_empty()
                    && (subject.origin == Origin::Manifest || subject.kind.is_built_in()) =>
            {
                Self::in_namespace("NAMESPACE")
            }
            false => Self::in_namespace(namespace),
        }
    }

    /// An empty `namespace` stands for none, as a cluster-scoped object has.
    pub fn in_namespace(namespace: &'a str) -> Self {
        let is_sound = namespace.is_empty() || is_dns_label(namespace);
        Self {
            namespace: if is_sound { namespace } else { "NAMESPACE" },
        }
    }

    pub fn orphan_delete(&self, resource: &str, name: &str) -> String {
        self.command("delete", resource, name) + " --cascade=orphan"
    }

    /// `codes` need no quotes.
    pub fn accept(&self, kind: &Kind, name: &str, codes: &str) -> String {
        let annotate = self.command("annotate", &kind.qualified_resource(), name);
        format!("{annotate} {ACCEPT_ANNOTATION}={codes} --overwrite")
    }

    pub fn unprotect(&self, resource: &str, name: &str) -> String {
        format!("{} {PROTECT_LABEL}-", self.command("label", resource, name))
    }

    pub fn retain(&self, volume: &str) -> String {
        let patch = serde_json::json!({"spec": {"persistentVolumeReclaimPolicy": "Retain"}});
        format!(
            "{} -p '{patch}'",
            self.command("patch", "persistentvolumes", volume)
        )
    }

    pub fn restore(&self, claim: Option<&str>) -> String {
        let namespace = Some(self.namespace).filter(|it| !it.is_empty());
        let claim = claim.filter(|name| is_dns_subdomain(name));
        let claim = String::from_iter(claim.map(|name| format!("/{name}")));
        format!(
            "doorward restore {}{claim}",
            namespace.unwrap_or("NAMESPACE")
        )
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

    fn command(&self, verb: &str, resource: &str, name: &str) -> String {
        let name = if is_dns_subdomain(name) { name } else { "NAME" };
        match self.namespace {
            "" => format!("kubectl {verb} {resource} {name}"),
            namespace => format!("kubectl {verb} {resource} {name} -n {namespace}"),
        }
    }
}
