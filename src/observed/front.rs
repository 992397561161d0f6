//! What a host has of the ways to the API.

use std::collections::BTreeSet;
use std::net::IpAddr;

/// A node's own way to the masters.
#[derive(Clone, Debug, Default)]
pub(crate) struct LocalBalancer {
    /// The API is ready through it.
    pub serves: bool,
    /// Empty if it has not loaded its present config.
    pub backends: BTreeSet<String>,
}

/// A master's part in keeping the virtual address.
#[derive(Clone, Debug)]
pub(crate) struct VirtualIp {
    pub address: IpAddr,
    /// Those that it shares it with, itself too. Empty if it has not loaded its present config.
    pub masters: BTreeSet<String>,
    /// Its keepalived runs.
    pub is_kept: bool,
    /// The API is ready at the address, as seen from this master.
    pub serves: bool,
}

impl VirtualIp {
    pub(super) fn at(address: IpAddr) -> Self {
        Self { address, masters: BTreeSet::new(), is_kept: false, serves: false }
    }

    pub(super) fn set(&mut self, field: &str, value: &str) {
        match field {
            "virtual_ip_master" => self.masters.extend([value.to_owned()]),
            "virtual_ip_kept" => self.is_kept = value == "yes",
            "virtual_ip_serves" => self.serves = value == "yes",
            _ => {}
        }
    }
}
