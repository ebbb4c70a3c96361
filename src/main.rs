//! Runs any Helm chart as a Kubernetes operator.

mod annotations;
mod cli;
mod cluster;
mod controller;
mod digest;
mod duration;
mod metrics;
mod package;
mod preview;
mod redact;
mod release;
mod render;
mod sandbox;
mod server;
mod watches;

fn main() -> std::process::ExitCode {
    cli::main()
}
