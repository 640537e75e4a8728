//! Reads the API server's errors, as kubectl, Helm and Argo CD pass them on.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::cause::Cause::{self, *};
use super::cause::describe;
use super::fixes::Site;
use super::report::{Check, Report};
use crate::registration::{Address, guarded_mistake};
use crate::text::clipped;

/// The first match decides. So what a message wraps comes before its wrapper, except that a
/// tunnel or a proxy is to blame for the dial error that it reports.
const WORDINGS: &[(Cause, &[&str])] = &[
    (Proxy, &["proxyconnect ", "socks connect "]),
    (
        Konnectivity,
        &[
            "no agent available",
            "no backend available",
            "proxy error from ",
            "read unix ",
            "write unix ",
            "dial unix ",
            "konnectivity-server",
            "dial timeout, backstop",
            "dial timeout, context",
            "tunnel closed",
            "dial closed",
            "single-use dialer",
            "rpc error: code = unavailable",
            "response from connect to",
            "no ssh tunnels currently open",
            "ssh: rejected",
            "failed to find session for client",
            "error dialing backend",
        ],
    ),
    (
        AddressNotAllowed,
        &["address is not allowed", "address not allowed"],
    ),
    (
        ExpiredCertificate,
        &["certificate has expired", "is not yet valid"],
    ),
    (
        WrongCertificateName,
        &[
            "certificate is valid for",
            "contain any ip sans",
            "not valid for any names",
            "legacy common name",
            "certificate is not valid for",
        ],
    ),
    (
        UntrustedCertificate,
        &[
            "unknown authority",
            "unable to load root certificates",
            "as pem block",
            "x509: ",
            "failed to verify certificate",
        ],
    ),
    (NoEndpoints, &["no endpoints available"]),
    (
        ServiceMissing,
        &[
            "service \"\" not found",
            "services \"\" not found",
            "no service port",
            "no such host",
            "cannot route to service",
            "unsupported service type",
        ],
    ),
    (NoEndpoints, &["endpoints \"\" not found"]),
    (
        ConnectionRefused,
        &["connection refused", "connect: operation not permitted"],
    ),
    (
        WrongBackend,
        &[
            "http response to https client",
            "does not look like a tls handshake",
            "malformed http",
            "oversized record",
            "no application protocol",
            "tls: certificate required",
            "tls: bad certificate",
            "could not find the requested resource",
            "does not allow this method",
            "rejected our request",
            "provide credentials",
            "json parse error",
            "invalid webhook response",
            "webhook response was absent",
            "expected response.uid",
            "expected webhook response",
            "couldn't get version/kind",
            "unknown format",
            "undecodable patch",
            "cannot unmarshal",
            "denied the request",
        ],
    ),
    (
        Timeout,
        &[
            "deadline exceeded",
            "i/o timeout",
            "handshake timeout",
            "client.timeout",
            "timed out",
            "canceled while waiting for connection",
            "no route to host",
            "network is unreachable",
            "client connection lost",
            "did not complete within",
            "in the time allotted",
        ],
    ),
    (Forbidden, &["is forbidden: user"]),
];

/// Go reports a refused CONNECT by the proxy's bare status text, right after the URL.
const PROXY_ANSWERS: [&str; 8] = [
    "forbidden",
    "bad gateway",
    "service unavailable",
    "proxy authentication required",
    "gateway timeout",
    "gateway time-out",
    "method not allowed",
    "access denied",
];

fn regex(pattern: &str) -> Option<Regex> {
    Regex::new(&format!("(?i-u){pattern}")).ok()
}

