//! Can the file systems under the product's folders do what it needs of them?

use super::{Check, FINE, Judgement, Site, Subject, error, problem};
use crate::observed::Mount;

pub(super) const CHECKS: &[Check] = &[
    Check::host("mount-options", "programs can be put in their folders, and run there", options),
    Check::host("overlay-storage", "the runtime's folder can hold containers' layers", layers),
];

/// They lack what overlayfs needs of its upper layer, as does every `fuse.NAME`.
const NO_UPPER_LAYER: [&str; 16] = [
    "9p", "aufs", "ceph", "cifs", "ecryptfs", "exfat", "fuse", "fuseblk", "gfs2", "msdos", "nfs",
    "nfs4", "ocfs2", "overlay", "smb3", "vfat",
];

fn options(_: &Site, subject: &Subject) -> Judgement {
    let mut findings = Vec::new();
    for folder in &subject.needs.program_folders {
        let Mount { point, options, .. } = subject.inspection.mounts.get(folder)?;
        for (option, opposite, verb) in [("noexec", "exec", "run from"), ("ro", "rw", "put in")] {
            if options.iter().any(|own| own == option) {
                findings.push(error(
                    format!("{point} is mounted `{option}`, and programs must be {verb} {folder}"),
                    format!(
                        "run `mount -o remount,{opposite} {point}`, and take `{option}` out of its line in /etc/fstab"
                    ),
                ));
            }
        }
    }
    Some(findings)
}

fn layers(_: &Site, subject: &Subject) -> Judgement {
    let Some(folder) = &subject.needs.layers_folder else { return FINE };
    let Mount { point, kind, .. } = subject.inspection.mounts.get(folder)?;
    let is_unfit = NO_UPPER_LAYER.contains(&kind.as_str()) || kind.starts_with("fuse.");
    let verdict = match kind.as_str() {
        _ if is_unfit => "cannot",
        "zfs" => "before ZFS 2.2 cannot",
        _ => return FINE,
    };
    Some(vec![problem(
        is_unfit,
        format!(
            "{point} is mounted as {kind}, which {verdict} hold the overlays' upper layers in {folder}"
        ),
        format!(
            "mount a local ext4 or XFS disk at {folder}, or give the runtime another `snapshotter`"
        ),
    )])
}
