//! What a host says about itself.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde::Serialize;

use super::Reach;

/// Each managed host's answer, by `connect_to`, in the config's order.
pub(crate) type Survey = indexmap::IndexMap<String, Reach<Facts>>;

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Facts {
    /// As `uname -n` gives it.
    pub hostname: Option<String>,
    pub fqdn: Option<String>,
    /// Its address on the interface of the default route.
    pub default_address: Option<IpAddr>,
    /// Without root, `products` is unknown rather than empty.
    pub can_become_root: bool,
    /// By `Profile::family`.
    pub products: BTreeMap<String, Product>,
}

/// What a variant's `Profile::detect` printed.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Product {
    pub installed: bool,
    pub version: Option<String>,
    pub cluster: Option<String>,
    pub pod_cidr: Option<String>,
    pub service_cidr: Option<String>,
    pub endpoint: Option<String>,
}

impl Facts {
    /// The product of that family, if it is installed.
    pub fn installed(&self, family: &str) -> Option<&Product> {
        self.products.get(family).filter(|product| product.installed)
    }
}

impl Product {
    pub fn set(&mut self, field: &str, value: &str) {
        let slot = match field {
            "installed" => return self.installed = value == "yes",
            "version" => &mut self.version,
            "cluster" => &mut self.cluster,
            "pod_cidr" => &mut self.pod_cidr,
            "service_cidr" => &mut self.service_cidr,
            "endpoint" => &mut self.endpoint,
            _ => return,
        };
        *slot = Some(value.trim().to_owned()).filter(|value| !value.is_empty());
    }
}
