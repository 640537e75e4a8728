//! The vocabulary that every other module shares. Nothing here does I/O.

pub mod facts;
pub mod field;
pub mod finding;
pub mod json;
pub mod mode;
pub mod names;
pub mod probe;
pub mod quantity;
mod scan;
pub mod selection;
pub mod summary;
pub mod text;
pub mod user;
