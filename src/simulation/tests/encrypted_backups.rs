//! `backup_recipients`, and `restore --identity`.
#![expect(deprecated, reason = "most keys that people have are not post-quantum")]

use age::secrecy::ExposeSecret;
use age::{pq, x25519};

use super::*;

/// Writes the secret key to a file as `age-keygen` does, and returns the public one.
fn new_key(operator: &Operator, name: &str) -> String {
    let key = x25519::Identity::generate();
    let public = key.to_public().to_string();
    operator.write(name, &format!("# public key: {public}\n{}\n", key.to_string().expose_secret()));
    public
}

fn with_key(operator: &Operator, restore: &str, name: &str) -> String {
    format!("{restore} --identity {}", operator.path(name).display())
}

fn is_encrypted(operator: &Operator) -> bool {
    std::fs::read(operator.path("backup.tar")).unwrap().starts_with(b"age-encryption.org/v1\n")
}

#[test]
fn each_recipient_can_restore_and_nobody_else() {
    let operator = installed("m1 w1");
    let [first, second, _] = ["first", "second", "other"].map(|name| new_key(&operator, name));
    add(&operator, &format!("backup_recipients: [{first}, {second}]"));
    operator.run("validate").succeeds().never_says("backup_recipients");
    operator.run("apply --check").succeeds();
    let restore = back_up(&operator);
    assert!(is_encrypted(&operator));

    operator.run(&restore).refuses("encrypted-backup").says("--identity");
    operator.run(&with_key(&operator, &restore, "other")).refuses("encrypted-backup");
    operator.run(&with_key(&operator, &restore, "first")).succeeds();
    let with_both = with_key(&operator, &with_key(&operator, &restore, "other"), "second");
    let colleague = with_empty_folder(&operator);
    colleague.run(&with_both).succeeds();
    assert_eq!(colleague.config(), operator.config());
}

#[test]
fn the_result_says_whether_it_is_encrypted_and_an_older_backup_still_opens() {
    let operator = Operator::with_cluster("m1 w1");
    let restore = back_up(&operator);
    let backup = format!("backup --format json -o {}", operator.path("").display());
    assert_eq!(operator.run(&backup).succeeds().json()["encrypted"], false);

    add(&operator, &format!("backup_recipients: {}", new_key(&operator, "key")));
    let result = operator.run(&backup).succeeds().json();
    assert_eq!(result["encrypted"], true);
    assert!(result["file"].as_str().unwrap().ends_with("Z.tar.age"), "{result}");
    operator.run(&with_key(&operator, &restore, "key")).succeeds();
}

#[test]
fn keys_are_taken_as_people_paste_and_save_them() {
    for spelling in ["KEY", "OTHER,KEY", "'OTHER, KEY'", "|\n    # ops\n    OTHER\n\n    KEY"] {
        let operator = Operator::with_cluster("m1");
        let (key, other) = (new_key(&operator, "key"), new_key(&operator, "other"));
        let keys = spelling.replace("OTHER", &other).replace("KEY", &key);
        add(&operator, &format!("backup_recipients: {keys}"));
        let restore = back_up(&operator);
        assert!(is_encrypted(&operator), "{spelling}");
        operator.write("key", &format!("\u{feff}{}", operator.read("key").replace('\n', " \r\n")));
        operator.run(&with_key(&operator, &restore, "key")).succeeds();
    }
}

#[test]
fn a_post_quantum_key_works_but_not_beside_a_classic_one() {
    let operator = Operator::with_cluster("m1");
    let key = pq::Identity::generate();
    operator.write("key", key.to_string().expose_secret());
    add(&operator, &format!("backup_recipients: [{}]", key.to_public()));
    let restore = back_up(&operator);
    assert!(is_encrypted(&operator));
    operator.run(&with_key(&operator, &restore, "key")).succeeds();

    operator.edit("[age1pq", &format!("[{}, age1pq", new_key(&operator, "classic")));
    operator.run("validate").refuses("bad-recipient").says("cannot mix");
}

