//! Turns charts and roles into operator projects, OLM bundles and images, with no network and no cluster.

mod digest;
mod handover;
mod json;

pub use digest::digest;
pub use handover::handed_over;
