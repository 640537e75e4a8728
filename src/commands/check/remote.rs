//! `--server`: lets a running replica decide, through its `/debug/explain`.

use std::time::Duration;

use bytes::Bytes;
use http::uri::PathAndQuery;
use http::{Request, StatusCode, Uri};
use http_body_util::{BodyExt, Full, Limited};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use serde_json::{Value, json};

use crate::manifest::{Assessment, Explanation, Manifest, Node};
use crate::object::keys::LAST_APPLIED_ANNOTATION;
use crate::object::selection::Selection;
use crate::text::{clipped, printable, with_causes};

/// Only this much of a Secret's metadata is sent. Any other key may be its data, indented too far.
const KEPT_METADATA: [&str; 7] = [
    "name",
    "generateName",
    "namespace",
    "uid",
    "labels",
    "ownerReferences",
    "deletionTimestamp",
];
const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_ANSWER_BYTES: usize = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum RemoteError {
    #[error(
        "cannot ask {0}: {1}; is `kubectl port-forward` to doorward's admin port (8080) running?"
    )]
    Unreachable(Uri, String),
    #[error(
        "{0} answered {1}: {2}; --server needs doorward's admin port, with its debug routes on"
    )]
    Rejected(Uri, StatusCode, String),
    #[error("the server could not read {0}: {1}")]
    Misread(String, String),
}

pub fn url(text: &str) -> Result<Uri, &'static str> {
    // A port that is out of range reads as none, and so as port 80.
    let has_sound_port = |url: &Uri| {
        url.port().is_some()
            || url
                .authority()
                .is_some_and(|all| all.host() == all.as_str())
    };
    let url = text.parse::<Uri>().ok().filter(|url| {
        url.scheme_str() == Some("http") && !text.contains('@') && has_sound_port(url)
    });
    url.ok_or("write the admin port's plain URL, such as http://localhost:8080")
}

pub struct Remote {
    url: Uri,
    client: Client<HttpConnector, Full<Bytes>>,
}

impl Remote {
    pub fn new(url: Uri) -> Self {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        Self {
            url,
            client: Client::builder(TokioExecutor::new()).build(connector),
        }
    }

    pub async fn assess(
        &self,
        manifest: &Manifest<'_>,
        old: Option<&Node<'_>>,
        user: &str,
    ) -> Result<Assessment, RemoteError> {
        let sent =
            |node: &Node| without_payload(json!(node.to_json(&Selection::All)), &manifest.kind);
        let request = json!({
            "operation": manifest.is_gone.then_some("DELETE"),
            "namespace": manifest.namespace(),
            "userInfo": manifest.user_info().map_or(json!({"username": user}), |info| json!(info.to_json(&Selection::All))),
            "object": without_payload(manifest.to_value(), &manifest.kind),
            "oldObject": old.or(manifest.old()).map(sent),
        });
        let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});

        let answer = tokio::time::timeout(TIMEOUT, self.post(review.to_string())).await;
        let (status, body) = (answer.unwrap_or_else(|late| Err(late.into())))
            .map_err(|error| RemoteError::Unreachable(self.url.clone(), with_causes(&*error)))?;
        let Ok(Explanation {
            mut objects,
            errors,
            ..
        }) = serde_json::from_slice(&body)
        else {
            let text = clipped(String::from_utf8_lossy(&body).trim(), 200).into_owned();
            return Err(RemoteError::Rejected(self.url.clone(), status, text));
        };
        let Some(explained) = objects.pop() else {
            let reasons: Vec<_> = errors.into_iter().map(|error| error.message).collect();
            return Err(RemoteError::Misread(
                format!("{} {}", manifest.kind, manifest.name()),
                reasons.join("; "),
            ));
        };
        let findings = explained.findings.into_iter().map(|mut located| {
            for text in [&mut located.finding.problem, &mut located.finding.fix] {
                *text = printable(text).into_owned();
            }
            located.finding.rule = printable(&located.finding.rule).into_owned().into();
            located.finding
        });
        Ok(Assessment {
            reach: explained.reach,
            findings: manifest.allowing_for_parameters(findings.collect()),
            patch: explained.patch,
            notes: explained.notes,
        })
    }

    async fn post(
        &self,
        body: String,
    ) -> Result<(StatusCode, Bytes), Box<dyn std::error::Error + Send + Sync>> {
        let mut url = self.url.clone().into_parts();
        url.path_and_query = Some(PathAndQuery::from_static("/debug/explain"));
        let request = Request::post(url).body(body.into())?;
        let (head, body) = self.client.request(request).await?.into_parts();
        let body = Limited::new(body, MAX_ANSWER_BYTES)
            .collect()
            .await?
            .to_bytes();
        Ok((head.status, body))
    }
}

/// No rule reads what a Secret or a ConfigMap holds, so that stays here. Tools keep copies of it in
/// annotations, and some kinds wrap whole Secrets.
fn without_payload(value: Value, kind: &str) -> Value {
    let inside = |value: Value| {
        let kind = value["kind"].as_str().unwrap_or_default().to_owned();
        without_payload(value, &kind)
    };
    match value {
        Value::Object(mut fields)
            if ["Secret", "ConfigMap"]
                .iter()
                .any(|it| kind.eq_ignore_ascii_case(it)) =>
        {
            fields.retain(|key, _| {
                ["apiVersion", "kind", "metadata", "name"].contains(&key.as_str())
            });
            if let Some(Value::Object(metadata)) = fields.get_mut("metadata") {
                metadata.retain(|key, _| KEPT_METADATA.contains(&key.as_str()));
            }
            fields.into()
        }
        Value::Object(mut fields) => {
            if !kind.is_empty() {
                fields
                    .retain(|key, _| !["data", "stringData", "binaryData"].contains(&key.as_str()));
            }
            fields.retain(|key, value| {
                key != LAST_APPLIED_ANNOTATION
                    || !value
                        .as_str()
                        .is_some_and(|copy| copy.contains("\"Secret\""))
            });
            fields
                .into_iter()
                .map(|(key, value)| (key, inside(value)))
                .collect()
        }
        Value::Array(items) => items.into_iter().map(inside).collect(),
        scalar => scalar,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_url_is_accepted() {
        for text in [
            "http://localhost:8080/",
            "http://[::1]:8080",
            "http://localhost",
        ] {
            assert!(url(text).is_ok(), "{text}");
        }
        for text in [
            "localhost:8080",
            "https://localhost",
            "http://a@b",
            "http://localhost:80800",
        ] {
            assert!(url(text).is_err(), "{text}");
        }
    }
}
