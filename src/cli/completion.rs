//! `helm-operator completion`

use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

const EXAMPLES: &str = "Examples:
  source <(helm-operator completion bash)
  helm-operator completion zsh > \"${fpath[1]}/_helm-operator\"
  helm-operator completion fish > ~/.config/fish/completions/helm-operator.fish";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    // The generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Cli::command(), "helm-operator", &mut script);
    super::print(script)?;
    Ok(ExitCode::SUCCESS)
}
