//! Where the API server calls a webhook.

use std::fmt;

use crate::text::printable;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Address {
    Service {
        namespace: String,
        name: String,
        port: i32,
    },
    /// Without the path.
    Url(String),
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Service {
                namespace,
                name,
                port,
            } => {
                write!(
                    formatter,
                    "{}.{}.svc:{port}",
                    printable(name),
                    printable(namespace)
                )
            }
            Self::Url(url) => formatter.write_str(&printable(url)),
        }
    }
}
