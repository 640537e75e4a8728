//! The `doorward` binary as a server: standalone, and behind a real etcd and kube-apiserver.

mod cluster;
mod standalone;
mod support;
