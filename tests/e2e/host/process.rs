//! The host as a process: its start, its socket and its end.

use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::PathBuf;

use pillion_scripted_model::Reply;
use pillion_testkit::{Editor, Scratch, assert_has, assert_lacks, eventually, hosts};
use serde_json::{Value, json};

use super::{new_session, quit, send, statuses, until_state};
use crate::sandbox::{BACKENDS, under};
use crate::{background, done, edit, read, shell, turn};

fn host_file(scratch: &Scratch, ending: &str) -> PathBuf {
    let mut files = scratch.home.join("hosts").read_dir().unwrap().map(|entry| entry.unwrap().path());
    files.find(|file| file.extension().is_some_and(|found| found == ending)).unwrap()
}

#[test]
fn sixteen_editors_that_start_at_once_share_one_host_which_ends_with_the_last() {
    let scratch = Scratch::with(&[]);
    let editors: Vec<_> = std::thread::scope(|scope| {
        let starting = Vec::from_iter((0..16).map(|_| scope.spawn(|| Editor::start(&scratch, "suggest"))));
        starting.into_iter().map(|editor| editor.join().unwrap()).collect()
    });
    scratch.wait_for_processes(17);
    let host = scratch.host();
    let sockets = std::fs::read_dir(format!("/proc/{host}/fd")).unwrap().flatten();
    assert!(
        sockets.filter(|file| file.path().metadata().is_ok_and(|file| file.file_type().is_socket())).count()
            > 16
    );
    editors.into_iter().for_each(quit);
    scratch.wait_for_processes(0);
    assert_eq!(scratch.home.join("hosts").read_dir().unwrap().count(), 0);
}

#[test]
fn a_long_and_odd_path_works_and_so_does_a_stale_socket() {
    let outer = Scratch::with(&[]);
    let deep = outer.top.join("a 'very' long\tname, 100% $odd & é ".repeat(5)).join("and more ".repeat(20));
    std::fs::create_dir_all(&deep).unwrap();
    let scratch = Scratch::within(&deep, &[]);
    let mut editor = Editor::start(&scratch, "suggest");
    let killed = scratch.host();
    editor.kill_pillion();
    assert!(host_file(&scratch, "socket").exists());
    let mut editor = Editor::start(&scratch, "suggest");
    assert_ne!(scratch.host(), killed);
    turn(&scratch, &mut editor, "go", []);
}

#[test]
fn where_no_host_can_listen_the_editor_is_served_all_the_same() {
    let scratch = Scratch::with(&[]);
    std::fs::write(scratch.home.join("hosts"), "in the way").unwrap();
    let mut editor = Editor::start(&scratch, "suggest");
    turn(&scratch, &mut editor, "go", []);
    editor.prompt("/detach");
    editor.hear("ends with it");
    scratch.model.script([Reply::say("Thinking").stall()]);
    editor.prompt("more");
    until_state(&scratch, "running");
    quit(editor);
    assert_eq!(statuses(&scratch), ["done", "interrupted"]);
}

#[test]
fn a_stock_editor_goes_on_with_a_new_host_after_the_last_was_killed() {
    let scratch = Scratch::with(&[("a", "one\ntwo\n")]);
    scratch.configure("permissions.allow = ['shell(*)']");
    let replies =
        [background("sleep 600"), read("a"), edit("a", "one", "ONE"), Reply::say("Half an answer").stall()];
    scratch.model.script(replies);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.open("a");
    editor.replace("a", "two", "typed é");
    editor.prompt("the job");
    editor.hunks_at("a", &[0]);
    until_state(&scratch, "running");
    scratch.wait_for_history("Half an answer");
    let killed = scratch.host();
    hosts::kill(killed);

    editor.hear("Interrupted: the job.");
    assert_ne!(scratch.host(), killed);
    scratch.wait_for_processes(2);
    assert_eq!(editor.wire.params("$/progress").last().unwrap()["value"]["kind"], "end");
    editor.append("a", " on");
    editor.hunks_at("a", &[0]);
    editor.pick("a", 0, "Accept hunk");
    editor.until(|editor| editor.text("a") == "ONE\ntyped é on\n");
    turn(&scratch, &mut editor, "/continue", [read("a")]);
    assert_has!(scratch.model.last().result(), "typed é on");
    assert_has!(scratch.model.last().contents("assistant").concat(), "Half an answer");
    quit(editor);
}

