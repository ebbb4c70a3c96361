//! `helm-operator diff`

mod fleet;
mod groups;
mod live;
mod markdown;
mod offline;
mod report;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{bail, ensure};
use clap::ArgGroup;

use super::named::Place;
use super::resources::warn;
use super::selection::{SelectionFlags, Subject};
use super::{block_on, display, print};
use crate::preview::Secrecy;
use report::{Outcome, Report};

const USAGE: &str = "helm-operator diff [OPTIONS] -f FILE
       helm-operator diff [OPTIONS] KIND [-A] [-l LABELS] [--to-chart PATH]
       helm-operator diff [OPTIONS] KIND/NAME [REVISION [REVISION]]
       helm-operator diff [OPTIONS] --from FILE -f FILE
       helm-operator diff [OPTIONS] --from-chart PATH --to-chart PATH [-f FILE]";
const EXAMPLES: &str = "Examples:
  helm-operator diff -f sample.yaml                     # what applying it would do
  helm-operator diff nodeboard -A --to-chart v2         # what a chart would do to the fleet
  helm-operator diff nodeboard/sample                   # what has drifted
  helm-operator diff nodeboard/sample 2 3               # from revision 2 to 3
  helm-operator diff --from old.yaml -f new.yaml        # two resources, with no cluster
  helm-operator diff --from-chart v1 --to-chart v2 -f sample.yaml
  helm-operator diff -f sample.yaml --helm-version 4    # what a switch to Helm 4 would do

The exit status is 0 with no differences, 1 with some, and 2 after an error.";
const DIFFERENT: u8 = 1;
const FAILED: u8 = 2;

#[derive(clap::Args)]
#[command(override_usage = USAGE, after_help = EXAMPLES)]
#[command(group = ArgGroup::new("what").args(["subject", "filename", "from_chart", "all_namespaces", "selector"]).multiple(true).required(true))]
pub struct Args {
    /// Resources in the cluster. With KIND/NAME alone, its live objects (-) are compared with its deployed revision (+)
    #[arg(value_name = "KIND[/NAME]", conflicts_with_all = ["filename", "from", "from_chart"])]
    subject: Option<Subject>,

    /// The revision to compare from
    #[arg(value_name = "REVISION", conflicts_with = "to_chart")]
    old_revision: Option<u32>,

    /// The revision to compare to [default: the deployed one]
    #[arg(value_name = "REVISION")]
    new_revision: Option<u32>,

    /// A file or folder of custom resources, or - for standard input
    #[arg(short, long, value_name = "FILE", conflicts_with_all = ["all_namespaces", "selector"])]
    filename: Vec<PathBuf>,

    /// Read the folders below those of -f and --from too
    #[arg(short = 'R', long)]
    recursive: bool,

    #[command(flatten)]
    selection: SelectionFlags,

    /// Name the changed fields, without the lines of each diff
    #[arg(long)]
    summary: bool,

    /// Show the values of Secrets and overrides
    #[arg(long)]
    show_secrets: bool,

    /// How many unchanged lines to show around a change
    #[arg(short = 'U', long, value_name = "LINES", default_value_t = 3)]
    unified: u16,

    /// Render as Helm 3 or 4 [default: the watch's helmVersion]
    #[arg(long, value_name = "MAJOR", conflicts_with = "old_revision")]
    helm_version: Option<chart::HelmVersion>,

    /// Print for a program to read, or for a pull request
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,

    #[command(flatten)]
    offline: offline::Flags,

    #[command(flatten)]
    place: Place,

    #[command(flatten)]
    limits: super::limits::LimitFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Json,
    Yaml,
    Markdown,
}

impl Args {
    fn secrecy(&self) -> Secrecy {
        if self.show_secrets { Secrecy::Shown } else { Secrecy::Masked }
    }
}

pub fn run(mut args: Args) -> ExitCode {
    (args.place.watches.helm_version, args.place.watches.limits) = (args.helm_version, args.limits.limits());
    compare(&args).unwrap_or_else(|error| super::report(&error, FAILED.into()))
}

fn compare(args: &Args) -> anyhow::Result<ExitCode> {
    let is_selection = matches!(args.subject, Some(Subject::Kind(_))) || args.selection.is_given();
    match args.subject {
        Some(Subject::One(_)) => args.selection.refuse_beside_a_name()?,
        Some(Subject::Kind(_)) => ensure!(
            args.selection.is_given() || args.offline.to_chart.is_some(),
            "expected KIND/NAME, such as nodeboard/sample, or KIND with -A, -l or --to-chart"
        ),
        None => {}
    }
    let outcomes = match (&args.subject, args.old_revision) {
        (Some(Subject::One(name)), Some(old)) => vec![block_on(live::revisions(args, name, old))?],
        (_, Some(_)) => bail!("a revision goes with KIND/NAME"),
        (Some(Subject::One(name)), _) if args.offline.to_chart.is_none() && args.helm_version.is_none() => {
            vec![block_on(live::drift(args, name))?]
        }
        (subject, _) if subject.is_some() || is_selection => {
            ensure!(
                args.offline.from_chart.is_none(),
                "--from-chart reads no cluster, so it does not go with -A or -l"
            );
            ensure!(
                args.offline.from_helm_version.is_none(),
                "--from-helm-version reads no cluster, so it goes with -f alone"
            );
            block_on(fleet::preview(args))?
        }
        _ if args.offline.is_asked_for() => offline::compare(args)?,
        _ => block_on(live::apply(args))?,
    };
    let report = Report { is_of_many: is_selection || outcomes.len() > 1, is_summary: args.summary, outcomes };
    report.warnings().iter().for_each(|warning| warn(warning));
    print(match args.output {
        Some(Format::Json) => display::Format::Json.render(&report.data()),
        Some(Format::Yaml) => display::Format::Yaml.render(&report.data()),
        Some(Format::Markdown) => markdown::render(&report),
        None => report.text(),
    })?;
    match report.failing() {
        0 => Ok(if report.outcomes.iter().any(Outcome::differs) { DIFFERENT.into() } else { ExitCode::SUCCESS }),
        failing if report.is_of_many => bail!("{failing} of {} would fail", report.outcomes.len()),
        _ => bail!("{}", report.failures().join("\n")),
    }
}
