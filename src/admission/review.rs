//! The AdmissionReview that comes in.

use std::sync::LazyLock;

use crate::object::json::{Json, Member};
use crate::object::keys::PROBE_LABEL;
use crate::object::selection::{self, Select, Selection};
use crate::policy::common_fields;
use crate::rules::user::User;
use crate::text::{clipped, quoted};

const API_VERSION: &str = "admission.k8s.io/v1";
const MAX_UID_BYTES: usize = 128;

/// Why a body gets a 400. It never quotes the objects.
#[derive(Debug, thiserror::Error)]
pub enum NotAReview {
    #[error("the body is not valid JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("the body is not an AdmissionReview: {field} must be {expected}, but is {found}")]
    Field {
        field: &'static str,
        expected: &'static str,
        found: String,
    },
}

const REQUEST_FIELDS: [&str; 11] = [
    "uid",
    "kind",
    "resource",
    "subResource",
    "name",
    "namespace",
    "operation",
    "userInfo.username",
    "userInfo.groups",
    "dryRun",
    "options",
];

static REQUEST: LazyLock<Selection> = LazyLock::new(|| Selection::of(&REQUEST_FIELDS));
static ENVELOPE: LazyLock<Selection> = LazyLock::new(|| {
    let mut fields = Selection::of(&["kind", "apiVersion"]);
    fields.set(["request"], REQUEST.clone());
    fields
});
static OF_UNCOVERED_KINDS: LazyLock<Selection> = LazyLock::new(common_fields);

/// Gives the fields to read of an object, from its request's `kind` and `resource`.
type FieldsOfKind<'f, 'p> = &'f dyn Fn(&Json, &Json) -> Option<&'p Selection>;

/// Reads a review in one pass, and of its objects only what is needed of their kind.
pub struct ReviewFields<'f, 'p>(RequestFields<'f, 'p>);

struct RequestFields<'f, 'p>(FieldsOfKind<'f, 'p>);

impl<'f, 'p> ReviewFields<'f, 'p> {
    pub fn new(of_kind: FieldsOfKind<'f, 'p>) -> Self {
        Self(RequestFields(of_kind))
    }
}

impl Select for ReviewFields<'_, '_> {
    fn select(&self, key: &str, before: &[Member]) -> Option<&dyn Select> {
        match key {
            "request" => Some(&self.0),
            _ => ENVELOPE.select(key, before),
        }
    }
}

impl Select for RequestFields<'_, '_> {
    fn select(&self, key: &str, before: &[Member]) -> Option<&dyn Select> {
        let is_about_kind = matches!(key, "object" | "oldObject" | "kind");
        let kind = is_about_kind.then(|| before.iter().find(|(name, _)| name == "kind"));
        match (key, kind.flatten()) {
            ("object" | "oldObject", Some((_, kind))) => {
                let resource = before.iter().find(|(name, _)| name == "resource");
                let fields = self.0(kind, resource.map_or(&Json::Null, |(_, of)| of));
                Some(fields.unwrap_or(&OF_UNCOVERED_KINDS))
            }
            // The API server names the kind first, and once. Other callers may not.
            ("object" | "oldObject", None) => Some(&Selection::All),
            ("kind", Some(_)) => None,
            _ => REQUEST.select(key, before),
        }
    }
}

/// The selected fields of a review, borrowed from its body.
pub struct Review<'a> {
    tree: Json<'a>,
    /// This is set if the objects were past a limit and so left out.
    unreadable: Option<serde_json::Error>,
}

pub struct Request<'a> {
    pub uid: &'a str,
    pub operation: &'a str,
    pub kind: &'a str,
    /// These are the request's `kind` and `resource`, each with its group.
    pub(super) addressed: [&'a Json<'a>; 2],
    pub subresource: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    pub user: User<'a>,
    pub options: &'a Json<'a>,
    pub dry_run: bool,
    /// On a delete, this is the object that would go.
    pub object: &'a Json<'a>,
    pub old: Option<&'a Json<'a>>,
    pub unreadable: Option<&'a serde_json::Error>,
}

impl Request<'_> {
    pub fn probe_nonce(&self) -> String {
        let nonce = self.object.at(&["metadata", "labels", PROBE_LABEL]).text();
        clipped(nonce, 63).into_owned()
    }
}

impl<'a> Review<'a> {
    pub(super) fn parse(body: &'a [u8], fields: &ReviewFields) -> Result<Self, NotAReview> {
        let (tree, unreadable) = match selection::parse(fields, body) {
            Ok(tree) => (tree, None),
            // The envelope alone may be sound, and then the API server is owed an answer.
            Err(error) => (ENVELOPE.parse(body)?, Some(error)),
        };
        let review = Self { tree, unreadable };
        review.expect("kind", "\"AdmissionReview\"", |v| {
            v.text() == "AdmissionReview"
        })?;
        review.expect("apiVersion", "\"admission.k8s.io/v1\"", |v| {
            v.text() == API_VERSION
        })?;
        review.expect("request", "an object", Json::is_map)?;
        review.expect("request.uid", "a UID", |v| {
            (1..=MAX_UID_BYTES).contains(&v.text().len())
        })?;
        review.expect("request.kind.kind", "a kind", |v| !v.text().is_empty())?;
        review.expect(
            "request.operation",
            "CREATE, UPDATE, DELETE or CONNECT",
            |v| matches!(v.text(), "CREATE" | "UPDATE" | "DELETE" | "CONNECT"),
        )?;
        Ok(review)
    }

    fn expect(
        &self,
        field: &'static str,
        expected: &'static str,
        is_sound: impl Fn(&Json<'a>) -> bool,
    ) -> Result<(), NotAReview> {
        let value = field.split('.').fold(&self.tree, Json::get);
        let found = match value {
            _ if is_sound(value) => return Ok(()),
            Json::Null => "missing".to_owned(),
            Json::String(text) => quoted(&clipped(text, 40)),
            other => other.describe(),
        };
        Err(NotAReview::Field {
            field,
            expected,
            found,
        })
    }

    pub fn request(&self) -> Request<'_> {
        let request = self.tree.get("request");
        let (operation, old) = (request.get("operation").text(), request.get("oldObject"));
        let object = match operation {
            "DELETE" => old,
            _ => request.get("object"),
        };
        let metadata = |field| object.get("metadata").get(field).text();
        let namespaces = [request.get("namespace").text(), metadata("namespace")];
        let names = [
            request.get("name").text(),
            metadata("name"),
            metadata("generateName"),
        ];
        let groups = request.at(&["userInfo", "groups"]).items().iter();
        Request {
            uid: request.get("uid").text(),
            operation,
            kind: request.at(&["kind", "kind"]).text(),
            addressed: [request.get("kind"), request.get("resource")],
            subresource: request.get("subResource").text(),
            namespace: first_set(&namespaces),
            name: first_set(&names),
            user: User {
                name: request.at(&["userInfo", "username"]).text(),
                groups: groups.map(Json::text).collect(),
            },
            options: request.get("options"),
            dry_run: request.get("dryRun").is_true(),
            object,
            old: (operation == "UPDATE").then_some(old),
            unreadable: self.unreadable.as_ref(),
        }
    }
}

fn first_set<'a>(choices: &[&'a str]) -> &'a str {
    choices.iter().find(|text| !text.is_empty()).unwrap_or(&"")
}
