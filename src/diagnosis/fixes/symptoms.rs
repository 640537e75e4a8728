//! The fix for a symptom, which says more than its cause.

use super::Look::*;
use super::Site;
use crate::diagnosis::error_text::Called;
use crate::diagnosis::symptom::Symptom::{self, *};
use crate::diagnosis::{Cause, Check};
use crate::registration::Address;

/// The error of a MutatingAdmissionPolicy does not name its kind, and most clusters serve none.
const BINDINGS: &str = "This shows each binding's policy and parameters; if the error names no ValidatingAdmissionPolicy, write `mutating` in it:\n  \
    kubectl get validatingadmissionpolicybindings -o custom-columns=NAME:.metadata.name,POLICY:.spec.policyName,PARAMETERS:.spec.paramRef";

impl Site<'_> {
    /// A failed check whose symptom gives its cause and its fix.
    pub fn fault(
        &self,
        name: &str,
        symptom: impl Into<Symptom>,
        detail: impl Into<String>,
    ) -> Check {
        let symptom = symptom.into();
        Check {
            symptom: Some(symptom),
            ..Check::failed(name, symptom.cause(), detail, self.fix(symptom))
        }
    }

    pub fn fix(&self, symptom: impl Into<Symptom>) -> String {
        let fix = self.of_symptom(symptom.into());
        let Some(Called::Conversion { kind, .. }) = self.called else {
            return fix;
        };
        let kind = if kind.is_empty() { "the kind" } else { kind };
        let crd = match self.address {
            Some(_) => format!(" This finds it:{}", self.find()),
            None => String::new(),
        };
        format!(
            "{fix}\nThe CRD of {kind} names this webhook in spec.conversion. Do not delete the CRD: every such object would go with it.{crd}"
        )
    }

    /// `how` says what is to be different about the new certificate.
    fn reissue(&self, how: &str) -> String {
        format!(
            "{how} Then restart the webhook's Pods, and if the CA is new, put that into caBundle in {}{}",
            self.registration(),
            self.look(&[Pods])
        )
    }

    fn of_symptom(&self, symptom: Symptom) -> String {
        let (address, registration) = (self.address_words(), self.registration());
        match symptom {
            Plain(cause) => self.of_cause(cause),
            ExternalName => format!(
                "An API server that calls endpoints directly (--enable-aggregator-routing, as on k3s) cannot follow a Service of type ExternalName. Put the external host as a `url` into {registration}, in place of the `service`{}",
                self.look(&[Service])
            ),
            NotInDns if matches!(self.address, Some(Address::Url(_))) => {
                format!("Make {address} resolve from the control plane, which does not use the cluster's DNS.")
            }
            NotInDns => format!(
                "The Service may well exist: the API server does not use the cluster's DNS, so it cannot resolve a name that ends in .svc. In {registration}, give the `service` by namespace and name, and no `url`. The Service must not be of type ExternalName{}",
                self.look(&[Service])
            ),
            TunnelRefused => self.of_cause(Cause::ConnectionRefused),
            BuiltInTunnel => format!(
                "Most often the Pod is not listening yet, or any more{}\n\
                 If it is, read the k3s or RKE2 agent's log on its node, check that the node reaches the servers on 6443 (RKE2: also 9345), and see egress-selector-mode.",
                self.look(&[Pods, Endpoints])
            ),
            NeverConnected => self.dropped_packets(),
            HandshakeTimeout => format!(
                "Small packets arrive, so no firewall is in the way. If large ones are lost, the MTU of the Pod network is too high for the link beneath it: lower it in the network plugin's settings.\n\
                 A mesh's sidecar that holds the port, and a Pod that is frozen or starved of CPU, look the same{}",
                self.look(&[Pods, Log])
            ),
            NoRoute => format!(
                "A cloud firewall drops packets in silence, so this is none. Look for a host firewall on the nodes (firewalld, ufw) that rejects Pod traffic, for the network plugin not running on the control plane's or the webhook's node, and for an endpoint whose Pod is gone{}",
                self.look(&[Endpoints, Pods])
            ),
            SlowAnswer => format!(
                "The connection was made, so the webhook is slow or hangs. Look for CPU throttling, and for calls of its own that wait, as to a registry or to the API server{}{}",
                self.look(&[Log, Pods]),
                match self.is_admission() {
                    true => "\nIf its latency is as it must be, raise its timeoutSeconds; the most is 30.",
                    false => "",
                }
            ),
            RequestTimeout => "This is how a firewall between the control plane and a webhook shows: it drops the packets, and the request ends before the call does, so no webhook is named. \
                 A slow etcd or an overloaded API server looks the same. To be sure, and to learn which webhook and which port to open, send the manifest as a dry run:\n  \
                 doorward doctor --try manifest.yaml".to_owned(),
            NotYetValid => "This is clock skew: the API server's clock is behind that of the machine that issued the certificate. Fix time synchronisation (NTP) on both.".to_owned(),
            KubeletCertificate => format!(
                "On Fargate and with hostNetwork a Pod shares its address with the kubelet, which holds port 10250. Move the webhook to another port, such as 9443, and the Service's targetPort with it{}{}",
                self.look(&[Service]),
                self.helm_set("port=9443")
            ),
            SidecarCertificate => format!(
                "If the Pod has a mesh's sidecar, that answers in the webhook's place: exclude the webhook's port from its interception (Istio: traffic.sidecar.istio.io/excludeInboundPorts; Linkerd: config.linkerd.io/skip-inbound-ports), or turn injection off for these Pods. \
                 If it has none, have the certificate issued with the host of {address} among its subject alternative names{}",
                self.look(&[Pods])
            ),
            NoCertificate => format!(
                "The server has no certificate: its Secret is missing or empty, or it has not loaded it. See that the Secret has been issued, and restart the webhook's Pods{}",
                self.look(&[Log, Pods])
            ),
            BundleNotPem => format!(
                "caBundle in {registration} must be the CA's PEM text, encoded in base64 once. A placeholder such as Cg== is usual: remove it from the manifest, since each sync puts it back, and check the tool that injects the CA{}",
                self.look(&[Log])
            ),
            WeakSignature => self.reissue("Have the served certificate, and each CA above it, signed with SHA-256 or better."),
            WeakKey => self.reissue("Have the certificate issued for an RSA key of 2048 to 8192 bits, or an ECDSA key on P-256."),
            OtherCaKey => format!(
                "The CA was made anew, as some charts do at each upgrade, and only one side has it. Restart the webhook's Pods, so that they load their current certificate. If that does not help, put the current CA into caBundle in {registration}{}",
                self.look(&[Pods])
            ),
            OtherServingKey => self.reissue("Have the certificate issued again, so that tls.crt and tls.key are one pair."),
            NotACa => self.reissue("Have the certificate signed by one that has basicConstraints CA:TRUE and the key usage keyCertSign; in cert-manager, isCA: true."),
            NotForServers => self.reissue("Have the certificate issued with the extended key usage serverAuth, by a CA that allows it; in cert-manager, add `server auth` to its usages."),
            NameNotPermitted => self.reissue("Have the certificate issued only for names that its CA permits, or use a CA that permits names in .svc."),
            ChainTooLong => self.reissue("Have the certificate signed by a CA nearer to the root, or by one whose pathlen allows the chain."),
            BrokenChain => self.reissue("Have the certificate issued again, and serve it first, followed by each intermediate CA that signed it."),
            MalformedCertificate => self.reissue("Have the certificate issued again without what the error names, by a tool such as cert-manager."),
            NoRoots => format!(
                "Put the CA that signed the served certificate into caBundle in {registration}, or find out why the tool that injects it has not{}",
                self.look(&[Log])
            ),
            UnreadReview => format!(
                "The fault is most likely the webhook's, and not the object's. Often its rules include DELETE, where the review's `object` is null and it must read `oldObject`; or it is sent a kind or a version that it does not know. \
                 Mend it, or narrow its rules. failurePolicy: Ignore does not cover a refusal. Its log tells more{}",
                self.look(&[Log])
            ),
            UnreadField => format!(
                "If you wrote the field that the message names, check its spelling and its type; a number or a boolean may need quotes. \
                 If it is right, or not yours, the webhook's version does not fit the cluster or its CRD, so upgrade that. Its log tells more{}",
                self.look(&[Log])
            ),
            RefusedForOwnError => format!(
                "The webhook was reached, but something that it depends on seems to have failed, such as a registry, a right or the API server. failurePolicy: Ignore does not cover a refusal. Read its log{}",
                self.look(&[Log])
            ),
            RefusedWithoutReason => format!("Only the webhook knows why. Read its log{}", self.look(&[Log])),
            ReviewVersion => format!(
                "The answer must repeat the request's apiVersion and kind. Mend or upgrade the webhook. Until then, make {} in {registration} list only the version that it speaks, which for an old one is v1beta1. This finds it:{}",
                if self.is_admission() { "admissionReviewVersions" } else { "conversionReviewVersions" },
                self.find()
            ),
            BadPatch => format!(
                "The fault is in a mutating webhook, and failurePolicy: Ignore does not cover it. Often it adds to a list or a map that the object lacks, and giving the object that field gets around it. {}",
                match self.called {
                    Some(Called::Admission(_)) => format!("Read its log{}", self.look(&[Log])),
                    _ => "The API server does not say which one it was; `doorward doctor --try` with your manifest does. These are the candidates:\n  kubectl get mutatingwebhookconfigurations".to_owned(),
                }
            ),
            NoDryRun => format!(
                "Only dry runs are refused, as kubectl diff, Flux and Argo CD make them. Upgrade the webhook, or set its sideEffects to None or NoneOnDryRun if that is true of it. This finds it:{}",
                self.find()
            ),
            ServerError => format!(
                "The network and the certificates are fine: the webhook's program fails, or is overloaded. Read its log for the same moment, and roll back a recent upgrade{}",
                self.look(&[Log])
            ),
            FailedConversion => format!(
                "The webhook does not know one of the two versions, or fails on this object. Run the release of the operator that goes with the CRD. If objects are stored in a version that it has dropped, go back to a release that converts it, and migrate them first{}",
                self.look(&[Log])
            ),
            CallerDistrusts => "If the caller is the API server, caBundle does not hold the CA that signed this server's certificate, or that certificate has expired or is for another name. This tells which:\n  doorward doctor --all".to_owned(),
            CallerHungUp => "By itself this is harmless: the API server opens spare connections and drops them, and so do TCP health checks. If writes fail too, explain the error that they get, or look at every webhook:\n  doorward doctor --all".to_owned(),
            ImmutableStatefulSet => "Its claim templates, serviceName, selector and podManagementPolicy cannot change. `doorward check --old` with the old manifest and the new one names the field and the way forward. \
                 If a volume is to grow, `doorward resize` does that without restarting a Pod. Do not delete the StatefulSet to get past this: its Pods would stop, and its claims may go too.\n  \
                 doorward check --help\n  doorward resize --help".to_owned(),
            UnavailableApi => "Find the APIService that is not available, why, and the way out:\n  doorward doctor --all".to_owned(),
            PolicyWithoutParameters => format!(
                "No change to the object helps. Create the parameter object that the binding's paramRef names, and the CRD of the policy's paramKind, or delete a binding that was left behind. \
                 With parameterNotFoundAction: Allow, writes pass while the parameters are missing. {BINDINGS}"
            ),
            PolicyBinding => format!(
                "No change to the object helps. If the parameters are not yet synced, try again in a minute. Otherwise mend what the error names: \
                 paramRef.namespace must be left out for a cluster-scoped paramKind, and set for a namespaced one if the policy matches cluster-scoped objects. {BINDINGS}"
            ),
            PolicyExpression => format!(
                "The policy does not allow for this request, as when it reads a field that is absent. Ask whoever keeps it to test that with has(), or to mend what the error names. {BINDINGS}"
            ),
            AdmissionPolicy => format!("If its message says what is wrong with your write, mend that. If it does not, ask whoever keeps the policy. {BINDINGS}"),
            MissingRight => self.of_cause(Cause::Forbidden),
        }
    }
}
