use crate::config::{Cluster, Host};
use crate::variants::Requirements;

pub(super) fn of(_cluster: &Cluster, _host: &Host) -> Requirements {
    Requirements::default()
}
