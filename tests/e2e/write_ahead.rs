//! After a cancel, a quit or a full disk a change is whole or undone, and writers of one file lose nothing.

use std::fs::File;

use pillion_scripted_model::{Gate, Reply, Request};
use pillion_testkit::{AcpClient, Editor, Run, Scratch, assert_has};
use serde_json::json;

use crate::{done, edit, patch, read, results, write};

const COUNT: usize = 30;

/// A turn whose patch has deleted the files in `a`, and waits for the lock on `z` to delete the last.
fn half_way_through_a_patch(scratch: &Scratch) -> (Editor, File) {
    let names: Vec<_> =
        (0..COUNT).map(|at| format!("a/{at:02}")).chain(["z/1".into(), "z/2".into()]).collect();
    let deletions: Vec<_> = names.iter().map(|name| format!("*** Delete File: {name}")).collect();
    scratch.model.script([patch(&deletions.join("\n"))]);
    scratch.model.encore("Finished.");
    let lock = File::open(scratch.path("z")).unwrap();
    lock.lock().unwrap();
    let mut editor = Editor::start(scratch, "full-auto");
    editor.prompt("go");
    editor.until(|_| !scratch.path(&names[COUNT - 1]).exists());
    (editor, lock)
}

fn project() -> Scratch {
    let scratch = Scratch::with(&[("z/1", "1\n"), ("z/2", "2\n")]);
    (0..COUNT).for_each(|at| scratch.write(&format!("a/{at:02}"), format!("text {at}\n")));
    scratch
}

#[test]
fn a_cancel_in_mid_patch_undoes_it() {
    let scratch = project();
    let before = scratch.snapshot();
    let (mut editor, lock) = half_way_through_a_patch(&scratch);
    editor.command("pillion.cancel", json!([]));
    drop(lock);
    editor.hear("Cancelled.");
    assert_eq!(scratch.snapshot(), before);
    assert_eq!(editor.ask("_pillion/review/list", json!({}))["files"], json!([]));
}

