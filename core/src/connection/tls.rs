//! TLS on rustls. Certificates are always verified.

use std::io;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use tokio_rustls::rustls::{ClientConfig, RootCertStore, crypto};

use crate::{Error, Result};

/// Paths of PEM files.
#[derive(Clone, Default, PartialEq)]
pub struct TlsFiles {
    /// Replaces the system's roots.
    pub ca: Option<PathBuf>,
    pub cert: Option<PathBuf>,
    /// Default: in the same file as `cert`.
    pub key: Option<PathBuf>,
}

fn unreadable(option: &str, path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("cannot use {path:?} as the TLS {option}: {cause}"))
}

fn certificates(option: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if found.is_empty() => Err(unreadable(option, path, "it holds no PEM certificate")),
        read => read.map_err(|cause| unreadable(option, path, cause)),
    }
}

impl TlsFiles {
    pub fn load(&self) -> Result<TlsConnector> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match &self.ca {
            Some(path) => certificates("ca", path)?,
            None => rustls_native_certs::load_native_certs().certs,
        });
        #[allow(
            deprecated,
            reason = "the other provider takes minutes to build, and each install is a build"
        )]
        let config = ClientConfig::builder_with_provider(crypto::ring::default_provider().into())
            .with_safe_default_protocol_versions()
            .map_err(|cause| Error::internal("set up TLS", cause))?
            .with_root_certificates(roots);
        let config = match (&self.cert, &self.key) {
            (None, None) => config.with_no_client_auth(),
            (None, Some(_)) => return Err(Error::invalid("a TLS key needs a cert")),
            (Some(cert), key) => {
                let (chain, path) = (certificates("cert", cert)?, key.as_ref().unwrap_or(cert));
                let key =
                    PrivateKeyDer::from_pem_file(path).map_err(|cause| unreadable("key", path, cause))?;
                config.with_client_auth_cert(chain, key).map_err(|cause| unreadable("key", path, cause))?
            }
        };
        Ok(Arc::new(config).into())
    }
}

pub async fn handshake(
    tls: &TlsConnector,
    host: &str,
    stream: TcpStream,
) -> io::Result<TlsStream<Unvectored>> {
    tls.connect(ServerName::try_from(host.to_owned()).map_err(io::Error::other)?, Unvectored(stream)).await
}

/// Hides vectored writes from rustls. Unlike plain ones they raise SIGPIPE, which would end a C program.
pub struct Unvectored(pub TcpStream);

impl AsyncRead for Unvectored {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Unvectored {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}
