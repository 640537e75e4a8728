//! What to do about a fault. Lines that start with two spaces are commands to paste.

mod causes;
mod symptoms;
mod timeouts;

use super::error_text::Called;
use super::{Backend, Network, service_of};
use crate::registration::Address;
use crate::text::{clipped, shell_word};

/// What is known about where a webhook stands.
#[derive(Default, Clone, Copy)]
pub struct Site<'a> {
    pub address: Option<&'a Address>,
    pub called: Option<&'a Called>,
    /// The name of the webhook's Service, if that is known and the address is not.
    pub service: Option<&'a str>,
    /// The install's namespace and name, if the webhook is doorward.
    pub doorward: Option<(&'a str, &'a str)>,
    pub backend: Option<&'a Backend>,
    pub network: Option<&'a Network>,
    /// A replica answered over a port-forward.
    pub replica_answers: bool,
}

/// What kubectl can show of a webhook's Service.
#[derive(Clone, Copy)]
enum Look {
    Pods,
    Service,
    Endpoints,
    Log,
}

impl Site<'_> {
    /// The end of a sentence: the commands, or those that find the Service if it is not known.
    fn look(&self, looks: &[Look]) -> String {
        let Some((kubectl, service)) = self.service_words() else {
            return match self.address {
                Some(_) => ".".to_owned(),
                None => format!(". This finds it:{}", self.find()),
            };
        };
        let command = |look: &Look| match look {
            Look::Pods => format!("\n  {kubectl} get pods -o wide"),
            Look::Service => format!("\n  {kubectl} describe service {service}"),
            Look::Endpoints => {
                format!("\n  {kubectl} get endpointslices -l kubernetes.io/service-name={service}")
            }
            Look::Log => format!("\n  {kubectl} logs --tail=50 service/{service}"),
        };
        format!(":{}", String::from_iter(looks.iter().map(command)))
    }

    /// Commands that show what registers the webhook, and its Service.
    fn find(&self) -> String {
        let only =
            |name: &str| format!(" | grep -F -e NAME -e {}", shell_word(&clipped(name, 253)));
        let registration = match self.called {
            Some(Called::Admission(name)) => format!(
                "kubectl get mutatingwebhookconfigurations,validatingwebhookconfigurations -o custom-columns='KIND:.kind,NAME:.metadata.name,\
                 WEBHOOKS:.webhooks[*].name,NAMESPACES:.webhooks[*].clientConfig.service.namespace,SERVICES:.webhooks[*].clientConfig.service.name'{}",
                only(name)
            ),
            Some(Called::Conversion { group, .. }) => format!(
                "kubectl get crd -o custom-columns=NAME:.metadata.name,KIND:.spec.names.kind,SERVICE:.spec.conversion.webhook.clientConfig.service{}",
                only(group)
            ),
            _ => "doorward doctor --all".to_owned(),
        };
        let service = self.service.map(|name| {
            format!(
                "\n  kubectl get services --all-namespaces --field-selector metadata.name={}",
                shell_word(name)
            )
        });
        format!("\n  {registration}{}", service.unwrap_or_default())
    }

    /// kubectl for the Service's namespace, and the Service's name.
    fn service_words(&self) -> Option<(String, String)> {
        let (namespace, name) = match self.address.and_then(service_of) {
            Some((namespace, name, _)) => (namespace, name),
            None => self.doorward?,
        };
        let kubectl = format!("kubectl -n {}", shell_word(namespace));
        Some((kubectl, shell_word(name)))
    }

    fn address_words(&self) -> String {
        self.address
            .map_or("the webhook's address".to_owned(), ToString::to_string)
    }

    /// What holds the address and `caBundle`.
    fn registration(&self) -> &'static str {
        match self.called {
            Some(Called::Conversion { .. }) => "the CRD's spec.conversion",
            Some(Called::ApiService) => "the APIService",
            _ => "the configuration",
        }
    }

    fn is_admission(&self) -> bool {
        !matches!(
            self.called,
            Some(Called::Conversion { .. } | Called::ApiService)
        )
    }

    fn helm_set(&self, value: &str) -> String {
        self.own_words().map_or_else(String::new, |(namespace, name)| {
            format!("\nWith the chart that you installed from:\n  helm upgrade {name} manifests/chart -n {namespace} --reuse-values --set {value}")
        })
    }

    fn emergency_exit(&self) -> String {
        self.own_words().map_or_else(String::new, |(_, name)| {
            format!("\nIf writes are being refused meanwhile:\n  doorward failure-mode open --name {name}")
        })
    }

    fn own_words(&self) -> Option<(String, String)> {
        self.doorward
            .map(|(namespace, name)| (shell_word(namespace), shell_word(name)))
    }
}

pub fn create_configurations(kinds: &[&str], name: &str) -> String {
    let create = |kind: &&str| {
        let shell = serde_json::json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": kind,
            "metadata": {"name": name},
        });
        format!(
            "\n  echo {} | kubectl create -f -",
            shell_word(&shell.to_string())
        )
    };
    format!(
        "doorward never creates a configuration. Install it (kubectl apply -k manifests, or the Helm chart), or create an empty one, which a running replica fills in:{}",
        kinds.iter().map(create).collect::<String>()
    )
}
