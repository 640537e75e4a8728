//! The AdmissionReview that comes in.

use crate::object::json::Json;
use crate::object::keys::PROBE_LABEL;
use crate::object::selection::Selection;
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

const ENVELOPE: [&str; 12] = [
    "kind",
    "apiVersion",
    "request.uid",
    "request.kind",
    "request.subResource",
    "request.name",
    "request.namespace",
    "request.operation",
    "request.userInfo.username",
    "request.userInfo.groups",
    "request.dryRun",
    "request.options.fieldManager",
];

/// The fields of a review to read, given those to read of its objects.
pub fn review_fields(object_fields: &Selection) -> Selection {
    let mut fields = Selection::of(&ENVELOPE);
    fields.set(["request", "object"], object_fields.clone());
    fields.set(["request", "oldObject"], object_fields.clone());
    fields
}

/// The selected fields of a review, borrowed from its body.
pub struct Review<'a> {
    tree: Json<'a>,
    /// Set if the objects were past a limit and so left out.
    unreadable: Option<serde_json::Error>,
}

pub struct Request<'a> {
    pub uid: &'a str,
    pub operation: &'a str,
    pub group: &'a str,
    pub kind: &'a str,
    pub subresource: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    pub user: User<'a>,
    pub field_manager: &'a str,
    pub dry_run: bool,
    /// It came by the route of the namespaces that require node labels.
    pub requires_node_labels: bool,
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
    pub(super) fn parse(body: &'a [u8], fields: &Selection) -> Result<Self, NotAReview> {
        let (tree, unreadable) = match fields.parse(body) {
            Ok(tree) => (tree, None),
            // The envelope alone may be sound, and then the API server is owed an answer.
            Err(error) => (Selection::of(&ENVELOPE).parse(body)?, Some(error)),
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
        let (object, old) = (request.get("object"), request.get("oldObject"));
        let operation = request.get("operation").text();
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
            group: request.at(&["kind", "group"]).text(),
            kind: request.at(&["kind", "kind"]).text(),
            subresource: request.get("subResource").text(),
            namespace: first_set(&namespaces),
            name: first_set(&names),
            user: User {
                name: request.at(&["userInfo", "username"]).text(),
                groups: groups.map(Json::text).collect(),
            },
            field_manager: request.at(&["options", "fieldManager"]).text(),
            dry_run: request.get("dryRun").is_true(),
            requires_node_labels: false,
            object,
            old: (operation == "UPDATE").then_some(old),
            unreadable: self.unreadable.as_ref(),
        }
    }
}

fn first_set<'a>(choices: &[&'a str]) -> &'a str {
    choices.iter().find(|text| !text.is_empty()).unwrap_or(&"")
}
