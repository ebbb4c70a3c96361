//! A chart repository: an HTTP server with an index.yaml.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result, ensure};
use reqwest::{Certificate, Client, Identity, Url};
use serde::Deserialize;
use serde_json::Value;

use super::{MAX_ARCHIVE_SIZE, choose};
use crate::package::{CONNECT_TIMEOUT, READ_TIMEOUT, USER_AGENT, helm_file, read_at_most, read_settings, within};

const MAX_INDEX_SIZE: u64 = 256 << 20;

pub struct Repository {
    /// Without user and password, so that errors may show it.
    url: Url,
    login: Option<(String, String)>,
    /// Whether archives on other hosts get the login too.
    shares_login: bool,
    client: Client,
}

#[derive(Deserialize)]
struct Index {
    entries: BTreeMap<String, Vec<Option<Entry>>>,
}

#[derive(Deserialize)]
struct Entry {
    version: Option<String>,
    urls: Option<Vec<String>>,
    digest: Option<String>,
}

impl Repository {
    pub fn at(url: &str) -> Result<Self> {
        Self::from_settings(&serde_json::json!({ "url": url }))
    }

    /// The repository that `helm repo add` gave this name.
    pub fn named(name: &str) -> Result<Option<Self>> {
        let Some(path) = helm_file("HELM_REPOSITORY_CONFIG", "repositories.yaml") else { return Ok(None) };
        let settings = read_settings(&path)?;
        let entry = settings["repositories"].as_array().into_iter().flatten().find(|entry| entry["name"] == name);
        entry.map(Self::from_settings).transpose().with_context(|| format!("{}: repository {name}", path.display()))
    }

    /// From an entry of Helm's repositories.yaml.
    pub fn from_settings(settings: &Value) -> Result<Self> {
        let text = |key: &str| settings[key].as_str().filter(|text| !text.is_empty());
        let file = |key| text(key).map(|path| fs::read(path).with_context(|| format!("cannot read {path}")));
        let mut url = Url::parse(text("url").unwrap_or_default()).context("the URL is not valid")?;
        ensure!(matches!(url.scheme(), "http" | "https"), "charts come over http, https or oci, not {}", url.scheme());
        let decoded = |part| percent_encoding::percent_decode_str(part).decode_utf8_lossy().into_owned();
        let login = match text("username") {
            Some(user) => Some((user.to_owned(), text("password").unwrap_or_default().to_owned())),
            None if url.username().is_empty() => None,
            None => Some((decoded(url.username()), decoded(url.password().unwrap_or_default()))),
        };
        let _ = (url.set_username(""), url.set_password(None));

        let mut client = Client::builder()
            .user_agent(USER_AGENT)
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(READ_TIMEOUT)
            .tls_danger_accept_invalid_certs(settings["insecure_skip_tls_verify"] == true);
        if let Some(authorities) = file("caFile") {
            client = client.tls_certs_only(Certificate::from_pem_bundle(&authorities?)?);
        }
        if let (Some(certificate), Some(key)) = (file("certFile"), file("keyFile")) {
            client = client.identity(Identity::from_pem(&[certificate?, key?].join(&b'\n'))?);
        }
        Ok(Self { url, login, shares_login: settings["pass_credentials_all"] == true, client: client.build()? })
    }

    /// The file at the URL itself.
    pub async fn archive(&self) -> Result<Vec<u8>> {
        self.get(&self.url, MAX_ARCHIVE_SIZE).await
    }

    pub async fn chart(&self, name: &str, version: Option<&str>) -> Result<Vec<u8>> {
        let entry = self.find(name, version).await?;
        let location = entry.urls.iter().flatten().next();
        let url = self.resolve(location.with_context(|| format!("the index gives no URL for chart {name}"))?)?;
        if let Some(reference) = url.as_str().strip_prefix("oci://") {
            return super::from_registry(reference, entry.version.as_deref()).await;
        }
        let archive = self.get(&url, MAX_ARCHIVE_SIZE).await?;
        if let Some(promised) = entry.digest.filter(|digest| !digest.is_empty()) {
            let (promised, actual) = (promised.trim_start_matches("sha256:"), package::digest(&archive));
            ensure!(
                actual.eq_ignore_ascii_case(&format!("sha256:{promised}")),
                "{} has the digest {actual}, but the index says sha256:{promised}",
                shown(&url)
            );
        }
        Ok(archive)
    }

    async fn find(&self, name: &str, version: Option<&str>) -> Result<Entry> {
        let url = self.resolve("index.yaml")?;
        let text = self.get(&url, MAX_INDEX_SIZE).await?;
        // Public indexes have more nodes than goyaml allows a chart's files. This parser keeps only the three fields.
        let options = serde_saphyr::options! { budget: None, with_snippet: false };
        let mut index: Index = serde_saphyr::from_slice_with_options(&text, options)
            .with_context(|| format!("{} is not the index of a chart repository", shown(&url)))?;
        let entries = index.entries.remove(name).with_context(|| format!("{} has no chart {name}", shown(&url)))?;
        let mut entries = entries.into_iter().flatten().collect::<Vec<_>>();
        let versions: Vec<&str> = entries.iter().map(|entry| entry.version.as_deref().unwrap_or_default()).collect();
        let chosen = choose(&versions, version).with_context(|| format!("chart {name} in {}", shown(&url)))?;
        let position = versions.iter().take_while(|&&version| version != chosen).count();
        Ok(entries.swap_remove(position))
    }

    /// As in Helm, a relative location is below the repository's URL and keeps its query, which may be a signature.
    fn resolve(&self, location: &str) -> Result<Url> {
        if let Ok(absolute) = Url::parse(location) {
            return Ok(absolute);
        }
        let mut folder = self.url.clone();
        folder.set_path(&format!("{}/", self.url.path().trim_end_matches('/')));
        let mut url = folder.join(location).with_context(|| format!("{location:?} is not a URL"))?;
        if self.url.query().is_some() {
            url.set_query(self.url.query());
        }
        Ok(url)
    }

    async fn get(&self, url: &Url, limit: u64) -> Result<Vec<u8>> {
        let mut request = self.client.get(url.clone());
        if let Some((user, password)) = &self.login
            && (self.shares_login || url.origin() == self.url.origin())
        {
            request = request.basic_auth(user, Some(password));
        }
        let download = async {
            let response = request.send().await.map_err(reqwest::Error::without_url)?;
            ensure!(response.status().is_success(), "the server answered {}", response.status());
            within(limit, response.content_length().unwrap_or_default())?;
            read_at_most(limit, response.bytes_stream()).await
        };
        download.await.with_context(|| format!("cannot download {}", shown(url)))
    }
}

/// Without the parts that may be secret.
fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}
