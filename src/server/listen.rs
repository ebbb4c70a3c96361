//! HTTP and HTTPS listeners on addresses written as Go writes them.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use axum::Router;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use rustls::ServerConfig;

/// A client that connects and says nothing is dropped after this long.
const FIRST_REQUEST: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("expected HOST:PORT, :PORT, or 0 for off")]
    Parse,
    #[error("cannot serve {what} on {address}")]
    Bind { what: &'static str, address: Address, source: io::Error },
}

/// `HOST:PORT`, `:PORT` for every interface, or `0` for no listener.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Off,
    Everywhere(u16),
    Host(String, u16),
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text == "0" || text.is_empty() {
            return Ok(Self::Off);
        }
        let (host, port) = text.rsplit_once(':').ok_or(Error::Parse)?;
        let port = port.parse().map_err(|_| Error::Parse)?;
        Ok(if host.is_empty() { Self::Everywhere(port) } else { Self::Host(host.to_owned(), port) })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Off => f.write_str("0"),
            Self::Everywhere(port) => write!(f, ":{port}"),
            Self::Host(host, port) => write!(f, "{host}:{port}"),
        }
    }
}

impl Address {
    fn bind(&self) -> Option<io::Result<TcpListener>> {
        match self {
            Self::Off => None,
            // The first takes both families; the second is for nodes without IPv6.
            Self::Everywhere(port) => Some(TcpListener::bind(
                &[SocketAddr::from((Ipv6Addr::UNSPECIFIED, *port)), SocketAddr::from((Ipv4Addr::UNSPECIFIED, *port))][..],
            )),
            Self::Host(..) => Some(TcpListener::bind(self.to_string())),
        }
    }
}

/// Binds `address` now, and serves `routes` there for as long as the runtime lives: over HTTPS if `tls` is given.
pub fn serve(what: &'static str, address: &Address, routes: Router, tls: Option<ServerConfig>) -> Result<(), Error> {
    let Some(listener) = address.bind() else { return Ok(()) };
    listener.and_then(|listener| spawn(what, listener, routes, tls)).map_err(|source| Error::Bind {
        what,
        address: address.clone(),
        source,
    })
}

fn spawn(what: &'static str, listener: TcpListener, routes: Router, tls: Option<ServerConfig>) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;
    tracing::info!(server = what, %address, secure = tls.is_some(), "Listening");
    let mut server = axum_server::from_tcp(listener)?.first_request_timeout(FIRST_REQUEST);
    // Left to itself the server would also speak HTTP/2 to a client that never negotiated it.
    if !tls.as_ref().is_some_and(super::tls::offers_http2) {
        server = server.http1_only();
    }
    let service = routes.into_make_service();
    tokio::spawn(async move {
        let ended = match tls {
            Some(tls) => {
                server.acceptor(RustlsAcceptor::new(RustlsConfig::from_config(Arc::new(tls)))).serve(service).await
            }
            None => server.serve(service).await,
        };
        if let Err(error) = ended {
            tracing::error!(server = what, %error, "Stopped listening");
        }
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_read_as_in_go() {
        assert_eq!("0".parse::<Address>().unwrap(), Address::Off);
        assert_eq!(":8080".parse::<Address>().unwrap(), Address::Everywhere(8080));
        assert_eq!("[::1]:80".parse::<Address>().unwrap(), Address::Host("[::1]".into(), 80));
        for bad in ["8080", "localhost", ":http2", ":65536"] {
            assert!(bad.parse::<Address>().is_err(), "{bad}");
        }
    }
}
