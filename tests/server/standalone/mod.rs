//! Without a cluster.

mod certificates;
mod limits;
mod page;
mod start_up;
