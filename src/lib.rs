//! Runs any Helm chart as a Kubernetes operator.

mod cli;
mod cluster;
mod metrics;
mod package;
mod preview;
mod reconcile;
mod redact;
mod release;
mod render;
mod runtime;
mod sandbox;
mod server;
#[cfg(test)]
mod simulation;

pub use cli::main;
