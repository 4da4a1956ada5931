//! What sessions hold once nobody uses them, and what happens when Pillion runs out of descriptors.
//!
//! These need user namespaces, Landlock and Python, so only `tests/run sandbox` asks for them.

use std::path::{Path, PathBuf};

use pillion_scripted_model::{Reply, Request};
use pillion_testkit::{AcpClient, Editor, Scratch, Wire, assert_has, assert_lacks, eventually};
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
use serde_json::{Value, json};

use crate::{background, done, shell, turn, write};

/// As many idle sessions as Pillion keeps ready for their next command.
const READY_SESSIONS: usize = 4;
/// Enough output for a log on disk, and a file in the temporary folder.
const MARKING: &str = "seq 20000; echo kept > $TMPDIR/mark";
const READING_MARK: &str = "cat $TMPDIR/mark";

/// Its project is not under /tmp, which the sandbox replaces.
fn scratch_with(settings: &str) -> Scratch {
    let scratch = Scratch::within(Path::new(env!("CARGO_TARGET_TMPDIR")), &[]);
    scratch.configure(settings);
    scratch
}

fn repl(code: &str) -> Reply {
    Reply::tool("repl", json!({ "code": code }))
}

fn last_result(scratch: &Scratch) -> String {
    scratch.model.last().contents("tool").pop().unwrap().to_owned()
}

fn last_output(scratch: &Scratch) -> Value {
    scratch.model.last().report()["output"].clone()
}

fn acp_turn(scratch: &Scratch, client: &mut AcpClient, replies: impl IntoIterator<Item = Reply>) {
    scratch.model.script(replies.into_iter().chain([done()]));
    client.prompt("go");
}

/// What each of Pillion's descriptors leads to.
fn descriptors(pillion: u32) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(format!("/proc/{pillion}/fd")).unwrap().flatten();
    entries.flat_map(|entry| std::fs::read_link(entry.path())).collect()
}

/// Waits until Pillion holds no more than this many namespaces and logs, which are files without a name.
#[track_caller]
fn wait_for_descriptors(wire: &Wire, most: usize) {
    eventually(|| {
        let mut held = descriptors(wire.child.id());
        held.retain(|target| {
            let target = target.to_string_lossy();
            target.starts_with("net:") || target.ends_with("(deleted)")
        });
        if held.len() > most { Err(format!("it still holds {held:?}")) } else { Ok(()) }
    });
}

/// Waits until there are this many sandboxes, and Python processes.
#[track_caller]
fn wait_for_helpers(scratch: &Scratch, sandboxes: usize, pythons: usize) {
    eventually(|| {
        let processes = scratch.processes();
        let holders = processes.iter().filter(|(pid, command)| *pid == 1 && command.contains("__hold"));
        let interpreters = processes.iter().filter(|(_, command)| command.contains(" -I -u -X utf8 -c "));
        let found = (holders.count(), interpreters.count());
        if found == (sandboxes, pythons) { Ok(()) } else { Err(format!("there are {found:?}")) }
    });
}

#[test]
#[ignore = "needs a sandbox"]
fn a_session_that_is_left_keeps_only_its_temporary_folder() {
    // A session with hunks stays open when it is left, and one without is opened anew.
    for (backend, has_hunks) in [("bubblewrap", true), ("bubblewrap", false), ("landlock", false)] {
        let scratch = scratch_with(&format!("sandbox.backend = {backend:?}"));
        let mut editor = Editor::start(&scratch, "full-auto");
        let edit = has_hunks.then(|| write("a", "new"));
        turn(&scratch, &mut editor, "first", [shell(MARKING), repl("x = 1")].into_iter().chain(edit));
        editor.prompt("/new");
        wait_for_helpers(&scratch, 0, 0);
        wait_for_descriptors(&editor.wire, 0);

        editor.prompt("/resume");
        editor.hear("Resumed");
        turn(&scratch, &mut editor, "again", [shell(READING_MARK)]);
        assert_eq!(last_output(&scratch), "kept\n", "{backend}");
    }
}

#[test]
#[ignore = "needs a sandbox"]
fn a_session_that_is_left_with_a_task_lets_go_when_that_ends() {
    let scratch = scratch_with("");
    let mut editor = Editor::start(&scratch, "full-auto");
    let waiting = "until [ -e go ]; do sleep 0.02; done; touch finished";
    turn(&scratch, &mut editor, "first", [background(waiting)]);
    editor.prompt("/new");
    editor.hear("New session.");
    scratch.write("go", "");
    wait_for_helpers(&scratch, 0, 0);
    assert!(scratch.path("finished").exists());
}

