//! Runs any Helm chart as a Kubernetes operator.

mod cli;

fn main() -> std::process::ExitCode {
    cli::main()
}
