//! The flags that say where a chart comes from.

use std::io::Write;
use std::path::Path;

use anyhow::Context;
use package::{ChartSource, Origin};

#[derive(clap::Args)]
pub struct ChartFlags {
    /// A chart's folder, archive or URL, `oci://REGISTRY/NAME`, or its name in a repository
    #[arg(long, value_name = "CHART")]
    pub helm_chart: Option<String>,
    /// The URL of the chart's repository
    #[arg(long, value_name = "URL")]
    pub helm_chart_repo: Option<String>,
    /// The version to fetch, or a constraint such as `^2.1` [default: the newest]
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
            (Some(reference), _) => Origin { reference, repository },
            (None, Some(last)) => Origin { reference: last.reference, repository: repository.or(last.repository) },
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
        let (repository, version) = (origin.repository.as_deref(), self.helm_chart_version.as_deref());
        let archive = crate::cli::block_on(crate::package::fetch::chart(&origin.reference, repository, version))?;
        let mut file = tempfile::NamedTempFile::with_suffix(".tgz").context("cannot store the fetched chart")?;
        file.write_all(&archive).context("cannot store the fetched chart")?;
        let origin = Origin { reference: without_login(&origin.reference), repository: repository.map(without_login) };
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
