//! The history file.

use std::os::unix::fs::PermissionsExt;

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Run, Scratch, assert_has, assert_lacks};
use rusqlite::Connection;
use serde_json::json;

use crate::{done, read, shell};

#[test]
fn sessions_are_listed_by_workspace_newest_first() {
    let scratch = Scratch::with(&[("other/a", "")]);
    scratch.model.script([done(), done(), done()]);
    scratch.run(&["exec", "first\nof two lines"]).exits(0);
    scratch.run(&["exec", "second"]).exits(0);
    let elsewhere = |arguments: &[&str]| {
        Run::of(scratch.pillion(arguments).current_dir(scratch.path("other")).spawn().unwrap())
    };
    elsewhere(&["exec", "third"]).exits(0);

    let titles = |arguments: &[&str]| {
        scratch
            .run(arguments)
            .json()
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row["title"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(titles(&["sessions", "list", "--json"]), ["second", "first of two lines"]);
    assert_eq!(titles(&["sessions", "list", "--json", "--all"]).len(), 3);
    let id = scratch.session_id();
    assert_has!(scratch.run(&["sessions", "list"]).stdout.lines().next().unwrap(), &id);
    assert_eq!(
        scratch.run(&["sessions", "show", "--json", &id[..8]]).json()["entries"][1],
        json!({ "type": "prompt", "text": "second" })
    );
    assert_has!(scratch.run(&["sessions", "show", "zz"]).exits(1).stderr, "There is no session `zz`");
    assert_has!(elsewhere(&["exec", "--resume", &id, "go"]).exits(2).stderr, "belongs to");
    assert_eq!(scratch.home.join("history.db").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_kill_in_mid_answer_keeps_what_had_streamed() {
    let scratch = Scratch::with(&[("a", "text\n")]);
    scratch.model.script([read("a"), Reply::say("Half an ans").stall(), done()]);
    let mut client = AcpClient::start(&scratch, "suggest");
    client.begin("go");
    client.until(|client| client.said() == "Half an ans");
    let id = scratch.session_id();
    scratch.wait_for_history("Half an ans");
    let waited = scratch.run(&["exec", "--resume", &id, "--timeout", "0.1", "me too"]).exits(1);
    assert_has!(waited.stderr, "Waiting for the turn that is running");
    client.wire.kill();

    let mut client = AcpClient::connect(&scratch, &[], json!({}));
    client.load(&id);
    assert!(
        client.said().starts_with("Half an ans\n\n> Pillion stopped during this turn.\n\n"),
        "{}",
        client.said()
    );
    client.prompt("go on");
    let request = scratch.model.last();
    assert_eq!((request.result(), request.contents("assistant")[1]), ("1\ttext\n", "Half an ans"));
}

#[test]
fn a_kill_in_mid_call_closes_the_calls_and_runs_none_again() {
    let scratch = Scratch::with(&[]);
    let calls = shell("echo x >> runs")
        .call("shell", json!({ "command": "echo $$ > pid; sleep 300" }))
        .call("shell", json!({ "command": "echo x >> runs" }));
    scratch.model.script([calls, done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    client.begin("go");
    scratch.pid("pid");
    client.wire.kill();
    scratch.run(&["exec", "--continue", "go on"]).exits(0);
    let request = scratch.model.last();
    assert_eq!(
        request.contents("tool").iter().map(|result| result.starts_with("Interrupted")).collect::<Vec<_>>(),
        [false, true, true]
    );
    assert_eq!(scratch.read("runs"), "x\n");
}

#[test]
fn an_open_session_takes_in_a_turn_from_another_process() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([done(), done(), done()]);
    let mut client = AcpClient::start(&scratch, "auto-edit");
    client.prompt("one");
    scratch.run(&["exec", "--continue", "two"]).exits(0);
    client.prompt("three");
    assert_eq!(scratch.model.last().contents("user"), ["one", "two", "three"]);
}

#[test]
fn many_processes_share_a_new_file() {
    let scratch = Scratch::with(&[]);
    scratch.model.script((0..16).map(|_| done()));
    let children: Vec<_> = (0..16).map(|_| scratch.pillion(&["exec", "go"]).spawn().unwrap()).collect();
    children.into_iter().for_each(|child| drop(Run::of(child).exits(0)));
    assert_eq!(scratch.run(&["sessions", "list"]).stdout.lines().count(), 16);
}

#[test]
fn a_file_that_is_not_ours_to_write_is_left_alone() {
    for (sql, message) in [
        ("PRAGMA user_version = 999", "newer Pillion"),
        ("CREATE TABLE other (x)", "not Pillion's"),
        ("", "damaged"),
    ] {
        let scratch = Scratch::with(&[]);
        let file = scratch.home.join("history.db");
        match sql {
            "" => std::fs::write(&file, "not a database ".repeat(100)).unwrap(),
            sql => Connection::open(&file).unwrap().execute_batch(sql).unwrap(),
        }
        let before = std::fs::read(&file).unwrap();
        assert_has!(scratch.run(&["exec", "go"]).exits(1).stderr, message);
        assert_eq!(std::fs::read(&file).unwrap(), before);
    }
}

/// `formats/N.sql` is a dump of a file that format N wrote. Never change one: add the next.
fn from_dump(dump: &str, files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::with(files);
    let dump = dump.replace("/project", scratch.project.to_str().unwrap());
    Connection::open(scratch.home.join("history.db")).unwrap().execute_batch(&dump).unwrap();
    scratch
}

#[test]
fn a_file_of_format_1_opens_whole() {
    let scratch = from_dump(include_str!("formats/1.sql"), &[("a", "one\n")]);
    let shown = scratch.run(&["sessions", "show", &scratch.session_id()]).exits(0).stdout;
    for part in ["Make it two", "✓ Read a", "✓ Edit a: proposed", "✗ Run `make`: Denied", "Finished.", "Half"]
    {
        assert_has!(shown, part);
    }

    let mut editor = pillion_testkit::Editor::start(&scratch, "suggest");
    assert_eq!(editor.hunks_at("a", &[0]), ["Proposed: two"]);
    scratch.model.script([done()]);
    scratch.run(&["exec", "--continue", "go on"]).exits(0);
    assert_eq!(scratch.model.last().contents("tool").len(), 3);
    assert_eq!(scratch.model.last().contents("assistant").pop(), Some("Half"));
}

#[test]
fn a_file_of_format_2_opens_whole() {
    let scratch = from_dump(include_str!("formats/2.sql"), &[("a", "one\n"), ("b", "new\n")]);
    let id = scratch.session_id();
    let shown = scratch.run(&["sessions", "show", &id]).exits(0).stdout;
    for part in ["Change b", "✓ Run `ls`", "> mine", "were rewound here", "✓ Edit a: proposed"] {
        assert_has!(shown, part);
    }
    assert_eq!(crate::decisions(&scratch)[2], "allowed by built_in");
    let mut editor = pillion_testkit::Editor::start(&scratch, "suggest");
    assert_eq!(editor.hunks_at("a", &[0]), ["Proposed: two"]);
    assert_has!(editor.hunks_at("b", &[0])[0], "old");
    editor.wire.close();
    scratch.run(&["sessions", "rewind", &id, "2", "--yes"]).exits(0);
    assert_eq!([scratch.read("b"), scratch.read("gone")], ["old\n", "bye\n"]);
}

#[test]
fn a_file_of_format_3_opens_whole() {
    let scratch =
        from_dump(include_str!("formats/3.sql"), &[("sub/a", "two\n"), ("sub/AGENTS.md", "Use tabs.")]);
    assert_has!(
        scratch.run(&["sessions", "show", &scratch.session_id()]).exits(0).stdout,
        "✓ Subagent helper: Make it two"
    );
    let go_on = Reply::tool("agent", serde_json::json!({ "name": "helper", "task": "And now?" }));
    scratch.model.script([go_on, done(), done()]);
    scratch.run(&["exec", "--continue", "go on"]).exits(0);
    let helpers = &scratch.model.requests()[1];
    assert_eq!(helpers.contents("tool"), ["1\tone\n", "Changed sub/a."]);
    assert_has!(helpers.contents("system")[0], "may write only to: sub.");
    assert_eq!(helpers.told().matches("Use tabs.").count(), 1);
    scratch.run(&["sessions", "rewind", &scratch.session_id(), "2", "--yes"]).exits(0);
    assert_eq!(scratch.read("sub/a"), "one\n");
}

#[test]
fn a_file_of_format_4_opens_whole() {
    let files = [("a", "two\n"), ("image", "\0new"), ("z/1", "1\n"), ("z/2", "2\n")];
    let scratch = from_dump(include_str!("formats/4.sql"), &files);
    let mut editor = pillion_testkit::Editor::start(&scratch, "suggest");
    editor.hear("in the middle of an edit, which is now undone in gone.");
    assert_eq!(editor.hunks_at("a", &[0]), ["Changed from: one"]);
    editor.wire.close();
    assert_has!(scratch.run(&["sessions", "show", &scratch.session_id()]).exits(0).stdout, "`a` (+1 -1)");
    crate::rewind(&scratch, &["2", "--yes"]);
    assert_eq!(["a", "image", "gone"].map(|name| scratch.read(name)), ["one\n", "\0old", "bye\n"]);
}

#[test]
fn a_file_of_format_5_opens_whole() {
    let scratch = from_dump(include_str!("formats/5.sql"), &[("a", "one\ntwo\n")]);
    assert_eq!(scratch.run(&["sessions", "list", "--json"]).json()[0]["state"], "interrupted");
    let mut editor = pillion_testkit::Editor::start(&scratch, "auto-edit");
    editor.until_hunks_say("a", &["Proposed: ONE"]);
    editor.prompt("/resume");
    editor.prompt("/effort");
    editor.hear("high");
    let chat = editor.open_chat();
    assert!(editor.text(&chat).trim_end().ends_with("Then this."), "{}", editor.text(&chat));
}

#[test]
fn the_upgrade_to_format_5_finds_the_interrupted_sessions() {
    let state =
        |dump: &str| from_dump(dump, &[]).run(&["sessions", "list", "--json"]).json()[0]["state"].clone();
    let ended = include_str!("formats/3.sql");
    assert_eq!(state(ended), "idle");
    assert_eq!(
        state(&format!("{ended} DELETE FROM entries WHERE body ->> 'type' IN ('end', 'rewind');")),
        "interrupted"
    );
}

#[test]
fn a_compacted_session_of_format_2_opens_whole() {
    let scratch = from_dump(include_str!("formats/2-compacted.sql"), &[]);
    let shown = scratch.run(&["sessions", "show", &scratch.session_id()]).exits(0).stdout;
    for part in ["What does it do?", "compacted here", "And this?", "spending cap of $0.10"] {
        assert_has!(shown, part);
    }
    scratch.configure(
        "models.\"script/one\" = { context_window = 1_000_000, price = { input = 0, output = 0 } }",
    );
    scratch.model.script([done()]);
    let receipt = scratch.run(&["exec", "--continue", "--output", "json", "go on"]).exits(0).json();
    assert!((receipt["session"]["cost_usd"].as_f64().unwrap() - 0.996).abs() < 1e-9, "{receipt}");
    assert_has!(scratch.model.last().told(), "<summary>\nIt prints a greeting.");
    assert_eq!(scratch.model.last().images().len(), 1);
}

#[test]
fn a_file_is_copied_before_its_upgrade_and_its_old_text_is_found() {
    let scratch = from_dump(include_str!("formats/2.sql"), &[]);
    assert_eq!(
        scratch.run(&["sessions", "search", "--json", "change B"]).json().as_array().unwrap().len(),
        1
    );
    let copy = scratch.home.join("history.format-2.db");
    assert_eq!(copy.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let facts = "SELECT user_version, (SELECT count(*) FROM entries) FROM pragma_user_version";
    let facts =
        Connection::open(copy).unwrap().query_row(facts, [], |row| Ok([row.get::<_, u32>(0)?, row.get(1)?]));
    assert_eq!(facts.unwrap(), [2, 29]);
}

#[test]
fn a_turn_waits_for_another_programs_lock() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([done(), done()]);
    let mut client = AcpClient::start(&scratch, "suggest");
    client.prompt("one");
    let other = Connection::open(scratch.home.join("history.db")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let turn = client.begin("two");
    client.prompt("/usage");
    assert_eq!(scratch.model.requests().len(), 1);
    other.execute_batch("COMMIT").unwrap();
    assert_eq!(client.finish(turn)["result"]["stopReason"], "end_turn");
}

#[test]
fn a_flood_of_chunks_is_few_writes_and_an_idle_pillion_makes_none() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([done(), (0..20_000).fold(Reply::default(), |reply, _| reply.text("word "))]);
    let mut idle = AcpClient::start(&scratch, "suggest");
    idle.prompt("one");
    let log = || {
        scratch
            .home
            .join("history.db-wal")
            .metadata()
            .map(|log| (log.len(), log.modified().unwrap()))
            .unwrap()
    };
    assert_eq!(scratch.run(&["exec", "go"]).exits(0).stdout.len(), 100_000);
    let after = log();
    // A write for each chunk would have filled it, up to its checkpoint at 4 MB.
    assert!(after.0 < 3 << 20, "{after:?}");
    idle.prompt("/usage");
    idle.call("session/list", json!({}));
    assert_eq!(log(), after);
}

#[test]
#[ignore = "needs bindfs"]
fn on_a_shared_file_system_it_has_no_write_ahead_log() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([Reply::say("Local."), done(), done()]);
    scratch.run(&["exec", "one"]).exits(0);
    // FUSE, as sshfs and virtiofs are. The 19th byte of the file is 2 with such a log, and 1 without.
    let script = r#"mode() { od -An -j18 -N1 -tu1 ../home/history.db; }; mode
        mkdir ../mounted && bindfs ../home ../mounted && export PILLION_HOME="$PWD/../mounted"
        pillion exec --continue two >&2 && pillion exec --continue three >&2; mode; ls ../home; umount ../mounted"#;
    let mut in_namespace = scratch.command("unshare");
    in_namespace.args(["--map-root-user", "--mount", "sh", "-c", script]);
    let printed = Run::of(in_namespace.spawn().unwrap()).exits(0).stdout;
    assert_eq!(Vec::from_iter(printed.split_whitespace().take(2)), ["2", "1"]);
    assert_lacks!(printed, "history.db-shm");
    assert_eq!(scratch.model.last().contents("assistant"), ["Local.", "Finished."]);
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_full_disk_is_named_and_loses_nothing_that_was_stored() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([Reply::say("Kept."), done()]);
    let script = r#"cp "$PILLION_HOME/config.toml" . && mount -t tmpfs -o size=2m none "$PILLION_HOME" && cp config.toml "$PILLION_HOME"
        pillion exec one; cat /dev/zero > "$PILLION_HOME/filler"
        pillion exec --continue two; echo "exit $?"; rm "$PILLION_HOME/filler"; pillion exec --continue three"#;
    let run = Run::of(
        scratch.command("unshare").args(["--map-root-user", "--mount", "sh", "-c", script]).spawn().unwrap(),
    )
    .exits(0);
    assert_has!(run.stdout, "exit 1");
    assert_has!(run.stderr, "is full. Free some space");
    assert_eq!(scratch.model.last().contents("assistant"), ["Kept."]);
}
