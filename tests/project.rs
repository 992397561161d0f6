//! The docs, the schema, the example and the layout of the source say what is true.

mod common;

use std::fs;
use std::path::{Path, PathBuf};

use common::{CONFIG, Outcome, Sandbox};
use regex_lite::Regex;

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

fn help(args: &[&str]) -> String {
    Sandbox::new().run(&[args, &["--help"]].concat()).success().stdout
}

fn commands() -> Vec<String> {
    let listed = Regex::new(r"(?m)^  ([a-z-]+)  +[A-Z]").unwrap();
    listed
        .captures_iter(&help(&[]))
        .map(|found| found[1].to_owned())
        .filter(|name| name != "help")
        .collect()
}

#[test]
fn the_page_of_commands_is_current() {
    let mut page = "# Commands\n\nGenerated from `--help`; `UPDATE_DOCS=1 scripts/test` refreshes it. The options of the first block work\nbefore or after any command; a command's own `--help` shows those that concern it.\n".to_owned();
    page += &format!("\n```text\n{}```\n", help(&[]));
    for command in commands() {
        let own_part = help(&[&command]).split("\nGlobal options:").next().unwrap().to_owned();
        page += &format!("\n## {command}\n\n```text\n{own_part}```\n");
    }
    assert!(
        page.contains("## scaleup")
            && page
                .lines()
                .skip(4)
                .all(|line| line.chars().count() <= 80 && !line.contains('\x1b')),
        "{page}"
    );
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(in_project("docs/commands.md"), &page).unwrap();
    }
    assert_eq!(
        fs::read_to_string(in_project("docs/commands.md")).unwrap(),
        page,
        "run UPDATE_DOCS=1 scripts/test"
    );
}

/// In a `console` block, each line after `$ ` is run, and what follows must be its output.
#[test]
fn the_examples_in_the_readme_run() {
    let readme = fs::read_to_string(in_project("README.md")).unwrap().replace("\\\n", "");
    let sandbox = Sandbox::new();
    let blocks = readme
        .split("```console\n")
        .skip(1)
        .map(|block| format!("\n{}", block.split("```").next().unwrap()));
    let examples: Vec<String> = blocks
        .flat_map(|block| block.split("\n$ ").skip(1).map(String::from).collect::<Vec<_>>())
        .collect();
    for example in &examples {
        let (command, expected) = example.split_once('\n').unwrap_or((example, ""));
        let script = format!(
            "ooinstall() {{ '{}' \"$@\"; }}; {command} 2>&1",
            env!("CARGO_BIN_EXE_ooinstall")
        );
        assert_eq!(
            Outcome::of(sandbox.program("sh").args(["-c", &script])).stdout.trim_end(),
            expected.trim_end(),
            "{command}"
        );
    }
    assert!(examples.len() >= 3);
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    let link = Regex::new(r"\]\(([^):#]+)[)#]").unwrap();
    for page in files_below(&in_project("docs")).into_iter().chain([in_project("README.md")]) {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            assert!(page.with_file_name(&found[1]).exists(), "{} in {}", &found[1], page.display());
        }
    }
}

#[test]
fn the_manual_and_the_completions_know_every_command() {
    let sandbox = Sandbox::new();
    let (manual, completions) = (
        sandbox.run(&["man"]).success().stdout,
        sandbox.run(&["completions", "bash"]).success().stdout,
    );
    commands().iter().for_each(|command| {
        assert!(
            manual.contains(&format!("COMMAND {command}"))
                && completions.contains(command.as_str()),
            "{command}"
        )
    });
    sandbox.write("completions", completions);
    Outcome::of(sandbox.program("bash").args(["-n", "completions"])).success();
}

#[test]
fn the_schema_accepts_every_valid_v2_fixture_and_not_a_wrong_shape() {
    let sandbox = Sandbox::new();
    sandbox.write("schema.json", sandbox.run(&["schema"]).success().stdout);
    let judge = "import json, sys, jsonschema, yaml
schema = json.load(open('schema.json'))
for path in sys.argv[1:]:
    jsonschema.validate(yaml.safe_load(open(path, 'rb')), schema)";
    let accepts = |configs: &[PathBuf]| {
        Outcome::of(sandbox.program("python3").args(["-c", judge]).args(configs))
    };

    let is_valid_v2 = |config: &PathBuf| {
        let is_refused = || {
            fs::read_to_string(config.with_file_name("expected.json"))
                .unwrap()
                .contains("\"refused\"")
        };
        config.ends_with(CONFIG)
            && fs::read_to_string(config).unwrap().contains("version: v2")
            && !is_refused()
    };
    let valid: Vec<PathBuf> =
        files_below(&in_project("tests/fixtures/cases")).into_iter().filter(is_valid_v2).collect();
    assert!(valid.len() > 20);
    accepts(&valid).success();
    for case in [
        "rule-refuse-list-for-one-value",
        "recorded-refuse-missing-connect-to",
        "recorded-refuse-no-hosts",
    ] {
        accepts(&[in_project(&format!("tests/fixtures/cases/{case}/{CONFIG}"))])
            .exits(1)
            .says("ValidationError");
    }

    for (variable, code) in [
        ("kubelet_config: {maxPods: 9, newer: 1}", 0),
        ("kubelet_config: {maxPods: [9]}", 1),
        ("kube_addons: [{name: a, manifest: b}]", 0),
        ("kube_addons: [{name: a, manifests: b}]", 1),
    ] {
        let hosts = "hosts: [{connect_to: m, roles: master}]";
        let config =
            format!("{{version: v2, variant: kubernetes, deployment: {{{variable}, {hosts}}}}}");
        sandbox.write(CONFIG, config);
        accepts(&[sandbox.path(CONFIG)]).exits(code);
    }
}

