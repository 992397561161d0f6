//! Does each host's system suit the release, and is it free of other clusters?

use super::{Check, FINE, Judgement, Site, Subject, error, problem, warning, when};
use crate::observed::{Program, System};
use crate::report::list;

pub(super) const CHECKS: &[Check] = &[
    Check::host("distribution", "the variant supports the distribution", distribution),
    Check::host("architecture", "the variant supports the processor", architecture),
    Check::host("systemd", "the host runs systemd", systemd),
    Check::host(
        "selinux",
        "SELinux does not enforce, where the variant cannot work with it",
        selinux,
    ),
    Check::host("resolver-loop", "pods can use the host's name servers", resolver),
    Check::host("wildcard-search", "no search domain of pods answers for every name", wildcards),
    Check::host("cgroup-version", "the version of cgroups suits the release", cgroup_version),
    Check::host(
        "cgroup-controllers",
        "the cgroup controllers that the kubelet uses are enabled",
        cgroup_controllers,
    ),
    Check::host("kernel-version", "the kernel is recent enough", kernel_version),
    Check::host(
        "kernel-modules",
        "the kernel has the modules that containers need",
        kernel_modules,
    ),
    Check::host("runtime", "a container runtime that is already there is recent enough", runtime),
    Check::host("leftovers", "nothing is left of another cluster", leftovers),
];

/// The names for which `is_there` says no; `None` if it cannot tell for one.
fn lacking(
    names: &[&'static str],
    is_there: impl Fn(&str) -> Option<bool>,
) -> Option<Vec<&'static str>> {
    let mut absent = Vec::new();
    for name in names {
        absent.extend((!is_there(name)?).then_some(*name));
    }
    Some(absent)
}

fn is_one_of(system: &System, wanted: &str) -> bool {
    let (id, major) =
        wanted.split_once(' ').map_or((wanted, None), |(id, major)| (id, Some(major)));
    let own_major = system.version.as_ref().and_then(|version| version.split('.').next());
    system.ids.iter().any(|own| own == id) && (major.is_none() || major == own_major)
}

fn distribution(_: &Site, subject: &Subject) -> Judgement {
    let Some(need) = subject.needs.distributions else { return FINE };
    let system = subject.facts.system.as_ref()?;
    if need.value.iter().any(|wanted| is_one_of(system, wanted)) {
        return FINE;
    }
    let programs = subject.needs.programs();
    let supported = list(need.value);
    let absent = lacking(&programs, |name| subject.inspection.programs.get(name).copied())?;
    when(programs.is_empty() || !absent.is_empty(), || {
        let otherwise = if absent.is_empty() {
            String::new()
        } else {
            format!("; or first install {}", list(absent))
        };
        need.missed(
            format!("this variant does not support {}", system.name),
            format!("use one of: {supported}{otherwise}"),
        )
    })
}

fn architecture(_: &Site, subject: &Subject) -> Judgement {
    let Some(need) = subject.needs.architectures else { return FINE };
    let own = subject.facts.architecture.as_deref()?;
    when(!need.value.contains(&own), || {
        need.missed(
            format!("this variant does not support {own}"),
            format!("use one of: {}", list(need.value)),
        )
    })
}

fn systemd(_: &Site, subject: &Subject) -> Judgement {
    when(subject.needs.systemd && !subject.inspection.has_systemd?, || {
        error(
            "the host does not run systemd",
            "use a machine or a system container that boots with systemd",
        )
    })
}

fn selinux(_: &Site, subject: &Subject) -> Judgement {
    when(subject.needs.refuses_selinux && subject.inspection.enforces_selinux?, || {
        error(
            "SELinux is enforcing, and this variant does not set it up",
            "run `setenforce 0`, and set `SELINUX=permissive` in /etc/selinux/config",
        )
    })
}

fn resolver(_: &Site, subject: &Subject) -> Judgement {
    when(subject.needs.needs_resolver && !subject.inspection.has_pod_resolver?, || {
        error(
            "the host has no name server but on loopback, so CoreDNS would loop back to itself",
            "put a server that pods can reach into /etc/resolv.conf, or into a file of its own that you name as \
             `kubelet_config: {resolvConf: FILE}`",
        )
    })
}