#[test]
fn the_editors_exit_in_mid_patch_undoes_it() {
    let scratch = project();
    scratch.configure("host.grace_ms = 0");
    let before = scratch.snapshot();
    let (mut editor, _lock) = half_way_through_a_patch(&scratch);
    editor.wire.close();
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn a_kill_in_mid_patch_is_undone_at_the_next_start_of_any_door_and_said() {
    const SAID: &str = "Pillion was stopped in the middle of an edit, which is now undone in ";
    let starts: [fn(&Scratch); 3] = [
        |scratch| drop(Editor::start(scratch, "suggest").hear(SAID)),
        |scratch| assert_has!(scratch.run(&["exec", "hello"]).exits(0).stderr, SAID),
        |scratch| {
            let mut client = AcpClient::start(scratch, "suggest");
            client.prompt("hello");
            assert_has!(client.said(), SAID);
        },
    ];
    for start in starts {
        let scratch = project();
        let before = scratch.snapshot();
        let (mut editor, lock) = half_way_through_a_patch(&scratch);
        editor.kill_pillion();
        drop(lock);
        start(&scratch);
        assert_eq!(scratch.snapshot(), before);
    }
}

#[test]
fn another_pillion_leaves_a_change_alone_that_is_still_being_made() {
    let scratch = project();
    let (mut editor, lock) = half_way_through_a_patch(&scratch);
    scratch.run(&["sessions", "diff", &scratch.session_id()]);
    drop(lock);
    editor.hear("Done.");
    assert!(scratch.snapshot().values().all(|content| content == "folder"), "{:?}", scratch.snapshot());
}

#[test]
#[ignore = "needs a mount namespace"]
fn nothing_is_touched_while_the_history_has_no_room_for_the_old_text() {
    let mut random = fastrand::Rng::with_seed(1);
    let text: String =
        (0..1 << 20).map(|at| if at % 64 == 63 { '\n' } else { random.alphanumeric() }).collect();
    for change in [patch("*** Delete File: large"), crate::shell("rm large")] {
        let scratch = Scratch::with(&[("large", &text)]);
        scratch.model.script([done(), change]);
        let script = r#"cp "$PILLION_HOME/config.toml" .. && mount -t tmpfs -o size=4m none "$PILLION_HOME"
            cp ../config.toml "$PILLION_HOME" && pillion exec one
            cat /dev/zero > "$PILLION_HOME/filler"; truncate -s -600K "$PILLION_HOME/filler"
            exec pillion exec --mode full-auto two"#;
        let mut in_namespace = scratch.command("unshare");
        in_namespace.args(["--map-root-user", "--mount", "sh", "-c", script]);
        assert_has!(Run::of(in_namespace.spawn().unwrap()).exits(1).stderr, "is full. Free some space");
        assert_eq!(scratch.model.requests().len(), 2);
        assert!(scratch.read("large") == text);
    }
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_full_disk_under_the_workspace_leaves_every_file_as_it_was() {
    let scratch = Scratch::with(&[]);
    let large = "+a line of some length\n".repeat(20_000);
    let change =
        patch(&format!("*** Update File: a\n-1\n+2\n*** Add File: new/large\n{large}*** Delete File: b"));
    scratch.model.script([read("a"), change, done()]);
    let script = r#"mount -t tmpfs -o size=200k none . && cd "$PWD" && echo 1 > a && echo 1 > b
        pillion exec go >&2; cat a b; ls -A"#;
    let mut in_namespace = scratch.command("unshare");
    in_namespace.args(["--map-root-user", "--mount", "sh", "-c", script]);
    assert_eq!(Run::of(in_namespace.spawn().unwrap()).exits(0).stdout, "1\n1\na\nb\n");
    assert_has!(scratch.model.last().result(), "No space left on device");
}

/// Has a model that changes, one by one, the lines that start with the word of its prompt.
fn project_of_writers(writers: &[&str], edits: usize) -> Scratch {
    let lines = |writer: &&str| String::from_iter((0..edits).map(|at| format!("{writer} {at} old\n")));
    let scratch = Scratch::with(&[("a", &Vec::from_iter(writers.iter().map(lines)).join("\n"))]);
    scratch.configure("max_steps = 1000");
    scratch.model.improvise(move |request: &Request| {
        let writer = request.contents("user")[0].to_owned();
        match request.contents("tool").len() {
            0 => read("a"),
            made if made <= edits => {
                edit("a", &format!("{writer} {} old", made - 1), &format!("{writer} {} new", made - 1))
            }
            _ => Reply::say(&request.contents("tool").concat().matches("Changed a").count().to_string()),
        }
    });
    scratch
}

#[test]
fn two_sessions_that_edit_one_closed_file_lose_nothing() {
    let scratch = project_of_writers(&["left", "right"], 100);
    let children = ["left", "right"].map(|writer| scratch.pillion(&["exec", writer]).spawn().unwrap());
    assert_eq!(children.map(|child| Run::of(child).exits(0).stdout), ["100\n"; 2]);
    assert_eq!(scratch.read("a").matches("new").count(), 200);
}

#[test]
fn no_save_of_another_program_is_lost() {
    let scratch = project_of_writers(&["agent"], 60);
    let mut child = scratch.pillion(&["exec", "agent"]).spawn().unwrap();
    // An append is the one save that loses nothing itself, so whatever is missing afterwards, Pillion has lost.
    let mut saves = 0;
    while child.try_wait().unwrap().is_none() && saves < 2000 {
        let mut file = File::options().append(true).open(scratch.path("a")).unwrap();
        std::io::Write::write_all(&mut file, b"\nmine\n").unwrap();
        saves += 1;
        // Not a wait for anything: it spreads the saves over the run.
        std::thread::sleep(std::time::Duration::from_millis(25));
    }
    assert_eq!(Run::of(child).exits(0).stdout, "60\n");
    assert_eq!(["new", "mine"].map(|word| scratch.read("a").matches(word).count()), [60, saves]);
}

#[test]
fn a_workspace_that_was_renamed_in_mid_turn_is_not_made_anew() {
    let (scratch, gate) = (Scratch::with(&[("a", "1\n")]), Gate::default());
    let changes = write("new/b", "x\n").call("shell", json!({ "command": "touch c" }));
    scratch.model.script([read("a"), changes.held_by(&gate), done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    client.until(|_| scratch.model.requests().len() == 2);
    std::fs::rename(&scratch.project, scratch.top.join("renamed")).unwrap();
    gate.open();
    client.finish(turn);
    assert_has!(scratch.model.last().contents("tool")[1], "is gone; it was renamed, moved or deleted");
    assert_has!(scratch.model.last().contents("tool")[2], "is gone; it was renamed, moved or deleted");
    assert!(!scratch.project.exists());
}

#[test]
fn a_change_is_stored_with_its_result_or_not_at_all() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    results(&scratch, []);
    let history = rusqlite::Connection::open(scratch.home.join("history.db")).unwrap();
    let refuse = "CREATE TRIGGER refuse BEFORE UPDATE ON steps BEGIN SELECT RAISE(FAIL, 'made to fail'); END";
    history.execute_batch(refuse).unwrap();
    scratch.model.script([read("a"), edit("a", "1", "2")]);
    assert_has!(scratch.run(&["exec", "go"]).exits(1).stderr, "made to fail");
    assert_eq!(scratch.read("a"), "1\n");
}
