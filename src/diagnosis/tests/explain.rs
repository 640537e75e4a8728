use regex::bytes::Regex;

use crate::diagnosis::Cause::{self, *};
use crate::diagnosis::explain;

/// Its names are made of the words of other causes.
const CALL: &str = r#"Internal error occurred: failed calling webhook "timeout.proxy.example": failed to call webhook: Post "https://konnectivity-hook.ns.svc:443/no-such-host?timeout=10s": "#;
const CONVERSION: &str = r#"conversion webhook for pantry.example/v1, Kind=Jar failed: Post "https://hook.ns.svc:443/convert?timeout=30s": "#;

/// The end of an error, its cause, and a word of its fix.
#[rustfmt::skip]
const ENDS: &[(&str, Cause, &str)] = &[
    ("EOF", ConnectionClosed, "sidecar"),
    ("unexpected EOF", ConnectionClosed, "k3s"),
    ("read tcp 10.0.0.2:4711->10.0.0.1:443: read: connection reset by peer", ConnectionClosed, "SIGTERM"),
    ("net/http: TLS handshake timeout", Timeout, "MTU"),
    ("dial tcp 10.0.0.1:443: connect: no route to host", Timeout, "host firewall"),
    ("dial tcp 10.0.0.1:443: i/o timeout", Timeout, "Open the firewall"),
    ("context deadline exceeded", Timeout, "it hangs"),
    ("net/http: request canceled (Client.Timeout exceeded while awaiting headers)", Timeout, "slow"),
    ("net/http: request canceled while waiting for connection (Client.Timeout exceeded while awaiting headers)", Timeout, "Open the firewall"),
    ("dial tcp: lookup hook.ns.svc on 127.0.0.53:53: no such host", ServiceMissing, "cluster's DNS"),
    (r#"no service port 443 found for service "a""#, ServiceMissing, "port"),
    (r#"unsupported service type "ExternalName""#, ServiceMissing, "`url`"),
    (r#"no endpoints available for service "a""#, NoEndpoints, "get pods"),
    ("http: server gave HTTP response to HTTPS client", WrongBackend, "HTTPS port"),
    ("x509: cannot validate certificate for 10.0.0.1 because it doesn't contain any IP SANs", WrongCertificateName, "alternative names"),
    ("x509: certificate is valid for fargate-ip-10-0-0-1.ec2.internal, not hook.ns.svc", WrongCertificateName, "10250"),
    ("x509: certificate has expired or is not yet valid: current time 2026-01-01T00:00:00Z is before 2026-01-01T00:05:00Z", ExpiredCertificate, "NTP"),
    ("x509: certificate has expired or is not yet valid: current time 2026-01-01T00:00:00Z is after 2025-01-01T00:00:00Z", ExpiredCertificate, "Renew"),
    ("tls: failed to verify certificate: x509: certificate signed by unknown authority", UntrustedCertificate, "caBundle"),
    (r#"x509: certificate signed by unknown authority (possibly because of "x509: cannot verify signature: insecure algorithm MD5-RSA" while trying to verify candidate authority certificate "ca")"#, UntrustedCertificate, "SHA-256"),
    (r#"x509: certificate signed by unknown authority (possibly because of "x509: ECDSA verification failure" while trying to verify candidate authority certificate "ca")"#, UntrustedCertificate, "made anew"),
    (r#"x509: certificate signed by unknown authority (possibly because of "x509: invalid signature: parent certificate cannot sign this kind of certificate" while trying to verify candidate authority certificate "ca")"#, UntrustedCertificate, "CA:TRUE"),
    (r#"x509: certificate signed by unknown authority (possibly because of "crypto/rsa: 512-bit keys are insecure" while trying to verify candidate authority certificate "ca")"#, UntrustedCertificate, "2048"),
    ("x509: certificate is not authorized to sign other certificates", UntrustedCertificate, "CA:TRUE"),
    ("x509: certificate specifies an incompatible key usage", UntrustedCertificate, "serverAuth"),
    ("x509: a root or intermediate certificate is not authorized for an extended key usage: EKU not permitted: 1", UntrustedCertificate, "serverAuth"),
    (r#"x509: a root or intermediate certificate is not authorized to sign for this name: DNS name "hook.ns.svc" is not permitted by any constraint"#, UntrustedCertificate, "permits"),
    ("x509: issuer has name constraints but leaf doesn't have a SAN extension", UntrustedCertificate, "permits"),
    ("x509: too many intermediates for path length constraint", UntrustedCertificate, "pathlen"),
    ("x509: issuer name does not match subject from issuing certificate", UntrustedCertificate, "serve it first"),
    ("x509: no valid chains built: all candidate chains have invalid policies", UntrustedCertificate, "serve it first"),
    ("x509: unhandled critical extension", UntrustedCertificate, "without what the error names"),
    ("tls: failed to parse certificate from server: x509: negative serial number", UntrustedCertificate, "without what the error names"),
    ("x509: failed to load system roots and no roots provided", UntrustedCertificate, "injects"),
    ("tls: invalid signature by the server certificate: crypto/rsa: verification error", UntrustedCertificate, "one pair"),
    ("remote error: tls: unknown certificate authority", WrongBackend, "client certificate"),
    ("context canceled", Timeout, "it hangs"),
    ("remote error: tls: internal error", UntrustedCertificate, "no certificate"),
    ("proxyconnect tcp: dial tcp 10.0.0.9:3128: i/o timeout", Proxy, "NO_PROXY"),
    ("Service Unavailable", Proxy, "NO_PROXY"),
    ("Proxy Authentication Required", Proxy, "NO_PROXY"),
    ("Method Not Allowed", Proxy, "NO_PROXY"),
    ("proxy error from 127.0.0.1:6443 while dialing 10.42.0.5:9443, code 502: 502 Bad Gateway", Konnectivity, "k3s"),
    ("No agent available", Konnectivity, "agents"),
    ("ssh: rejected: connect failed (Connection refused)", ConnectionRefused, "targetPort"),
    ("Address is not allowed", AddressNotAllowed, "hostNetwork"),
];

fn fix(text: &str) -> String {
    explain(text).checks.pop().unwrap().fix.unwrap()
}

fn causes(text: &str) -> Vec<Cause> {
    explain(text)
        .checks
        .iter()
        .filter_map(|check| check.cause)
        .collect()
}

#[test]
fn every_reported_error_has_its_cause_and_its_fix() {
    let cases: Vec<serde_json::Value> =
        serde_json::from_str(include_str!("../../../tests/cases/errors.json")).unwrap();
    assert!(!cases.is_empty());
    for case in cases {
        let text = case["text"].as_str().unwrap();
        let wanted = Regex::new(&format!("(?-u){}", case["fix"].as_str().unwrap_or("."))).unwrap();
        let as_logged = serde_json::json!({"msg": text}).to_string();
        let as_wrapped = text.replace(' ', "\r\n   ");
        for form in [text, &as_logged, &as_wrapped] {
            assert_eq!(
                explain(form).cause.unwrap().to_string(),
                case["cause"],
                "{form}"
            );
            assert!(
                wanted.is_match(fix(form).as_bytes()),
                "{form}\n{}",
                fix(form)
            );
        }
    }
}

#[test]
fn the_end_of_the_error_decides_and_names_do_not() {
    for &(end, cause, word) in ENDS {
        let text = format!("{CALL}{end}");
        assert_eq!(causes(&text), [cause], "{end}");
        assert!(fix(&text).contains(word), "{end}\n{}", fix(&text));
        assert!(
            !fix(&text).contains(['<', '>']),
            "a placeholder in {}",
            fix(&text)
        );
    }
}

#[test]
fn a_conversion_leads_to_its_crd_and_never_to_a_configuration() {
    for &(end, cause, _) in ENDS {
        let text = format!("{CONVERSION}{end}");
        let fix = fix(&text);
        assert_eq!(causes(&text), [cause], "{end}");
        assert!(
            fix.contains("CRD of Jar") && fix.contains("spec.conversion"),
            "{fix}"
        );
        assert!(
            !fix.contains("configuration") && !fix.contains("failurePolicy"),
            "{fix}"
        );
    }
}

#[test]
fn a_bad_answer_is_told_from_a_refusal_and_from_no_webhook() {
    let call = r#"failed calling webhook "a.example": "#;
    #[rustfmt::skip]
    let cases = [
        (format!(r#"{call}failed to call webhook: an error on the server ("oops") has prevented the request from succeeding"#), BadResponse),
        (format!(r#"{call}received invalid webhook response: expected response.uid="1", got """#), BadResponse),
        (r#"admission webhook "a.example" denied the request: dial tcp 10.0.0.1:443: i/o timeout"#.into(), Denied),
        (r#"admission webhook "a.example" denied the request without explanation"#.into(), Denied),
        (r#"pods "a" is forbidden: exceeded quota: compute"#.into(), NotAWebhook),
        (r#"pods "a" is forbidden: violates PodSecurity "restricted:latest""#.into(), NotAWebhook),
        ("Unable to connect to the server: x509: certificate signed by unknown authority".into(), NotAWebhook),
        ("oidc: error evaluating claim validation expression: expression 'claims.a' resulted in error: no such key: a".into(), NotAWebhook),
        ("expression 'object.a' resulted in error: no such key: a".into(), MatchCondition),
        (r#"rejected by webhook "a.example": &errors.StatusError{Message:"admission webhook \"a.example\" denied the request: no"}"#.into(), Denied),
        ("The connection to the server localhost:8080 was refused".into(), NotAWebhook),
    ];
    for (text, cause) in cases {
        assert_eq!(causes(&text), [cause], "{text}");
    }
}

#[test]
fn the_object_is_not_blamed_for_a_refusal_that_is_not_about_it() {
    let denied = r#"admission webhook "a.example" denied the request"#;
    let policy = "ValidatingAdmissionPolicy 'a' with binding 'b' denied request";
    let guard = |mistake| format!(r#"failed calling webhook "{mistake}.guard.doorward.dev": EOF"#);
    #[rustfmt::skip]
    let cases = [
        (format!("{denied}: there is no content to decode"), Denied, "`oldObject`"),
        (format!("{denied}: Get \"https://registry.example\": dial tcp: i/o timeout"), Denied, "that it depends on"),
        (format!("{denied}: json: cannot unmarshal number into Go struct field Image.spec.tag of type string"), Denied, "need quotes"),
        (format!("{denied}: cannot decode incoming new object: json: unknown field \"a\""), Denied, "its spelling"),
        (format!("{denied}: cannot decode incoming old object: json: unknown field \"a\""), Denied, "not the object's"),
        (format!("{denied}: Internal error occurred: it overlaps with another"), Denied, "If its message says"),
        (format!("{policy}: failed to configure binding: cannot use namespaced paramRef in policy binding"), NotAWebhook, "paramRef.namespace"),
        ("Warning: Validation failed for ValidatingAdmissionPolicy 'a' with binding 'b': expression 'object.a' resulted in error: no".into(), NotAWebhook, "has()"),
        ("policy 'a' with binding 'b' denied request: error applying patch".into(), NotAWebhook, "write `mutating`"),
        (format!("{denied} without explanation"), Denied, "Only the webhook knows"),
        (format!("{denied}: replicas must be odd"), Denied, "If its message says"),
        (format!("{denied}: Pod \"a\" has 1 problem:\n  - a: [ownership] \"internal error\" is not allowed"), Denied, "If its message says"),
        (format!("{policy}: failed to configure policy: failed to find resource referenced by paramKind: 'a/v1, Kind=B'"), NotAWebhook, "paramKind"),
        (format!("{policy}: expression 'object.a' resulted in error: no such key: a"), NotAWebhook, "has()"),
        (format!("{policy}: failed expression: object.spec.replicas > 1"), NotAWebhook, "If its message says"),
        (r#"pods "a" is forbidden: validation failed due to running out of cost budget, no further validation rules will be run"#.into(), MatchCondition, "matchConditions"),
        (guard("deletion-of-what-is-protected"), ConnectionClosed, "take the label"),
        (guard("deletion-of-a-bound-volume"), ConnectionClosed, "Delete its claim"),
    ];
    for (text, cause, words) in cases {
        assert_eq!(explain(&text).cause, Some(cause), "{text}");
        assert!(fix(&text).contains(words), "{text}\n{}", fix(&text));
    }
}

#[test]
fn several_errors_are_each_explained_and_a_repeated_one_once() {
    let denied = r#"admission webhook "b.example" denied the request: no"#;
    let text = format!(
        "3 errors occurred:\n\t* {denied}\n\t* {CALL}EOF\n\t* {CALL}EOF\n\t* {CONVERSION}context deadline exceeded"
    );
    assert_eq!(causes(&text), [Denied, ConnectionClosed, Timeout]);
    assert_eq!(explain(&text).cause, Some(ConnectionClosed));
}

#[test]
fn names_survive_markdown_links_and_cut_off_text() {
    for text in [
        r#"failed calling webhook "[a.example](http://a.example/)": Post "[https://hook.ns.svc:443/v](https://hook.ns.svc/v)": no endpoints available for service "hook""#,
        r#"failed calling webhook "<http://a.example|a.example>": Post "<https://hook.ns.svc:443/v>": no endpoints available for service "hook""#,
        r#"failed calling webhook "a.example": Post "https://hook.ns.svc:443/v": no endpoints availa..."#,
    ] {
        let check = explain(text).checks.pop().unwrap();
        assert!(
            check.detail.contains("the webhook a.example at"),
            "{check:?}"
        );
        assert!(
            fix(text).contains("kubectl -n ns describe service hook"),
            "{check:?}"
        );
    }
    let headless = r#"…ook: Post "https://hook.ns.svc:443/v?timeout=10s": dial tcp 10.0.0.1:443: connect: connection refused"#;
    assert_eq!(causes(headless), [ConnectionRefused]);
    assert!(fix(headless).contains("kubectl -n ns describe service hook"));
}

#[test]
fn a_name_in_pasted_text_cannot_become_a_command() {
    let text = r#"failed calling webhook "a": Post "https://$(reboot).ns.svc:443/": no endpoints available"#;
    assert!(fix(text).contains("service '$(reboot)'"));
}

#[test]
fn text_that_is_cut_anywhere_is_explained() {
    let text = format!("é {CALL}“EOF” … {CONVERSION}ü");
    for (cut, _) in text.char_indices() {
        let (head, tail) = text.split_at(cut);
        assert!(
            explain(head).cause.is_some() && explain(tail).cause.is_some(),
            "{cut}"
        );
    }
}

#[test]
fn a_request_that_ran_out_of_time_is_how_a_firewall_shows() {
    for text in [
        r#"Error from server (Timeout): error when creating "STDIN": Timeout: request did not complete within requested timeout 30s"#,
        "Error: INSTALLATION FAILED: 1 error occurred: * Timeout: request did not complete within requested timeout - context deadline exceeded",
        "Error creating: Timeout: request did not complete within the allotted timeout",
        "Error from server (Timeout): the server was unable to return a response in the time allotted, but may still be processing the request (post pods)",
    ] {
        assert_eq!(causes(text), [Timeout], "{text}");
        let fix = fix(text);
        assert!(
            fix.contains("firewall") && fix.contains("doctor --try"),
            "{fix}"
        );
    }
}
