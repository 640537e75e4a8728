//! A running server: its certificates, its policy, its place in the cluster, and the tasks that keep them.

mod certificates;
mod config;
mod diagnostics;
mod error;
mod first_policy;
mod poll;
mod reconciler;
mod reload;
mod shared;
mod status;
mod supervisor;
mod undelivered;

pub use config::ReplicaConfig;
pub use error::ReplicaError;
pub use supervisor::Supervisor;

/// Reading the catalog or the configurations takes megabytes for a moment. The allocator gives them
/// back only as the same thread allocates again, which an idle one hardly does.
fn release_free_memory() {
    mimalloc::collect(true);
}
