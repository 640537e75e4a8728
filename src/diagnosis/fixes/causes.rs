//! The fix for a cause of which no more is known.

use super::Look::*;
use super::Site;
use crate::diagnosis::Cause;
use crate::registration::Address;

impl Site<'_> {
    pub(super) fn of_cause(&self, cause: Cause) -> String {
        let (kubectl, service) = self.service_words().unwrap_or_default();
        let (address, registration) = (self.address_words(), self.registration());
        let is_url = matches!(self.address, Some(Address::Url(_)));
        match cause {
            Cause::NotRegistered => format!(
                "A running replica fills the configurations in. See whether there is one, and what it says:\n  \
                 {kubectl} logs --tail=20 -l app.kubernetes.io/name=doorward"
            ),
            Cause::ServiceMissing if self.doorward.is_some() => format!(
                "Apply doorward's manifests again (helm upgrade, or kubectl apply -k manifests), so that {address} exists:\n  \
                 {kubectl} get service {service}"
            ),
            Cause::ServiceMissing => format!(
                "If the webhook should exist, reinstall its Service with the port that {registration} names{}{}",
                self.look(&[Service]),
                match self.is_admission() {
                    true => "\nIf it was uninstalled, its configuration was left behind. Find that, and delete it:\n  doorward doctor --all",
                    false => "",
                }
            ),
            Cause::NoEndpoints => format!(
                "Find out why no Pod is ready, or why the Service selects none{}{}",
                self.look(&[Pods, Service]),
                self.emergency_exit()
            ),
            Cause::ConnectionRefused if is_url => format!("Start the server at {address}, or correct the URL.{}", self.emergency_exit()),
            Cause::ConnectionRefused => format!(
                "Either no Pod is ready, or the Service's targetPort is not the port that the Pods listen on{}{}",
                self.look(&[Endpoints, Service]),
                self.emergency_exit()
            ),
            Cause::ConnectionClosed => format!(
                "If it comes and goes, a Pod was stopping or crashed in the middle of a call: have it serve on for some seconds after SIGTERM, and look for restarts and for a panic in its log{}\n\
                 If it always happens, a service mesh may be closing the connection, since the API server is no member of it. Exclude the webhook's port from the sidecar's interception, or allow it without mutual TLS.\n\
                 On k3s and RKE2 the built-in tunnel reports a Pod that it cannot reach like this: see egress-selector-mode, and upgrade an old release.",
                self.look(&[Pods, Log])
            ),
            Cause::Timeout if self.replica_answers || self.doorward.is_some() => self.dropped_packets(),
            Cause::Timeout => format!(
                "These words do not tell a slow webhook from one that is not reached. If its log shows the call, it hangs, and no firewall is to blame{}\n{}",
                self.look(&[Log]),
                self.dropped_packets()
            ),
            Cause::UntrustedCertificate => format!(
                "{} On port 10250, with hostNetwork or on Fargate, the kubelet may be the one that answers; then choose another port{}",
                match self.doorward {
                    Some(_) => "A running replica repairs caBundle by itself, so look for what keeps changing it, such as a caBundle in a GitOps manifest. With --external-certs, check the tool that injects it.".to_owned(),
                    None => format!("Put the CA that signed the served certificate into caBundle in {registration}, or restart the webhook so that it loads its current certificate."),
                },
                self.look(&[Endpoints])
            ),
            Cause::WrongCertificateName => format!(
                "Have the certificate issued with the host of {address} among its subject alternative names. If it has that already, another server answers there{}",
                self.look(&[Endpoints])
            ),
            Cause::ExpiredCertificate if self.doorward.is_some() => format!(
                "A running replica renews its own certificates; with --external-certs, check their issuer. Start the replicas anew:\n  \
                 {kubectl} rollout restart deployment/{service}"
            ),
            Cause::ExpiredCertificate => format!(
                "Renew the webhook's certificate and restart its Pods. If its CA is new too, put that into caBundle in {registration}{}",
                self.look(&[Pods])
            ),
            Cause::WrongBackend => format!(
                "Check that {address} leads to the webhook's own HTTPS port and path, that the Service selects no other Pods, and that the API server has a client certificate if one is demanded{}",
                self.look(&[Service, Endpoints])
            ),
            Cause::BadResponse => format!(
                "The network and the certificates are fine: the fault is in the webhook's program. It must answer 200 with the review that it was sent, with the request's uid in `response`. Read its log, and roll back a recent upgrade{}",
                self.look(&[Log])
            ),
            Cause::Denied => format!(
                "If its message says what is wrong with your write, mend that. If it does not, ask whoever runs the webhook, or read its log{}",
                self.look(&[Log])
            ),
            Cause::MatchCondition => "The fault is in that expression of a webhook's matchConditions, which must hold for every request that its rules match. \
                 On a DELETE, `object` is null, and on a CREATE `oldObject` is. A field or a key may be absent, so test it with has() or `in`. \
                 Until it is mended, failurePolicy: Ignore on that webhook lets such writes pass. This lists every condition:\n  \
                 kubectl get mutatingwebhookconfigurations,validatingwebhookconfigurations -o custom-columns='KIND:.kind,NAME:.metadata.name,CONDITIONS:.webhooks[*].matchConditions[*].expression'".to_owned(),
            Cause::AddressNotAllowed => format!(
                "On EKS with an overlay network (Calico, Cilium) the control plane cannot call Pod addresses. Run the webhook with hostNetwork: true.{}",
                self.helm_set("hostNetwork=true")
            ),
            Cause::Konnectivity => format!(
                "The webhook itself may be fine. Check that the tunnel's agents run, and that no firewall or NetworkPolicy cuts them off from the control plane or from the webhook's Pods:\n  \
                 kubectl -n kube-system get pods -o wide | grep -E 'konnectivity|tunnel|vpn'{}",
                match self.is_admission() && self.doorward.is_none() {
                    true => "\nThe agents are Pods too. If this webhook keeps them from being created, set its failurePolicy to Ignore until they run. This prints the command:\n  doorward doctor --all",
                    false => "",
                }
            ),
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
            Cause::NotAWebhook => "The API server says \"failed calling webhook\" or \"admission webhook\" when one is at fault, and this error says neither. Its own words are the place to start.".to_owned(),
            Cause::Unknown => format!(
                "If the message is cut off, its end has the cause. Otherwise read the webhook's log for the same moment{}",
                self.look(&[Log])
            ),
        }
    }
}
