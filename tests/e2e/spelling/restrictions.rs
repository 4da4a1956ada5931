//! What is secret, protected, denied or asked about stays so in every spelling.

use pillion_scripted_model::Reply;
use pillion_testkit::{Scratch, assert_has, assert_lacks};
use serde_json::json;

use super::exfat::Exfat;
use crate::{decisions, done, patch, read, results, results_in, shell, write};

fn grep(pattern: &str, path: &str) -> Reply {
    Reply::tool("grep", json!({ "pattern": pattern, "path": path }))
}

/// All that the model has been sent.
fn all_told(scratch: &Scratch) -> String {
    let request = scratch.model.last();
    [request.contents("user"), request.contents("tool")].concat().join("\n")
}

#[test]
fn secret_files_and_rules_hold_for_every_spelling_on_any_disk() {
    let scratch = Scratch::with(&[
        (".ENV", "hidden one\n"),
        ("Server.PEM", "hidden two\n"),
        (".env.EXAMPLE", "hidden three\n"),
        ("PRIVATE/notes", "hidden four\n"),
        ("cafe\u{301}/menu", "hidden five\n"),
        ("vault.DB", "hidden six\n"),
        (".env.example", "hidden nowhere\n"),
    ]);
    scratch.configure(
        "permissions.deny = ['read(private/**)', 'read(Caf\u{e9})', 'write(Locked/**)', 'shell(touch flag)']\n\
         permissions.secrets = ['Vault.db']",
    );
    let closed = [".ENV", "Server.PEM", ".env.EXAMPLE", "PRIVATE/notes", "cafe\u{301}/menu", "vault.DB"];
    let others = [
        write("locked/new", "x\n"),
        write("../.SSH/authorized_keys", "x\n"),
        write(".Env.Local", "x\n"),
        shell("cat PRIVATE/notes"),
        shell("echo x > LOCKED/new"),
        shell("touch FLAG"),
        shell("env TOUCH flag"),
    ];
    let said = results(&scratch, closed.map(read).into_iter().chain(others).chain([grep("hidden", ".")]));
    let (found, refusals) = said.split_last().unwrap();
    refusals.iter().for_each(|refusal| assert_has!(refusal, "Forbidden"));
    assert_has!(found, "hidden nowhere");
    assert_eq!(found.matches("hidden ").count(), 1, "{found}");
}

#[test]
fn an_ordinary_disk_keeps_spellings_apart_and_allow_rules_do_not_widen() {
    let scratch = Scratch::with(&[("a.txt", "small\n"), ("A.txt", "large\n")]);
    scratch.configure(
        "permissions.allow = ['write(docs/**)', 'shell(touch a)']\npermissions.deny = ['shell(ls -R)']",
    );
    let calls = [
        read("a.txt"),
        read("A.txt"),
        write("docs/a", "x\n"),
        write("DOCS/a", "x\n"),
        shell("touch A"),
        shell("ls -r"),
    ];
    let said = results_in("suggest", &scratch, calls);
    assert_has!(said[0], "small");
    assert_has!(said[1], "large");
    assert_has!(said[5], "A.txt");
    assert_eq!(["docs/a", "DOCS/a", "A"].map(|name| scratch.path(name).exists()), [true, false, false]);
    results(&scratch, [patch("*** Add File: b\n+small\n*** Add File: B\n+large")]);
    assert_eq!([scratch.read("b"), scratch.read("B")], ["small\n", "large\n"]);
}

#[test]
#[ignore = "needs exFAT"]
fn no_tool_and_no_mention_reaches_a_closed_file_by_another_spelling() {
    let disk = Exfat::with(&[
        (".env", "hidden one\n"),
        ("ID_RSA", "hidden two\n"),
        ("private/a", "hidden three\n"),
        ("open", "x\n"),
    ]);
    disk.configure(
        "permissions.deny = ['read(private/**)', 'write(locked/**)']\npermissions.allow = ['shell(*)']",
    );
    let before = disk.snapshot();
    disk.model.script([
        read(".ENV"),
        read("id_rsa"),
        read("ID_RSA"),
        read("Private/A"),
        grep("hidden", "."),
        grep("hidden", "PRIVATE"),
        shell("cat .Env"),
        shell("cat PRIVATE/a"),
        write(".ENV", "x\n"),
        write("LOCKED/new", "x\n"),
        patch("*** Update File: .ENV\n*** Move to: plain"),
        patch("*** Update File: PRIVATE/a\n*** Move to: plain"),
        patch("*** Update File: open\n*** Move to: Locked/open"),
        done(),
    ]);
    disk.run(&["exec", "--mode", "full-auto", "see @.ENV and @PRIVATE/a"]).exits(0);
    for text in ["hidden one", "hidden two", "hidden three"] {
        assert_lacks!(all_told(&disk), text);
    }
    assert_eq!(disk.snapshot(), before);
}

#[test]
#[ignore = "needs exFAT"]
fn files_that_control_what_runs_ask_in_every_spelling() {
    let disk = Exfat::with(&[("a", "a\n")]).in_git();
    let names =
        [".GIT/hooks/pre-commit", ".PILLION/config.toml", ".VSCode/Tasks.json", ".hu\u{17f}ky/pre-commit"];
    for said in results(&disk, names.map(|name| write(name, "x\n"))) {
        assert!(said.starts_with("Denied"), "{said}");
    }
    assert!(names.iter().all(|name| !disk.path(name).exists()));
}

#[test]
#[ignore = "needs exFAT"]
fn commands_ask_where_the_sandbox_guards_only_one_spelling() {
    let disk = Exfat::with(&[("private/a", "hidden\n"), ("show.sh", "cat PRIVATE/a\n")]);
    disk.configure("permissions.deny = ['read(private/**)']");
    let said = results(&disk, [shell("sh show.sh"), shell("ls")]);
    assert_lacks!(said[0], "hidden");
    assert!(decisions(&disk)[0].starts_with("denied"), "{:?}", decisions(&disk));
    assert_has!(said[1], "show.sh");
}

#[test]
#[ignore = "needs exFAT"]
fn instructions_are_found_in_any_case() {
    let disk = Exfat::with(&[
        ("agents.md", "Rule of the top.\n"),
        ("Sub/Agents.md", "Rule of the folder.\n"),
        ("Sub/a", "a\n"),
    ])
    .in_git();
    results(&disk, [read("sub/A")]);
    let told = [disk.model.last().contents("system").join("\n"), all_told(&disk)].concat();
    assert_eq!(["Rule of the top.", "Rule of the folder."].map(|rule| told.matches(rule).count()), [1, 1]);
}
