//! The editor is served while a read of the disk hangs.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};
use std::time::{Duration, Instant};

use pillion_testkit::{Editor, Scratch, assert_has};
use serde_json::json;

use crate::{done, read};

/// Takes a lease on a file, which makes any other process wait as it opens the file.
const HOLD_LEASE: &str = "
import fcntl, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO])
file = open(sys.argv[1], 'r+')
fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
print('held', flush=True)
print('wanted' if signal.sigtimedwait([signal.SIGIO], 60) else 'not wanted', flush=True)
sys.stdin.read()
";

/// How long Linux, by default, lets a lease hold up another process.
const LEASE_BREAK_TIME: Duration = Duration::from_secs(45);

/// A file that cannot be opened until this is dropped.
struct SlowFile {
    holder: Child,
    output: BufReader<ChildStdout>,
    held_since: Instant,
}

impl SlowFile {
    fn new(scratch: &Scratch, path: &Path) -> Self {
        let mut python = scratch.command("python3");
        python.args(["-c", HOLD_LEASE]).arg(path).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut holder = python.stderr(Stdio::inherit()).spawn().unwrap();
        let output = BufReader::new(holder.stdout.take().unwrap());
        let mut file = Self { holder, output, held_since: Instant::now() };
        file.expect("held");
        file
    }

    /// Waits until Pillion is opening this file. Then it types a comment in a document, and sees that Pillion has
    /// taken that change.
    #[track_caller]
    fn assert_serves_while_reading(&mut self, editor: &mut Editor, name: &str) {
        self.expect("wanted");
        editor.type_over(name, 0..0, "# ai: typed\n");
        editor.action(name, 0, "Do this: typed");
        assert!(
            self.held_since.elapsed() < LEASE_BREAK_TIME / 2,
            "the answer came only once the kernel broke the lease"
        );
    }

    fn expect(&mut self, expected: &str) {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        assert_eq!(line.trim(), expected);
    }
}

impl Drop for SlowFile {
    fn drop(&mut self) {
        let _ = self.holder.kill();
        let _ = self.holder.wait();
    }
}

#[test]
#[ignore = "needs python3"]
fn changes_are_taken_while_an_opened_file_is_read() {
    let scratch = Scratch::with(&[("a", "saved\n")]);
    scratch.model.script([read("a"), done()]);
    let mut editor = Editor::start(&scratch, "suggest");
    let mut slow = SlowFile::new(&scratch, &scratch.path("a"));
    editor.open_with("a", "unsaved\n".to_owned());
    slow.assert_serves_while_reading(&mut editor, "a");
    editor.replace("a", "# ai: typed\n", "");
    editor.prompt("go");
    editor.until(|_| scratch.model.requests().len() == 1);
    drop(slow);
    editor.hear("Done.");
    // The buffer is neither taken for a clean one that is behind the disk, nor for one in conflict with it.
    assert_eq!(scratch.model.last().result(), "1\tunsaved\n");
}

#[test]
#[ignore = "needs python3"]
fn changes_are_taken_while_a_saved_file_is_read() {
    let scratch = Scratch::with(&[("a", "old\n")]);
    scratch.model.script([read("a"), done(), read("a"), done()]);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.open("a");
    editor.prompt("go");
    editor.hear("Done.");
    editor.replace("a", "old", "new");
    scratch.write("a", "new\n");
    let mut slow = SlowFile::new(&scratch, &scratch.path("a"));
    editor.wire.notify(
        "textDocument/didSave",
        json!({ "textDocument": { "uri": editor.uri("a") }, "text": "new\n" }),
    );
    slow.assert_serves_while_reading(&mut editor, "a");
    editor.prompt("again");
    drop(slow);
    editor.hear("Done.");
    assert_eq!(scratch.model.last().result(), "1\t# ai: typed\n2\tnew\n");
}

#[test]
#[ignore = "needs python3"]
fn changes_are_taken_while_the_chat_file_is_read() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    let mut editor = Editor::start(&scratch, "suggest");
    let chat = editor.open_chat();
    editor.append(&chat, "From last time");
    editor.action(&chat, 0, "Send");
    editor.wire.close();

    let mut editor = Editor::start(&scratch, "suggest");
    editor.open("a");
    let mut slow = SlowFile::new(&scratch, &chat);
    editor.wire.request("workspace/executeCommand", json!({ "command": "pillion.chat" }));
    slow.assert_serves_while_reading(&mut editor, "a");
    drop(slow);
    assert_eq!(editor.next_shown(), chat);
    assert_has!(editor.text(&chat), "From last time");
}

#[test]
#[ignore = "needs python3"]
fn changes_are_taken_while_a_turn_reads_its_settings_and_instructions() {
    let scratch = Scratch::with(&[("a", "1\n"), ("AGENTS.md", "Be brief.\n")]);
    scratch.model.script([done(), done(), done()]);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.open("a");
    editor.prompt("go");
    editor.hear("Done.");
    for file in [scratch.settings_file(), scratch.path("AGENTS.md")] {
        let mut slow = SlowFile::new(&scratch, &file);
        editor.prompt("again");
        slow.assert_serves_while_reading(&mut editor, "a");
        editor.replace("a", "# ai: typed\n", "");
        drop(slow);
        editor.hear("Done.");
    }
}
