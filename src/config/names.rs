//! What counts as a host name, an address, a login or a label. The file reader, the wizard and
//! `import` all ask here.

use std::net::{IpAddr, Ipv6Addr};

use super::range::{Pattern, is_range};
use crate::report::{Finding, excerpt};

pub(crate) type Checked<T> = Result<T, Box<Finding>>;

/// Refuses `text`, and says so if it looks like a template's unfilled blank.
pub(super) fn refuse<T>(id: &'static str, text: &str, why: &str, fix: &str) -> Checked<T> {
    let shown = excerpt(text, 80);
    Err(Box::new(if text.contains(['$', '<']) || text.contains("{{") || text.contains("%%") {
        Finding::error("placeholder", format!("`{shown}` looks like a placeholder, and {why}"))
            .fix("fill in the real value")
    } else {
        Finding::error(id, format!("`{shown}` {why}")).fix(fix)
    }))
}

/// Reads `connect_to`: a name, an address or a range, and the port if one follows.
pub(crate) fn destination(text: &str) -> Checked<(String, Option<u16>)> {
    let (name, port) = split_port(text);
    if name.contains('@') {
        return refuse(
            "bad-host-name",
            text,
            "holds a login",
            "give only the host here, and the login as `ansible_ssh_user`",
        );
    }
    if is_range(name) {
        let pattern = Pattern::parse(name)?;
        for name in pattern.names().take(1).chain(pattern.names().next_back()) {
            host_name(&name)?;
        }
    } else {
        host_name(name)?;
    }
    Ok((name.to_owned(), port))
}

fn split_port(text: &str) -> (&str, Option<u16>) {
    let bracketed = |text| {
        str::strip_prefix(text, '[')?
            .strip_suffix(']')
            .filter(|inner: &&str| inner.parse::<Ipv6Addr>().is_ok())
    };
    let with_port = text.rsplit_once(':').and_then(|(name, port)| {
        let has_own_colons = name
            .split('[')
            .any(|part| part.rsplit(']').next().is_some_and(|outside| outside.contains(':')));
        Some((bracketed(name).or((!has_own_colons).then_some(name))?, Some(port.parse().ok()?)))
    });
    with_port.unwrap_or((bracketed(text).unwrap_or(text), None))
}

/// A DNS name, an SSH alias or an address.
pub(crate) fn host_name(text: &str) -> Checked<String> {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && !label.starts_with('-')
            && !label.ends_with('-')
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    if text.contains(':')
        && text.bytes().all(|byte| byte.is_ascii_hexdigit() || b":.".contains(&byte))
        || text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
    {
        return address(text).map(|_| text.to_owned());
    }
    if text.len() <= 253 && text.strip_suffix('.').unwrap_or(text).split('.').all(is_label) {
        return Ok(text.to_owned());
    }
    refuse(
        "bad-host-name",
        text,
        "is not a host name or an IP address",
        "use letters, digits, `-` and `.`, as in node1.example.com",
    )
}

pub(crate) fn address(text: &str) -> Checked<IpAddr> {
    text.parse().or_else(|_| {
        refuse(
            "bad-ip",
            text,
            "is not an IP address",
            "write it as 192.0.2.10 or 2001:db8::10, with no prefix length or leading zeros",
        )
    })
}

/// Whether Kubernetes takes this as a node's name.
pub(crate) fn is_node_name(text: &str) -> bool {
    host_name(text).is_ok()
        && !text.ends_with('.')
        && !text.contains(|c: char| c.is_ascii_uppercase() || "_:".contains(c))
}

pub(crate) fn login(text: &str) -> Checked<String> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_.@\\-".contains(c);
    if !text.is_empty()
        && !text.starts_with('-')
        && !text.ends_with('.')
        && text.chars().all(is_allowed)
    {
        return Ok(text.to_owned());
    }
    refuse(
        "bad-login",
        text,
        "is not a login name",
        "name the user that SSH logs in as, such as root or deploy",
    )
}

/// An Ansible variable's name, or with `-` and `.` allowed, a group's.
pub(crate) fn is_identifier(text: &str, also: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || also.contains(c))
}

/// A node label, by Kubernetes's rules.
pub(crate) fn label(key: &str, value: &str) -> Checked<()> {
    let is_part = |part: &str| {
        let is_edge = |c: char| c.is_ascii_alphanumeric();
        part.len() <= 63
            && part.starts_with(is_edge)
            && part.ends_with(is_edge)
            && part.chars().all(|c| is_edge(c) || "-_.".contains(c))
    };
    let is_key = key
        .split_once('/')
        .map_or(is_part(key), |(prefix, name)| is_node_name(prefix) && is_part(name));
    let fix = "use up to 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end";
    match (is_key, value.is_empty() || is_part(value)) {
        (false, _) => refuse("bad-label", key, "is not a valid label name", fix),
        (_, false) => refuse("bad-label", value, "is not a valid label value", fix),
        _ => Ok(()),
    }
}

/// A host as it stands before `:port` in a URL.
pub(crate) fn in_url(host: &str) -> String {
    if host.contains(':') { format!("[{host}]") } else { host.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_split_off_only_where_ansible_would() {
        for (typed, name, port) in [
            ("a.example.com:2222", "a.example.com", Some(2222)),
            ("n[1:3]:22", "n[1:3]", Some(22)),
            ("n[1:3]", "n[1:3]", None),
            ("[2001:db8::1]:22", "2001:db8::1", Some(22)),
            ("[2001:db8::1]", "2001:db8::1", None),
            ("2001:db8::1:22", "2001:db8::1:22", None),
        ] {
            assert_eq!(destination(typed).unwrap(), (name.to_owned(), port));
        }
    }

    #[test]
    fn what_is_no_host_is_refused() {
        for typed in [
            "",
            "101",
            "999.999.999.999",
            "not a host!",
            "-oProxyCommand=x",
            "u@h",
            "a..b",
            "192.0.2.[250:260]",
            "a]",
        ] {
            assert!(destination(typed).is_err(), "{typed}");
        }
    }
}
