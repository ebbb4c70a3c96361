//! The sandbox's keys, tokens and kubeconfigs. All are new on each start, in a folder that only its owner can enter.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose};
use serde_json::json;

use super::{Access, Error};

/// The user of the garbage collector and its fellows.
pub const CONTROLLERS: &str = "sandbox-controllers";
pub const CONTROLLERS_KUBECONFIG: &str = "controllers.kubeconfig";

/// Writes the files that [`api_server_args`] names, and a kubeconfig each for the administrator and the controllers.
pub fn write(folder: &Path, port: u16) -> Result<Access, Error> {
    let save = |name: &str, text: &str| -> io::Result<()> {
        OpenOptions::new().write(true).create_new(true).mode(0o600).open(folder.join(name))?.write_all(text.as_bytes())
    };
    let new_key = || KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256);
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, "helm-operator sandbox");
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let authority = CertifiedIssuer::self_signed(params, new_key()?)?;
    let serving_key = new_key()?;
    let mut params = CertificateParams::new(["127.0.0.1".to_owned(), "localhost".to_owned()])?;
    params.use_authority_key_identifier_extension = true;
    save("ca.crt", &authority.pem())?;
    save("serving.crt", &params.signed_by(&serving_key, &authority)?.pem())?;
    save("serving.key", &serving_key.serialize_pem())?;

    let signing_key = new_key()?;
    save("accounts.key", &signing_key.serialize_pem())?;
    save("accounts.pub", &signing_key.public_key_pem())?;

    let server = format!("https://127.0.0.1:{port}");
    let kubeconfig = |token: &str| {
        let cluster = json!({"server": server, "certificate-authority-data": STANDARD.encode(authority.pem())});
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "sandbox", "user": {"token": token}}],
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "sandbox"}}],
            "current-context": "sandbox",
        });
        format!("{config:#}\n")
    };
    let [token, controllers_token] = rand::random::<[u128; 2]>().map(|bits| format!("{bits:032x}"));
    save(
        "tokens.csv",
        &format!(
            "{token},admin,admin,system:masters\n{controllers_token},{CONTROLLERS},{CONTROLLERS},system:masters\n"
        ),
    )?;
    save("kubeconfig", &kubeconfig(&token))?;
    save(CONTROLLERS_KUBECONFIG, &kubeconfig(&controllers_token))?;
    Ok(Access { kubeconfig: folder.join("kubeconfig"), certificate_authority: folder.join("ca.crt"), server, token })
}

/// With paths relative to the folder.
pub fn api_server_args() -> [String; 6] {
    [
        "--tls-cert-file=serving.crt",
        "--tls-private-key-file=serving.key",
        "--token-auth-file=tokens.csv",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--service-account-key-file=accounts.pub",
        "--service-account-signing-key-file=accounts.key",
    ]
    .map(String::from)
}
