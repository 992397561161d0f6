//! Which parts of a config only Ansible can work out, and what those depend on.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use indexmap::IndexSet;

use crate::app::variable_files::VariableFile;
use crate::config::{Cluster, Evaluation, Value, emit};
use crate::inventory::Inventory;
use crate::report::Secrecy;
use crate::variants::EngineVariables;

/// With these, Jinja can read what is in no file of ours.
const LOOKUPS: [&str; 3] = ["lookup", "query", "q"];
/// With these, it can read a variable without naming it.
const INDIRECTIONS: [&str; 3] = ["hostvars", "vars", "groups"];

#[derive(Default)]
pub(super) struct Needs {
    /// The engine's variables to ask for.
    pub variables: Vec<&'static str>,
    /// Those of them that may be set outside the config.
    pub set_outside: Vec<&'static str>,
    /// Those of them that may come out of a vault, a lookup or a variable with a secret's name.
    pub private: Vec<&'static str>,
    /// Of `!vault` values, and then of files.
    pub ciphers: Vec<String>,
    values_among_ciphers: usize,
    /// `--ansible-arg` may set any variable.
    pub has_args: bool,
    /// What their Jinja may read of the things that are found during a run.
    found_later: Vec<&'static str>,
}

/// Every value of every variable, in the config and beside it.
struct Definitions<'a> {
    by_name: HashMap<&'a str, Vec<&'a Value>>,
    /// There may be more, which only Ansible can see.
    is_partial: bool,
}

/// All that a variable's values are made from.
#[derive(Default)]
struct Sources<'a> {
    words: BTreeSet<&'a str>,
    has_vault: bool,
}

impl Needs {
    /// `shipped` are the files that the config names.
    pub fn of(
        cluster: &Cluster,
        engine: &EngineVariables,
        files: &[VariableFile],
        shipped: &[PathBuf],
        has_args: bool,
    ) -> Self {
        let written = cluster.written();
        let outside = || files.iter().flat_map(|file| file.variables.iter().flatten());
        let mut definitions = Definitions {
            by_name: HashMap::new(),
            is_partial: has_args || files.iter().any(|file| file.variables.is_none()),
        };
        let in_files = outside().map(|(name, value, _)| (name.as_str(), value));
        for (name, value) in written.iter().map(|own| (own.name, own.value)).chain(in_files) {
            definitions.by_name.entry(name).or_default().push(value);
        }

        let mut needs = Self { has_args, ..Self::default() };
        let mut ciphers = IndexSet::new();
        for name in engine.all() {
            let own =
                || written.iter().filter(|own| own.name == name).flat_map(|own| own.value.leaves());
            for leaf in own() {
                if let Value::Vault(cipher) = leaf {
                    ciphers.insert(cipher.clone());
                }
            }
            let may_be_outside = !engine.only_in_config.contains(&name)
                && (definitions.is_partial || outside().any(|(other, ..)| other == name));
            if may_be_outside {
                needs.set_outside.push(name);
            }
            // What cannot be seen from here must be asked, to refuse it.
            if may_be_outside || definitions.is_partial || own().any(Value::is_jinja) {
                needs.note(name, &definitions, engine);
            }
        }
        let (pooled, shared) = engine.pooled;
        if needs.variables.contains(&pooled) {
            needs.variables.push(shared);
        }
        needs.values_among_ciphers = ciphers.len();
        let contents = shipped.iter().filter_map(|path| std::fs::read(path).ok());
        let encrypted = contents.filter(|contents| Evaluation::is_vault_file(contents));
        ciphers.extend(encrypted.map(|cipher| String::from_utf8_lossy(&cipher).into_owned()));
        Self { ciphers: Vec::from_iter(ciphers), ..needs }
    }

    pub fn is_empty(&self) -> bool {
        self.variables.is_empty() && self.ciphers.is_empty()
    }

    pub fn is_of_value(&self, cipher: &str) -> bool {
        self.ciphers[..self.values_among_ciphers].iter().any(|own| own == cipher)
    }

    /// While this stays the same, so do the results.
    pub fn inputs(&self, cluster: &Cluster, inventory: &Inventory) -> String {
        let mut text = String::new();
        for host in cluster.managed_hosts().filter(|host| !host.is_stray) {
            text += host.connect_to();
            for name in &self.found_later {
                text += &emit::inline(inventory.value_for(host, name).unwrap_or(&Value::Null));
            }
        }
        text
    }

    fn note(&mut self, name: &'static str, definitions: &Definitions, engine: &EngineVariables) {
        self.variables.push(name);
        let Sources { words, has_vault } = definitions.sources_of(name);
        let has_any = |some: &[&str]| some.iter().any(|word| words.contains(word));
        let is_opaque = has_any(&LOOKUPS) || has_any(&INDIRECTIONS);
        let names_secret = words.iter().any(|word| Secrecy::of(word).hides_text());
        if has_vault || is_opaque || names_secret || definitions.is_partial {
            self.private.push(name);
        }
        for later in engine.found_later {
            if (is_opaque || words.contains(later)) && !self.found_later.contains(later) {
                self.found_later.push(later);
            }
        }
    }
}

impl<'a> Definitions<'a> {
    fn sources_of(&self, name: &'a str) -> Sources<'a> {
        let mut sources = Sources::default();
        let mut names = vec![name];
        while let Some(name) = names.pop() {
            for value in self.by_name.get(name).into_iter().flatten() {
                sources.has_vault |= value.any(&|leaf| matches!(leaf, Value::Vault(_)));
                names.extend(value.words_of_jinja().filter(|word| sources.words.insert(word)));
            }
        }
        sources
    }
}
