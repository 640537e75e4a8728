//! What the end of an error says went wrong: a cause, or something more exact that has its own fix.

use http::StatusCode;

use self::Symptom::*;
use super::cause::Cause::{self, *};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Symptom {
    Plain(Cause),
    ExternalName,
    NotInDns,
    TunnelRefused,
    BuiltInTunnel,
    NeverConnected,
    HandshakeTimeout,
    NoRoute,
    SlowAnswer,
    /// The whole request ran out of time, and the API server names no webhook.
    RequestTimeout,
    NotYetValid,
    KubeletCertificate,
    SidecarCertificate,
    NoCertificate,
    BundleNotPem,
    WeakSignature,
    WeakKey,
    OtherCaKey,
    OtherServingKey,
    NotACa,
    NotForServers,
    NameNotPermitted,
    ChainTooLong,
    BrokenChain,
    MalformedCertificate,
    NoRoots,
    ReviewVersion,
    BadPatch,
    NoDryRun,
    ServerError,
    FailedConversion,
    /// These four are refusals that are not about the object, or may not be.
    UnreadReview,
    UnreadField,
    RefusedForOwnError,
    RefusedWithoutReason,
    /// These two are from a webhook's own log.
    CallerDistrusts,
    CallerHungUp,
    ImmutableStatefulSet,
    UnavailableApi,
    AdmissionPolicy,
    PolicyWithoutParameters,
    PolicyBinding,
    PolicyExpression,
    MissingRight,
}

impl From<Cause> for Symptom {
    fn from(cause: Cause) -> Self {
        Plain(cause)
    }
}

