//! Questions whose answer is one of the variant's own variables. Its profile says which.

use std::path::{self, Path};

use crate::config::{Config, Value, Vars, names, save};
use crate::prompts::host_list::words;
use crate::prompts::question::{Form, NONE, Question};
use crate::prompts::situation::Situation;
use crate::report::{Finding, excerpt};
use crate::variants::{AskedVariable, NO_REGISTRY_LOGIN};

/// The answer that leaves the choice of a pod network to the install.
const AUTOMATIC: &str = "auto";

pub(super) fn pod_network<'a>(now: &'a Situation) -> Option<Question<'a>> {
    let choice = now.variant?.profile().network_choice?;
    let current = now.config.vars.get(choice.key).and_then(Value::as_str);
    let automatic =
        format!("{} if preflight sees it work, else {}", choice.tunnelled, choice.routed);
    let mut choices = vec![(AUTOMATIC.to_owned(), automatic)];
    choices.extend(choice.offered.iter().map(|(name, about)| ((*name).into(), (*about).into())));
    if let Some(own) = current
        && !choices.iter().any(|(name, _)| name == own)
    {
        choices.push((own.to_owned(), "As the config has it".to_owned()));
    }
    let apply = move |config: &mut Config, name: &str| {
        let is_chosen = !matches!(name, "" | AUTOMATIC);
        put(&mut config.vars, &[choice.key], is_chosen.then(|| name.into()));
        Ok(())
    };
    let question = Question::new("Pod network", "Which pod network?", Form::Choice(choices), apply)
        .help("It carries traffic between pods, and cannot be changed after the install.");
    Some(question.current(current).propose(|| AUTOMATIC.to_owned()).listed_as(AUTOMATIC))
}

pub(super) fn api_names<'a>(now: &'a Situation) -> Option<Question<'a>> {
    let path = path_of(now, AskedVariable::ApiNames)?;
    let apply = move |config: &mut Config, text: &str| {
        let names: Vec<&str> = words(text).collect();
        for name in &names {
            names::host_name(name.strip_prefix("*.").unwrap_or(name))?;
        }
        put(&mut config.vars, path, (!names.is_empty()).then(|| Value::list(names)));
        Ok(())
    };
    let names: Option<Vec<&str>> = items(now, path).iter().map(Value::as_str).collect();
    let question = Question::new(
        "More API names",
        "By which other names is the API reached?",
        Form::Optional,
        apply,
    )
    .help("DNS names or addresses for its certificate, such as api.example.com.");
    Some(question.current(joined(&names?)).asked_if(false).listed_as(NONE))
}

pub(super) fn mirror<'a>(now: &'a Situation) -> Option<Question<'a>> {
    let text = "Which mirror has Kubernetes's programs?";
    let question = text_at(now, AskedVariable::Mirror, "Download mirror", text)?
        .help("Such as https://mirror.example.com/kubernetes, for hosts without internet.");
    Some(question.asked_if(false).listed_as(NONE))
}

pub(super) fn image_repository<'a>(now: &'a Situation) -> Option<Question<'a>> {
    let text = "Which registry has Kubernetes's images?";
    let question = text_at(now, AskedVariable::ImageRepository, "Image mirror", text)?
        .help("Such as registry.example.com/k8s, for hosts without internet.");
    Some(question.asked_if(false).listed_as(NONE))
}

pub(super) fn addons<'a>(now: &'a Situation) -> Option<Question<'a>> {
    let path = path_of(now, AskedVariable::Addons)?;
    let name_of = |entry: &'a Value| entry.get("name")?.as_str();
    let present = items(now, path);
    let apply = move |config: &mut Config, text: &str| {
        let entry = |word: &str| {
            let kept = present.iter().find(|entry| name_of(entry) == Some(word)).cloned();
            kept.unwrap_or_else(|| manifest_entry(word, save::folder_of(&now.file.path)))
        };
        let entries: Vec<Value> = places(text).into_iter().map(entry).collect();
        put(&mut config.vars, path, (!entries.is_empty()).then_some(Value::List(entries)));
        Ok(())
    };
    let names: Option<Vec<&str>> = present.iter().map(name_of).collect();
    let question = Question::new("Add-ons", "Which add-ons does the cluster get?", Form::Optional, apply)
        .help(format!(
            "Files, folders or URLs of manifests, each perhaps after NAME=. A name alone keeps one that is there. Helm charts go in the config, under `{}`.",
            path.join(".")
        ));
    Some(question.current(joined(&names?)).asked_if(false).listed_as(NONE))
}

/// The words of an answer, where the path of a file that exists is one word.
fn places(text: &str) -> Vec<&str> {
    let mut places = Vec::new();
    for part in text.split(',').map(str::trim) {
        if Path::new(part).exists() {
            places.push(part);
        } else {
            places.extend(part.split_whitespace());
        }
    }
    places
}

