//! Preflight's deeper look: one more session on each host, in which `inspect.sh` and then
//! `agent.py` answer. All hosts listen before any calls.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use anyhow::Result;

use super::agent::{Agent, DEADLINE, Started};
use super::{plain, pull, word};
use crate::config::{Cluster, Host};
use crate::observed::{
    Call, Clock, Download, Facts, Haproxy, Inspection, Inspections, Mount, Outcome, Program,
    PullQuestion, Questions, Reach, Socket, VirtualIpQuestions, VirtualIpTrial, VrrpCall,
};
use crate::remote::{Answers, Dialogue, Privilege, Remote, quote};
use crate::ui::interrupt;
use crate::variants::{RESOLVER, ResolvConf};

const AGENT: Agent = Agent {
    functions: &[include_str!("inspect.sh"), RESOLVER],
    program: concat!(include_str!("pull.py"), include_str!("agent.py")),
};
/// The agent starts a thread for each question.
const AT_ONCE: usize = 200;

struct Visit {
    /// Only if the host has a working Python.
    agent: Option<Box<dyn Dialogue>>,
    answers: Answers,
    clock: Option<Clock>,
}

/// Puts the questions to each host.
pub(crate) fn inspect(
    remote: &Remote,
    cluster: &Cluster,
    asked: &[(&Host, &Facts, Questions)],
) -> Result<Inspections> {
    let progress = remote.ui.progress("Examining the hosts", Some(asked.len()));
    let visits = remote.in_parallel(asked, |(host, facts, questions)| {
        let visit = begin(remote, cluster, host, facts, questions);
        progress.advance();
        visit.map(Mutex::new)
    });
    let visits: Vec<_> =
        visits.into_iter().zip(asked.iter().map(|(.., questions)| questions)).collect();
    drop(progress);
    let progress = remote.ui.progress("Testing the network", Some(asked.len()));
    let inspections = remote.in_parallel(&visits, |(visit, questions)| {
        let mut visit =
            visit.as_ref().map_err(Clone::clone)?.lock().unwrap_or_else(PoisonError::into_inner);
        visit.finish(questions);
        progress.advance();
        Ok(read(questions, &visit.answers, visit.clock))
    });
    interrupt::check()?;
    Ok(asked.iter().map(|(host, ..)| host.connect_to().to_owned()).zip(inspections).collect())
}

/// The first word of a small file, as the host fetches it: `None` if the host cannot be asked, and
/// within that, `None` if the server has no such file.
pub(crate) fn read_url(
    remote: &Remote,
    cluster: &Cluster,
    host: &Host,
    file: &Download,
) -> Option<Result<Option<String>, String>> {
    let Started { mut dialogue, .. } =
        AGENT.start(remote, cluster, host, Privilege::Login, &[]).ok()?;
    let question = download(file)?;
    let answer = dialogue
        .ask(std::slice::from_ref(&question), &<[String]>::concat, DEADLINE)
        .remove(&question)?;
    // Object stores answer 403 for a file that is not there.
    let is_absent = ["HTTP status 404", "HTTP status 403"].contains(&answer.as_str());
    Some(if is_absent { Ok(None) } else { fetched(&answer).map(Some) })
}

/// Asks the shell's questions, then starts the agent and has it listen.
fn begin(
    remote: &Remote,
    cluster: &Cluster,
    host: &Host,
    facts: &Facts,
    questions: &Questions,
) -> Reach<Visit> {
    let privilege = if facts.can_become_root { Privilege::Root } else { Privilege::Login };
    let Started { mut dialogue, mut answers, has_python } =
        AGENT.start(remote, cluster, host, privilege, &for_shell(questions))?;
    if has_python {
        let first: Vec<_> = questions
            .listen
            .iter()
            .map(listen)
            .chain(questions.virtual_ip.iter().map(hear_vrrp))
            .chain(["version".into()])
            .collect();
        answers.extend(dialogue.ask(&first, &<[String]>::concat, DEADLINE));
    }
    let agent = answers.contains_key("version").then_some(dialogue);
    if !has_python {
        answers.insert("version".into(), "absent".into());
    }
    Ok(Visit { agent, answers, clock: None })
}

impl Visit {
    fn finish(&mut self, questions: &Questions) {
        let Some(agent) = &mut self.agent else { return };
        self.clock = (0..3).map_while(|_| read_clock(agent)).min_by_key(|clock| clock.doubt_millis);
        for some in for_agent(questions, &self.answers).chunks(AT_ONCE) {
            self.answers.extend(agent.ask(some, &<[String]>::concat, DEADLINE));
        }
    }
}

