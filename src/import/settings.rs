//! Variables that say what one of the config's own keys says.

use super::Draft;
use crate::config::{Value, Version, settings};
use crate::report::Finding;

impl Draft {
    /// Moves a variable to a known key, if all hosts agree on a value that the key takes.
    pub(crate) fn take_setting(&mut self, variable: &str, key: &str) {
        let Some((value, setting)) = self.agreed(variable).zip(settings::find(key)) else { return };
        let Ok(checked) = (setting.check)(&value) else { return };
        let present = self.settings.get(key).and_then(Value::as_str);
        if present.is_some_and(|present| present != checked) {
            let message =
                format!("`{variable}` and another variable give different values for `{key}`");
            let fix = "remove the one that the cluster does not use, and import again";
            return self.report_on(variable, Finding::error("would-change", message).fix(fix));
        }
        self.settings.set(key, checked);
        self.replace_by_key(variable, key);
    }

    /// Like [`Draft::take_version`], for a variable that the variant does not derive again.
    pub(crate) fn take_other_version(&mut self, variable: &str) {
        // A package's version has a revision too: 1.34.3-1.1
        let Some(found) = self.agreed(variable).as_deref().and_then(Version::parse) else { return };
        let present = self.version.as_deref().and_then(Version::parse);
        match present {
            Some(present) if found.covers(present) => {}
            Some(present) if !present.covers(found) => {
                let message = format!("`{variable}` is {found}, but the config gets {present}");
                let fix = "if the cluster runs another, pass --variant-version";
                return self
                    .report_on(variable, Finding::warning("changed-version", message).fix(fix));
            }
            _ => self.version = Some(found.to_string()),
        }
        self.replace_by_key(variable, "variant_version");
    }

    /// The plain value, if the hosts that have the variable have no other.
    fn agreed(&self, variable: &str) -> Option<String> {
        let first = self.var(variable)?;
        let mut values = self.hosts.iter().filter_map(|host| host.vars.get(variable));
        values.all(|own| own == first).then(|| first.as_str().map(str::to_owned))?
    }

    fn replace_by_key(&mut self, variable: &str, key: &str) {
        if variable == key {
            self.discard(variable, |_| true);
            return;
        }
        let reads_it = |value: &Value| {
            value.is_left_to_ansible()
                && matches!(value, Value::Text(text) if text.contains(variable))
        };
        let is_read =
            self.hosts.iter().any(|host| host.vars.iter().any(|(_, own)| own.any(&reads_it)));
        let message = if is_read {
            format!("`{variable}` gives `{key}`, and stays too, since Jinja reads it")
        } else {
            self.discard(variable, |_| true);
            format!("`{variable}` becomes `{key}`")
        };
        self.report(Finding::note("renamed-variable", message));
    }
}
