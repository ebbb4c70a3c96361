//! `helm-operator update chart`.

use std::process::ExitCode;

use super::source::ChartFlags;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Replace a kind's chart, and derive its CRD and rights again
    ///
    /// Without --helm-chart, a fetched chart is fetched again from where it came.
    Chart {
        /// The kind whose chart it is, in a project with several charts
        #[arg(long)]
        kind: Option<String>,
        #[command(flatten)]
        chart: ChartFlags,
        /// Replace it even if you have edited it, or the new one has another name
        #[arg(long)]
        force: bool,
    },
}

pub fn run(Command::Chart { kind, chart, force }: Command) -> anyhow::Result<ExitCode> {
    super::change(false, |project| {
        let (path, origin) = project.chart_of(kind.as_deref())?;
        chart.with_chart(origin, |new| project.update_chart(&path, new, force))
    })
}