#[test]
fn no_slip_in_the_config_gives_a_backup_in_the_clear() {
    const ZEROS: &str = "age1qqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqq5cu47z";
    assert!(ZEROS.parse::<x25519::Recipient>().is_ok());
    let key = x25519::Identity::generate().to_public().to_string();
    let under_deployment = |line: &str| ("  hosts:", format!("  {line}\n  hosts:"));
    let value = |text: &str| under_deployment(&format!("backup_recipients: {text}"));
    let line = format!("backup_recipients: [{key}]");
    for ((old, new), id) in [
        (value(&format!("[{key}, {}]", &key[..40])), "bad-recipient"),
        (value("ssh-ed25519 AAAAC3NzaC1lZDI1NTE5"), "bad-recipient"),
        (value("'{{ keys }}'"), "bad-recipient"),
        (value("true"), "bad-recipient"),
        (value("''"), "bad-recipient"),
        (value(""), "bad-recipient"),
        (value("[~]"), "bad-recipient"),
        (value(&format!("{key}\n  backup_recipients: []")), "repeated-key"),
        (under_deployment(&format!("mine:\n    {line}")), "misplaced-key"),
        (value(&format!("{{ops: {key}}}")), "bad-recipient"),
        (value(ZEROS), "bad-recipient"),
        (value("$AGE_KEY"), "placeholder"),
        (under_deployment(&format!("backup_recipient: {key}")), "mistyped-key"),
        (under_deployment(&format!("backup-recipients: [{key}]")), "mistyped-key"),
        (under_deployment(&format!("roles: {{master: {{{line}}}}}")), "misplaced-key"),
        (("deployment:", format!("{line}\ndeployment:")), "misplaced-key"),
        (("deployment:", format!("backup_recipient: {key}\ndeployment:")), "mistyped-key"),
    ] {
        let operator = Operator::with_cluster("m1");
        operator.edit(old, &new);
        operator.run(&format!("backup -o {}", operator.path("backup.tar").display())).refuses(id);
        assert!(!operator.path("backup.tar").exists(), "{new}");
    }

    let operator = Operator::with_cluster("m1");
    operator.write("group_vars/all.yml", &line);
    let backup = format!("backup -o {}", operator.path("backup.tar").display());
    operator.run(&backup).refuses("misplaced-key").says("all.yml");
}

#[test]
fn a_config_from_before_the_keys_takes_no_backup_unless_it_says_so() {
    let operator = installed("m1");
    let colleague = operator.colleague(&operator.config());
    add(&operator, &format!("backup_recipients: {}", new_key(&operator, "key")));
    operator.run("apply").succeeds();
    let backup = format!("backup -o {}", colleague.path("backup.tar").display());
    colleague.run(&backup).refuses("unencrypted-backup");
    add(&colleague, "backup_recipients: []");
    colleague.run(&format!("{backup}.age")).refuses("bad-output");
    colleague.run(&backup).succeeds();
    assert!(!is_encrypted(&colleague));
}

#[test]
fn an_old_format_takes_the_keys_at_its_top() {
    let operator = Operator::with_cluster("m1");
    let key = new_key(&operator, "key");
    let hosts = "hosts: [{connect_to: m1.sim.test, master: true, node: true}]";
    let config = format!("version: v1\nvariant: kubernetes\nbackup_recipients: {key}\n{hosts}\n");
    operator.write(operator.file, &config);
    back_up(&operator);
    assert!(is_encrypted(&operator));
}

#[test]
fn a_secret_key_in_the_wrong_place_is_refused_and_never_shown() {
    let operator = Operator::with_cluster("m1");
    let restore = back_up(&operator);
    let secret = x25519::Identity::generate().to_string();
    let secret = secret.expose_secret();
    let tail = &secret[20..40];
    for pasted in [secret.to_owned(), format!("#created:today,{secret}")] {
        let said = operator.run(&format!("{restore} --identity {pasted}")).refuses("bad-identity");
        said.says("not the key itself").never_says(tail);
    }
    operator.write("key", &secret[..60]);
    let said = operator.run(&with_key(&operator, &restore, "key")).refuses("bad-identity");
    said.says("line 1").never_says(tail);
    add(&operator, &format!("backup_recipients: [{secret}]"));
    operator.run("validate").refuses("bad-recipient").says("secret key").never_says(tail);
    operator.edit(&format!("[{secret}]"), &format!("[{secret} }}"));
    operator.run("validate").fails().says("backup_recipients").never_says(tail);
}
