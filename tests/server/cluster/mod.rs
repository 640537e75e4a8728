//! Behind a real API server. `KUBERNETES_VERSION=1.30.3` runs these on another version.

mod admission;
mod audit;
mod authors;
mod catalog;
mod certificates;
mod controllers;
mod delivery;
mod doctor;
mod examples;
mod failure_mode;
mod forewarning;
mod oracles;
mod outages;
mod policy;
mod registration;
mod released;
mod resize;
mod side_effects;
