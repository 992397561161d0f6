//! Drafts without a `format` named each answered question by its text. These are those texts, and
//! they stay as they are when a question is reworded.

use super::questions::identity;

const FIXED: [(&str, &str); 18] = [
    ("What do you want to install?", "variant"),
    ("Which kind of installation?", "variant-subtype"),
    ("Which user does SSH log in as?", "ssh-user"),
    ("Any more hosts?", "hosts"),
    ("Look at the hosts over SSH now?", "probe"),
    ("Which interface carries the cluster's traffic?", "interface"),
    ("Which hosts are the masters?", "master"),
    ("Which load balancer is in front of the masters?", "lb"),
    ("Which DNS name does the API have?", "cluster-name"),
    ("Which nodes run the router and the registry?", "infra"),
    ("Which host stores the registry's images?", "storage"),
    ("Run the services in containers, not from RPMs?", "containerized"),
    ("Which subdomain do application routes get?", "subdomain"),
    ("Which address range do pods get?", "pod-cidr"),
    ("Which address range do services get?", "service-cidr"),
    ("Which HTTP proxy do the hosts need?", "proxy-http"),
    ("Which proxy for HTTPS?", "proxy-https"),
    ("What is reached without the proxy?", "proxy-exclude"),
];
/// These go on with the question's subject and a question mark.
const OPENINGS: [(&str, &str); 2] =
    [("Which version of ", "variant-version"), ("Install HAProxy on ", "lb-preconfigured")];

pub(super) fn identity_of(text: &str) -> Option<String> {
    if let Some((_, name)) = FIXED.iter().find(|(fixed, _)| *fixed == text) {
        return Some(identity(name, None));
    }
    OPENINGS.iter().find_map(|(opening, name)| {
        let subject = text.strip_prefix(opening)?.strip_suffix('?')?;
        Some(identity(name, Some(subject)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prompts::questions::place_of;

    #[test]
    fn every_old_text_leads_to_a_question() {
        for (_, name) in FIXED.iter().chain(&OPENINGS) {
            assert!(place_of(name).is_some(), "{name}");
        }
    }
}
