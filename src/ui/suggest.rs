//! Suggested commands. A message names one as `` `ooinstall apply` ``, and the user reads it with the
//! options that lead to the same config and hosts.

use super::Ui;

const OPENING: &str = "`ooinstall ";

impl Ui {
    /// `options` are words for a shell, each after a space.
    pub fn suggest_with(&mut self, options: String) {
        self.suggested_options = options;
    }

    /// Says which of our commands comes next.
    pub fn next_command(&self, command: &str) {
        self.next_line(&format!("ooinstall{} {command}", self.suggested_options));
    }

    /// Says what to type next. It stays on one line, so that it can be copied.
    pub fn next_line(&self, line: &str) {
        self.write_line(&self.clean(&format!("Next: {line}")));
    }

    pub fn with_options(&self, text: &str) -> String {
        let mut parts = text.split(OPENING);
        let mut whole = parts.next().unwrap_or_default().to_owned();
        for command in parts {
            let has_options = command.starts_with('-');
            let options = if has_options { "" } else { &self.suggested_options };
            whole += &format!("`ooinstall{options} {command}");
        }
        whole
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_suggested_command_gets_the_options_once() {
        let mut ui = Ui::new(false, false);
        ui.suggest_with(" -c a.yml".into());
        let once = ui.with_options("ooinstall stops: run `ooinstall apply`, or `ooinstall status`");
        assert_eq!(
            once,
            "ooinstall stops: run `ooinstall -c a.yml apply`, or `ooinstall -c a.yml status`"
        );
        assert_eq!(ui.with_options(&once), once);
    }
}