fn wildcards(_: &Site, subject: &Subject) -> Judgement {
    if subject.needs.resolv_conf.is_none() || subject.inspection.has_pod_resolver == Some(false) {
        return FINE;
    }
    let finding = |domain| {
        warning(
            format!(
                "any name under the search domain {domain} resolves, so pods would take example.org for \
                 example.org.{domain}"
            ),
            format!(
                "write a resolv.conf without {domain}, ship it with `kube_files`, and name it as \
                 `kubelet_config: {{resolvConf: FILE}}`"
            ),
        )
    };
    Some(subject.inspection.wildcard_domains.as_ref()?.iter().map(finding).collect())
}

fn cgroup_version(site: &Site, subject: &Subject) -> Judgement {
    let Some(need) = subject.needs.cgroup_version else { return FINE };
    let own = subject.inspection.cgroup_version?;
    when(own != need.value, || {
        need.missed(
            format!(
                "the host has cgroup v{own}, and {} is made for v{}",
                site.cluster.version(),
                need.value
            ),
            format!("boot with `systemd.unified_cgroup_hierarchy={}`", u8::from(need.value == 2)),
        )
    })
}

fn cgroup_controllers(_: &Site, subject: &Subject) -> Judgement {
    let enabled = subject.inspection.cgroup_controllers.as_ref();
    let absent = lacking(subject.needs.cgroup_controllers, |name| {
        Some(enabled?.iter().any(|own| own == name))
    })?;
    when(!absent.is_empty(), || {
        let fix = format!(
            "enable them on the kernel's command line, as in `cgroup_enable={}`, and reboot",
            absent[0]
        );
        error(format!("these cgroup controllers are off: {}", list(&absent)), fix)
    })
}

fn kernel_version(_: &Site, subject: &Subject) -> Judgement {
    let Some(need) = subject.needs.kernel else { return FINE };
    let mut numbers = subject
        .facts
        .kernel
        .as_ref()?
        .split(['.', '-', '+'])
        .map(|number| number.parse::<u32>().ok());
    let own = (numbers.next()??, numbers.next()??);
    when(own < need.value, || {
        let least = subject.needs.least_kernel.filter(|least| own < *least);
        let wanted = least.unwrap_or(need.value);
        let message =
            format!("the kernel is {}.{}, older than {}.{}", own.0, own.1, wanted.0, wanted.1);
        problem(
            need.is_enforced || least.is_some(),
            message,
            "upgrade the kernel or the distribution",
        )
    })
}

fn kernel_modules(_: &Site, subject: &Subject) -> Judgement {
    let absent = lacking(subject.needs.kernel_modules, |name| {
        subject.inspection.modules.get(name).copied()
    })?;
    when(!absent.is_empty(), || {
        let fix = "install the running kernel's modules, or reboot if it was upgraded; in a container, load them outside";
        error(format!("the kernel lacks {}", list(absent)), fix)
    })
}

fn runtime(site: &Site, subject: &Subject) -> Judgement {
    let Some(need) = subject.needs.runtime else { return FINE };
    if subject.needs.replaces_runtime
        || subject.needs.runtime_download.is_some() && site.owns_runtime(subject)
    {
        return FINE;
    }
    let Program::Version(major, minor) = subject.inspection.runtime? else { return FINE };
    let (name, oldest) = need.value;
    when((major, minor) < oldest, || {
        let message = format!("{name} is {major}.{minor}, older than {}.{}", oldest.0, oldest.1);
        let has_archives = subject.needs.runtime_download.is_some();
        let otherwise = if has_archives { "set `containerd_source: archive`" } else { "remove it" };
        need.missed(message, format!("upgrade it, or {otherwise} so that the install brings one"))
    })
}

fn leftovers(site: &Site, subject: &Subject) -> Judgement {
    if subject.is_ours {
        return FINE;
    }
    subject.facts.can_become_root.then_some(())?;
    let other = subject.facts.products.iter().find(|(_, product)| product.installed);
    if let Some((family, _)) = other {
        let message =
            format!("the host belongs to a {family} cluster, and this is {}", site.profile.name);
        return Some(vec![error(message, "uninstall that first, or use another host")]);
    }
    let mut found = Vec::new();
    for need in subject.needs.all_leftovers() {
        found.extend(subject.inspection.leftovers.get(need.value)?.then_some(need));
    }
    when(!found.is_empty(), || {
        problem(
            found.iter().any(|need| need.is_enforced),
            format!("another cluster may have left {}", list(found.iter().map(|need| need.value))),
            "if it is no longer wanted, uninstall it (`kubeadm reset`, for one) and remove what remains",
        )
    })
}