fn read_clock(agent: &mut Box<dyn Dialogue>) -> Option<Clock> {
    let ours = SystemTime::now().duration_since(UNIX_EPOCH).ok()?;
    let started = Instant::now();
    let theirs: i64 =
        agent.ask(&["clock".into()], &<[String]>::concat, DEADLINE).get("clock")?.parse().ok()?;
    let half = started.elapsed() / 2;
    let ahead_millis = theirs.checked_sub((ours + half).as_millis().try_into().ok()?)?;
    Some(Clock { ahead_millis, doubt_millis: u64::try_from(half.as_millis()).ok()? + 1 })
}

fn about(question: &str, subject: &str) -> String {
    format!("{question} {}", quote(subject))
}

fn fetched(answer: &str) -> Result<String, String> {
    match answer.split_once(' ').unwrap_or((answer, "")) {
        ("ok", first_word) => Ok(plain(first_word)),
        _ => Err(plain(answer)),
    }
}

fn listen(socket: &Socket) -> String {
    format!("listen {socket}")
}

fn resolve(name: &String) -> String {
    format!("resolve {name}")
}

fn call(call: &Call) -> String {
    format!("call {} {}", call.address, call.socket)
}

fn hear_vrrp(asked: &VirtualIpQuestions) -> String {
    let masters: Vec<String> = asked.calls.iter().map(|call| call.address.to_string()).collect();
    format!("hear_vrrp {}", masters.join(","))
}

fn call_vrrp(asked: &VirtualIpQuestions, call: &VrrpCall) -> String {
    format!("call_vrrp {} {} {}", call.address, call.source, asked.own_address)
}

fn owners(asked: &VirtualIpQuestions) -> Option<String> {
    Some(format!("owners {} {}", asked.address, asked.interface.as_ref()?))
}

fn about_virtual_ip(asked: &VirtualIpQuestions) -> impl Iterator<Item = String> {
    asked.calls.iter().map(|call| call_vrrp(asked, call)).chain(owners(asked))
}

fn read_trial(asked: &VirtualIpQuestions, answers: &Answers) -> VirtualIpTrial {
    let answer = |question: String| answers.get(&question).map(String::as_str);
    let is_answered = |call: &VrrpCall| match answer(call_vrrp(asked, call))? {
        "answered" => Some(true),
        "unanswered" => Some(false),
        _ => None,
    };
    let found = owners(asked).and_then(answer).and_then(|text| text.strip_prefix("owners"));
    VirtualIpTrial {
        owners: found.map(|found| found.split_whitespace().map(plain).collect()),
        has_listened: answer(hear_vrrp(asked)) == Some("listening"),
        calls: asked.calls.iter().map(|call| (call.clone(), is_answered(call))).collect(),
    }
}

fn download(download: &Download) -> Option<String> {
    let effort = if download.is_thorough { "fetch" } else { "connect" };
    let settings = download.environment.iter().map(|(name, value)| format!("{name}={value}"));
    let words: Vec<String> =
        ["download", &download.url, effort].map(String::from).into_iter().chain(settings).collect();
    words
        .iter()
        .all(|word| word.bytes().all(|byte| byte.is_ascii_graphic()))
        .then(|| words.join(" "))
}

fn fsync(folder: &String) -> String {
    // A question's words hold no spaces.
    let is_word = folder.bytes().all(|byte| byte.is_ascii_graphic());
    format!("fsync {}", if is_word { folder } else { "/var/lib" })
}

/// The file that pods get, which the shell has found by now if it is the host's own.
fn wildcards(file: &ResolvConf, answers: &Answers) -> Option<String> {
    let (kind, bytes) = match file {
        ResolvConf::Usual => ("path", answers.get("resolver")?.clone().into_bytes()),
        ResolvConf::OnHost(path) => ("path", path.clone().into_bytes()),
        ResolvConf::Shipped(source) => ("text", std::fs::read(source).ok()?),
    };
    let hex = hex::encode(bytes);
    Some(format!("wildcards {kind} {hex}"))
}

fn mount(answer: &str) -> Option<Mount> {
    let mut words = answer.splitn(3, ' ');
    let kind = word(words.next()?)?;
    let options = words.next()?.split(',').filter_map(word).collect();
    Some(Mount { kind, options, point: plain(words.next()?) })
}

