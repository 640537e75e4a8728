//! Accepts connections and speaks HTTP/1.1 on them.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::net::TcpListener;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::connections::{Activity, Connections};
use super::lobby::{Arrival, Lobby, Turn};
use crate::timers::Timers;

const MAX_HTTPS_CONNECTIONS: usize = 1024;
const MAX_HTTPS_WAITING: usize = 4096;
/// As many again may wait.
const MAX_ADMIN_CONNECTIONS: usize = 128;
/// A flood must leave these for the kubelet's probes and for calls to the API server.
const SPARE_DESCRIPTORS: usize = 2 * MAX_ADMIN_CONNECTIONS + 128;
/// Also the limit on a request's headers.
const READ_BUFFER_BYTES: usize = 32 << 10;
const TLS_RECORD_BYTES: usize = 17 << 10;

/// Who is calling. Every request carries one as an extension.
#[derive(Debug, Clone, Copy)]
pub struct Peer {
    pub address: SocketAddr,
    pub has_certificate: bool,
    /// This is not the first request on its connection.
    pub is_pooled: bool,
    /// When its connection was accepted.
    pub connected: Instant,
}

pub struct Listener {
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
    lobby: Lobby,
    connections: Connections,
}

impl Listener {
    pub fn https(socket: TcpListener, tls: rustls::ServerConfig) -> Self {
        let descriptors = claim_descriptors(MAX_HTTPS_CONNECTIONS + MAX_HTTPS_WAITING);
        let open = MAX_HTTPS_CONNECTIONS.min(descriptors / 2);
        Self {
            socket,
            tls: Some(Arc::new(tls).into()),
            lobby: Lobby::new(descriptors - open),
            connections: Connections::new(open),
        }
    }

    pub fn plain(socket: TcpListener) -> Self {
        Self {
            socket,
            tls: None,
            lobby: Lobby::new(MAX_ADMIN_CONNECTIONS),
            connections: Connections::new(MAX_ADMIN_CONNECTIONS),
        }
    }

    pub async fn serve(mut self, routes: Router, timers: &Timers, stop: CancellationToken) {
        let mut sweep = tokio::time::interval(timers.request / 10);
        loop {
            tokio::select! {
                () = stop.cancelled() => break,
                _ = sweep.tick() => {
                    while self.lobby.close_one_older_than(timers.request) {}
                    self.connections.close_overdue(timers);
                }
                Some(()) = self.connections.one_closed() => {}
                (arrival, turn) = self.lobby.next() => {
                    let connection = AcceptedConnection {
                        activity: Activity::new(arrival.accepted),
                        routes: routes.clone(),
                        stop: stop.child_token(),
                    };
                    let activity = connection.activity.clone();
                    self.connections.spawn(activity, connection.serve(arrival, turn, self.tls.clone()));
                }
                accepted = self.socket.accept() => match accepted {
                    Ok((stream, address)) => self.lobby.enter(stream, address),
                    Err(error) => self.make_room(&error).await,
                },
            }
        }
        drop((self.socket, self.lobby));
        let all_closed = async { while self.connections.one_closed().await.is_some() {} };
        if timeout(timers.request, all_closed).await.is_err() {
            tracing::warn!("closing connections whose requests did not end in time");
        }
    }

    /// `accept` fails for lack of file descriptors or memory, and a closed connection gives back both.
    async fn make_room(&mut self, error: &std::io::Error) {
        const PAUSE: Duration = Duration::from_millis(20);
        // Linux fails an accept even with nobody waiting, so the caller just let in is spared.
        const SPARED: Duration = Duration::from_secs(1);
        tracing::debug!(%error, "cannot accept a connection");
        if error.kind() != std::io::ErrorKind::ConnectionAborted
            && !self.lobby.close_one_older_than(SPARED)
        {
            self.connections.give_up_one(SPARED);
            if timeout(PAUSE, self.connections.one_closed()).await == Ok(None) {
                tokio::time::sleep(PAUSE).await;
            }
        }
    }
}

/// Returns how many of the `wanted` can be had. Some container runtimes set a soft limit of 1,024.
fn claim_descriptors(wanted: usize) -> usize {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    let current = maximum;
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current, maximum }) {
        tracing::debug!(%error, "cannot raise the limit on open files");
    }
    let limit = getrlimit(Resource::Nofile).current;
    let limit = limit.and_then(|limit| usize::try_from(limit).ok());
    limit.map_or(wanted, |limit| {
        wanted.min(limit - SPARE_DESCRIPTORS.min(limit / 2))
    })
}

struct AcceptedConnection {
    activity: Arc<Activity>,
    routes: Router,
    stop: CancellationToken,
}

impl AcceptedConnection {
    async fn serve(self, arrival: Arrival, turn: Turn, tls: Option<TlsAcceptor>) {
        let (stream, address) = (arrival.stream, arrival.address);
        // It only fails on a socket that is closed already.
        let _ = stream.set_nodelay(true);
        let Some(tls) = tls else {
            drop(turn);
            return self.speak_http(stream, address, false).await;
        };
        // rustls reads 4 KiB at a time, which would be two system calls for a typical review.
        let stream = BufReader::with_capacity(TLS_RECORD_BYTES, stream);
        let handshake = self.stop.run_until_cancelled(tls.accept(stream)).await;
        drop(turn);
        match handshake {
            Some(Ok(stream)) => {
                let has_certificate = stream.get_ref().1.peer_certificates().is_some();
                self.speak_http(stream, address, has_certificate).await;
            }
            Some(Err(error)) => tracing::debug!(%address, %error, "TLS handshake failed"),
            None => {}
        }
    }

    async fn speak_http(
        self,
        stream: impl AsyncRead + AsyncWrite + Unpin + 'static,
        address: SocketAddr,
        has_certificate: bool,
    ) {
        let (routes, activity) = (TowerToHyperService::new(self.routes), &self.activity);
        let service = service_fn(|mut request: hyper::Request<hyper::body::Incoming>| {
            let is_pooled = activity.request_began();
            request.extensions_mut().insert(Peer {
                address,
                has_certificate,
                is_pooled,
                connected: activity.opened,
            });
            let response = routes.call(request);
            async move { response.await.inspect(|_| activity.request_ended()) }
        });
        let mut http = http1::Builder::new();
        http.max_buf_size(READ_BUFFER_BYTES)
            .header_read_timeout(None)
            .writev(false);
        let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
        let ended = tokio::select! {
            biased;
            ended = &mut connection => ended,
            () = self.stop.cancelled() => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        };
        if let Err(error) = ended {
            tracing::debug!(%address, %error, "connection ended");
        }
    }
}
