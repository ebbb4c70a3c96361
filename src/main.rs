//! Runs any Helm chart as a Kubernetes operator.

mod cli;
#[allow(dead_code, unused_imports)]
mod metrics;
#[allow(dead_code)]
mod package;
mod sandbox;
#[allow(dead_code)]
mod server;

fn main() -> std::process::ExitCode {
    cli::main()
}
