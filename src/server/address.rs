//! Where to listen.

use std::fmt;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use tokio::net::TcpListener;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Listen {
    At(SocketAddr),
    /// IPv6 and IPv4, or IPv4 alone where there is no IPv6.
    Everywhere(u16),
}

impl Listen {
    pub async fn bind(self) -> io::Result<TcpListener> {
        match self {
            Self::At(address) => TcpListener::bind(address).await,
            Self::Everywhere(port) => {
                match TcpListener::bind((Ipv6Addr::UNSPECIFIED, port)).await {
                    Err(error) if error.kind() != ErrorKind::AddrInUse => {
                        TcpListener::bind((Ipv4Addr::UNSPECIFIED, port)).await
                    }
                    bound => bound,
                }
            }
        }
    }
}

impl fmt::Display for Listen {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::At(address) => address.fmt(formatter),
            Self::Everywhere(port) => write!(formatter, ":{port}"),
        }
    }
}