static CALL: LazyLock<Option<Regex>> =
    LazyLock::new(|| regex(r#"post "?https://([^/:?"\s]+|\[[0-9a-f:]+\])(?::(\d+))?[^"\s]*"?:? "#));
static WEBHOOK: LazyLock<Option<Regex>> =
    LazyLock::new(|| regex(r#"calling (?:admission )?webhook "([a-z0-9.-]+)""#));
static QUOTED_NAME: LazyLock<Option<Regex>> = LazyLock::new(|| regex(r#""[a-z0-9./:_-]+""#));

/// Undoes what logs and terminals do to a message: escaped quotes, wrapped lines.
fn normalised(text: &str) -> String {
    let text = text
        .replace("\\n", " ")
        .replace("\\t", " ")
        .replace('\\', "");
    let text = text
        .replace(['“', '”'], "\"")
        .replace("&quot;", "\"")
        .replace("&#34;", "\"");
    let words = text
        .split(|c: char| c.is_whitespace() || c == '│')
        .filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ").to_lowercase()
}

pub fn cause_of(error: &str) -> Cause {
    let text = normalised(error);
    // Only the first failed call counts, and names and URLs say nothing about its cause.
    let webhook = WEBHOOK
        .as_ref()
        .and_then(|webhook| webhook.find(text.as_bytes()));
    let text = text
        .get(webhook.map_or(0, |found| found.end())..)
        .unwrap_or_default();
    let text = text.split("failed calling ").next().unwrap_or_default();
    let call = CALL.as_ref().and_then(|call| call.find(text.as_bytes()));
    let tail = text
        .get(call.map_or(0, |found| found.end())..)
        .unwrap_or_default();
    if call.is_some() && PROXY_ANSWERS.iter().any(|answer| tail.starts_with(answer)) {
        return Proxy;
    }
    let Some(quoted_name) = QUOTED_NAME.as_ref() else {
        return Unknown;
    };
    let tail = quoted_name.replace_all(tail.as_bytes(), b"\"\"");
    let tail = String::from_utf8_lossy(&tail);
    let known = WORDINGS
        .iter()
        .find(|(_, wordings)| wordings.iter().any(|words| tail.contains(words)));
    known.map_or(Unknown, |(cause, _)| *cause)
}

/// `doctor --explain`.
pub fn explain(error: &str) -> Report {
    let text = normalised(error);
    let capture = |regex: &Option<Regex>, group| {
        let found = regex.as_ref()?.captures(text.as_bytes())?.get(group)?;
        text.get(found.range())
    };
    let webhook = capture(&WEBHOOK, 1);
    if webhook.is_none() && text.contains("denied the request") {
        let detail =
            "this is a refusal, not a fault: the API server reached the webhook, which said no";
        let fix = "Change the object as the message says, or ask whoever runs that webhook.";
        return Report::new(vec![Check::failed("error", Unknown, detail, fix)], None);
    }
    let port = capture(&CALL, 2)
        .and_then(|port| port.parse().ok())
        .unwrap_or(443);
    let address = capture(&CALL, 1).map(|host| match host.split('.').collect::<Vec<_>>()[..] {
        [name, namespace, "svc", ..] => Address::Service {
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            port,
        },
        _ => Address::Url(format!("https://{host}:{port}")),
    });
    let cause = cause_of(error);
    let subject = match (webhook, &address) {
        (Some(webhook), Some(address)) => {
            format!("the webhook {} at {address}: ", clipped(webhook, 253))
        }
        (Some(webhook), None) => format!("the webhook {}: ", clipped(webhook, 253)),
        (None, _) => String::new(),
    };
    let site = Site {
        address: address.as_ref(),
        ..Site::default()
    };
    let (mut checks, mut fix) = (Vec::new(), site.fix(cause, &text));
    if let Some(mistake) = webhook.and_then(guarded_mistake) {
        let detail = format!(
            "the write is refused because it is wrong: {}. doorward could not be reached to say more",
            clipped(&mistake, 200)
        );
        let way = "Run `doorward check` on the manifest, with the cluster's policy, for the field and what to write. \
                   Once that is fixed, the write passes even while doorward is down.";
        checks.push(Check::failed("object", cause, detail, way));
        fix = format!("{way}\n\nAs for doorward itself:\n{fix}");
    }
    checks.push(Check::failed(
        "error",
        cause,
        subject + describe(cause, &text),
        fix,
    ));
    Report::new(checks, None)
}
