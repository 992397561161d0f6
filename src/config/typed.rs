//! Hosts as people type them at a prompt or on the command line. A config has only one spelling.

use std::net::Ipv4Addr;

use super::names::{self, Checked};
use super::{Host, Role, settings};

/// Reads `[USER@]HOST[:PORT]`, where the host may be a range.
pub(crate) fn host(text: &str, roles: &[Role]) -> Checked<Host> {
    let (login, place) = match text.trim().rsplit_once('@') {
        Some((login, place)) => (Some(names::login(login)?), place),
        None => (None, text.trim()),
    };
    let (name, port) = names::destination(&with_ansibles_ranges(place))?;
    let mut host = Host::new(name, roles.iter().cloned());
    if let Some(login) = login {
        host.vars.set(settings::SSH_USER, login);
    }
    if let Some(port) = port {
        host.vars.set("ansible_port", i64::from(port));
    }
    Ok(host)
}

/// `web1-3` stays as it is, since it may well be a name.
fn with_ansibles_ranges(place: &str) -> String {
    if let Some(range) = range_of_addresses(place) {
        return range;
    }
    // As a shell and pdsh write them: `web{1..3}` and `web[1-3]`.
    let place = respelled(place, '{', "..", '}');
    respelled(&place, '[', "-", ']')
}

/// `192.0.2.11-13` or `192.0.2.11-192.0.2.13`, perhaps with a port.
fn range_of_addresses(place: &str) -> Option<String> {
    let (range, port) = place.split_at(place.find(':').unwrap_or(place.len()));
    let (first, last) = range.split_once('-')?;
    if first.parse::<Ipv4Addr>().is_err() || last.contains(char::is_alphabetic) {
        return None;
    }
    let (network, from) = first.split_at(first.rfind('.')? + 1);
    let to = last.strip_prefix(network).unwrap_or(last);
    Some(format!("{network}[{from}:{to}]{port}"))
}

fn respelled(text: &str, open: char, between: &str, close: char) -> String {
    let mut parts = text.split(open);
    let mut whole = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let range = part.split_once(close).and_then(|(inside, rest)| {
            let (first, last) = inside.split_once(between)?;
            Some(format!("[{first}:{last}]{rest}"))
        });
        whole += &range.unwrap_or_else(|| format!("{open}{part}"));
    }
    whole
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::config::{emit, range};

    #[test]
    fn the_usual_spellings_of_a_login_and_a_range_are_read() {
        for (typed, name, vars) in [
            ("192.0.2.11-13", "192.0.2.[11:13]", "{}"),
            ("192.0.2.11-192.0.2.13:2222", "192.0.2.[11:13]", "{ansible_port: 2222}"),
            ("web{01..12}.example.com", "web[01:12].example.com", "{}"),
            ("r[1-2]-n[a-c]", "r[1:2]-n[a:c]", "{}"),
            ("web1-3", "web1-3", "{}"),
            ("192.0.2.1-w.example.com", "192.0.2.1-w.example.com", "{}"),
            ("deploy@[2001:db8::1]", "2001:db8::1", "{ansible_ssh_user: deploy}"),
            ("me@example.com@web[1:3]", "web[1:3]", "{ansible_ssh_user: me@example.com}"),
        ] {
            let host = host(typed, &[]).unwrap();
            let shown = emit::inline(&host.vars.to_value()).replace('"', "");
            assert_eq!((host.connect_to(), shown.as_str()), (name, vars), "{typed}");
        }
    }

    #[test]
    fn a_range_of_addresses_that_is_none_is_never_taken_for_a_name() {
        for typed in
            ["192.0.2.13-11", "192.0.2.250-260", "192.0.2.9-198.51.100.3", "192.0.2.1-", "@a"]
        {
            assert!(host(typed, &[]).is_err(), "{typed}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(3_000))]

        #[test]
        fn whatever_is_accepted_stands_for_host_names(typed in r"(1\.2\.3\.)?([a1-3é@:-]|\.\.|\{|\}|\[|\]){0,9}") {
            for name in host(&typed, &[]).iter().flat_map(|host| range::expand(host.connect_to())) {
                prop_assert!(names::host_name(&name).is_ok(), "{name}");
            }
        }
    }
}