type Wordings = &'static [(Symptom, &'static [&'static str])];

/// The first match decides. So what a message wraps comes before its wrapper, except that a proxy
/// or a tunnel's near end is to blame for the dial error that it reports. `*` stands for anything,
/// and `^` for the start.
#[rustfmt::skip]
const OF_A_CALL: Wordings = &[
    (Plain(Proxy), &["proxyconnect ", "socks connect "]),
    (Plain(Konnectivity), &["read unix ", "write unix ", "dial unix ", "konnectivity-server", "code = unavailable"]),
    (TunnelRefused, &["ssh: rejected*refused", "rpc error*connection refused", "dialing backend*connection refused", "while dialing*connection refused"]),
    (NoRoute, &["no route to host", "network is unreachable", "host is unreachable", "host is down"]),
    (NeverConnected, &["ssh: rejected*timed out"]),
    (BuiltInTunnel, &["proxy error from 127.0.0.1:6443", "proxy error from 127.0.0.1:9345", "failed to find session for client"]),
    (Plain(Konnectivity), &[
        "no agent available", "no backend available", "proxy error from ", "dial timeout, backstop", "dial timeout, context",
        "tunnel closed", "dial closed", "single-use dialer", "response from connect to", "no ssh tunnels currently open",
        "ssh: rejected", "error dialing backend",
    ]),
    (Plain(AddressNotAllowed), &["address is not allowed", "address not allowed"]),
    (NotYetValid, &["not yet valid* is before ", "not valid yet"]),
    (Plain(ExpiredCertificate), &["certificate has expired", "is not yet valid"]),
    (KubeletCertificate, &["is valid for ip-", "is valid for fargate-", "is valid for *.compute.internal", "is valid for *.ec2.internal"]),
    (SidecarCertificate, &["not valid for any names", "is valid for *.identity.linkerd."]),
    (Plain(WrongCertificateName), &["certificate is valid for", "contain any ip sans", "legacy common name", "certificate is not valid for"]),
    (BundleNotPem, &["unable to load root certificates", "as pem block"]),
    (NoCertificate, &["tls: unrecognized name", "remote error: tls: internal error", "no certificates configured"]),
    (WeakSignature, &["insecure algorithm", "algorithm unimplemented"]),
    (WeakKey, &["-bit keys are insecure", "rsa key larger than", "unsupported elliptic curve", "unsupported type of public key"]),
    (OtherServingKey, &["invalid signature by the server certificate"]),
    (OtherCaKey, &["crypto/rsa: verification error", "ecdsa verification failure", "ed25519 verification failure", "but have public key of type"]),
    (NotACa, &["not authorized to sign other certificates", "parent certificate cannot sign"]),
    (NotForServers, &["incompatible key usage", "not authorized for an extended key usage"]),
    (NameNotPermitted, &["not authorized to sign for this name", "issuer has name constraints"]),
    (ChainTooLong, &["too many intermediates", "signature check attempts limit"]),
    (BrokenChain, &["issuer name does not match", "no valid chains built"]),
    (MalformedCertificate, &["unhandled critical extension", "failed to parse certificate", "x509: malformed", "negative serial number"]),
    (NoRoots, &["failed to load system roots"]),
    (Plain(UntrustedCertificate), &["unknown authority", "x509: ", "failed to verify certificate"]),
    (Plain(NoEndpoints), &["no endpoints available", "endpoints \"\" not found"]),
    (ExternalName, &["unsupported service type"]),
    (NotInDns, &["no such host", "lookup *server misbehaving", "lookup * on *:53", "failure in name resolution"]),
    (Plain(ServiceMissing), &["service \"\" not found", "services \"\" not found", "no service port", "cannot route to service"]),
    (Plain(ConnectionRefused), &["connection refused", "connect: operation not permitted", "connect: permission denied"]),
    (NoDryRun, &["does not support dry run", "sideeffects is nil"]),
    (ServerError, &[
        "an error on the server", "prevented the request from succeeding", "currently unable to handle the request",
        "responded with the status code", "received too many requests", "internal error occurred", "stream error",
    ]),
    (ReviewVersion, &["expected webhook response", "does not accept known admissionreview", "known conversionreview"]),
    (BadPatch, PATCH_FAULTS),
    (Plain(BadResponse), &[
        "invalid webhook response", "webhook response was absent", "expected response.uid", "json parse error",
        "couldn't get version/kind", "cannot unmarshal", "unexpected end of json", "0-length response", "no kind \"\" is registered",
    ]),
    (Plain(WrongBackend), &[
        "http response to https client", "does not look like a tls handshake", "malformed http", "oversized record",
        "no application protocol", "tls: certificate required", "tls: bad certificate", "tls: handshake failure",
        "tls: unknown certificate", "tls: expired certificate", "unsupported protocol version",
        "tls: protocol version", "could not find the requested resource", "does not allow this method",
        "rejected our request", "provide credentials", "unknown format",
    ]),
    (HandshakeTimeout, &["handshake timeout"]),
    (NeverConnected, &["while waiting for connection", "dial tcp*i/o timeout", "dial tcp*timed out"]),
    (SlowAnswer, &["request canceled (client.timeout", "awaiting response headers", "while reading body", "in the time allotted"]),
    (Plain(Timeout), &["deadline exceeded", "i/o timeout", "client.timeout", "timed out", "client connection lost", "did not complete within", "context canceled"]),
    (Plain(ConnectionClosed), &[
        " eof ", " eof\"", " eof,", " eof;", " eof.", " eof)", " eof]", " eof'", "connection reset", "broken pipe", "server closed idle connection",
        "server sent goaway", "use of closed network connection", "connection broken", "connection force closed",
    ]),
    (Plain(Forbidden), &["is forbidden: user"]),
];

/// The API server does not say whose patch it was.
const PATCH_FAULTS: &[&str] = &[
    "jsonpatch ",
    "operation does not apply",
    "doc is missing",
    "undecodable patch",
    "unsupported patch type",
    "response.patch",
    "attempted to modify the object",
    "of type jsonpatch",
    "illegal base64 data",
];

const OF_A_LOG: Wordings = &[
    (
        NoCertificate,
        &["no certificates configured", "no certificate available"],
    ),
    (
        CallerDistrusts,
        &[
            "bad certificate",
            "unknown certificate",
            "certificate expired",
            "expired certificate",
        ],
    ),
    (CallerHungUp, &[" eof", "connection reset", "i/o timeout"]),
];

#[rustfmt::skip]
const OF_OTHERS: Wordings = &[
    (ImmutableStatefulSet, &["updates to statefulset spec"]),
    (UnavailableApi, &[
        "complete list of server apis", "couldn't get resource list for", "stale groupversion discovery",
        "faileddiscoverycheck", "currently unable to handle the request",
    ]),
    (PolicyWithoutParameters, &["no params found for policy", "referenced by paramkind"]),
    (PolicyBinding, &["failed to configure binding", "paramkind*not yet synced"]),
    (PolicyExpression, &[
        "denied request*resulted in error", "with binding '*resulted in error", "denied request*compilation error", "denied request*out of cost budget",
    ]),
    (AdmissionPolicy, &["validatingadmissionpolicy*denied request", "policy '*with binding '"]),
    (Plain(MatchCondition), &[
        "forbidden*expression '*resulted in error", "^ expression '*resulted in error",
        "is forbidden: *out of cost budget", "is forbidden: compilation error", "failed evaluating match conditions",
    ]),
    (MissingRight, &["is forbidden: user"]),
    (RequestTimeout, &["request did not complete within", "unable to return a response in the time allotted"]),
];

/// These follow "denied the request". Many webhooks answer their own errors with a refusal.
#[rustfmt::skip]
const OF_A_REFUSAL: Wordings = &[
    // doorward's own lists what is wrong, and quotes the object.
    (Plain(Denied), &[" has * problem*: - "]),
    (UnreadReview, &["cannot decode incoming old object"]),
    (UnreadField, &["cannot unmarshal * into go struct field", "json: unknown field"]),
    (UnreadReview, &[
        "unexpected end of json", "no content to decode", "couldn't get version/kind", "json parse error", "cannot unmarshal",
        "is registered for version", "unable to decode", "failed to decode", "could not decode", "failed to unmarshal", "could not unmarshal",
        "looking for beginning of value", "request body is empty", "expected application/json",
    ]),
    (RefusedForOwnError, &[
        "dial tcp", "connection refused", "deadline exceeded", "context canceled", "i/o timeout", "no such host", "x509: ",
        "is forbidden: user", "panic: ", "nil pointer dereference", "internal server error", "cache is not started", "timed out waiting for",
    ]),
    (RefusedWithoutReason, &["request without explanation"]),
];

/// What proxies answer with, besides the standard reasons.
const PROXY_ANSWERS: [&str; 9] = [
    "gateway time-out",
    "access denied",
    "moved temporarily",
    "service temporarily unavailable",
    "tunnel connection failed",
    "unknown status code",
    "badrequest",
    "notresolvable",
    "urlblocked",
];

/// Each `text` is in lower case, with single spaces and with quoted names left out.
impl Symptom {
    pub fn of_call(text: &str) -> Option<Self> {
        first_of(OF_A_CALL, text)
    }

    /// Go reports a refused CONNECT by the proxy's bare status text, right after the URL.
    pub fn after_url(text: &str) -> Option<Self> {
        let text = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ');
        let reasons =
            (300..600).filter_map(|code| StatusCode::from_u16(code).ok()?.canonical_reason());
        let is_status = reasons.chain(PROXY_ANSWERS).any(|reason| {
            let rest = text.strip_prefix(&reason.to_ascii_lowercase());
            rest.is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
        });
        is_status.then_some(Plain(Proxy))
    }

    pub fn of_refusal(text: &str) -> Self {
        first_of(OF_A_REFUSAL, text).unwrap_or(Plain(Denied))
    }

    pub fn in_log(text: &str) -> Self {
        first_of(OF_A_LOG, text).unwrap_or(Plain(Unknown))
    }

    /// Reads an error that names no webhook.
    pub fn of_other(text: &str) -> Self {
        let after_admission = text.split_once("internal error occurred");
        let of_patch =
            after_admission.and_then(|(_, rest)| first_of(&[(BadPatch, PATCH_FAULTS)], rest));
        of_patch
            .or_else(|| first_of(OF_OTHERS, text))
            .unwrap_or(Plain(NotAWebhook))
    }

    /// Whether `text` is the end of a failed call and no more.
    pub fn begins(text: &str) -> bool {
        let layers = [
            "tls: ",
            "http: ",
            "http2: ",
            "net/http: ",
            "dial tcp",
            "read tcp",
            "write tcp",
            "remote error",
            "context ",
            "connect: ",
            "eof",
            "the server ",
        ];
        let wordings = OF_A_CALL
            .iter()
            .filter(|(symptom, _)| *symptom != ServerError)
            .flat_map(|(_, all)| *all);
        wordings.chain(&layers).any(|start| text.starts_with(start))
    }

    pub fn cause(self) -> Cause {
        self.words().0
    }

    pub fn meaning(self) -> &'static str {
        self.words().1
    }

    #[rustfmt::skip]
    fn words(self) -> (Cause, &'static str) {
        match self {
            Plain(cause) => (cause, cause.meaning()),
            ExternalName => (ServiceMissing, "the Service exists, but is of type ExternalName, which this API server cannot call"),
            NotInDns => (ServiceMissing, "the API server cannot resolve the host's name"),
            TunnelRefused => (ConnectionRefused, "the control plane's tunnel works, and nothing listens at its far end"),
            BuiltInTunnel => (Konnectivity, "the tunnel that is built into k3s and RKE2 could not connect to the Pod"),
            NeverConnected => (Timeout, "no connection was made: the API server's packets get no answer"),
            HandshakeTimeout => (Timeout, "a connection was made, and the TLS handshake did not finish"),
            NoRoute => (Timeout, "there is no route from the API server to the address, or a host firewall rejects it"),
            SlowAnswer => (Timeout, "the webhook was reached, and did not answer in time"),
            RequestTimeout => (Timeout, "the API server ran out of time, most often while it waited for a webhook that it cannot reach"),
            NotYetValid => (ExpiredCertificate, "a certificate is not yet valid, which means clock skew"),
            KubeletCertificate => (WrongCertificateName, "the served certificate is a node's, so the kubelet answered"),
            SidecarCertificate => (WrongCertificateName, "the served certificate names no Service, as that of a mesh's sidecar does not"),
            NoCertificate => (UntrustedCertificate, "the webhook has no certificate to serve"),
            BundleNotPem => (UntrustedCertificate, "caBundle holds no certificate in PEM form"),
            WeakSignature => (UntrustedCertificate, "a certificate is signed with an algorithm that the API server does not accept, such as SHA-1"),
            WeakKey => (UntrustedCertificate, "a certificate has a key of a size or a type that the API server does not accept"),
            OtherCaKey => (UntrustedCertificate, "caBundle holds a CA of the right name, but not the one that signed the served certificate"),
            OtherServingKey => (UntrustedCertificate, "the webhook signs with a key that does not belong to its certificate"),
            NotACa => (UntrustedCertificate, "the certificate that signed the served one is no CA"),
            NotForServers => (UntrustedCertificate, "the served certificate, or its CA, may not be used by a server"),
            NameNotPermitted => (UntrustedCertificate, "the CA has name constraints, and the served certificate is outside them"),
            ChainTooLong => (UntrustedCertificate, "the chain has more intermediate CAs than are allowed"),
            BrokenChain => (UntrustedCertificate, "the served certificates do not form a valid chain"),
            MalformedCertificate => (UntrustedCertificate, "the API server cannot read a certificate, or one of its critical extensions"),
            NoRoots => (UntrustedCertificate, "caBundle is empty, and the API server has no roots of its own"),
            UnreadReview => (Denied, "the webhook could not read the review, and refused the write for that"),
            UnreadField => (Denied, "the webhook could not read one field, and refused the write for that"),
            RefusedForOwnError => (Denied, "the webhook refused the write, with what looks like an error of its own"),
            RefusedWithoutReason => (Denied, "the webhook refused the write, and gave no reason"),
            ReviewVersion => (BadResponse, "the answer is not of the review version that was sent"),
            BadPatch => (BadResponse, "a mutating webhook answered with a patch that cannot be applied"),
            NoDryRun => (BadResponse, "the webhook does not support dry runs"),
            ServerError => (BadResponse, "the webhook was reached, and answered with an HTTP error"),
            FailedConversion => (BadResponse, "the webhook was reached, and could not convert the object"),
            CallerDistrusts => (UntrustedCertificate, "this is a server's own log: its caller does not trust its certificate"),
            CallerHungUp => (ConnectionClosed, "this is a server's own log: a caller left during the TLS handshake"),
            ImmutableStatefulSet => (NotAWebhook, "no webhook: Kubernetes itself forbids this change to a StatefulSet"),
            UnavailableApi => (NotAWebhook, "no webhook: an API that a server of its own provides is unavailable"),
            AdmissionPolicy => (NotAWebhook, "no webhook: an admission policy, which runs inside the API server, said no"),
            PolicyWithoutParameters => (NotAWebhook, "no webhook: an admission policy cannot get its parameters, and so refuses every write that it matches"),
            PolicyBinding => (NotAWebhook, "no webhook: the binding of an admission policy cannot be used"),
            PolicyExpression => (NotAWebhook, "no webhook: an expression of an admission policy failed to evaluate"),
            MissingRight => (NotAWebhook, "no webhook: the user lacks a right"),
        }
    }
}

fn first_of(wordings: Wordings, text: &str) -> Option<Symptom> {
    let (padded, end) = (format!("^ {text} "), text.trim_end_matches(['.', '…', ' ']));
    let is_whole = |wording: &str| {
        let mut parts = wording.split('*');
        parts
            .try_fold(&*padded, |rest, part| Some(rest.split_once(part)?.1))
            .is_some()
    };
    // Events and status fields cut their messages off.
    let is_cut_off = |wording: &str| {
        let mut lengths = (wording.len() * 3 / 4).max(12)..wording.len();
        lengths.any(|length| {
            wording
                .get(..length)
                .is_some_and(|start| end.ends_with(start))
        })
    };
    let found = wordings
        .iter()
        .find(|(_, all)| all.iter().any(|it| is_whole(it) || is_cut_off(it)));
    found.map(|(symptom, _)| *symptom)
}