fn for_shell(questions: &Questions) -> Vec<String> {
    let mounts: Vec<&str> = questions.mounts.iter().map(String::as_str).collect();
    let leftovers: Vec<&str> = questions.leftovers.iter().map(String::as_str).collect();
    let lists = [
        ("free", &questions.folders[..]),
        ("mount", &mounts),
        ("module", &questions.modules),
        ("program", &questions.programs),
        ("leftover", &leftovers),
        ("runtime", questions.runtime.as_slice()),
    ];
    let listed = lists
        .into_iter()
        .flat_map(|(question, all)| all.iter().map(move |subject| about(question, subject)));
    let single = [
        ("systemd", true),
        ("cgroups", true),
        ("selinux", questions.about_selinux),
        ("resolver", questions.about_resolver),
        ("haproxy", questions.about_haproxy),
        ("containerd", questions.about_containerd),
    ];
    listed
        .chain(
            single
                .into_iter()
                .filter(|(_, is_asked)| *is_asked)
                .map(|(question, _)| question.into()),
        )
        .collect()
}

fn for_agent(questions: &Questions, answers: &Answers) -> Vec<String> {
    let single = questions.download.iter().chain(&questions.runtime_download).filter_map(download);
    single
        .chain(questions.fsync_folder.iter().map(fsync))
        .chain(questions.resolv_conf.iter().filter_map(|file| wildcards(file, answers)))
        .chain(questions.pulls.iter().filter_map(pull::question))
        .chain(questions.names.iter().map(resolve))
        .chain(questions.calls.iter().map(call))
        .chain(questions.virtual_ip.iter().flat_map(about_virtual_ip))
        .collect()
}

fn read(questions: &Questions, answers: &Answers, clock: Option<Clock>) -> Inspection {
    let answer = |question: &str| answers.get(question).map(String::as_str);
    let flag = |question: &str| {
        answer(question).filter(|text| ["yes", "no"].contains(text)).map(|text| text == "yes")
    };
    let flags = |question, subjects: &[&str]| -> BTreeMap<_, _> {
        subjects
            .iter()
            .filter_map(|subject| Some((subject.to_string(), flag(&about(question, subject))?)))
            .collect()
    };
    let free = |folder: &&str| {
        let (blocks, size) = answer(&about("free", folder))?.split_once(' ')?;
        Some((folder.to_string(), blocks.parse::<u64>().ok()?.checked_mul(size.parse().ok()?)?))
    };
    let addresses = |name: &String| {
        Some((
            name.clone(),
            answer(&resolve(name))?.split(' ').filter_map(|address| address.parse().ok()).collect(),
        ))
    };
    let sockets = |state| {
        questions.listen.iter().copied().filter(|one| answer(&listen(one)) == Some(state)).collect()
    };
    let outcome = |one: &Call| serde_json::from_value::<Outcome>(answer(&call(one))?.into()).ok();
    let downloaded =
        |wanted: &Option<Download>| Some(fetched(answer(&download(wanted.as_ref()?)?)?).map(drop));
    // A word that says what kind of answer it is, and then names.
    let names = |question: &str| {
        let mut words = answer(question)?.split(' ');
        Some((words.next()?, words.map(plain).collect::<Vec<_>>()))
    };
    let leftover = |path: &String| Some((path.clone(), flag(&about("leftover", path))?));
    let mounted =
        |folder: &String| Some((folder.clone(), mount(answer(&about("mount", folder))?)?));
    let pulled = |asked: &PullQuestion| {
        Some((asked.pull.registry.clone(), pull::outcome(answer(&pull::question(asked)?)?)?))
    };
    let about_wildcards = questions.resolv_conf.as_ref().and_then(|file| wildcards(file, answers));
    let about_fsync = questions.fsync_folder.as_ref().map(fsync);
    let cgroups = answer("cgroups").and_then(|text| text.split_once(' '));
    Inspection {
        has_systemd: flag("systemd"),
        cgroup_version: cgroups.and_then(|(version, _)| version.parse().ok()),
        cgroup_controllers: cgroups.map(|(_, names)| names.split(' ').filter_map(word).collect()),
        free_bytes: questions.folders.iter().filter_map(free).collect(),
        modules: flags("module", &questions.modules),
        programs: flags("program", &questions.programs),
        leftovers: questions.leftovers.iter().filter_map(leftover).collect(),
        mounts: questions.mounts.iter().filter_map(mounted).collect(),
        pulls: questions.pulls.iter().filter_map(pulled).collect(),
        wildcard_domains: about_wildcards.as_deref().and_then(names).map(|(_, domains)| domains),
        runtime: questions.runtime.and_then(|name| program(answer(&about("runtime", name))?)),
        python: answer("version").and_then(program),
        clock,
        fsync_micros: about_fsync.and_then(|question| answer(&question)?.parse().ok()),
        resolved: questions.names.iter().filter_map(addresses).collect(),
        download: downloaded(&questions.download),
        runtime_download: downloaded(&questions.runtime_download),
        enforces_selinux: flag("selinux"),
        has_pod_resolver: answer("resolver").map(|path| path != "none"),
        haproxy: names("haproxy")
            .map(|(state, frontends)| Haproxy { is_in_use: state == "used", frontends }),
        containerd_settings: names("containerd").map(|(_, keys)| keys),
        free_sockets: sockets("free"),
        taken_sockets: sockets("taken"),
        calls: questions.calls.iter().map(|one| (one.clone(), outcome(one))).collect(),
        virtual_ip: questions
            .virtual_ip
            .as_ref()
            .map(|asked| read_trial(asked, answers))
            .unwrap_or_default(),
    }
}

