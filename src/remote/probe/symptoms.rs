//! Asks a host what is wrong with it.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use jiff::Timestamp;

use crate::observed::{Ailing, Ailment, DiskRoom, Symptoms};
use crate::remote::api::certificate_end;
use crate::remote::{Remote, Target, quote};
use crate::variants::Parcels;

const DEADLINE: Duration = Duration::from_secs(60);

/// What to look at on one host.
pub(crate) struct Checkup<'a> {
    pub target: Target,
    pub units: Vec<&'a str>,
    pub static_pods: &'a [&'a str],
    /// As shell patterns.
    pub certificates: String,
    pub ports: Vec<SocketAddr>,
}

pub(crate) fn symptoms(remote: &Remote, checkup: &Checkup) -> Result<Symptoms, String> {
    let targets: Vec<String> = checkup.ports.iter().map(spelled).collect();
    let script = format!(
        "units={} static_pods={} certificates={} targets={}\n{}",
        quote(&checkup.units.join(" ")),
        quote(&checkup.static_pods.join(" ")),
        quote(&checkup.certificates),
        quote(&targets.join(" ")),
        include_str!("symptoms.sh")
    );
    let asked = Timestamp::now().as_second();
    let parcels = remote.parcels(&checkup.target, &script, DEADLINE)?;
    Ok(parse(&parcels, &checkup.ports, asked, Timestamp::now().as_second()))
}

/// As bash takes it, with no brackets.
fn spelled(port: &SocketAddr) -> String {
    format!("{}:{}", port.ip(), port.port())
}

/// `asked` and `answered` are by this machine's clock.
fn parse(parcels: &Parcels, tried: &[SocketAddr], asked: i64, answered: i64) -> Symptoms {
    let time = |name| parcels.text(name).trim().parse::<i64>().ok();
    let (began, ended) = (time("began").unwrap_or(asked), time("ended").unwrap_or(answered));
    // The time on the way is not known, so the host gets the benefit of the doubt.
    let (at_least, at_most) = (ended.saturating_sub(answered), began.saturating_sub(asked));
    let expired = |(path, text): (&str, String)| {
        let end = certificate_end(text.trim()).filter(|end| *end < began)?;
        Some((path.to_owned(), Timestamp::from_second(end).ok()?))
    };
    let (unreached, listening) = (parcels.text("unreached"), parcels.text("listening"));
    let is_unreached = |port: &SocketAddr| unreached.lines().any(|line| line == spelled(port));
    Symptoms {
        clock_ahead: at_least.max(0).saturating_add(at_most.min(0)),
        units: parcels.of_kind("unit").filter_map(ailing).collect(),
        static_pods: parcels.of_kind("pod").filter_map(ailing).collect(),
        disks: disks(&parcels.text("blocks"), &parcels.text("inodes")),
        expired: parcels.of_kind("certificate").filter_map(expired).collect(),
        listening: listening.lines().filter_map(outer_port).collect(),
        unreached: tried.iter().copied().filter(is_unreached).collect(),
    }
}

fn ailing((label, last_lines): (&str, String)) -> Option<Ailing> {
    let (name, state) = label.split_once(' ')?;
    let ailment = match state {
        "stopped" => Ailment::Stopped,
        "missing" => Ailment::Missing,
        _ => Ailment::Crashing,
    };
    Some(Ailing { name: name.to_owned(), ailment, last_lines: last_lines.trim().to_owned() })
}

fn disks(blocks: &str, inodes: &str) -> Vec<DiskRoom> {
    let (inodes, mut disks) = (df_rows(inodes), Vec::new());
    for (mount, (size_kib, free_kib)) in df_rows(blocks) {
        let free_inodes = inodes.get(mount).filter(|(all, _)| *all > 0).map(|(_, free)| *free);
        disks.push(DiskRoom { mount: mount.to_owned(), size_kib, free_kib, free_inodes });
    }
    disks
}

/// By mount point: how much there is, and how much is free.
fn df_rows(table: &str) -> BTreeMap<&str, (u64, u64)> {
    let rows = table.lines().filter_map(|line| {
        let [_, all, _, free, _, mount] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        Some((mount, (all.parse().ok()?, free.parse().ok()?)))
    });
    rows.collect()
}

/// From the kernel's `ADDRESS:PORT`, in hexadecimal.
fn outer_port(socket: &str) -> Option<u16> {
    let (address, port) = socket.split_once(':')?;
    let is_loopback =
        address.ends_with("0100007F") || address == "00000000000000000000000001000000";
    if is_loopback { None } else { u16::from_str_radix(port, 16).ok() }
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};

    use super::*;

    fn parcels(all: &[(&str, &str)]) -> Parcels {
        let line = |(name, text): &(&str, &str)| {
            format!("parcel {} {name}\n", BASE64_STANDARD.encode(text))
        };
        Parcels::parse(&all.iter().map(line).collect::<String>())
    }

    #[test]
    fn a_slow_answer_is_no_skew() {
        let ahead = |began: &str, ended: &str| {
            parse(&parcels(&[("began", began), ("ended", ended)]), &[], 1000, 1060).clock_ahead
        };
        assert_eq!(
            [ahead("1040", "1045"), ahead("1300", "1360"), ahead("700", "760")],
            [0, 300, -300]
        );
    }

    #[test]
    fn ports_disks_and_certificates_are_read() {
        let tried = ["192.0.2.1:6443", "[2001:db8::1]:2380"].map(|port| port.parse().unwrap());
        let found = parse(
            &parcels(&[
                ("began", "1767322000"),
                (
                    "listening",
                    "0100007F:094B\n0B004D0A:094C\n00000000000000000000000000000000:192B\n",
                ),
                ("unreached", "2001:db8::1:2380\n"),
                (
                    "blocks",
                    "Filesystem 1024-blocks Used Available Capacity Mounted on\n/dev/a 100 99 1 99% /\n",
                ),
                ("inodes", "/dev/a 0 0 0 - /\n"),
                ("certificate /old.crt", "notAfter=Jan  1 00:00:00 2026 GMT\n"),
                ("certificate /new.crt", "notAfter=Jan  3 00:00:00 2026 GMT\n"),
            ]),
            &tried,
            0,
            0,
        );
        assert_eq!(Vec::from_iter(found.listening), [2380, 6443]);
        assert_eq!(Vec::from_iter(found.unreached), [tried[1]]);
        assert_eq!((found.disks[0].free_kib, found.disks[0].free_inodes), (1, None));
        assert_eq!(Vec::from_iter(found.expired.iter().map(|(path, _)| path)), ["/old.crt"]);
    }
}
