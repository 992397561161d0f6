//! Which variant an inventory is for.

use anyhow::{Result, bail, ensure};

use crate::app::App;
use crate::config::Role;
use crate::import::{Draft, Importer, TwoListings};
use crate::report::{Finding, Source, list};
use crate::variants::Variant;

pub(super) fn choose<'a>(
    app: &'a App,
    named: Option<&str>,
    reading: &TwoListings,
    name: &str,
) -> Result<(&'a dyn Variant, &'a dyn Importer)> {
    let importers =
        || app.variants.all().filter_map(|variant| Some((variant, variant.importer()?)));
    let names = |variants: &[(&dyn Variant, &dyn Importer)]| {
        list(variants.iter().map(|(variant, _)| variant.profile().name))
    };
    let masters = |importer: &dyn Importer| importer.layout().groups_of(&Role::Master);
    let has_masters = |importer| !reading.written.members_of_all(&masters(importer)).is_empty();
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
                list(masters(importer))
            )
        };
        ensure!(has_masters(importer), Finding::error("no-master", message()));
        return Ok((variant, importer));
    }
    let draft_of =
        |importer: &dyn Importer| Draft::new(reading, importer.layout(), Default::default(), "");
    let recognizes = |importer: &dyn Importer| importer.recognizes(&draft_of(importer));
    let (mut fitting, others): (Vec<_>, Vec<_>) =
        importers().partition(|(_, importer)| has_masters(*importer) && recognizes(*importer));
    if fitting.len() > 1 {
        fitting.retain(|(_, importer)| !importer.layout().is_last_resort);
    }
    let (message, fix) = match fitting.as_slice() {
        [(variant, importer)] => {
            if !(importer.layout().is_certain)(&draft_of(*importer)) {
                app.ui.findings(&[guess(*variant)], &Source::default());
            }
            return Ok((*variant, *importer));
        }
        [] => {
            let groups: indexmap::IndexSet<_> = others
                .iter()
                .filter_map(|(_, importer)| masters(*importer).first().copied())
                .collect();
            let fix = format!(
                "its control-plane hosts must be in one of the groups {}; if they are, pass --variant: {}",
                list(groups),
                names(&others)
            );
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
