//! An inventory as text.

use anyhow::{Result, bail};
use minijinja::context;

use super::templates::vars_to_template;
use super::{Inventory, Template, ini, stamp, summary};
use crate::report::Finding;

/// The two formats that Ansible reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// INI, which every Ansible version reads.
    Ini,
    /// YAML, which holds every value.
    Yaml,
}

impl Inventory<'_> {
    /// `preferred`, unless a value needs YAML.
    pub(crate) fn fitting_format(&self, preferred: Format) -> Format {
        if self.beyond_ini().is_some() { Format::Yaml } else { preferred }
    }

    pub(crate) fn render(self, format: Format, config_name: &str) -> Result<String> {
        let template = match (format, self.beyond_ini()) {
            (Format::Yaml, _) => Template::built_in(
                "inventory.yml",
                include_str!("../../templates/inventory.yml.j2"),
            ),
            (Format::Ini, None) => Template::built_in(
                "inventory.ini",
                include_str!("../../templates/inventory.ini.j2"),
            ),
            (Format::Ini, Some(name)) => {
                let message = format!(
                    "`{name}` holds a !vault or !unsafe value, which an INI inventory cannot carry safely"
                );
                bail!(Finding::error("needs-yaml", message).fix("use `--format yaml`"));
            }
        };
        Ok(stamp::stamped(&template.render(self.finish().context())?, config_name))
    }

    /// Renders the user's template, which also sees the host model.
    pub(crate) fn render_with(self, template: &Template) -> Result<String> {
        let model = summary::model(self.cluster);
        template.render(context! { ..self.finish().context(), ..model })
    }

    /// The name of a variable that INI cannot hold, if there is one.
    fn beyond_ini(&self) -> Option<&str> {
        let levels = [&self.vars]
            .into_iter()
            .chain(self.cluster.config().roles.values())
            .chain(&self.host_vars);
        levels
            .flat_map(|vars| vars.iter())
            .find(|(_, value)| ini::cannot_hold(value))
            .map(|(name, _)| name)
    }

    fn context(mut self) -> minijinja::Value {
        let groups = self.groups.iter().map(|(name, group)| {
            // A host's variables are written where it first appears.
            let hosts = group.hosts.iter().map(|host| {
                let vars = std::mem::take(&mut self.host_vars[host.index]);
                context! { name => self.cluster.name_of(host), vars => vars_to_template(&vars) }
            });
            let hosts: minijinja::Value = hosts.collect();
            context! { name => name.as_str(), hosts, vars => vars_to_template(&group.vars) }
        });
        let groups: minijinja::Value = groups.collect();
        context! { groups, parent => self.parent, vars => vars_to_template(&self.vars) }
    }
}
