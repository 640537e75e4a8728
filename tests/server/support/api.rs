//! Talks to an API server, as its administrator or as somebody else.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::http::{Client, Reply};
use super::until;

#[derive(Clone)]
pub struct Api {
    pub url: String,
    client: Client,
    headers: Vec<(&'static str, String)>,
    /// The path of each cluster-scoped object that it or a clone has created, apart from namespaces.
    cluster_scoped: Arc<Mutex<Vec<String>>>,
}

impl Api {
    pub fn new(url: String, ca_pem: &[u8], token: &str) -> Self {
        Self {
            url,
            client: Client::trusting(ca_pem),
            headers: vec![("Authorization", format!("Bearer {token}"))],
            cluster_scoped: Arc::default(),
        }
    }

    /// With all rights, under another name.
    pub fn as_user(&self, user: &str) -> Self {
        self.with_own_rights(user)
            .with_header("Impersonate-Group", "system:masters")
    }

    /// With only the rights that are bound to that name.
    pub fn with_own_rights(&self, user: &str) -> Self {
        self.with_header("Impersonate-User", user)
    }

    pub fn with_header(&self, name: &'static str, value: &str) -> Self {
        let mut api = self.clone();
        api.headers.push((name, value.to_owned()));
        api
    }

    pub fn try_send(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: &Value,
    ) -> Result<Reply, ureq::Error> {
        let mut headers: Vec<_> = self
            .headers
            .iter()
            .map(|(name, value)| (*name, value.as_str()))
            .collect();
        headers.push(("Content-Type", content_type));
        let body = if body.is_null() {
            String::new()
        } else {
            body.to_string()
        };
        self.client.send(
            method,
            &format!("{}{path}", self.url),
            &headers,
            body.as_bytes(),
        )
    }

    pub fn send(&self, method: &str, path: &str, body: &Value) -> Reply {
        let content_type = match (method, body) {
            ("PATCH", Value::Array(_)) => "application/json-patch+json",
            ("PATCH", _) => "application/merge-patch+json",
            _ => "application/json",
        };
        self.try_send(method, path, content_type, body).unwrap()
    }

    pub fn get(&self, path: &str) -> Reply {
        // An API server may drop a read that has stalled, and Kubernetes' own clients then read again too.
        let first = self.try_send("GET", path, "application/json", &Value::Null);
        first.unwrap_or_else(|_| self.send("GET", path, &Value::Null))
    }

    pub fn list(&self, path: &str) -> Vec<Value> {
        self.get(path).ok()["items"]
            .as_array()
            .cloned()
            .unwrap_or_default()
    }

    pub fn create(&self, object: &Value) -> Reply {
        let reply = self.send("POST", &collection_of(object), object);
        if reply.is_ok()
            && object["metadata"]["namespace"].is_null()
            && object["kind"] != "Namespace"
        {
            self.cluster_scoped.lock().unwrap().push(path_of(object));
        }
        reply
    }

    /// A server-side apply that wins every conflict.
    pub fn apply(&self, object: &Value) -> Reply {
        let path = format!("{}?fieldManager=test&force=true", path_of(object));
        self.try_send("PATCH", &path, "application/apply-patch+yaml", object)
            .unwrap()
    }

    /// Deletes the cluster-scoped objects that were created, and waits until they are gone.
    pub fn clean_up(&self) {
        let paths = std::mem::take(&mut *self.cluster_scoped.lock().unwrap());
        paths.iter().for_each(|path| drop(self.delete(path)));
        for path in &paths {
            until(path, || self.get(path).code, |code| *code == 404);
        }
    }

    pub fn dry_run(&self, object: &Value) -> Reply {
        self.send(
            "POST",
            &format!("{}?dryRun=All", collection_of(object)),
            object,
        )
    }

    /// A JSON Patch if `patch` is a list, else a merge patch.
    pub fn patch(&self, path: &str, patch: Value) -> Reply {
        self.send("PATCH", path, &patch)
    }

    pub fn delete(&self, path: &str) -> Reply {
        self.send("DELETE", path, &Value::Null)
    }

    /// Makes a namespace with a name of its own.
    pub fn namespace(&self, labels: Value) -> String {
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"generateName": "test-", "labels": labels}});
        self.create(&namespace).ok()["metadata"]["name"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// What the scheduler does.
    pub fn bind(&self, pod: &Value, node: &str) -> Reply {
        let metadata = json!({"name": pod["metadata"]["name"], "uid": pod["metadata"]["uid"]});
        let binding = json!({"apiVersion": "v1", "kind": "Binding", "metadata": metadata, "target": {"kind": "Node", "name": node}});
        self.send("POST", &format!("{}/binding", path_of(pod)), &binding)
    }
}

/// Kinds that are their own plural.
const IRREGULAR: [&str; 4] = [
    "mongodbcommunity",
    "redis",
    "vldistributed",
    "vmdistributed",
];

pub fn collection_of(object: &Value) -> String {
    let (version, kind) = (
        object["apiVersion"].as_str().unwrap(),
        object["kind"].as_str().unwrap().to_lowercase(),
    );
    let root = if version.contains('/') { "apis" } else { "api" };
    let scope = object["metadata"]["namespace"]
        .as_str()
        .map(|name| format!("/namespaces/{name}"))
        .unwrap_or_default();
    let plural = match kind.strip_suffix('y') {
        _ if IRREGULAR.contains(&&*kind) => kind,
        Some(stem) if !stem.ends_with(['a', 'e', 'o']) => format!("{stem}ies"),
        _ if ["s", "sh", "ch"].iter().any(|end| kind.ends_with(end)) => format!("{kind}es"),
        _ => format!("{kind}s"),
    };
    format!("/{root}/{version}{scope}/{plural}")
}

pub fn path_of(object: &Value) -> String {
    format!(
        "{}/{}",
        collection_of(object),
        object["metadata"]["name"].as_str().unwrap()
    )
}
