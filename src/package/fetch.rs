//! Downloads a chart's archive from wherever `helm pull` would.

mod repository;
#[cfg(test)]
mod tests;

use anyhow::{Context, Result, anyhow, bail, ensure};
use oci_client::Reference;
use sprig::semver::{Constraint, Version};

use super::registry::{Access, Registry};
use repository::Repository;

/// What Helm allows a chart once it is unpacked.
const MAX_ARCHIVE_SIZE: u64 = 100 << 20;
const CHART_LAYER_TYPES: [&str; 2] = ["application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"];

/// The gzipped archive of a chart.
///
/// `reference` is an archive's URL, an `oci://` reference, a chart's name in the repository at the URL `repository`, or
/// `REPO/NAME` for a repository that `helm repo add` has named. `version` is a version or a range, and defaults to the
/// newest release.
pub async fn chart(reference: &str, repository: Option<&str>, version: Option<&str>) -> Result<Vec<u8>> {
    let version = version.filter(|version| !version.is_empty());
    let archive = match (reference.split_once("://"), repository) {
        (Some(("oci", name)), _) => from_registry(name, version).await?,
        (Some(_), _) if version.is_some() => bail!("--helm-chart-version does not apply to an archive's URL"),
        (Some(_), _) => Repository::at(reference)?.archive().await?,
        (None, Some(url)) => match url.strip_prefix("oci://") {
            Some(path) => from_registry(&format!("{}/{reference}", path.trim_end_matches('/')), version).await?,
            None => Repository::at(url)?.chart(reference, version).await?,
        },
        (None, None) => {
            let unknown = || format!("{reference} is no file, folder, URL or chart of a repository that Helm knows");
            let (alias, name) = reference.split_once('/').with_context(unknown)?;
            Repository::named(alias)?.with_context(unknown)?.chart(name, version).await?
        }
    };
    ensure!(archive.starts_with(&[0x1f, 0x8b]), "the server's answer is not a chart archive: it is not gzipped");
    Ok(archive)
}

async fn from_registry(name: &str, version: Option<&str>) -> Result<Vec<u8>> {
    let pull = async {
        // A tag cannot hold the `+` of a version, so Helm stores `_`.
        let given: Reference = name.replace('+', "_").parse()?;
        let registry = Registry::open(&given, Access::Pull, false).await?;
        let is_pinned = name.rsplit('/').next().is_some_and(|last| last.contains([':', '@']));
        let exact = version.filter(|version| is_full_version(version)).map(|version| version.replace('+', "_"));
        let tagged = |tag| Reference::with_tag(given.registry().into(), given.repository().into(), tag);
        if let Some((tag, version)) = given.tag().filter(|_| is_pinned).zip(version) {
            let advice = "name the chart without a tag to choose by version";
            ensure!(tag == version.replace('+', "_"), "its tag is not the version {version}; {advice}");
        }
        let reference = match &exact {
            _ if is_pinned => given.clone(),
            Some(exact) => tagged(exact.clone()),
            None => {
                let tags: Vec<String> = registry.tags().await?.iter().map(|tag| tag.replace('_', "+")).collect();
                let tags: Vec<&str> = tags.iter().map(String::as_str).collect();
                let versions = tags.iter().copied().filter(|&tag| is_full_version(tag) || Some(tag) == version);
                tagged(choose(&versions.collect::<Vec<_>>(), version)?.replace('+', "_"))
            }
        };
        let manifest = registry.manifest(&reference, None).await?;
        // As in Helm, a chart that a digest names need not have a tag.
        if let Some(exact) = exact.filter(|_| given.digest().is_some())
            && let Ok(other) = registry.manifest(&tagged(exact.clone()), None).await
        {
            ensure!(other.config.digest == manifest.config.digest, "its digest is not that of the version {exact}");
        }
        let layer = manifest.layers.iter().find(|layer| CHART_LAYER_TYPES.contains(&layer.media_type.as_str()));
        registry.blob(layer.context("it is not a Helm chart")?, MAX_ARCHIVE_SIZE, |_| {}).await
    };
    pull.await.with_context(|| format!("cannot pull oci://{name}"))
}

/// Whether it is `1.2.3` rather than `1.2` or `v1.2.3`, which Helm takes for ranges in a registry.
pub fn is_full_version(text: &str) -> bool {
    Version::parse(text).is_ok_and(|version| version.to_string() == text)
}

/// The version spelled as `wanted`, else the newest in that range.
fn choose<'a>(versions: &[&'a str], wanted: Option<&str>) -> Result<&'a str> {
    if let Some(exact) = versions.iter().find(|&&version| Some(version) == wanted) {
        return Ok(exact);
    }
    let wanted = wanted.unwrap_or("*");
    let range = Constraint::parse(wanted).with_context(|| format!("{wanted:?} is no version or range"))?;
    let mut known: Vec<_> = versions.iter().filter_map(|&text| Some((Version::parse(text).ok()?, text))).collect();
    known.sort_by(|a, b| b.0.cmp(&a.0));
    known.iter().find(|(version, _)| range.matches(version)).map(|&(_, text)| text).ok_or_else(|| {
        let newest: Vec<&str> = known.iter().take(5).map(|&(_, text)| text).collect();
        match newest.as_slice() {
            [] => anyhow!("it has no versions"),
            _ => anyhow!("no version matches {wanted:?}; the newest are {}", newest.join(", ")),
        }
    })
}
