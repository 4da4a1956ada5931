//! Trials that go on, and those that come meanwhile.

use std::io::{Read, Write};
use std::net::TcpStream;

use pillion_testkit::{Editor, Scratch, assert_has};
use serde_json::json;

use super::{decide_file, propose_something, report_after, reviewed_files, tried, trying, with_settings};
use crate::{background, decide_all, edit, read, shell, shell_with, task, turn, write};

/// It holds the file `held` open, and serves its folder.
const SERVER: &str = "exec 3< held; cd site; python3 -m http.server --bind 127.0.0.1 18765 2> ../server.log";
const FETCH: &str = "import sys, time, urllib.request
while True:
    try:
        print(urllib.request.urlopen('http://127.0.0.1:18765/' + sys.argv[1]).read().decode(), end='')
        break
    except ConnectionError: time.sleep(0.02)
    except urllib.error.HTTPError: raise
    except urllib.error.URLError: time.sleep(0.02)
";
const FILES: &[(&str, &str)] = &[
    ("site/page", "old\n"),
    ("held", "old\n"),
    ("gone", "old\n"),
    ("fetch.py", FETCH),
    (".gitignore", "*.log\n"),
];

fn start_server(scratch: &Scratch, editor: &mut Editor) {
    propose_something(scratch, editor);
    report_after(scratch, editor, [background(SERVER)]);
    assert_eq!(tried(scratch, editor, "python3 fetch.py page"), "old\n");
}

#[test]
#[ignore = "needs the sandbox"]
fn a_server_is_queried_by_the_next_trial_and_sees_each_new_proposal() {
    let (scratch, mut editor) = trying(FILES);
    start_server(&scratch, &mut editor);
    turn(
        &scratch,
        &mut editor,
        "go",
        [read("site/page"), edit("site/page", "old", "new"), write("site/more/page", "more\n")],
    );
    assert_eq!(
        tried(&scratch, &mut editor, "python3 fetch.py page; python3 fetch.py more/page"),
        "new\nmore\n"
    );
    decide_file(&mut editor, "site/page", "reject");
    assert_eq!(tried(&scratch, &mut editor, "python3 fetch.py page"), "old\n");
    assert_has!(tried(&scratch, &mut editor, "sort server.log"), "GET /more/page");

    let mut port = None;
    while port.is_none() {
        port = editor.ask("_pillion/sandbox", json!({}))["ports"][0]["outside"].as_u64();
    }
    let mut connection = TcpStream::connect(("127.0.0.1", port.unwrap() as u16)).unwrap();
    connection.write_all(b"GET /more/page HTTP/1.0\r\n\r\n").unwrap();
    let mut answer = String::new();
    connection.read_to_string(&mut answer).unwrap();
    assert!(answer.ends_with("more\n"), "{answer}");
}

#[test]
#[ignore = "needs the sandbox"]
fn a_trial_beside_a_server_sees_what_the_user_has_saved() {
    let (scratch, mut editor) = trying(FILES);
    start_server(&scratch, &mut editor);
    turn(&scratch, &mut editor, "go", [write("folder/a", "a\n")]);
    let all = "sort -m held; ls folder gone new 2>/dev/null; true";
    assert_eq!(tried(&scratch, &mut editor, all), "old\ngone\n\nfolder:\na\n");
    scratch.write("replacement", "mine\n");
    std::fs::rename(scratch.path("replacement"), scratch.path("held")).unwrap();
    std::fs::remove_file(scratch.path("gone")).unwrap();
    scratch.write("new", "");
    scratch.write("folder/mine", "");
    assert_eq!(tried(&scratch, &mut editor, all), "mine\nnew\n\nfolder:\na\nmine\n");
    assert_eq!(reviewed_files(&scratch, &mut editor), ["folder/a", "proposed"]);
}

#[test]
#[ignore = "needs the sandbox"]
fn a_real_command_ends_the_servers_of_trials() {
    let (scratch, mut editor) = with_settings("permissions.allow = ['shell(*)']", FILES);
    start_server(&scratch, &mut editor);
    decide_all(&mut editor, "accept");
    turn(&scratch, &mut editor, "go", [shell("sort held")]);
    assert_has!(
        scratch.model.last().told(),
        "was a trial, and was stopped since commands now run on the real files"
    );
    assert!(scratch.processes().iter().all(|(_, line)| !line.contains("http.server")));
}

#[test]
#[ignore = "needs the sandbox"]
fn a_trial_does_not_reach_a_server_that_works_on_the_real_files() {
    let (scratch, mut editor) = with_settings("permissions.allow = ['shell(*)']", FILES);
    turn(&scratch, &mut editor, "go", [background(SERVER), shell("python3 fetch.py page")]);
    let connect = "python3 -c \"import socket; socket.create_connection(('127.0.0.1', 18765))\"";
    let report = report_after(&scratch, &mut editor, [write("proposed", "x\n"), shell(connect)]);
    assert_has!(report["hint"].as_str().unwrap(), "reaches only the servers that were started on them too");
}

