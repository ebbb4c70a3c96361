//! The flags that say where a chart comes from.

use std::io::Write;
use std::path::Path;

use anyhow::Context;
use package::{ChartSource, Origin};

use crate::package::fetch;

#[derive(clap::Args)]
pub struct ChartFlags {
    /// A chart's folder, archive or URL, `oci://REGISTRY/NAME`, or its name in a repository
    #[arg(long, value_name = "CHART")]
    pub helm_chart: Option<String>,
    /// The URL of the chart's repository
    #[arg(long, value_name = "URL")]
    pub helm_chart_repo: Option<String>,
    /// The version to fetch, or a range such as `^2.1`, which PROJECT remembers [default: the newest]
    #[arg(long, value_name = "VERSION")]
    pub helm_chart_version: Option<String>,
}

impl ChartFlags {
    /// Calls `work` with the chart on disk, fetched first if it is not there. `last` is where it came from before.
    pub fn with_chart<T>(
        &self,
        last: Option<Origin>,
        work: impl FnOnce(ChartSource) -> package::Result<T>,
    ) -> anyhow::Result<T> {
        let repository = self.helm_chart_repo.clone();
        let origin = match (self.helm_chart.clone(), last) {
            (Some(reference), last) => {
                let range = last.filter(|last| last.reference == reference).and_then(|last| last.range);
                Origin { reference, repository, range }
            }
            (None, Some(last)) => Origin { repository: repository.or(last.repository), ..last },
            (None, None) => anyhow::bail!("name the chart with --helm-chart"),
        };
        let path = Path::new(&origin.reference);
        let is_given_path =
            self.helm_chart.is_some() && (path.exists() || path.is_absolute() || origin.reference.starts_with('.'));
        if origin.repository.is_none() && is_given_path {
            anyhow::ensure!(
                self.helm_chart_version.is_none(),
                "--helm-chart-version does not apply to a folder or archive"
            );
            return Ok(work(ChartSource { path, origin: None })?);
        }
        let (repository, version) =
            (origin.repository.as_deref(), self.helm_chart_version.as_deref().or(origin.range.as_deref()));
        let archive = crate::cli::block_on(fetch::chart(&origin.reference, repository, version))?;
        let mut file = tempfile::NamedTempFile::with_suffix(".tgz").context("cannot store the fetched chart")?;
        file.write_all(&archive).context("cannot store the fetched chart")?;
        // One version, if remembered, would leave the next update nothing to find.
        let is_range = |text: &&str| !text.is_empty() && !fetch::is_full_version(text.trim_start_matches('v'));
        let origin = Origin {
            reference: without_login(&origin.reference),
            repository: repository.map(without_login),
            range: version.filter(is_range).map(String::from),
        };
        Ok(work(ChartSource { path: file.path(), origin: Some(origin) })?)
    }
}

/// PROJECT is committed, so it gets no password.
fn without_login(reference: &str) -> String {
    match reqwest::Url::parse(reference) {
        Ok(mut url) if !url.username().is_empty() || url.password().is_some() => {
            let _ = (url.set_username(""), url.set_password(None));
            url.into()
        }
        _ => reference.to_owned(),
    }
}
