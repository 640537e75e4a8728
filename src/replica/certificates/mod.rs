//! Where a replica's certificates come from: a Secret, a folder, or another tool.

pub mod external;
mod folder;
mod secret;
mod serving;

pub use folder::Folder;
pub use secret::CertificateReconciler;
pub use serving::ServingCertificate;
