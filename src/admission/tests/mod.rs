//! The rules as the API server meets them: a review's bytes in, a response's bytes out.

mod advice;
mod audit;
mod backfill;
mod cases;
mod catalog;
mod claim_paths;
mod claim_shapes;
mod claim_updates;
mod day_two;
mod delivery;
mod harness;
mod losses;
mod misplaced;
mod mounts;
mod node_label_reads;
mod node_labels;
mod objects;
mod operations;
mod operators;
mod outcomes;
mod ownership;
mod patches;
mod required_labels;
mod reviews;
mod scope;
