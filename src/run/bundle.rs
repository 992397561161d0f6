//! A bundle of logs and state to send on. All of it passes through `Ui::scrub`.

use std::io;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::watch::Watch;
use crate::config::{Host, save};
use crate::observed::Live;
use crate::remote::{Target, quote};
use crate::report::Finding;
use crate::ui::interrupt;

const MOST_HOSTS: usize = 12;
const MOST_FILE_BYTES: usize = 128 << 10;
/// Whatever the hosts send.
const MOST_BYTES: usize = 24 << 20;

const LISTINGS: [(&str, &str); 4] = [
    ("nodes.txt", "get nodes -o wide"),
    ("pods.txt", "get pods --all-namespaces -o wide"),
    ("events.txt", "get events -n kube-system --sort-by .lastTimestamp"),
    ("readyz.txt", "get --raw '/readyz?verbose'"),
];

/// `report` is the diagnosis as JSON, and `findings` decide which hosts come first.
pub(crate) fn write(
    watch: &Watch,
    live: &Live,
    findings: &[Finding],
    report: String,
    path: &Path,
) -> Result<()> {
    let ui = &watch.app.ui;
    let _progress = ui.progress("Collecting the logs", None);
    let (mut texts, api) = (Vec::new(), watch.api());
    if let Ok(lead) = api.lead(live) {
        for (name, arguments) in LISTINGS {
            texts.push((format!("cluster/{name}"), api.show(lead, arguments, MOST_FILE_BYTES)));
        }
    }
    texts.extend(of_hosts(watch, live, findings));
    interrupt::check()?;

    // Scrubbing would break the JSON, whose messages have had theirs.
    let (mut files, mut room) = (vec![("diagnosis.json".to_owned(), report)], MOST_BYTES);
    for (name, text) in texts {
        if let Some(left) = room.checked_sub(text.len()) {
            room = left;
            files.push((name, ui.scrub(whole_lines(&text))));
        }
    }
    save::stream_private(path, |out| pack(&files, out))
}

fn of_hosts(watch: &Watch, live: &Live, findings: &[Finding]) -> Vec<(String, String)> {
    let (roster, anatomy) = (watch.roster(live), watch.variant.profile().anatomy);
    let mut hosts: Vec<&Host> =
        watch.cluster.managed_hosts().filter(|host| roster.is_ours(host)).collect();
    let is_named = |host: &Host| {
        findings.iter().any(|own| own.hosts.iter().any(|name| name == host.connect_to()))
    };
    hosts.sort_by_cached_key(|host| (!host.is_master(), !is_named(host)));
    hosts.truncate(MOST_HOSTS);

    let (remote, cluster) = (watch.remote, watch.cluster);
    let collect = |host: &&Host| {
        let script = format!(
            "most={MOST_FILE_BYTES} units={} static_pods={}\n{}",
            quote(&(anatomy.units)(cluster, host).join(" ")),
            quote(&anatomy.static_pods.join(" ")),
            include_str!("bundle.sh")
        );
        let place =
            |name: &str| format!("hosts/{}/{}", file_name(host.connect_to()), file_name(name));
        match remote.parcels(&Target::of(cluster, host), &script, Duration::from_secs(120)) {
            Ok(parcels) => parcels.of_kind("log").map(|(name, text)| (place(name), text)).collect(),
            Err(why) => vec![(place("failure.txt"), why)],
        }
    };
    remote.in_parallel(&hosts, collect).concat()
}

/// What was cut at its start may begin inside a secret, where nothing shows it to be one.
fn whole_lines(text: &str) -> &str {
    if text.len() < MOST_FILE_BYTES {
        text
    } else {
        text.split_once('\n').map_or("", |(_, rest)| rest)
    }
}

fn file_name(name: &str) -> String {
    name.trim_start_matches('.')
        .replace(|c: char| !c.is_ascii_alphanumeric() && !".-".contains(c), "_")
}

fn pack(files: &[(String, String)], out: &mut dyn io::Write) -> io::Result<()> {
    let mut builder = tar::Builder::new(GzEncoder::new(out, Compression::fast()));
    let now = jiff::Timestamp::now().as_second().try_into().unwrap_or(0);
    for (name, text) in files {
        let mut header = crate::archive::private_header(text.len() as u64, now);
        builder.append_data(&mut header, format!("diagnosis/{name}"), text.as_bytes())?;
    }
    builder.into_inner()?.finish().map(drop)
}
