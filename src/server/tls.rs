//! Serving certificates: where they are found, and how a rotated one is picked up.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::{CertifiedKey, SingleCertAndKey};

const OLM_FOLDER: &str = "/apiserver.local.config/certificates";
const HTTP2: &[u8] = b"h2";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("found no certificate for the webhook; looked for {0}")]
    Find(String),
    #[error("cannot read {path}: {cause}")]
    Read { path: PathBuf, cause: pem::Error },
    #[error("cannot serve with {files}: {cause}")]
    Use { files: String, cause: rustls::Error },
    #[error("cannot make a self-signed certificate: {0}")]
    Generate(#[from] rcgen::Error),
    #[error("cannot set up TLS: {0}")]
    Configure(#[from] rustls::Error),
}

/// TLS for the webhook, with the certificate in `folder`, or else where controller-runtime or OLM would have it.
pub fn for_webhook(folder: Option<&Path>, http2: bool) -> Result<ServerConfig, Error> {
    let places = match folder {
        Some(folder) => vec![Files::new(folder, "tls"), Files::new(folder, "apiserver")],
        None => vec![Files::conventional("k8s-webhook-server"), Files::new(Path::new(OLM_FOLDER), "apiserver")],
    };
    match places.iter().find(|files| files.certificate.exists()) {
        Some(files) => configure(Reloading::open(files.clone())?, http2),
        None => Err(Error::Find(places.iter().map(Files::to_string).collect::<Vec<_>>().join(", then "))),
    }
}

/// TLS for metrics, with the certificate where controller-runtime would have it, or else a self-signed one.
pub fn for_metrics(http2: bool) -> Result<ServerConfig, Error> {
    let files = Files::conventional("k8s-metrics-server");
    if files.certificate.exists() {
        return configure(Reloading::open(files)?, http2);
    }
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned(), "127.0.0.1".to_owned()])?;
    let key = CertifiedKey::from_der(vec![made.cert.into()], made.signing_key.into(), &aws_lc_rs::default_provider())?;
    configure(SingleCertAndKey::from(key), http2)
}

pub(super) fn offers_http2(config: &ServerConfig) -> bool {
    config.alpn_protocols.iter().any(|protocol| protocol == HTTP2)
}

fn configure(certificate: impl ResolvesServerCert + 'static, http2: bool) -> Result<ServerConfig, Error> {
    let mut config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(certificate));
    config.alpn_protocols = http2.then(|| HTTP2.to_vec()).into_iter().chain([b"http/1.1".to_vec()]).collect();
    Ok(config)
}

#[derive(Clone, Debug)]
struct Files {
    certificate: PathBuf,
    key: PathBuf,
}

impl std::fmt::Display for Files {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} and {}", self.certificate.display(), self.key.display())
    }
}

impl Files {
    fn new(folder: &Path, stem: &str) -> Self {
        Self { certificate: folder.join(format!("{stem}.crt")), key: folder.join(format!("{stem}.key")) }
    }

    fn conventional(server: &str) -> Self {
        Self::new(&std::env::temp_dir().join(server).join("serving-certs"), "tls")
    }

    fn read_chain(&self) -> Result<Vec<CertificateDer<'static>>, Error> {
        let chain = CertificateDer::pem_file_iter(&self.certificate).and_then(Iterator::collect);
        chain.map_err(|cause| Error::Read { path: self.certificate.clone(), cause })
    }

    /// Fails if the key is not the certificate's, as it is for a moment when the files are replaced one by one.
    fn load(&self, chain: Vec<CertificateDer<'static>>) -> Result<Arc<CertifiedKey>, Error> {
        let key =
            PrivateKeyDer::from_pem_file(&self.key).map_err(|cause| Error::Read { path: self.key.clone(), cause })?;
        let pair = CertifiedKey::from_der(chain, key, &aws_lc_rs::default_provider());
        pair.map(Arc::new).map_err(|cause| Error::Use { files: self.to_string(), cause })
    }
}

/// Looks at the certificate file at each handshake. Clients keep their connections, so that is rare,
/// and an idle operator has nothing to poll.
#[derive(Debug)]
struct Reloading {
    files: Files,
    current: Mutex<Arc<CertifiedKey>>,
}

impl Reloading {
    fn open(files: Files) -> Result<Self, Error> {
        let current = Mutex::new(files.load(files.read_chain()?)?);
        Ok(Self { files, current })
    }

    fn refresh(&self, current: &mut Arc<CertifiedKey>) -> Result<(), Error> {
        let chain = self.files.read_chain()?;
        if chain != current.cert {
            *current = self.files.load(chain)?;
            tracing::info!(file = %self.files.certificate.display(), "Loaded a new certificate");
        }
        Ok(())
    }
}

impl ResolvesServerCert for Reloading {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        if let Err(error) = self.refresh(&mut current) {
            tracing::warn!(%error, "Keeping the last good certificate");
        }
        Some(current.clone())
    }
}