/// Without `NAME=`, it is named after its file: `Cert_Manager.yaml` gives `cert-manager`.
fn manifest_entry(typed: &str, config_folder: &Path) -> Value {
    let (name, place) = match typed.split_once('=') {
        Some((name, place)) if !name.contains(['/', '.']) => (name.to_owned(), place),
        _ => {
            let file = typed.trim_end_matches('/').rsplit('/').next().unwrap_or(typed);
            let stem = file.split('.').next().unwrap_or(file).to_ascii_lowercase();
            let name = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
            (name.trim_matches('-').to_owned(), typed)
        }
    };
    Value::map([("name", name), ("manifest", from_config_folder(place, config_folder))])
}

/// A typed path starts here, and one in the config at the config's folder.
fn from_config_folder(place: &str, config_folder: &Path) -> String {
    let (Ok(file), Ok(folder)) = (path::absolute(place), path::absolute(config_folder)) else {
        return place.to_owned();
    };
    if !file.exists() {
        return place.to_owned();
    }
    file.strip_prefix(folder).unwrap_or(&file).to_string_lossy().into_owned()
}

pub(super) fn registry_user<'a>(now: &'a Situation) -> Option<Question<'a>> {
    let text = "Which user logs in to Red Hat's registry?";
    let question = text_at(now, AskedVariable::RegistryUser, "Registry user", text)?
        .help("The playbooks pull their images as this user. Type none if you set up a mirror.");
    (now.has_finding(NO_REGISTRY_LOGIN) || question.current.is_some()).then_some(question)
}

pub(super) fn registry_password<'a>(now: &'a Situation) -> Option<Question<'a>> {
    let user = value_at(&now.config.vars, path_of(now, AskedVariable::RegistryUser)?)?.as_str()?;
    let path = path_of(now, AskedVariable::RegistryPassword)?;
    let apply = move |config: &mut Config, password: &str| {
        put(&mut config.vars, path, (!password.is_empty()).then(|| password.into()));
        Ok(())
    };
    let text = format!("The password of {}?", excerpt(user, 40));
    let question = Question::new("Registry password", text, Form::Secret, apply)
        .help(
            "It is saved in the config, which only you can read. Enter alone leaves it for later.",
        )
        .about(user);
    Some(question.current(value_at(&now.config.vars, path).map(|_| "(hidden)")))
}

fn text_at<'a>(
    now: &'a Situation,
    variable: AskedVariable,
    label: &'static str,
    text: &str,
) -> Option<Question<'a>> {
    let path = path_of(now, variable)?;
    let apply = move |config: &mut Config, answer: &str| {
        if answer.contains(char::is_whitespace) {
            return Err(Finding::error("bad-value", "give one answer, with no spaces").into());
        }
        put(&mut config.vars, path, (!answer.is_empty()).then(|| answer.into()));
        Ok(())
    };
    let current = value_at(&now.config.vars, path).and_then(Value::as_str);
    Some(Question::new(label, text, Form::Optional, apply).current(current))
}

/// `None` also if the config has Jinja or a `!vault` on the way, which an answer would destroy.
fn path_of(now: &Situation, variable: AskedVariable) -> Option<&'static [&'static str]> {
    let asked = now.variant?.profile().asked_variables;
    let (_, path) = asked.iter().find(|(own, _)| *own == variable)?;
    let is_hidden = |depth: usize| {
        value_at(&now.config.vars, &path[..depth]).is_some_and(Value::is_left_to_ansible)
    };
    (!(1..=path.len()).any(is_hidden)).then_some(*path)
}

fn value_at<'a>(vars: &'a Vars, path: &[&str]) -> Option<&'a Value> {
    let (name, keys) = path.split_first()?;
    keys.iter().try_fold(vars.get(name)?, |value, key| value.get(key))
}

fn items<'a>(now: &'a Situation, path: &[&str]) -> &'a [Value] {
    match value_at(&now.config.vars, path) {
        Some(Value::List(items)) => items,
        _ => &[],
    }
}

fn joined(words: &[&str]) -> Option<String> {
    (!words.is_empty()).then(|| words.join(" "))
}

/// Sets the value at `path`, or with `None` removes it.
fn put(vars: &mut Vars, path: &[&str], value: Option<Value>) {
    let Some((name, keys)) = path.split_first() else { return };
    match replaced(vars.get(name), keys, value) {
        Some(whole) => vars.set(name, whole),
        None => drop(vars.remove(name)),
    }
}

/// `outer` with `value` below `keys`. A map that is left empty goes too.
fn replaced(outer: Option<&Value>, keys: &[&str], value: Option<Value>) -> Option<Value> {
    let Some((key, deeper)) = keys.split_first() else { return value };
    let mut pairs = match outer {
        Some(Value::Map(pairs)) => pairs.clone(),
        _ => Vec::new(),
    };
    let at = pairs.iter().position(|(own, _)| own.as_str() == Some(key));
    match (at, replaced(outer.and_then(|outer| outer.get(key)), deeper, value)) {
        (Some(at), Some(inner)) => pairs[at].1 = inner,
        (Some(at), None) => drop(pairs.remove(at)),
        (None, Some(inner)) => pairs.push(((*key).into(), inner)),
        (None, None) => {}
    }
    (!pairs.is_empty()).then_some(Value::Map(pairs))
}
