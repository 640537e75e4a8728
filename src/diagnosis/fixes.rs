//! What to do about each cause. Lines that start with two spaces are commands to paste.

use super::cause::{Cause, is_not_yet_valid};
use super::observations::Network;
use crate::registration::Address;
use crate::text::{printable, shell_word};

/// As much as is known about where a webhook stands.
#[derive(Default, Clone, Copy)]
pub struct Site<'a> {
    pub address: Option<&'a Address>,
    /// Its namespace and name, if the webhook is doorward.
    pub doorward: Option<(&'a str, &'a str)>,
    pub pod_port: Option<i32>,
    pub network: Option<&'a Network>,
    /// A replica answered over a port-forward.
    pub replica_answers: bool,
}

impl Site<'_> {
    pub fn fix(&self, cause: Cause, error: &str) -> String {
        let (kubectl, service) = self.service_words();
        let address = self
            .address
            .map_or("the webhook's address".to_owned(), ToString::to_string);
        let endpoints =
            format!("{kubectl} get endpointslices -l kubernetes.io/service-name={service}");
        let is_url = matches!(self.address, Some(Address::Url(_)));
        match cause {
            Cause::NotRegistered => format!(
                "A running replica fills the configurations in. See whether there is one, and what it says:\n  \
                 {kubectl} logs --tail=20 -l app.kubernetes.io/name=doorward"
            ),
            Cause::ServiceMissing if is_url => format!("Make {address} resolve from the control plane, which does not use the cluster's DNS."),
            Cause::ServiceMissing if self.doorward.is_some() => format!(
                "Apply doorward's manifests again (helm upgrade, or kubectl apply -k manifests), so that {address} exists:\n  \
                 {kubectl} get service {service}"
            ),
            Cause::ServiceMissing => format!(
                "If the webhook should exist, reinstall its Service with the port that the configuration names:\n  \
                 {kubectl} get service {service}\n\
                 If it was uninstalled, its configuration was left behind. Find that, and delete it:\n  \
                 doorward doctor --all"
            ),
            Cause::NoEndpoints => format!(
                "Find out why no Pod is ready, or why the Service selects none:\n  \
                 {kubectl} get pods -o wide\n  {kubectl} describe service {service}{}",
                self.emergency_exit()
            ),
            Cause::ConnectionRefused if is_url => format!("Start the server at {address}, or correct the URL.{}", self.emergency_exit()),
            Cause::ConnectionRefused => format!(
                "Either no Pod is ready, or the Service's targetPort is not the port that the Pods listen on:\n  \
                 {endpoints}\n  {kubectl} describe service {service}{}",
                self.emergency_exit()
            ),
            Cause::Timeout => self.dropped_packets(),
            Cause::UntrustedCertificate => format!(
                "{} On port 10250, with hostNetwork or on Fargate, the kubelet may be the one that answers; then choose another port.\n  {endpoints}",
                match self.doorward {
                    Some(_) => "A running replica repairs caBundle by itself, so look for what keeps changing it, such as a caBundle in a GitOps manifest. With --external-certs, check the tool that injects it.",
                    None => "Put the CA that signed the served certificate into caBundle, or restart the webhook so that it loads its current certificate.",
                }
            ),
            Cause::WrongCertificateName => format!(
                "Have the certificate issued with the host of {address} among its subject alternative names. If it has that already, another server answers there:\n  {endpoints}"
            ),
            Cause::ExpiredCertificate if is_not_yet_valid(error) => {
                "This is clock skew: the API server's clock is behind that of the machine that issued the certificate. Fix time synchronisation (NTP) on both.".to_owned()
            }
            Cause::ExpiredCertificate if self.doorward.is_some() => format!(
                "A running replica renews its own certificates; with --external-certs, check their issuer. Start the replicas anew:\n  \
                 {kubectl} rollout restart deployment/{service}"
            ),
            Cause::ExpiredCertificate => format!(
                "Renew the webhook's certificate and its CA, update caBundle, and restart its Pods:\n  {kubectl} get pods"
            ),
            Cause::WrongBackend => format!(
                "Check that {address} leads to the webhook's own HTTPS port and path, that the Service selects no other Pods, and that the API server has a client certificate if one is demanded:\n  \
                 {kubectl} describe service {service}\n  {endpoints}"
            ),
            Cause::AddressNotAllowed => format!(
                "On EKS with an overlay network (Calico, Cilium) the control plane cannot call Pod addresses. Run the webhook with hostNetwork: true.{}",
                self.helm_set("hostNetwork=true")
            ),
            Cause::Konnectivity => "The webhook itself may be fine. Check that the tunnel's agents run, and that no firewall or NetworkPolicy cuts them off from the control plane or from the webhook's Pods:\n  \
                 kubectl -n kube-system get pods -o wide | grep -E 'konnectivity|tunnel|vpn'".to_owned(),
            Cause::Proxy => "Add .svc, .cluster.local and the Service and Pod address ranges to NO_PROXY in the API server's environment, and restart it.".to_owned(),
            Cause::Forbidden => "Ask for the right that the error names. To see what you have:\n  kubectl auth can-i --list".to_owned(),
            Cause::PolicyRefused => format!(
                "Fix the policy where it comes from: the chart's values, or the ConfigMap. The kubelet delivers it within a minute and a half. This shows what the ConfigMap holds:\n  \
                 {kubectl} get configmaps {service}-policy -o yaml"
            ),
            Cause::Starting => format!(
                "Nothing is known to be wrong. Wait for the replicas, and then run this again:\n  \
                 {kubectl} rollout status deployments.apps/{service}"
            ),
            Cause::Unknown => format!("Read the webhook's log for the same moment:\n  {kubectl} logs --tail=50 service/{service}"),
        }
    }

    fn dropped_packets(&self) -> String {
        let (kubectl, service) = self.service_words();
        let port = self
            .pod_port
            .map_or("the Pods' own port".to_owned(), |port| port.to_string());
        let mut fix = match self.replica_answers {
            true => "A replica answers over a port-forward while the API server times out, so the network drops the packets.".to_owned(),
            false => "Unless the webhook hangs, the network drops the API server's packets.".to_owned(),
        };
        match (
            self.address,
            self.network.and_then(|network| network.provider.as_ref()),
        ) {
            (Some(Address::Url(url)), _) => {
                return format!(
                    "{fix} Open the firewall from the control plane to {}.",
                    printable(url)
                );
            }
            (_, Some(provider)) if self.pod_port.is_some() => {
                fix += &format!("\n{}", provider.open_port(&port))
            }
            _ => {
                fix += &format!(
                    "\nOpen the firewall (GKE) or security group (EKS, AKS) from the control plane to the nodes, on {port} (the Service's targetPort, not its port):\n  \
                 {kubectl} describe service {service}"
                )
            }
        }
        let policies = self
            .network
            .map(|network| network.policies.as_slice())
            .unwrap_or_default();
        if !policies.is_empty() {
            let names: Vec<_> = policies.iter().map(|name| shell_word(name)).collect();
            fix += &format!(
                "\nThese NetworkPolicies select the Pods, and one of them must allow {port} from the control plane:\n  {kubectl} describe networkpolicy {}",
                names.join(" ")
            );
        }
        format!(
            "{fix}\nOr move to port 10250, which control planes can reach; not on Fargate or with hostNetwork, where the kubelet holds it.{}\n\
             Or use hostNetwork, which fixes an overlay network but no firewall, and which Fargate and Autopilot forbid.",
            self.helm_set("port=10250")
        )
    }

    /// kubectl for the Service's namespace, and the Service's name.
    fn service_words(&self) -> (String, String) {
        let (namespace, name) = match (self.address, self.doorward) {
            (
                Some(Address::Service {
                    namespace, name, ..
                }),
                _,
            ) => (namespace.as_str(), name.as_str()),
            (_, Some(own)) => own,
            _ => ("NAMESPACE", "SERVICE"),
        };
        (
            format!("kubectl -n {}", shell_word(namespace)),
            shell_word(name),
        )
    }

    fn helm_set(&self, value: &str) -> String {
        self.own_words().map_or_else(String::new, |(namespace, name)| {
            format!("\n  helm upgrade {name} manifests/chart -n {namespace} --reuse-values --set {value}")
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
