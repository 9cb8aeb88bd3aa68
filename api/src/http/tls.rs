//! The server's certificate and key.

use std::path::Path;
use std::sync::Arc;

use axum_server::tls_rustls::RustlsConfig;
use graven_values::{Code, Error, OrFail, Result};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{InconsistentKeys, ServerConfig};

const CERTIFICATE: &str = "--tls-cert takes a PEM file: the server's certificate, then any intermediates";
const KEY: &str = "--tls-key takes a PEM file with an RSA, ECDSA or Ed25519 key that has no passphrase";

#[derive(Clone)]
pub struct Tls(pub(super) RustlsConfig);

impl Tls {
    pub fn load(certificate: &Path, key: &Path) -> Result<Self> {
        let chain = CertificateDer::pem_file_iter(certificate)
            .and_then(Iterator::collect::<Result<Vec<_>, _>>)
            .and_then(|chain| if chain.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(chain) })
            .map_err(|cause| unreadable("certificate", certificate, cause).hint(CERTIFICATE))?;
        let secret = PrivateKeyDer::from_pem_file(key)
            .map_err(|cause| unreadable("private key", key, cause).hint(KEY))?;
        graven_app::install_tls();
        let provider = CryptoProvider::get_default().expect("one has just been installed").clone();
        let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let config = config.or_fail(Code::Internal, "cannot set up TLS")?;
        let config = config.with_no_client_auth().with_single_cert(chain, secret);
        let (certificate, key) = (certificate.display(), key.display());
        let mut config = config.map_err(|cause| match cause {
            rustls::Error::InconsistentKeys(InconsistentKeys::KeyMismatch) => {
                Error::invalid(format!("{key} is not the key of the first certificate in {certificate}"))
                    .hint(CERTIFICATE)
            }
            rustls::Error::InvalidCertificate(cause) => {
                Error::invalid(format!("cannot use the certificate in {certificate}: {cause}"))
                    .hint(CERTIFICATE)
            }
            cause => Error::invalid(format!("cannot use the key in {key}: {cause}")).hint(KEY),
        })?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Self(RustlsConfig::from_config(Arc::new(config))))
    }
}

/// The parser's own messages quote the file, which may be a secret.
fn unreadable(what: &str, file: &Path, cause: pem::Error) -> Error {
    let file = file.display();
    Error::invalid(match cause {
        pem::Error::Io(cause) => format!("cannot read {file}: {cause}"),
        pem::Error::NoItemsFound => format!("{file} holds no {what} that graven can read"),
        _ => format!("{file} is not valid PEM"),
    })
}