#[test]
#[ignore = "needs a sandbox"]
fn only_the_latest_of_a_clients_idle_sessions_hold_anything() {
    let scratch = scratch_with("");
    let mut client = AcpClient::start(&scratch, "full-auto");
    let first = client.session.clone();
    acp_turn(&scratch, &mut client, [shell(MARKING), repl("x = 1")]);
    client.new_session();
    acp_turn(&scratch, &mut client, [background("sleep 600")]);
    for _ in 0..2 * READY_SESSIONS {
        client.new_session();
        acp_turn(&scratch, &mut client, [shell(MARKING), repl("x = 1")]);
    }
    // The session with a task is not idle.
    wait_for_helpers(&scratch, READY_SESSIONS + 1, READY_SESSIONS);
    wait_for_descriptors(&client.wire, 2 * READY_SESSIONS + 1);
    acp_turn(&scratch, &mut client, [repl("x")]);
    assert_eq!(last_result(&scratch), "1");

    client.session = first;
    acp_turn(&scratch, &mut client, [shell(READING_MARK)]);
    assert_eq!(last_output(&scratch), "kept\n");
    acp_turn(&scratch, &mut client, [repl("1")]);
    assert_has!(last_result(&scratch), "This is a new process");
}

#[test]
#[ignore = "needs a sandbox"]
fn an_unused_sandbox_ends_in_time_and_its_folder_still_goes_with_pillion() {
    let scratch = scratch_with("tasks.keep_ms = 1");
    let temporary = scratch.top.join("tmp");
    std::fs::create_dir(&temporary).unwrap();
    let mut command = scratch.pillion(&["acp", "--mode", "full-auto"]);
    command.env("TMPDIR", &temporary);
    let mut wire = Wire::start(command, false);
    let mut call = |method: &str, params: Value| {
        let id = wire.request(method, params);
        let response = eventually(|| {
            wire.receive();
            wire.response(id).cloned().ok_or_else(|| wire.tail())
        });
        response.get("result").unwrap_or_else(|| panic!("{response}")).clone()
    };
    call("initialize", json!({ "protocolVersion": 1 }));
    let session =
        call("session/new", json!({ "cwd": scratch.project, "mcpServers": [] }))["sessionId"].clone();
    scratch.model.script([shell(MARKING), done()]);
    call("session/prompt", json!({ "sessionId": session, "prompt": [{ "type": "text", "text": "go" }] }));
    wait_for_helpers(&scratch, 0, 0);
    let folder = temporary.read_dir().unwrap().next().unwrap().unwrap().path();
    assert!(folder.join("mark").exists());

    wire.kill();
    scratch.wait_for_processes(0);
    assert!(!folder.exists());
}

/// Lets Pillion open only `spare` more descriptors, or with None as many as at its start.
fn limit_descriptors(pillion: u32, spare: Option<usize>) {
    let usual = getrlimit(Resource::Nofile);
    let is_free =
        |number: &u64| Path::new(&format!("/proc/{pillion}/fd/{number}")).symlink_metadata().is_err();
    let current = spare.map_or(usual.current, |spare| (0..).filter(is_free).nth(spare));
    prlimit(Pid::from_raw(pillion as i32), Resource::Nofile, Rlimit { current, ..usual }).unwrap();
}

#[test]
#[ignore = "needs a sandbox"]
fn running_out_of_descriptors_fails_the_command_and_never_weakens_the_sandbox() {
    let mut failures = 0;
    for spare in 1..24 {
        let scratch = scratch_with("");
        scratch.write(".env", "TOKEN=a-secret-value");
        let mut client = AcpClient::start(&scratch, "full-auto");
        let pillion = client.wire.child.id();
        // Only the full sandbox gives a command process ids of its own, and hides secret files.
        let probe = "grep -c __hold /proc/1/cmdline; wc -c < $(echo .e)nv";
        let with_limit = |spare| {
            Reply::given(move |_: &Request| {
                limit_descriptors(pillion, spare);
                shell(probe)
            })
        };
        acp_turn(&scratch, &mut client, [with_limit(Some(spare)), with_limit(None)]);
        let request = scratch.model.last();
        let [short, recovered] = request.contents("tool")[..] else { panic!("two calls were made") };
        for result in [short, recovered] {
            if result == short && result.contains("Too many open files") {
                failures += 1;
                continue;
            }
            assert_has!(result, "}\n1\n");
            assert_has!(result, "Permission denied");
        }
        assert_lacks!(recovered, "Too many open files");
        assert_lacks!(Value::from(client.wire.received.clone()), "Landlock");
    }
    assert!(failures > 0);
}
