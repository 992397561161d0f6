//! The table in `docs/checks.md`. `UPDATE_DOCS=1 cargo test` rewrites it.

use std::collections::HashSet;

use super::{AREAS, CONTROL, DURING_A_RUN};
use crate::observed::FailureKind;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/checks.md");
const START: &str = "<!-- Generated from src/checks. -->\n";
const END: &str = "<!-- End of the generated part. -->\n";

fn rows() -> Vec<(&'static str, &'static str, String)> {
    let control = CONTROL.map(|(id, about)| ("Control machine", id, about.to_owned()));
    let ssh = FailureKind::ALL
        .map(FailureKind::describe)
        .map(|(id, what, _)| ("Access", id, format!("SSH works; found if {what}")));
    let own = AREAS.into_iter().flat_map(|(area, checks)| {
        checks.iter().map(move |one| (area, one.id, one.about.to_owned()))
    });
    let later = DURING_A_RUN.map(|(id, about)| ("During a run", id, about.to_owned()));
    control.into_iter().chain(ssh).chain(own).chain(later).collect()
}

#[test]
fn the_docs_list_every_check() {
    let rows: String =
        rows().iter().map(|(area, id, about)| format!("| {area} | `{id}` | {about} |\n")).collect();
    let page = std::fs::read_to_string(PAGE).unwrap();
    let (before, after) = (page.split_once(START).unwrap().0, page.split_once(END).unwrap().1);
    let wanted = format!(
        "{before}{START}\n| Area | Id | Checks that |\n|---|---|---|\n{rows}\n{END}{after}"
    );
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(PAGE, wanted).unwrap();
    }
    assert!(page == wanted, "docs/checks.md is out of date; run `UPDATE_DOCS=1 cargo test`");
}

#[test]
fn no_id_is_used_twice() {
    assert_eq!(rows().iter().map(|(_, id, _)| id).collect::<HashSet<_>>().len(), rows().len());
}
