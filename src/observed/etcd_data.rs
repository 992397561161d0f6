//! Which etcd cluster each master's data is of. There are two once hosts that a restore left out
//! are back: they have the same keys as the others, and only etcd's cluster id tells them apart.

use indexmap::IndexMap;

use super::{Facts, Survey};

/// What a master says of its etcd, whether or not that runs.
#[derive(Clone, Debug, Default)]
pub(crate) struct EtcdData {
    /// In hexadecimal, as etcdctl shows it.
    pub cluster: Option<String>,
    /// In seconds since 1970. Earlier releases did not note it.
    pub restored_at: Option<i64>,
    /// Its fence has stopped it, or the user says that it is dead.
    pub is_left_out: bool,
    pub lacks_fence: bool,
    /// In bytes, if its manifest names one.
    pub quota: Option<u64>,
}

/// The masters whose data is of one etcd cluster.
#[derive(Debug, Default)]
pub(crate) struct Side<'a> {
    pub cluster: &'a str,
    /// By `connect_to`.
    pub hosts: Vec<&'a str>,
    pub restored_at: Option<i64>,
    /// Not all of its hosts are known to be left out.
    is_contender: bool,
}

pub(crate) struct Sides<'a> {
    survey: &'a Survey,
    pub all: Vec<Side<'a>>,
}

impl EtcdData {
    pub fn set(&mut self, field: &str, value: &str) {
        match field {
            "etcd_log" => self.cluster = cluster_in_log(value).map(|id| format!("{id:x}")),
            "etcd_restored" => self.restored_at = value.parse().ok().filter(|at| *at > 0),
            "etcd_left_out" => self.is_left_out = value == "yes",
            "etcd_lacks_fence" => self.lacks_fence = value == "yes",
            "etcd_quota" => self.quota = value.parse().ok().filter(|bytes| *bytes > 0),
            _ => {}
        }
    }
}

impl<'a> Sides<'a> {
    pub fn of(survey: &'a Survey) -> Self {
        let mut sides = IndexMap::<&str, Side>::new();
        for (host, facts) in survey {
            let Some(data) = facts.as_ref().ok().and_then(etcd_data) else { continue };
            let Some(cluster) = data.cluster.as_deref() else { continue };
            let side = sides.entry(cluster).or_insert(Side { cluster, ..Side::default() });
            side.hosts.push(host);
            side.restored_at = side.restored_at.max(data.restored_at);
            side.is_contender |= !data.is_left_out;
        }
        Self { survey, all: sides.into_values().collect() }
    }

    /// The one that was restored last. `None` if there is no telling.
    pub fn current(&self) -> Option<&Side<'a>> {
        let contenders = || self.all.iter().filter(|side| side.is_contender);
        let latest = contenders().map(|side| side.restored_at).max()?;
        let mut restored_last = contenders().filter(|side| side.restored_at == latest);
        let first = restored_last.next()?;
        restored_last.next().is_none().then_some(first)
    }

    pub fn is_undecided(&self) -> bool {
        self.all.iter().any(|side| side.is_contender) && self.current().is_none()
    }

    /// Whether the cluster is known to have gone on without this master.
    pub fn is_left_out(&self, host: &str) -> bool {
        let Some(data) = self.data_of(host) else { return false };
        let is_other = |current: &Side| data.cluster.is_some() && !current.hosts.contains(&host);
        data.is_left_out || self.current().is_some_and(is_other)
    }

    /// Whether its answers may be another cluster's.
    pub fn is_suspect(&self, host: &str) -> bool {
        self.is_left_out(host) || self.is_undecided() && self.data_of(host).is_some()
    }

    fn data_of(&self, host: &str) -> Option<&'a EtcdData> {
        etcd_data(self.survey.get(host)?.as_ref().ok()?)
    }
}

/// Where nothing else tells which of two clusters counts, the user's `--dead` does.
pub(crate) fn decide_sides_by(dead: &[String], survey: &mut Survey) {
    if !Sides::of(survey).is_undecided() {
        return;
    }
    for host in dead {
        let Some(Ok(facts)) = survey.get_mut(host) else { continue };
        for data in facts.products.values_mut().filter_map(|product| product.etcd.as_mut()) {
            data.is_left_out = true;
        }
    }
}

fn etcd_data(facts: &Facts) -> Option<&EtcdData> {
    facts.products.values().find_map(|product| product.etcd.as_ref())
}

/// From the first bytes of any file of etcd's write-ahead log, in hexadecimal. Each record is a
/// length of eight bytes, a protobuf message and padding. The second holds, as its field 3, a
/// message of the member's id and the cluster's.
fn cluster_in_log(hexadecimal: &str) -> Option<u64> {
    let byte = |at| u8::from_str_radix(hexadecimal.get(at..at + 2)?, 16).ok();
    let bytes: Vec<u8> = (0..hexadecimal.len()).step_by(2).map(byte).collect::<Option<_>>()?;
    let first_length = usize::from(*bytes.first()?).next_multiple_of(8);
    let mut rest = bytes.get(8 + first_length + 8..)?;
    const METADATA: u64 = 1;
    let (type_tag, checksum_tag, data_tag) = (0x08, 0x10, 0x1a);
    let (member_tag, cluster_tag) = (0x08, 0x10);
    if number(&mut rest, type_tag)? != METADATA {
        return None;
    }
    for tag in [checksum_tag, data_tag, member_tag] {
        number(&mut rest, tag)?;
    }
    number(&mut rest, cluster_tag)
}

/// Takes this tag and the protobuf number that follows it.
fn number(rest: &mut &[u8], tag: u8) -> Option<u64> {
    let digits = rest.strip_prefix(&[tag])?;
    let length = digits.iter().take(10).position(|digit| digit & 0x80 == 0)? + 1;
    *rest = &digits[length..];
    Some(digits[..length].iter().rev().fold(0, |sum, digit| sum << 7 | u64::from(digit & 0x7f)))
}

/// What a member of this cluster would have at the start of its log.
#[cfg(test)]
pub(crate) fn log_of_cluster(mut id: u64) -> String {
    let mut text = "0400000000000084080410000000000020000000000000000801100a1a0d080110".to_owned();
    while id >= 0x80 {
        text += &format!("{:02x}", id & 0x7f | 0x80);
        id >>= 7;
    }
    text + &format!("{id:02x}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Of etcd 3.5.16, whose `endpoint status` gave the id.
    #[test]
    fn a_real_log_shows_its_cluster() {
        let log = "040000000000008408041000000000001f00000000000081080110e0dffed2091a15\
                   08f6b6e3fbb8ccc0942510efcc9bd9c4edf0f9a701000e00000000000082";
        assert_eq!(cluster_in_log(log), Some(12_102_231_493_559_379_567));
    }

    proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn any_id_is_read_back_and_a_cut_log_gives_none(id: u64, cut in 1..60_usize) {
            let log = log_of_cluster(id);
            prop_assert_eq!(cluster_in_log(&format!("{log}ff00")), Some(id));
            prop_assert_eq!(cluster_in_log(&log[..log.len() - cut]), None);
        }

        #[test]
        fn no_text_makes_it_panic(text in "[0-9a-fé]{0,200}") {
            cluster_in_log(&text);
        }
    }
}
