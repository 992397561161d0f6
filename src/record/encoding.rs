//! A record as bytes: JSON with a format number, in gzip, whose checksum shows damage.

use std::io::{Read, Write};

use anyhow::{Result, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use super::Record;

/// Raise it for any change that an older ooinstall would misread, or whose loss would do harm when
/// it saves the record again. The history, the config in effect and the first snapshots are not
/// such: each starts afresh from what that release saves.
const FORMAT: u64 = 1;
/// The API takes a Secret of 1 MiB.
const MAX_BYTES: usize = 1_000_000;
const MAX_UNPACKED_BYTES: u64 = 128 << 20;

#[derive(Serialize)]
struct Envelope<'a> {
    format: u64,
    written_by: &'a str,
    record: &'a Record,
}

/// What every format has.
#[derive(Deserialize)]
struct Header {
    format: u64,
    #[serde(default)]
    written_by: String,
}

#[derive(Deserialize)]
struct Body {
    record: Record,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Unreadable {
    Damaged(String),
    /// With the version of the ooinstall that wrote it.
    Newer(String),
}

/// What would not fit is left out: the config, and then the history of its hosts. The rest is what
/// keeps the cluster safe.
pub(crate) fn encode(record: &Record) -> Result<Vec<u8>> {
    let mut bytes = pack(record)?;
    if bytes.len() > MAX_BYTES {
        let mut smaller = Record { config: None, config_in_effect: None, ..record.clone() };
        bytes = pack(&smaller)?;
        if bytes.len() > MAX_BYTES {
            smaller.history.forget_hosts();
            bytes = pack(&smaller)?;
        }
    }
    ensure!(
        bytes.len() <= MAX_BYTES,
        "with {} hosts it is over the API's limit of 1 MiB",
        record.hosts.len()
    );
    Ok(bytes)
}

pub(crate) fn decode(bytes: &[u8]) -> Result<Record, Unreadable> {
    let damaged = |why: &dyn std::fmt::Display| Unreadable::Damaged(why.to_string());
    let mut json = Vec::new();
    GzDecoder::new(bytes)
        .take(MAX_UNPACKED_BYTES)
        .read_to_end(&mut json)
        .map_err(|why| damaged(&why))?;
    // The parser's own message may quote the config, with its secrets.
    let misread =
        |why: serde_json::Error| damaged(&format!("it is not a record, at byte {}", why.column()));
    let header: Header = serde_json::from_slice(&json).map_err(misread)?;
    if header.format > FORMAT {
        return Err(Unreadable::Newer(header.written_by));
    }
    Ok(serde_json::from_slice::<Body>(&json).map_err(misread)?.record)
}

fn pack(record: &Record) -> Result<Vec<u8>> {
    let envelope = Envelope { format: FORMAT, written_by: env!("CARGO_PKG_VERSION"), record };
    let mut packer = GzEncoder::new(Vec::new(), Compression::default());
    packer.write_all(&serde_json::to_vec(&envelope)?)?;
    Ok(packer.finish()?)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::config::ConfigFile;
    use crate::record::{Author, ConfigKey, Identity, outline};

    fn random_hex(bytes: usize) -> Result<String> {
        let mut random = vec![0; bytes];
        getrandom::fill(&mut random).unwrap();
        Ok(hex::encode(random))
    }

    /// Names, ids and labels are random, as in a cloud, so that little of them can be compressed.
    fn record_of(hosts: u32) -> Record {
        let (mut record, mut config) = (Record::default(), String::new());
        for number in 0..hosts {
            let (node, rack) = (format!("i-{}", random_hex(9).unwrap()), random_hex(4).unwrap());
            let (name, address) = (
                format!("{node}.eu-central-1.compute.example.com"),
                (0x0a00_0000 + number * 7).to_be_bytes().into(),
            );
            config += &format!(
                "    - {{connect_to: {name}, hostname: {node}, ip: {address}, roles: [node], node_labels: {{rack: {rack}}}}}\n"
            );
            record.owned_mut(&node).labels =
                ["rack".into(), "topology.kubernetes.io/zone".into()].into();
            let in_effect = [("version", "1.34.3"), ("network", "vxlan")]
                .map(|(key, value)| (key.into(), value.into()))
                .into();
            let machine_id = random_hex(16).ok();
            record.hosts.insert(
                name,
                Identity {
                    node: Some(node),
                    address: Some(address),
                    machine_id,
                    in_effect,
                    ..Identity::default()
                },
            );
        }
        Record { config: Some(config), ..record }
    }

    #[test]
    fn five_thousand_hosts_fit_with_their_config() {
        let mut record = record_of(5_000);
        let text = format!("deployment:\n  hosts:\n{}", record.config.as_ref().unwrap());
        let outline = outline(&ConfigFile::from_text("".as_ref(), text).config, &[]);
        record.history.note(record.history.differences(&outline), Author::default(), 1 << 40);
        assert_eq!(record.history.entries.len(), 10_000);
        assert!(decode(&encode(&record).unwrap()) == Ok(record));
    }

    #[test]
    fn a_record_that_release_e218abb_wrote_is_saved_again_whole() {
        let json = include_str!("../../tests/fixtures/released/e218abb/record.json");
        let mut packer = GzEncoder::new(Vec::new(), Compression::default());
        packer.write_all(json.as_bytes()).unwrap();
        let saved = serde_json::to_value(decode(&packer.finish().unwrap()).unwrap()).unwrap();
        let written: serde_json::Value = serde_json::from_str(json).unwrap();
        for (field, value) in written["record"].as_object().unwrap() {
            assert_eq!(&saved[field], value, "{field}");
        }
    }

    #[test]
    fn a_config_that_is_too_large_is_left_out_and_the_hosts_are_kept() {
        let record = Record { config: random_hex(MAX_BYTES).ok(), ..record_of(3) };
        assert!(decode(&encode(&record).unwrap()) == Ok(Record { config: None, ..record }));
    }

    #[test]
    fn a_history_that_is_too_large_goes_too_and_no_config_comes_back_for_it() {
        let large = || random_hex(MAX_BYTES).unwrap();
        let mut record = Record { config_in_effect: Some(large()), ..record_of(3) };
        record.history.note([(ConfigKey::host(&large()), Some(0))].into(), Author::default(), 1);
        let kept = decode(&encode(&record).unwrap()).unwrap();
        assert!(kept.applied_settings().is_none() && kept.history.entries.is_empty());
        assert_eq!(kept.hosts, record.hosts);
    }

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn damage_is_noticed_or_harmless(place: prop::sample::Index, flipped in 1..=255_u8, is_cut: bool) {
            let record = record_of(2);
            let mut bytes = encode(&record).unwrap();
            let at = place.index(bytes.len());
            if is_cut { bytes.truncate(at) } else { bytes[at] ^= flipped }
            match decode(&bytes) {
                Ok(read) => prop_assert_eq!(read, record),
                Err(why) => prop_assert!(matches!(why, Unreadable::Damaged(_))),
            }
        }
    }
}
