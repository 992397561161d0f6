//! The product, and the settings that hold for the whole cluster.

use crate::config::{Cluster, Config, USER_SPELLINGS, Value, emit, settings};
use crate::prompts::question::{Form, NO, NONE, Question, YES, yes_or_no};
use crate::prompts::situation::{NETWORK_OVERLAP, Situation};
use crate::report::{Finding, list};

const SUBTYPE: &str = "variant_subtype";
const WHOLE_PLATFORM: &str = "basic";
pub(in crate::prompts) const CONTAINERIZED: &str = "containerized";

pub(super) fn variant<'a>(now: &'a Situation) -> Option<Question<'a>> {
    let known = now.config.variant.as_deref().and_then(|name| now.variants.find(name).ok());
    let profiles = now.variants.all().map(|variant| variant.profile());
    let choices =
        profiles.map(|profile| (profile.name.to_owned(), profile.title.to_owned())).collect();
    let apply = move |config: &mut Config, name: &str| {
        let profile = now.variants.find(name)?.profile();
        // One variant's version means nothing to another.
        if known
            .map_or(config.variant_version.is_none(), |known| known.profile().name != profile.name)
        {
            config.variant_version = Some(profile.default_version().to_owned());
        }
        config.variant = Some(profile.name.to_owned());
        Ok(())
    };
    let question =
        Question::new("Variant", "What do you want to install?", Form::Choice(choices), apply);
    Some(
        question
            .current(known.map(|known| known.profile().name))
            .needed_if(known.is_none())
            .unlisted()
            .overruling(),
    )
}

pub(super) fn version<'a>(now: &'a Situation) -> Option<Question<'a>> {
    let profile = now.variants.find(now.config.variant.as_deref()?).ok()?.profile();
    let default = profile.default_version();
    let apply = |config: &mut Config, version: &str| {
        config.variant_version = Some(version.to_owned());
        Ok(())
    };
    let question =
        Question::new("Version", format!("Which version of {}?", profile.name), Form::Text, apply)
            .help(match &profile.releases {
                Some(releases) => (releases.advice)(),
                None => format!("For example: {}", list(profile.versions)),
            })
            .about(profile.name)
            .current(now.variant.and(now.config.variant_version.as_deref()))
            .propose(move || default.to_owned());
    Some(question.needed_if(now.variant.is_none()).unlisted())
}

pub(super) fn subtype<'a>(now: &'a Situation) -> Option<Question<'a>> {
    now.offers(SUBTYPE)?;
    let choices =
        [(WHOLE_PLATFORM, "The whole platform"), ("registry", "Only a stand-alone image registry")];
    let form =
        Form::Choice(choices.map(|(name, about)| (name.to_owned(), about.to_owned())).into());
    let apply = |config: &mut Config, subtype: &str| {
        if matches!(subtype, "" | WHOLE_PLATFORM) {
            config.top.remove(SUBTYPE);
        } else {
            config.top.set(SUBTYPE, subtype);
        }
        Ok(())
    };
    Some(
        Question::new("Kind", "Which kind of installation?", form, apply)
            .current(now.config.option(SUBTYPE)),
    )
}

pub(super) fn name<'a>(now: &'a Situation) -> Option<Question<'a>> {
    let apply = |config: &mut Config, name: &str| {
        if name.is_empty() {
            config.top.remove(Config::NAME);
        } else {
            Config::check_name(name)?;
            config.top.set(Config::NAME, name);
        }
        Ok(())
    };
    let question = Question::new("Name", "What is the cluster called?", Form::Optional, apply)
        .help("It names the kubeconfig context and the inventory, and guards `uninstall`.");
    Some(question.current(now.config.name()).propose(|| name_of_file(now)).listed_as(NONE))
}

/// `prod` for `prod.yml`. The default config's `installer.cfg` is no name.
fn name_of_file(now: &Situation) -> String {
    let stem = now.file.path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    if !stem.contains('.') && Config::check_name(&stem).is_ok() { stem } else { String::new() }
}

pub(super) fn ssh_user<'a>(now: &'a Situation) -> Option<Question<'a>> {
    let question =
        setting(now, "SSH user", "Which user does SSH log in as?", &[settings::SSH_USER])
            .help("It needs a key that the hosts accept, and unless it is root, sudo.")
            .propose(|| Cluster::DEFAULT_USER.to_owned());
    Some(question.without_none())
}

pub(super) fn cluster_name<'a>(now: &'a Situation) -> Option<Question<'a>> {
    now.offers(settings::CLUSTER_NAME)?;
    let keys = &[settings::CLUSTER_NAME, settings::PUBLIC_CLUSTER_NAME];
    let question = setting(now, "API name", "Which DNS name does the API have?", keys).help(
        "Such as api.example.com. With none, it goes by the name of the balancer or the master.",
    );
    let is_asked = now.cluster.balancer().is_none() || question.current.is_some();
    Some(question.asked_if(is_asked))
}

