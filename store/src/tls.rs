//! The one choice of cryptography for TLS.

use rustls::crypto::CryptoProvider;

pub(crate) fn provider() -> CryptoProvider {
    #[allow(deprecated, reason = "the other provider needs more than a C compiler to build")]
    rustls::crypto::ring::default_provider()
}

/// `reqwest` takes the process's provider, so this comes before any HTTP client is built.
pub fn install_tls() {
    // Fails only if a provider is installed already, which is as good.
    let _ = provider().install_default();
}
