//! The AdmissionReview that goes out.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;

use super::review::Request;
use super::verdict::Verdict;
use crate::admission::probe::Echo;
use crate::object::field::FieldPath;
use crate::rules::finding::{Finding, Findings};
use crate::text::{clipped, counted};

const MAX_LISTED_ERRORS: usize = 100;
/// Once a request's warnings pass 4,096 characters, the API server cuts each of them to 256.
const MAX_WARNING_BYTES: usize = 3_500;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    api_version: &'static str,
    kind: &'static str,
    response: Response<'a>,
}

#[derive(Serialize, Default)]
#[serde(rename_all = "camelCase")]
struct Response<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct Status<'a> {
    status: &'static str,
    code: u16,
    reason: &'static str,
    message: String,
    details: Details<'a>,
}

#[derive(Serialize)]
struct Details<'a> {
    causes: Vec<StatusCause<'a>>,
}

#[derive(Serialize)]
struct StatusCause<'a> {
    reason: &'static str,
    message: String,
    field: &'a FieldPath,
}

pub fn response(request: &Request, verdict: &Verdict) -> Vec<u8> {
    let allowed = verdict.is_allowed();
    let patch = (!verdict.patch.is_empty()).then(|| STANDARD.encode(to_json(&verdict.patch)));
    to_body(Response {
        uid: request.uid,
        allowed,
        status: (!allowed).then(|| refusal(request, verdict)),
        patch_type: patch.is_some().then_some("JSONPatch"),
        patch,
        warnings: warnings(verdict),
    })
}

/// Admits the self-check's ConfigMap, and sends its nonce back in a warning.
pub fn probe_response(request: &Request, echo: &Echo) -> Vec<u8> {
    to_body(Response {
        uid: request.uid,
        allowed: true,
        warnings: vec![echo.to_string()],
        ..Response::default()
    })
}

fn refusal<'a>(request: &Request, verdict: &'a Verdict) -> Status<'a> {
    let errors: Vec<&Finding> = verdict.findings.iter().filter(|f| f.is_error()).collect();
    let listed = &errors[..errors.len().min(MAX_LISTED_ERRORS)];
    let at_least = at_least(errors.len());
    let mut message = match &verdict.failure {
        Some(failure) => failure.message.clone(),
        None => {
            let (kind, name) = (clipped(request.kind, 63), clipped(request.name, 253));
            format!(
                "{kind} \"{name}\" has {at_least}{}:",
                counted(errors.len(), "problem")
            )
        }
    };
    for finding in listed {
        message.extend(["\n  - ", &finding.to_string()]);
    }
    if errors.len() > listed.len() {
        message += &format!(
            "\n  - and {at_least}{} more, which `doorward check` lists",
            errors.len() - listed.len()
        );
    }
    let causes = listed.iter().map(|finding| StatusCause {
        reason: "FieldValueInvalid",
        message: format!("[{}] {}", finding.rule, finding.message()),
        field: &finding.field,
    });
    Status {
        status: "Failure",
        // Not 422: some operators answer that by deleting the object.
        code: 403,
        reason: "Forbidden",
        message,
        details: Details {
            causes: causes.collect(),
        },
    }
}

fn warnings(verdict: &Verdict) -> Vec<String> {
    let failure = verdict.failure.iter().filter(|failure| !failure.refuses);
    let mut warnings: Vec<_> = failure.map(|failure| failure.message.clone()).collect();
    let mut findings = verdict
        .findings
        .iter()
        .filter(|finding| !finding.is_error());
    let (total, mut bytes) = (findings.clone().count(), 0);
    while let Some(finding) = findings.next() {
        let warning = format!("doorward: {finding}");
        bytes += warning.len();
        if bytes > MAX_WARNING_BYTES && !warnings.is_empty() {
            let at_least = at_least(total);
            let rest = counted(1 + findings.count(), "more warning");
            warnings.push(format!(
                "doorward: and {at_least}{rest}, which `doorward check` lists"
            ));
            break;
        }
        warnings.push(warning);
    }
    warnings
}

/// Past its bound, a rule's findings are not counted.
fn at_least(count: usize) -> &'static str {
    if count > Findings::MOST_KEPT {
        "at least "
    } else {
        ""
    }
}

fn to_body(response: Response) -> Vec<u8> {
    to_json(&Envelope {
        api_version: "admission.k8s.io/v1",
        kind: "AdmissionReview",
        response,
    })
}

fn to_json(value: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::with_capacity(512);
    // Structs of strings always serialize, and a Vec takes every write.
    let _ = serde_json::to_writer(&mut json, value);
    json
}
