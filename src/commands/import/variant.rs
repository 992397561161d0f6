//! Which variant an inventory is for.

use anyhow::{Result, bail, ensure};

use crate::app::App;
use crate::config::Role;
use crate::import::{Draft, GroupChoice, Importer, TwoListings};
use crate::report::{Finding, Source, list};
use crate::variants::Variant;

const NAME_THE_GROUPS: &str =
    "say which group is which, as in `--group heads=master --group rest=node`";

pub(super) fn choose<'a>(
    app: &'a App,
    named: Option<&str>,
    reading: &TwoListings,
    choices: &[GroupChoice],
    name: &str,
) -> Result<(&'a dyn Variant, &'a dyn Importer)> {
    let importers =
        || app.variants.all().filter_map(|variant| Some((variant, variant.importer()?)));
    let names = |variants: &[(&dyn Variant, &dyn Importer)]| {
        list(variants.iter().map(|(variant, _)| variant.profile().name))
    };
    let layout_of = |importer: &dyn Importer| importer.layout().fitted(&reading.written, choices);
    let has = |importer: &dyn Importer, role| {
        !reading.written.members_of_all(&layout_of(importer).groups_of(&role)).is_empty()
    };
    if let Some(named) = named {
        let variant = app.variants.find(named).map_err(|finding| *finding)?;
        let Some(importer) = variant.importer() else {
            let fix = format!("import reads those of {}", names(&importers().collect::<Vec<_>>()));
            bail!(
                Finding::error(
                    "unsupported",
                    format!("the variant {named} has no inventories to import")
                )
                .fix(fix)
            );
        };
        let message = || {
            format!(
                "{name} has no control plane: {named} looks for it in {}",
                list(layout_of(importer).groups_of(&Role::Master))
            )
        };
        ensure!(
            has(importer, Role::Master),
            Finding::error("no-master", message()).fix(NAME_THE_GROUPS)
        );
        return Ok((variant, importer));
    }
    let draft_of =
        |importer: &dyn Importer| Draft::new(reading, layout_of(importer), Default::default(), "");
    let recognizes = |importer: &dyn Importer| importer.recognizes(&draft_of(importer));
    let (mut fitting, others): (Vec<_>, Vec<_>) = importers()
        .partition(|(_, importer)| has(*importer, Role::Master) && recognizes(*importer));
    if fitting.len() > 1 {
        let is_last_resort = |importer: &dyn Importer| importer.layout().is_last_resort;
        // Playbooks that would find none of the workers are not this inventory's.
        let finds_workers = |importer: &dyn Importer| {
            let parent = importer.layout().parent;
            has(importer, Role::Node) || parent.is_some_and(|own| draft_of(importer).has_group(own))
        };
        let only_it_finds_workers = fitting
            .iter()
            .all(|(_, importer)| finds_workers(*importer) == is_last_resort(*importer));
        fitting.retain(|(_, importer)| is_last_resort(*importer) == only_it_finds_workers);
    }
    let (message, fix) = match fitting.as_slice() {
        [(variant, importer)] => {
            if !(importer.layout().is_certain)(&draft_of(*importer)) {
                app.ui.findings(&[guess(*variant)], &Source::default());
            }
            return Ok((*variant, *importer));
        }
        [] => {
            let fix = format!("{NAME_THE_GROUPS}; or pass --variant: {}", names(&others));
            (format!("{name} does not look like a cluster's inventory"), fix)
        }
        several => (
            format!("{name} fits several variants: {}", names(several)),
            "choose one with --variant".into(),
        ),
    };
    bail!(Finding::error("unknown-variant", message).fix(fix))
}

fn guess(variant: &dyn Variant) -> Finding {
    let name = variant.profile().name;
    Finding::warning(
        "assumed-variant",
        format!("`{name}` is a guess, from the groups' names alone"),
    )
    .fix("if the inventory is another variant's, pass --variant")
}
