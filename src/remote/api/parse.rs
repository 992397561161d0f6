//! Reads what kubectl and etcd print.

use serde::Deserialize;

use crate::observed::{Answer, Member, host_in};
use crate::report::excerpt;

/// The lines of a listing that have all their fields.
pub(super) fn rows<const FIELDS: usize>(listing: &str) -> impl Iterator<Item = [&str; FIELDS]> {
    listing.lines().filter_map(|line| line.splitn(FIELDS, '\t').collect::<Vec<_>>().try_into().ok())
}

/// Seconds since 1970, from `notAfter=Jan  2 03:04:05 2027 GMT`.
pub(in crate::remote) fn certificate_end(line: &str) -> Option<i64> {
    let end = jiff::civil::DateTime::strptime("notAfter=%b %e %T %Y GMT", line).ok()?;
    Some(jiff::tz::Offset::UTC.to_timestamp(end).ok()?.as_second())
}

pub(super) fn taint_key(taint: &str) -> &str {
    taint.split(['=', ':']).next().unwrap_or(taint)
}

pub(super) fn members(json: &str) -> Answer<Vec<Member>> {
    #[derive(Deserialize)]
    struct Listed {
        id: u64,
        #[serde(default)]
        name: String,
        #[serde(rename = "peerURLs")]
        peer_urls: Vec<String>,
        #[serde(default, rename = "isLearner")]
        is_learner: bool,
    }
    let listed: Vec<Listed> = serde_json::from_str(json).map_err(|_| complaint(json))?;
    let member = |listed: Listed| {
        let peer_url = listed.peer_urls.into_iter().next().unwrap_or_default();
        let name = if listed.name.is_empty() {
            host_in(&peer_url).unwrap_or_default().to_owned()
        } else {
            listed.name
        };
        Member { id: format!("{:x}", listed.id), name, peer_url, is_learner: listed.is_learner }
    };
    Ok(listed.into_iter().map(member).collect())
}

pub(super) fn etcd_health(json: &str) -> Answer<()> {
    let answer: serde_json::Value = serde_json::from_str(json).map_err(|_| complaint(json))?;
    if answer["health"] == "true" || answer["health"] == true {
        return Ok(());
    }
    let reason = answer["reason"].as_str().filter(|reason| !reason.is_empty());
    Err(excerpt(reason.unwrap_or("it reports itself unhealthy"), 200).into())
}

/// The gist of a failed command: the failing `/readyz` checks, or else the server's message.
pub(super) fn complaint(output: &str) -> String {
    let failing: Vec<&str> = output
        .split("[-]")
        .skip(1)
        .filter_map(|check| check.split([' ', '\\', '\n']).next())
        .collect();
    if !failing.is_empty() {
        return excerpt(&format!("failing checks: {}", failing.join(", ")), 400);
    }
    let lines = || output.lines().map(str::trim).filter(|line| !line.is_empty());
    let error = lines().find(|line| line.to_ascii_lowercase().starts_with("error"));
    excerpt(error.or(lines().next_back()).unwrap_or("it failed and printed nothing"), 400)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_certificate_ends_on_a_day_of_one_or_two_digits() {
        assert_eq!(certificate_end("notAfter=Jan  2 00:00:05 1970 GMT"), Some(86_405));
        assert_eq!(certificate_end("notAfter=Jan 11 00:00:00 1970 GMT"), Some(864_000));
    }

    #[test]
    fn a_starting_server_is_explained_by_its_failing_checks() {
        let output = r#"Error from server (InternalError): an error on the server ("[+]ping ok\n[-]etcd failed: reason withheld\n[-]informer-sync failed\nreadyz check failed")"#;
        assert_eq!(complaint(output), "failing checks: etcd, informer-sync");
    }

    #[test]
    fn a_member_that_never_started_goes_by_its_address() {
        let listed =
            members(r#"[{"id":18446744073709551615,"peerURLs":["https://[2001:db8::1]:2380"],"isLearner":true}]"#)
                .unwrap();
        assert_eq!((listed[0].name.as_str(), listed[0].is_learner), ("2001:db8::1", true));
        assert_eq!(listed[0].id, "ffffffffffffffff");
    }
}
