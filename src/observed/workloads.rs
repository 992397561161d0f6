//! The pods and volumes whose data a drain or a removal can cost.

use std::collections::BTreeMap;

/// One that has not finished, and that the API manages.
#[derive(Clone, Debug)]
pub(crate) struct PlacedPod {
    /// As `NAMESPACE/NAME`.
    pub name: String,
    pub node: String,
    /// The kind of the object that would start it again.
    pub controller: Option<String>,
    /// The names of its `emptyDir` volumes.
    pub empty_dirs: Vec<String>,
}

/// A bound PersistentVolume whose data is on a node's own disk.
#[derive(Clone, Debug)]
pub(crate) struct LocalVolume {
    pub name: String,
    /// As `NAMESPACE/NAME`.
    pub claim: String,
    /// On the node. A CSI driver keeps it to itself.
    pub path: Option<String>,
    /// Its node affinity: it is on each node that meets all the requirements of one term.
    pub terms: Vec<Vec<NodeRequirement>>,
}

#[derive(Clone, Debug)]
pub(crate) struct NodeRequirement {
    /// A label, or [`Self::NODE_NAME`].
    pub key: String,
    pub operator: String,
    pub values: Vec<String>,
}

impl NodeRequirement {
    pub const NODE_NAME: &str = "metadata.name";

    pub fn is_met_by(&self, node: &str, labels: &BTreeMap<String, String>) -> bool {
        let own = if self.key == Self::NODE_NAME {
            Some(node)
        } else {
            labels.get(&self.key).map(String::as_str)
        };
        let is_listed = self.values.iter().any(|value| Some(value.as_str()) == own);
        match self.operator.as_str() {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "DoesNotExist" => own.is_none(),
            // `Gt` and `Lt` too: a volume that may be there counts.
            _ => own.is_some(),
        }
    }
}