/// `absent`, or the first version in a line such as
/// `containerd github.com/containerd/containerd v1.7.2`.
fn program(text: &str) -> Option<Program> {
    let version = |word: &str| {
        // A Debian package's version may start with an epoch, as in 5:24.0.2.
        let mut numbers =
            word.rsplit(':').next()?.trim_start_matches('v').split(['.', '~', '-', '+', ',']);
        Some(Program::Version(numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
    };
    if text == "absent" { Some(Program::Absent) } else { text.split(' ').find_map(version) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_version_is_found_in_each_spelling() {
        for (text, major, minor) in [
            ("ii 1.6.20~ds1-1+deb12u1", 1, 6),
            ("ii 5:24.0.2-1", 24, 0),
            ("containerd github.com/containerd/containerd/v2 v2.0.4 1a43cb6", 2, 0),
            ("Docker version 1.13.1, build 7d71120/1.13.1", 1, 13),
        ] {
            assert_eq!(program(text), Some(Program::Version(major, minor)));
        }
        assert_eq!(program("Segmentation fault"), None);
    }

    #[test]
    fn only_the_keys_that_a_user_set_for_containerd_are_unusual() {
        let defaults = "root = '/var/lib/containerd'\n  max_concurrent_downloads = 3\n";
        for (config, expected) in [
            ("", ""),
            ("disabled_plugins = [\"cri\"]\n#root = \"/srv\"\n", ""),
            ("version = 2\n[plugins.cri.cni]\n  bin_dir = \"/usr/lib/cni\"\n", ""),
            ("root = \"/var/lib/containerd\" # the default\r\nSystemdCgroup = true\r\n", ""),
            ("root = \"/srv\"\nmax_concurrent_downloads = 3\n", " root"),
            ("[a]\npassword = \"x\"\n[b]\nauth.password = \"y\"\n", " password"),
        ] {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, config).unwrap();
            let script =
                concat!(include_str!("inspect.sh"), "config=$1; echo \"$2\" | unusual_keys");
            let mut shell = std::process::Command::new("sh");
            let output = shell.args(["-c", script, "sh"]).arg(file.path()).arg(defaults).output();
            let output = output.unwrap();
            assert!(output.status.success(), "{output:?}");
            assert_eq!(String::from_utf8_lossy(&output.stdout), expected, "{config}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(300))]

        #[test]
        fn no_answers_give_an_unclean_inspection(
            texts in prop::collection::vec("(.|[\\x00-\\x1f ]|[0-9]{1,19} |yes|ok){0,5}", 14),
        ) {
            let socket = Socket { port: 6443, is_udp: false };
            let questions = Questions {
                folders: vec!["/var"],
                modules: vec!["overlay"],
                runtime: Some("containerd"),
                names: vec!["api".into()],
                fsync_folder: Some("/var/lib/etcd".into()),
                mounts: vec!["/var".into()],
                resolv_conf: Some(ResolvConf::OnHost("/etc/pods.conf".into())),
                download: Some(Download { url: "http://mirror".into(), is_thorough: true, environment: Vec::new() }),
                listen: vec![socket],
                calls: vec![Call { to: "m1".into(), address: [192, 0, 2, 1].into(), socket }],
                ..Questions::default()
            };
            let asked = [for_shell(&questions), for_agent(&questions, &Answers::new()), vec![listen(&socket), "version".into()]];
            let answers = asked.concat().into_iter().zip(texts).collect();
            let json = serde_json::to_string(&read(&questions, &answers, None)).unwrap();
            prop_assert!(json.is_ascii() && !json.replace("\\\\", "").replace("\\\"", "").contains(['\\', '\x7f']));
        }
    }
}