#[test]
#[ignore = "needs the sandbox"]
fn input_for_a_trial_finds_the_latest_proposals() {
    let (scratch, mut editor) = trying(&[("a", "old\n")]);
    let replies = [
        read("a"),
        edit("a", "old", "new"),
        shell_with("read line; cp a copy", json!({ "background": true, "stdin": true })),
        edit("a", "new", "newer"),
        task(json!({ "action": "write", "input": "\n" })),
        task(json!({ "action": "wait" })),
    ];
    report_after(&scratch, &mut editor, replies);
    assert_eq!(crate::hunk_list(&mut editor, "copy"), ["proposed 1 newer\n"]);
}

#[test]
#[ignore = "needs the sandbox"]
fn what_a_task_changes_after_the_turn_is_proposed_when_it_ends() {
    let (scratch, mut editor) = trying(&[]);
    propose_something(&scratch, &mut editor);
    report_after(
        &scratch,
        &mut editor,
        [shell_with("read line; echo $line > late", json!({ "background": true, "stdin": true }))],
    );
    editor.prompt("/type hello");
    editor.until_hunks_say("late", &["Proposed new file: hello"]);
    assert!(!scratch.path("late").exists());
}

#[test]
#[ignore = "needs the sandbox"]
fn a_trial_does_not_reach_a_real_server_through_the_temporary_folder() {
    let (scratch, mut editor) = with_settings("permissions.allow = ['shell(python3 *)', 'trial(*)']", &[]);
    let listen = "import socket, time
server = socket.socket(socket.AF_UNIX); server.bind('/tmp/real'); server.listen(); time.sleep(300)";
    scratch.write("listen.py", listen);
    scratch.write("connect.py", "import socket; socket.socket(socket.AF_UNIX).connect('/tmp/real')");
    scratch.write("wait.py", "import os, time\nwhile not os.path.exists('/tmp/real'): time.sleep(0.02)");
    turn(&scratch, &mut editor, "go", [background("python3 listen.py"), shell("python3 wait.py")]);
    propose_something(&scratch, &mut editor);
    let report = report_after(&scratch, &mut editor, [shell("python3 connect.py")]);
    assert_has!(report["output"].as_str().unwrap(), "FileNotFoundError");
    tried(&scratch, &mut editor, "echo kept > /tmp/note");
    assert_eq!(tried(&scratch, &mut editor, "sort /tmp/note"), "kept\n");
}

#[test]
#[ignore = "needs the sandbox"]
fn beside_a_server_the_users_save_replaces_what_only_the_layer_held() {
    let (scratch, mut editor) = trying(FILES);
    scratch.write("run.sh", "echo old\n");
    start_server(&scratch, &mut editor);
    tried(&scratch, &mut editor, "chmod +x run.sh");
    scratch.write("run.sh", "echo saved\n");
    assert_eq!(tried(&scratch, &mut editor, "sh run.sh"), "saved\n");
}

#[test]
#[ignore = "needs the sandbox"]
fn a_running_trial_is_not_shown_a_denied_file_that_the_user_types_in() {
    let settings = "permissions.allow = ['trial(*)']\npermissions.deny = ['read(*.private)']";
    let (scratch, mut editor) = with_settings(settings, &[("a.private", "hidden\n")]);
    scratch.write("look.sh", "until [ -e go ]; do sleep 0.02; done; cat a.private > seen; touch over\n");
    scratch.write("wait.sh", "touch go; until [ -e over ]; do sleep 0.02; done; cat seen\n");
    propose_something(&scratch, &mut editor);
    report_after(&scratch, &mut editor, [background("sh look.sh")]);
    editor.open("a.private");
    editor.append("a.private", ", and typed in");
    assert_eq!(tried(&scratch, &mut editor, "sh wait.sh"), "");
}

#[test]
#[ignore = "needs the sandbox"]
fn input_for_a_trial_that_has_the_users_ports_asks() {
    let settings = "permissions.allow = ['trial(*)', 'shell(sort)']\nsandbox.host_ports = [18766]";
    let (scratch, mut editor) = with_settings(settings, &[]);
    propose_something(&scratch, &mut editor);
    let start = shell_with("sort", json!({ "stdin": true, "background": true }));
    report_after(&scratch, &mut editor, [start]);
    scratch.model.script([task(json!({ "action": "write", "input": "word\n" }))]);
    editor.prompt("go");
    editor.hear("Allow?");
}
