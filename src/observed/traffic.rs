//! Real packets: which to send, and what became of them.

use std::net::{IpAddr, SocketAddr};

/// Where a node's packets start.
#[derive(Clone, Debug)]
pub(crate) struct Sender {
    /// The host's `connect_to`.
    pub host: String,
    /// The test pod to send from; without one, the host itself sends.
    pub pod: Option<TestPod>,
    /// They are tried in order, as far as the first that fails.
    pub hops: Vec<Hop>,
}

#[derive(Clone, Debug)]
pub(crate) struct TestPod {
    pub uid: String,
    pub address: IpAddr,
}

/// In each, `on` is the `connect_to` of the host at the other end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Hop {
    /// A TCP connection to another test pod.
    ToPod { on: String, address: IpAddr },
    /// An echo from a node's own address among its pods. One from its `outer` address shows that it
    /// gives echoes.
    ToNode { on: String, address: IpAddr, outer: IpAddr },
    /// A TCP connection to a DNS pod.
    ToDnsPod { on: String, address: IpAddr },
    /// An echo in packets as large as the route allows.
    FullSize { on: String, address: IpAddr },
    /// A TCP connection to the API's Service.
    ToService(SocketAddr),
    /// A look-up of the API's Service, through the pod's own resolv.conf.
    Resolve { expected: IpAddr },
    /// A look-up of an address, which needs no knowledge of the cluster's domain.
    Reverse { server: IpAddr, of: IpAddr },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Passage {
    Passed,
    /// Nothing came back.
    Lost,
    /// Something on the way said no.
    Rejected,
    /// Only packets of up to `largest` bytes pass.
    TooLarge {
        largest: u32,
        wanted: u32,
    },
    WrongAnswer,
    /// The other end gives no echoes, so this hop proves nothing.
    NoEchoes,
    CouldNotSend(String),
}

/// The addresses of the two Services that every cluster has.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ServiceAddresses {
    pub api: SocketAddr,
    pub dns: Option<IpAddr>,
}

impl Hop {
    pub fn peer(&self) -> Option<&str> {
        match self {
            Self::ToPod { on, .. }
            | Self::ToNode { on, .. }
            | Self::ToDnsPod { on, .. }
            | Self::FullSize { on, .. } => Some(on),
            Self::ToService(_) | Self::Resolve { .. } | Self::Reverse { .. } => None,
        }
    }
}