pub(super) fn containerized<'a>(now: &'a Situation) -> Option<Question<'a>> {
    now.offers(CONTAINERIZED)?;
    let apply = |config: &mut Config, answer: &str| {
        if answer == YES {
            config.vars.set(CONTAINERIZED, true);
        } else {
            config.vars.remove(CONTAINERIZED);
        }
        Ok(())
    };
    let question = Question::new(
        "Containerized",
        "Run the services in containers, not from RPMs?",
        Form::YesOrNo,
        apply,
    )
    .help("Atomic Host needs this. The review can change it for single hosts.")
    .current(now.config.vars.get(CONTAINERIZED).and_then(Value::as_bool).map(yes_or_no));
    Some(question.propose(|| NO.to_owned()))
}

pub(super) fn subdomain<'a>(now: &'a Situation) -> Option<Question<'a>> {
    now.offers(settings::SUBDOMAIN)?;
    let question = setting(
        now,
        "Subdomain",
        "Which subdomain do application routes get?",
        &[settings::SUBDOMAIN],
    );
    Some(
        question.help(
            "Such as apps.example.com, with a wildcard DNS record that points at the routers.",
        ),
    )
}

pub(super) fn pod_range<'a>(now: &'a Situation) -> Option<Question<'a>> {
    network(now, "Own pod range", "Which address range do pods get?", &[settings::POD_CIDR])
}

pub(super) fn service_range<'a>(now: &'a Situation) -> Option<Question<'a>> {
    network(
        now,
        "Own service range",
        "Which address range do services get?",
        &[settings::SERVICE_CIDR],
    )
}

/// The variant's default is taken silently, unless it collides with something.
fn network<'a>(
    now: &'a Situation,
    label: &'static str,
    text: &str,
    key: &'static [&str; 1],
) -> Option<Question<'a>> {
    now.rules()?.variable_for(key[0])?;
    let is_about_it =
        |finding: &&Finding| finding.id == NETWORK_OVERLAP && finding.is_about(key[0]);
    let overlap = now.findings.iter().find(is_about_it);
    let help = match overlap {
        Some(overlap) => format!("Another is needed: {overlap}. Write it as 172.20.0.0/16."),
        None => {
            "One that your network does not use. With none, it is the variant's default.".to_owned()
        }
    };
    let question =
        setting(now, label, text, key).help(help).asked_if(false).needed_if(overlap.is_some());
    Some(if overlap.is_some() { question.without_none().current(None::<String>) } else { question })
}

pub(super) fn http_proxy<'a>(now: &'a Situation) -> Option<Question<'a>> {
    now.offers(settings::PROXY_HTTP)?;
    let keys = &[settings::PROXY_HTTP, settings::PROXY_HTTPS];
    let question = setting(now, "HTTP proxy", "Which HTTP proxy do the hosts need?", keys);
    let question =
        question.help("Such as http://proxy.example.com:3128, if they cannot download directly.");
    // Few need one, and preflight finds those who do.
    Some(question.asked_if(false).listed_as(NONE))
}

pub(super) fn https_proxy<'a>(now: &'a Situation) -> Option<Question<'a>> {
    now.offers(settings::PROXY_HTTP)?;
    Some(
        setting(now, "HTTPS proxy", "Which proxy for HTTPS?", &[settings::PROXY_HTTPS])
            .asked_if(has_proxy(now)),
    )
}

pub(super) fn proxy_exclusions<'a>(now: &'a Situation) -> Option<Question<'a>> {
    now.offers(settings::PROXY_HTTP)?;
    let question = setting(
        now,
        "No proxy for",
        "What is reached without the proxy?",
        &[settings::PROXY_EXCLUDE],
    )
    .help("Hosts, domains or ranges besides the cluster's own: .example.com,192.0.2.0/24");
    Some(question.asked_if(has_proxy(now)))
}

fn has_proxy(now: &Situation) -> bool {
    [settings::PROXY_HTTP, settings::PROXY_HTTPS]
        .iter()
        .any(|key| now.cluster.setting(key).is_some())
}

/// Asks for the first of `keys`. The others follow it, until they are given values of their own.
fn setting<'a>(
    now: &'a Situation,
    label: &'static str,
    text: &str,
    keys: &'static [&str],
) -> Question<'a> {
    let value_of = |key: &'static str| now.config.vars.get(spelling(now, key));
    let current = keys.first().and_then(|key| value_of(key));
    let apply = move |config: &mut Config, answer: &str| {
        for key in keys.iter().filter(|key| value_of(key) == current) {
            if !answer.is_empty()
                && let Some(setting) = settings::find(key)
            {
                config.vars.set(spelling(now, key), (setting.check)(answer)?);
            } else {
                config.vars.remove(spelling(now, key));
            }
        }
        Ok(())
    };
    let shown =
        current.map(|value| value.as_str().map_or_else(|| emit::inline(value), str::to_owned));
    Question::new(label, text, Form::Optional, apply).current(shown)
}

/// The name that the user already set a setting by, since that one would win.
pub(super) fn spelling(now: &Situation, key: &'static str) -> &'static str {
    let ansibles = if key == settings::SSH_USER { USER_SPELLINGS.as_slice() } else { &[] };
    let mut names =
        now.cluster.rules().variable_for(key).into_iter().chain(ansibles.iter().copied());
    names.find(|name| now.config.vars.get(name).is_some()).unwrap_or(key)
}
