//! The config file: its model, and reading, validating, editing and saving it.
//!
//! A [`Config`] is the file as written. A [`Cluster`] is a config with its ranges expanded and its
//! variant's [`Rules`] applied.

mod cluster;
mod edit;
pub(crate) mod emit;
mod endpoint;
mod evaluation;
mod file;
mod host;
mod model;
pub(crate) mod names;
pub(crate) mod range;
mod read;
mod recipients;
mod rules;
pub(crate) mod save;
mod schema;
pub(crate) mod settings;
mod taint;
mod topology;
pub(crate) mod typed;
mod validate;
mod value;
mod version;
mod written;
pub(crate) mod yaml;

pub use cluster::Cluster;
pub(crate) use cluster::USER as USER_SPELLINGS;
pub(crate) use endpoint::{Endpoint, Front};
pub(crate) use evaluation::{Evaluation, UNEVALUATED};
pub(crate) use file::{ConfigFile, MAX_BYTES, Saved};
pub(crate) use host::{Fact, SideLink};
pub use host::{Host, Role};
pub(crate) use model::Config;
pub(crate) use read::{HOST_KEYS, OPTIONS, suspicious_value};
pub(crate) use recipients::{BACKUP_RECIPIENTS, misplaced_recipients};
pub use rules::Rules;
pub(crate) use schema::schema;
pub(crate) use taint::{NODE_TAINTS, Taint};
pub use topology::Topology;
pub(crate) use validate::{EVEN_ETCD, TWO_MASTERS, validate};
pub use value::{Value, Vars};
pub(crate) use version::Version;
pub(crate) use written::{Level, Written};

pub(crate) const MAX_HOSTS: usize = 50_000;
