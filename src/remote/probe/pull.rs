//! The agent's question about a registry, and its answer. `pull.py` is the other end.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::plain;
use crate::observed::{PullOutcome, PullQuestion};
use crate::variants::{Authority, Login};

/// It may hold a password, so it goes only to the agent's input. `None` if a file cannot be read.
pub(super) fn question(asked: &PullQuestion) -> Option<String> {
    let pull = &asked.pull;
    let handshake = pull.handshake.as_ref();
    let login = match handshake.map(|handshake| &handshake.login) {
        Some(Login::Known { username, password }) => Some([username, password]),
        Some(Login::Anonymous | Login::Unread) | None => None,
    };
    let fields = json!({
        "registry": pull.registry,
        "images": pull.images,
        "authorities": pull.authorities.iter().map(authority).collect::<Option<Vec<_>>>()?,
        "api": handshake.map(|handshake| &handshake.api),
        "login": login,
        "headers": handshake.map(|handshake| &handshake.headers),
        "skips_verification": handshake.map(|handshake| handshake.skips_verification),
        "is_left_to_host": handshake.map(|handshake| handshake.is_left_to_host),
        "is_thorough": asked.is_thorough,
        "environment": asked.environment,
    });
    let encoded = BASE64_STANDARD.encode(fields.to_string());
    let only_connects =
        !asked.is_thorough && asked.environment.is_empty() && pull.authorities.is_empty();
    match handshake
        .filter(|handshake| only_connects && !handshake.api.contains(char::is_whitespace))
    {
        Some(handshake) => Some(format!("reach_registry {} {encoded}", handshake.api)),
        None => Some(format!("pull {encoded}")),
    }
}

fn authority(authority: &Authority) -> Option<Value> {
    let bytes = authority.source.as_ref().map(std::fs::read).transpose().ok()?;
    let text = bytes.as_deref().map(String::from_utf8_lossy);
    Some(json!({"text": text, "path": authority.on_host}))
}

pub(super) fn outcome(answer: &str) -> Option<PullOutcome> {
    let (kind, details) = answer.split_once(' ').unwrap_or((answer, ""));
    Some(match kind {
        "ok" => PullOutcome::Passed,
        "untried" => PullOutcome::Untried,
        "no_ca" => PullOutcome::NoCa(plain(details)),
        "bad_ca" => PullOutcome::BadCa(plain(details)),
        "unknown_authority" => PullOutcome::UnknownAuthority,
        "refused" => PullOutcome::Refused,
        "wants_login" => PullOutcome::WantsLogin,
        "no_image" => PullOutcome::NoImage(plain(details)),
        "failed" => PullOutcome::Failed(plain(details)),
        _ => return None,
    })
}
