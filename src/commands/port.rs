//! The port of `serve` or `worker`, with or without TLS.

use std::{io, net::SocketAddr, path::PathBuf, time::Duration};

use clap::Args;
use futures::{Stream, StreamExt};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::oneshot,
};
use tokio_rustls::TlsAcceptor;
use tonic::{
    service::Routes,
    transport::{Server, server::TcpIncoming},
};

use crate::{
    error::{Error, root_cause},
    tls,
};

/// Pings find the clients that have stopped answering, so that their streams end.
const PING_INTERVAL: Duration = Duration::from_secs(60);

/// The pause after a connection could not be accepted. The next try would fail at once too.
const ACCEPT_PAUSE: Duration = Duration::from_secs(1);

#[derive(Args)]
pub(super) struct Certificate {
    /// Speak only TLS, with the certificate and its chain in this PEM file
    #[arg(long, value_name = "PATH")]
    tls_cert: Option<PathBuf>,

    /// The PEM file with that certificate's private key
    #[arg(long, value_name = "PATH")]
    tls_key: Option<PathBuf>,
}

pub(super) struct Port {
    pub(super) url: String,
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
}

impl Port {
    pub(super) async fn bind(address: SocketAddr, files: &Certificate) -> Result<Self, Error> {
        // Not left to clap, which would not see what a variable or the file gives.
        let tls = match (&files.tls_cert, &files.tls_key) {
            (Some(cert), Some(key)) => Some(tls::acceptor(cert, key)?),
            (None, None) => None,
            _ => return Err(Error::Input("give both --tls-cert and --tls-key".into())),
        };
        // Each connection is an open file, and the usual soft limit is for programs that use `select`.
        let files = getrlimit(Resource::Nofile);
        if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files })
        {
            tracing::warn!(%error, limit = files.current, "cannot raise the limit on open files");
        }
        let unbound = |error| Error::Input(format!("cannot listen on {address}: {error}"));
        let listener = TcpListener::bind(address).await.map_err(unbound)?;
        if tls.is_none() && !address.ip().is_loopback() {
            tracing::warn!("without --tls-cert, what callers send can be read on the network");
        }
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().map_err(unbound)?);
        Ok(Self { url, listener, tls })
    }

    pub(super) fn has_tls(&self) -> bool {
        self.tls.is_some()
    }

    pub(super) async fn serve(
        self,
        routes: Routes,
        stop: oneshot::Receiver<()>,
    ) -> Result<(), Error> {
        // Nagle's algorithm would hold each small message for an acknowledgement, about 40 ms.
        let connections = accepted(TcpIncoming::from(self.listener).with_nodelay(Some(true)));
        let server = Server::builder()
            .accept_http1(true)
            .http2_keepalive_interval(Some(PING_INTERVAL))
            .add_routes(routes);
        let stop = async { _ = stop.await };
        let outcome = match self.tls {
            Some(tls) => {
                server.serve_with_incoming_shutdown(tls::accept(connections, tls), stop).await
            }
            None => server.serve_with_incoming_shutdown(connections, stop).await,
        };
        outcome.map_err(|error| {
            Error::Unreachable(format!("the server stopped: {}", root_cause(&error)))
        })
    }
}

/// Logs why a connection could not be accepted, unless its client has merely left.
fn accepted(connections: TcpIncoming) -> impl Stream<Item = io::Result<TcpStream>> {
    connections.then(|connection| async {
        if let Err(error) = &connection
            && error.kind() != io::ErrorKind::ConnectionAborted
        {
            let open_files = getrlimit(Resource::Nofile).current;
            tracing::error!(%error, limit_on_open_files = open_files, "cannot accept a connection");
            tokio::time::sleep(ACCEPT_PAUSE).await;
        }
        connection
    })
}