#[test]
fn a_stock_editor_starts_no_host_after_a_stop_until_it_needs_one() {
    let scratch = Scratch::with(&[]);
    let mut editor = Editor::start(&scratch, "suggest");
    turn(&scratch, &mut editor, "first", []);
    scratch.run(&["host", "stop"]).exits(0);
    scratch.wait_for_processes(1);
    turn(&scratch, &mut editor, "second", []);
    assert_has!(scratch.model.last().told(), "first");
}

#[test]
fn a_stop_does_not_count_as_a_crash() {
    let scratch = Scratch::with(&[]);
    let mut editor = Editor::start(&scratch, "suggest");
    for _ in 0..7 {
        turn(&scratch, &mut editor, "go", []);
        scratch.run(&["host", "stop"]).exits(0);
        scratch.wait_for_processes(1);
    }
}

#[test]
fn a_plugins_server_exits_when_its_host_is_killed_and_no_process_is_left() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([shell("echo $$ > pid; setsid sleep 601 & sleep 600")]);
    let mut editor = Editor::plugin(&scratch, "full-auto");
    let session = new_session(&scratch, &mut editor);
    send(&mut editor, &session, "go");
    editor.until(|_| scratch.path("pid").exists());
    hosts::kill(scratch.host());
    let status =
        eventually(|| editor.wire.child.try_wait().unwrap().ok_or("the server still runs".to_owned()));
    assert_eq!(status.code(), Some(1));
    scratch.wait_for_processes(0);
    until_state(&scratch, "interrupted");
}

#[test]
fn a_session_that_is_live_in_another_version_is_refused_with_the_cure() {
    let scratch = Scratch::with(&[]);
    let mut editor = Editor::start(&scratch, "suggest");
    turn(&scratch, &mut editor, "go", []);
    let file = host_file(&scratch, "key");
    let mut record: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    record["version"] = json!("0.0.1");
    std::fs::write(&file, record.to_string()).unwrap();
    assert_has!(scratch.run(&["exec", "--continue", "go"]).exits(2).stderr, "`pillion host stop`");
    scratch.run(&["host", "stop"]).exits(0);
    scratch.model.script([done()]);
    scratch.run(&["exec", "--continue", "go"]).exits(0);
}

#[test]
fn the_socket_is_the_users_alone_and_takes_nobody_without_its_token() {
    let scratch = Scratch::with(&[]);
    let mut editor = Editor::start(&scratch, "suggest");
    let mode = |path: PathBuf| path.metadata().unwrap().permissions().mode() & 0o777;
    let files = [scratch.home.join("hosts"), host_file(&scratch, "socket"), host_file(&scratch, "key")];
    assert_eq!(files.map(mode), [0o700, 0o600, 0o600]);
    let _silent = std::os::unix::net::UnixStream::connect(host_file(&scratch, "socket")).unwrap();
    let mut stranger = std::os::unix::net::UnixStream::connect(host_file(&scratch, "socket")).unwrap();
    std::io::Write::write_all(&mut stranger, b"{\"token\":\"guessed\",\"asks_to_stop\":true}\n").unwrap();
    assert_eq!(std::io::read_to_string(stranger).unwrap(), "");
    turn(&scratch, &mut editor, "go", []);
}

#[test]
#[ignore = "needs a sandbox"]
fn a_sandboxed_command_can_neither_read_the_token_nor_get_in() {
    for (backend, network) in BACKENDS.into_iter().flat_map(|backend| [(backend, false), (backend, true)]) {
        let scratch = under(backend, &format!("sandbox.network = {network}"), &[]);
        let mut editor = Editor::start(&scratch, "full-auto");
        let host = scratch.host();
        let script = format!("cat '{}'; pillion host stop; echo ran", host_file(&scratch, "key").display());
        scratch.write("script", script);
        turn(&scratch, &mut editor, "go", [shell("bash script")]);
        assert_has!(scratch.model.last().result(), "ran");
        assert_lacks!(scratch.model.last().result(), "surroundings");
        assert_eq!(scratch.host(), host, "{backend}");
    }
}
