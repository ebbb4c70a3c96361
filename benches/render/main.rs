//! Measures rendering on any charts: the whole process against `helm template`, and the warm render that an operator
//! pays for each resource. `make bench-render` runs it.

mod process;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use chart::{Chart, Offline, Request};
use process::Run;

const HELM: &str = "helm";
const OURS: &str = env!("CARGO_BIN_EXE_helm-operator");
const RELEASE: &str = "demo";
const NAMESPACE: &str = "apps";
const KUBE_VERSION: &str = "1.34.3";
const PROCESS_RUNS: usize = 5;
const WARM_PERIOD: Duration = Duration::from_millis(100);
const MIB: f64 = (1 << 20) as f64;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// One chart's figures, in the order of [`COLUMNS`].
type Row = [f64; 6];
const COLUMNS: [&str; 6] = ["helm ms", "ours ms", "ratio", "warm ms", "helm MiB", "ours MiB"];
const RATIO: usize = 2;

fn main() -> Result<()> {
    std::thread::Builder::new().stack_size(chart::STACK_SIZE).spawn(benchmark)?.join().map_err(|_| "panicked")?
}

fn benchmark() -> Result<()> {
    let mut charts = Vec::new();
    // Cargo adds `--bench`.
    for path in std::env::args_os().skip(1).filter(|argument| argument != "--bench") {
        find_charts(path.into(), &mut charts)?;
    }

    // A child's peak memory counts from its parent's, so all children run before this process loads a chart.
    let mut compared = Vec::new();
    for chart in &charts {
        match compare(chart)? {
            Ok(runs) => compared.push((chart, runs)),
            Err(reason) => eprintln!("left out: {}: {reason}", chart.display()),
        }
    }
    if compared.is_empty() {
        return Err("no chart to measure; name charts, or folders that hold some".into());
    }

    println!("{}", COLUMNS.map(|column| format!("{column:>10}")).concat());
    let mut rows = Vec::new();
    for (chart, [helm, ours]) in compared {
        let [helm_ms, ours_ms, warm_ms] =
            [helm.time, ours.time, warm_render(chart)?].map(|time| time.as_secs_f64() * 1e3);
        let row =
            [helm_ms, ours_ms, helm_ms / ours_ms, warm_ms, helm.peak_bytes as f64 / MIB, ours.peak_bytes as f64 / MIB];
        // This also keeps out the charts that generate RSA keys, which take both programs alike.
        let counts = helm.output == ours.output;
        print_row(row, &format!("{}{}", chart.display(), if counts { "" } else { " (outputs differ: not counted)" }));
        rows.extend(counts.then_some(row));
    }
    if !rows.is_empty() {
        summarize(&rows);
    }
    Ok(())
}

/// Adds `path` if it is a chart's folder or archive, and else the charts below it.
fn find_charts(path: PathBuf, charts: &mut Vec<PathBuf>) -> Result<()> {
    if path.join("Chart.yaml").is_file() || path.extension().is_some_and(|extension| extension == "tgz") {
        charts.push(path);
    } else if !path.is_file() {
        let entries = path.read_dir().map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        paths.sort();
        paths.into_iter().try_for_each(|path| find_charts(path, charts))?;
    }
    Ok(())
}

/// Runs the two programs in turn. Gives the fastest run of each, or why the chart cannot be compared.
fn compare(chart: &Path) -> Result<std::result::Result<[Run; 2], &'static str>> {
    let arguments =
        ["template", RELEASE, &chart.to_string_lossy(), "--namespace", NAMESPACE, "--kube-version", KUBE_VERSION];
    let run_both = || -> Result<[Run; 2]> { Ok([process::run(HELM, &arguments)?, process::run(OURS, &arguments)?]) };
    let mut best = run_both()?;
    match best.each_ref().map(|run| run.output) {
        [None, _] => return Ok(Err("helm does not render it with its default values")),
        [_, None] => return Ok(Err("helm renders it, but helm-operator does not")),
        _ => {}
    }
    for _ in 1..PROCESS_RUNS {
        for (best, run) in best.iter_mut().zip(run_both()?) {
            if run.time < best.time {
                *best = run;
            }
        }
    }
    Ok(Ok(best))
}

/// The fastest render of a chart that is loaded and parsed already.
fn warm_render(path: &Path) -> Result<Duration> {
    let chart = Chart::load(path)?;
    let cluster = Rc::new(Offline::new(Some(KUBE_VERSION), &[])?);
    let request =
        Request { name: RELEASE, namespace: NAMESPACE, revision: 1, is_upgrade: false, stable: false, cluster };
    let mut best = Duration::MAX;
    chart.render(&serde_json::Map::new(), &request)?;
    let end = Instant::now() + WARM_PERIOD;
    while Instant::now() < end {
        let start = Instant::now();
        chart.render(&serde_json::Map::new(), &request)?;
        best = best.min(start.elapsed());
    }
    Ok(best)
}

fn summarize(rows: &[Row]) {
    let columns: [Vec<f64>; 6] = std::array::from_fn(|column| {
        let mut figures: Vec<f64> = rows.iter().map(|row| row[column]).collect();
        figures.sort_by(f64::total_cmp);
        figures
    });
    let count = rows.len();
    println!();
    print_row(columns.each_ref().map(|figures| figures[count / 2]), "median");
    print_row(columns.each_ref().map(|figures| figures[count - 1]), "largest");
    let mean = (columns[RATIO].iter().map(|ratio| ratio.ln()).sum::<f64>() / count as f64).exp();
    println!(
        "\n{count} charts: {mean:.1} times as fast as helm in the geometric mean, {:.1} at worst",
        columns[RATIO][0]
    );
}

fn print_row(row: Row, label: &str) {
    println!("{}  {label}", row.map(|figure| format!("{figure:>10.2}")).concat());
}
