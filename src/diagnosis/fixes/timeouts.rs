//! The fix for packets that are dropped.

use super::{Look, Site};
use crate::registration::Address;
use crate::text::{printable, shell_word};

impl Site<'_> {
    pub(super) fn dropped_packets(&self) -> String {
        let mut fix = match self.replica_answers {
            true => "A replica answers over a port-forward while the API server times out, so the network drops the packets.".to_owned(),
            false => "Unless the webhook hangs, the network drops the API server's packets.".to_owned(),
        };
        if let Some(Address::Url(url)) = self.address {
            return format!(
                "{fix} Open the firewall from the control plane to {}.",
                printable(url)
            );
        }
        let pod_port = self.pod_port();
        let port = pod_port.map_or("the Pods' own port".to_owned(), |port| port.to_string());
        let provider = self.network.and_then(|network| network.provider.as_ref());
        fix += &match provider.zip(pod_port) {
            Some((provider, port)) => format!("\n{}", provider.open_port(port)),
            None => format!(
                "\nOpen the firewall, security group or NetworkPolicy from the control plane to the nodes, on {port} (the Service's targetPort, not its port){}",
                self.look(&[Look::Service])
            ),
        };
        let policies = self.network.iter().flat_map(|network| &network.policies);
        let names = Vec::from_iter(policies.map(|name| shell_word(name))).join(" ");
        if let Some((kubectl, _)) = self.service_words().filter(|_| !names.is_empty()) {
            fix += &format!(
                "\nThese NetworkPolicies select the Pods, and one of them must allow {port} from the control plane:\n  {kubectl} describe networkpolicy {names}"
            );
        }
        format!(
            "{fix}\nOr move to port 10250, which control planes can reach; not on Fargate or with hostNetwork, where the kubelet holds it.{}\n\
             Or use hostNetwork, which fixes an overlay network but no firewall, and which Fargate and Autopilot forbid.",
            self.helm_set("port=10250")
        )
    }
}
