//! The playbooks' place, and the Ansible that runs them.

use std::path::{Path, PathBuf};

/// The folders that a variant may use. Both paths are absolute.
#[derive(Debug)]
#[non_exhaustive]
pub struct Workspace<'a> {
    /// The user's checkout of the playbooks, from `-a`.
    pub checkout: Option<&'a Path>,
    /// A private folder for this cluster. It exists by the time that a playbook runs.
    pub state: &'a Path,
}

/// What a variant's playbooks need on the control machine. Start from [`Toolchain::new`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Toolchain {
    /// The folder that playbooks are named from. Its `ansible.cfg`, if any, applies.
    pub folder: PathBuf,
    /// Files that ooinstall writes below `folder` before a run, for playbooks that are embedded.
    pub files: Vec<(&'static Path, &'static [u8])>,
    /// The oldest Ansible version that will do, such as `2.15`.
    pub oldest_ansible: String,
    /// The first Ansible version that will not.
    pub ansible_below: Option<String>,
    /// Collections that the playbooks use.
    pub collections: &'static [&'static str],
    /// Python modules that they import on the control machine.
    pub python_modules: &'static [&'static str],
    /// Arguments for `pip install` that give a suitable Ansible in a virtual environment.
    pub pip: Vec<String>,
    /// The Python programs that can run that Ansible, best first.
    pub pythons: &'static [&'static str],
    /// Ansible's environment, where the user's own does not set it.
    pub env: Vec<(&'static str, String)>,
    /// A variable that holds the cluster's secret, and the file in which a master keeps it. Unless
    /// the user sets it, ooinstall passes that file's contents, or on a new cluster a random value.
    pub cluster_secret: Option<(&'static str, &'static str)>,
    /// The files and folders with keys that the playbooks write, from the inventory's folder.
    pub(crate) writes_keys_to: &'static [&'static str],
    /// The first Python on which the playbooks' own plugins fail.
    pub(crate) python_below: Option<(u32, u32)>,
}

impl Toolchain {
    /// Playbooks in `folder` that any current ansible-core runs.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            files: Vec::new(),
            oldest_ansible: "2.15".into(),
            ansible_below: None,
            collections: &[],
            python_modules: &[],
            pip: vec!["ansible-core>=2.15".into()],
            pythons: &[
                "python3",
                "python3.13",
                "python3.12",
                "python3.11",
                "python3.10",
                "python3.9",
            ],
            env: Vec::new(),
            cluster_secret: None,
            writes_keys_to: &[],
            python_below: None,
        }
    }
}
