//! `--group`: what the user says of an inventory's groups.

use anyhow::{Result, bail};

use crate::config::Role;
use crate::import::{GroupChoice, Layout, Listing};
use crate::report::{Finding, excerpt, list, suggest};
use crate::variants::Variant;

const BAD_GROUP: &str = "bad-group";

pub(super) fn choice(text: &str) -> Result<GroupChoice, String> {
    let (group, role) = text.rsplit_once('=').ok_or("write it as GROUP=ROLE, as in gpu=node")?;
    let typed = Role::named(role);
    let role = match typed.built_in_for().map_or(typed, Role::named) {
        Role::Custom(name) if name == "none" => None,
        Role::Custom(_) => return Err("the role is master, node, etcd, master_lb or none".into()),
        role => Some(role),
    };
    Ok(GroupChoice { group: group.to_owned(), role })
}

pub(super) fn require_known(choices: &[GroupChoice], listing: &Listing) -> Result<()> {
    if let Some(unknown) = choices.iter().find(|choice| !listing.has_group(&choice.group)) {
        let message = format!("the inventory has no group `{}`", excerpt(&unknown.group, 60));
        let fix = suggest(&unknown.group, &listing.group_names());
        bail!(Finding::error(BAD_GROUP, message).fix(fix));
    }
    Ok(())
}

pub(super) fn require_possible(
    choices: &[GroupChoice],
    variant: &dyn Variant,
    layout: &Layout,
) -> Result<()> {
    let name = variant.profile().name;
    for GroupChoice { group, role } in choices {
        match role {
            Some(role) if layout.groups_of(role).is_empty() => {
                let message = format!("{name} has no group for the role `{}`", role.name());
                let roles = list(layout.roles.iter().map(|(_, role)| role.name()));
                bail!(Finding::error(BAD_GROUP, message).fix(format!("choose from: {roles}")));
            }
            None if layout.stands_for_role(group) => {
                let message = format!("`{group}` is one of the groups of {name}");
                let fix = "to leave its hosts out, import a copy of the inventory without them";
                bail!(Finding::error(BAD_GROUP, message).fix(fix));
            }
            _ => {}
        }
    }
    Ok(())
}