#[test]
fn a_program_with_its_own_variant_gets_the_whole_command_line() {
    let example = Path::new(env!("CARGO_BIN_EXE_ooinstall")).with_file_name("examples/own_variant");
    let sandbox = Sandbox::new();
    let run = |args: &str| {
        Outcome::of(sandbox.program(&example).args(["-c", CONFIG, "-u"]).args(args.split(' ')))
    };
    run("init --variant nomad --master a --node b").success();
    run("summary").success().prints("nomad 1.9");
    let listing = sandbox.ansible_reads("hosts");
    assert_eq!(
        (&listing["clients"]["hosts"][0], &listing["_meta"]["hostvars"]["a"]["nomad_version"]),
        (&"b".into(), &"1.9".into())
    );
    run("install").exits(1).says("name the folder of site.yml with -a");
    sandbox.run(&["validate"]).exits(1).says("unknown variant `nomad`");
}

#[test]
fn imports_point_one_way() {
    let layers: [&[&str]; 12] = [
        &["commands"],
        &["run"],
        &["app"],
        &["prompts", "plan", "checks", "remote"],
        &["archive", "record"],
        &["observed"],
        &["variants"],
        &["import"],
        &["inventory"],
        &["config"],
        &["ui"],
        &["report"],
    ];
    let depth = |module: &str| layers.iter().position(|layer| layer.contains(&module));
    let import = Regex::new(r"crate::([a-z_]+)|crate::\{([a-z_, ]+)\}").unwrap();
    let names_a_variant = Regex::new(r#"(==|=>|\|) *"(kubernetes|kubespray|k3s|origin|openshift[a-z-]*)"|"(kubernetes|kubespray|k3s|origin|openshift[a-z-]*)" *(==|=>|\|)"#).unwrap();
    for module in layers.concat() {
        for file in files_below(&in_project(&format!("src/{module}")))
            .iter()
            .filter(|file| file.extension().is_some_and(|extension| extension == "rs"))
        {
            let text = fs::read_to_string(file).unwrap();
            let used = import
                .captures_iter(&text)
                .flat_map(|found| found.get(1).or(found.get(2)).unwrap().as_str().split(", "));
            for used in used.filter(|used| *used != module && *used != "seeded") {
                assert!(depth(used) > depth(module), "{} imports {used}", file.display());
                assert!(
                    used != "ui"
                        || ["commands", "run", "app", "prompts", "remote"].contains(&module),
                    "{} is not pure",
                    file.display()
                );
            }
            assert!(
                module == "variants" || !names_a_variant.is_match(&text),
                "{} knows a variant by name",
                file.display()
            );
        }
    }
}

#[test]
fn no_command_imports_a_file_that_imports_it() {
    let names: Vec<String> = fs::read_dir(in_project("src/commands"))
        .unwrap()
        .map(|entry| entry.unwrap().path().file_stem().unwrap().to_string_lossy().into_owned())
        .collect();
    let import = Regex::new(r"(?m)^use (?:super|crate::commands)::([^;]*);").unwrap();
    let imports_of = |name: &String| {
        let file = in_project(&format!("src/commands/{name}.rs"));
        let text = fs::read_to_string(&file)
            .or_else(|_| fs::read_to_string(file.with_extension("").join("mod.rs")))
            .unwrap();
        let lists: Vec<String> = import
            .captures_iter(&text)
            .map(|found| found[1].split("::").next().unwrap().to_owned())
            .collect();
        let words: Vec<&str> = lists
            .iter()
            .flat_map(|list| list.split(['{', '}', ',', ' ', '\n']))
            .filter(|word| !word.is_empty())
            .collect();
        // What is not a file's name is an item of mod.rs, which has every file.
        assert!(
            words.iter().all(|word| names.iter().any(|name| name == word)),
            "{name} imports from mod.rs: {words:?}"
        );
        words.into_iter().map(str::to_owned).collect::<Vec<_>>()
    };
    let mut left: Vec<(&String, Vec<String>)> =
        names.iter().map(|name| (name, imports_of(name))).collect();
    assert!(left.iter().any(|(_, imports)| imports.len() > 5));
    while let Some(free) =
        left.iter().position(|(_, imports)| left.iter().all(|(name, _)| !imports.contains(name)))
    {
        left.remove(free);
    }
    assert!(left.is_empty(), "a circle among {left:?}");
}

#[test]
fn no_two_types_share_a_name() {
    let definition =
        Regex::new(r"(?m)^(?:pub(?:\([a-z: ]+\))? )?(?:struct|enum|trait|type) (\w+)").unwrap();
    let mut seen = std::collections::HashMap::new();
    for file in files_below(&in_project("src"))
        .into_iter()
        .filter(|file| file.extension().is_some_and(|extension| extension == "rs"))
    {
        let is_test =
            file.iter().any(|part| part == "simulation" || part == "tests" || part == "tests.rs");
        let text = if is_test { String::new() } else { fs::read_to_string(&file).unwrap() };
        // Each command has its `Args`.
        for name in definition
            .captures_iter(&text)
            .map(|found| found[1].to_owned())
            .filter(|name| name != "Args")
        {
            assert_eq!(
                seen.insert(name.clone(), file.clone()),
                None,
                "{name} is also in {}",
                file.display()
            );
        }
    }
    assert!(seen.len() > 100);
}
