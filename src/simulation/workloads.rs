//! The pods and volumes that a drain or a removal concerns, as kubectl lists them.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workloads {
    /// The name, node, controller and `emptyDir` volumes of each running pod in `shop`.
    pub pods: Vec<[String; 4]>,
    /// The name, phase, node affinity and path of each volume, whose claim in `shop` has its name.
    pub volumes: Vec<[String; 4]>,
    pub are_unreadable: bool,
}

impl Workloads {
    pub fn answer(&self, script: &str) -> Option<Result<String, String>> {
        let pod = |[name, node, controller, empty_dirs]: &[String; 4]| {
            format!("shop\t{name}\t{node}\tRunning\t\t\t{controller}\t{empty_dirs}\n")
        };
        let volume = |[name, phase, affinity, path]: &[String; 4]| {
            format!("{phase}\t{name}\tshop/{name}\t{affinity}\t{path}\n")
        };
        let listing = if script.contains("@.emptyDir") {
            self.pods.iter().map(pod).collect()
        } else if script.contains("get persistentvolumes") {
            self.volumes.iter().map(volume).collect()
        } else {
            return None;
        };
        Some(if self.are_unreadable {
            Err("Error from server (Timeout)".into())
        } else {
            Ok(listing)
        })
    }
}
