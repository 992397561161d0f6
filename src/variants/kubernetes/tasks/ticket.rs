//! The short-lived credentials with which hosts join.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde_json::json;

use super::TaskRun;
use crate::config::Host;
use crate::config::names::Checked;
use crate::report::Finding;
use crate::variants::kubernetes::render::documents;
use crate::variants::{ScriptName, TaskResult};

/// A token lasts 15 minutes, and a join may take several.
const SHELF_LIFE: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub(super) struct Ticket {
    /// A kubeconfig with the token.
    pub discovery: String,
    /// It opens the uploaded certificates. Workers have none.
    pub certificate_key: String,
}

pub(super) struct Tickets<'a> {
    work: &'a TaskRun<'a>,
    of_workers: Mutex<Option<(Instant, Ticket)>>,
    has_issued: AtomicBool,
}

impl<'a> Tickets<'a> {
    pub fn new(work: &'a TaskRun<'a>) -> Self {
        Self { work, of_workers: Mutex::default(), has_issued: AtomicBool::new(false) }
    }

    /// A master's ends the use of the one before it.
    pub fn for_host(&self, host: &Host) -> TaskResult<Ticket> {
        // Held for a master's too, since the lead runs one script at a time.
        let mut of_workers = self.of_workers.lock().unwrap_or_else(PoisonError::into_inner);
        if host.is_master() {
            return self.issue(random_key()?);
        }
        if let Some((issued, ticket)) = &*of_workers
            && issued.elapsed() < SHELF_LIFE
        {
            return Ok(ticket.clone());
        }
        let ticket = self.issue(String::new())?;
        *of_workers = Some((Instant::now(), ticket.clone()));
        Ok(ticket)
    }

    pub fn revoke(&self) -> TaskResult {
        if !self.has_issued.load(Ordering::Relaxed) {
            return Ok(());
        }
        let lead = self.work.lead();
        self.work.run(lead, &lead.script(ScriptName::RevokeTickets)).map(drop)
    }

    fn issue(&self, certificate_key: String) -> TaskResult<Ticket> {
        let lead = self.work.lead();
        let mut upload = Vec::new();
        if !certificate_key.is_empty() {
            let mut config = lead.identity()?;
            config["certificateKey"] = json!(certificate_key);
            upload.push(config);
        }
        let script = lead.script(ScriptName::IssueTicket).with("INIT_CONFIG", documents(&upload));
        self.has_issued.store(true, Ordering::Relaxed);
        let said = self.work.run(lead, &script)?;
        let (token, authority) = said.trim().split_once(' ').unwrap_or_default();
        let server = format!("https://{}", self.work.shared.endpoint()?);
        let discovery = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{
                "name": "kubernetes",
                "cluster": {"server": server, "certificate-authority-data": authority},
            }],
            "users": [{"name": "join", "user": {"token": token}}],
            "contexts": [{"name": "join", "context": {"cluster": "kubernetes", "user": "join"}}],
            "current-context": "join",
        });
        Ok(Ticket { discovery: discovery.to_string(), certificate_key })
    }
}

fn random_key() -> Checked<String> {
    let mut key = [0; 32];
    getrandom::fill(&mut key)
        .map_err(|why| Finding::error("task-failed", format!("no random numbers: {why}")))?;
    Ok(hex::encode(key))
}
