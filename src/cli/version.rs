//! `helm-operator version`

use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args;

pub fn run(_: Args) -> anyhow::Result<ExitCode> {
    super::print(concat!("helm-operator ", env!("CARGO_PKG_VERSION"), "\n"))?;
    Ok(ExitCode::SUCCESS)
}
