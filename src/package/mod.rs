//! The parts of packaging that use the network.

pub mod fetch;
pub mod registry;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use futures::{Stream, TryStreamExt};

const USER_AGENT: &str = concat!("helm-operator/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a server may stay silent.
const READ_TIMEOUT: Duration = Duration::from_secs(120);

/// A body's bytes, or an error as soon as they pass `limit`.
async fn read_at_most<B: AsRef<[u8]>, E>(limit: u64, body: impl Stream<Item = Result<B, E>>) -> Result<Vec<u8>>
where
    anyhow::Error: From<E>,
{
    let mut body = std::pin::pin!(body.into_stream());
    let mut content = Vec::new();
    while let Some(chunk) = body.try_next().await? {
        content.extend_from_slice(chunk.as_ref());
        within(limit, content.len() as u64)?;
    }
    Ok(content)
}

fn within(limit: u64, size: u64) -> Result<()> {
    ensure!(size <= limit, "it is larger than the limit of {} MiB", limit >> 20);
    Ok(())
}

fn env_path(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// Where Helm keeps a file: at `$variable`, else in its configuration folder.
fn helm_file(variable: &str, name: &str) -> Option<PathBuf> {
    let home = if cfg!(target_os = "macos") { "Library/Preferences" } else { ".config" };
    let configuration = || env_path("XDG_CONFIG_HOME").or_else(|| Some(env::home_dir()?.join(home)));
    let folder = || env_path("HELM_CONFIG_HOME").or_else(|| Some(configuration()?.join("helm")));
    env_path(variable).or_else(|| Some(folder()?.join(name)))
}

/// Another program's settings in YAML or JSON. A missing file has none.
fn read_settings(path: &Path) -> Result<serde_json::Value> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(serde_json::Value::Null),
        text => text.map_err(anyhow::Error::from).and_then(|text| Ok(goyaml::to_json(&text)?)),
    }
    .with_context(|| format!("cannot read {}", path.display()))
}
