//! What a user does, written once for every stock editor.

use std::time::Duration;

use pillion_scripted_model::{Gate, Reply, story};
use pillion_testkit::{Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::terminal::{Cleanup, Terminal};

/// An editor with the documented config and nothing else. Each method waits until it has taken effect.
pub trait StockEditor<'a> {
    fn start(scratch: &'a Scratch, file: &str) -> Self;
    fn terminal(&self) -> &Terminal<'a>;
    fn prompt(&self, text: &str);
    fn open_chat(&self);
    /// Selects the cursor's line and the next, and asks for an inline edit.
    fn edit_two_lines(&self, instruction: &str);
    /// Picks the code action at the cursor whose title starts so.
    fn pick(&self, title: &str);
    /// Starts inserting on a new last line.
    fn insert_at_end(&self);
    fn leave_insert(&self);

    fn command(&self, line: &str) {
        self.terminal().keys(&format!(":{line}"));
        self.terminal().press("Enter");
    }

    fn add_line(&self, text: &str) {
        self.insert_at_end();
        self.terminal().keys(text);
        self.terminal().wait_for(text);
        self.leave_insert();
    }
}

pub fn the_main_job<'a, Editor: StockEditor<'a>>(scratch: &'a Scratch) {
    let _cleanup = Cleanup(scratch);
    let (receipt, model) = (scratch.read("receipt.sh"), &scratch.model);
    model.script(story::replies(Duration::ZERO));
    let editor = Editor::start(scratch, "price.sh");
    let terminal = editor.terminal();

    editor.add_line("unsaved_total=1");
    editor.prompt(story::PROMPT);
    terminal.wait_for("first review price.sh, receipt.sh");
    let request = model.last();
    assert_has!(request.contents("tool")[0], "unsaved_total=1");
    assert_has!(request.contents("tool")[2], "price.sh:7:unsaved_total=1");

    editor.command("5");
    terminal.wait_for("Proposed: echo $(($1 * $2))");
    editor.pick("Accept hunk");
    terminal.wait_for("first review receipt.sh");
    assert_has!(scratch.read("price.sh"), "$1 + $2");
    editor.command("write");
    terminal.wait_for_file("price.sh", |text| text.ends_with("$1 * $2))\n}\nunsaved_total=1\n"));

    editor.command("edit receipt.sh");
    terminal.wait_for("Total:");
    editor.command("4");
    terminal.wait_for("Proposed: echo \"You owe");
    editor.pick("Reject hunk");

    terminal.wait_for("Allow? Run `sh test.sh`");
    editor.pick("Allow once");
    terminal.wait_for("Allow? Start `sh watch.sh`");
    assert_has!(model.last().result(), "1 test passed");
    assert_has!(model.last().told(), "accepted your change at price.sh:5");
    assert_has!(model.last().told(), "rejected your change at receipt.sh:4");
    assert_eq!(scratch.read("receipt.sh"), receipt);

    editor.pick("Allow once");
    terminal.wait_for("Done. 1 file changed. That is all");
    editor.pick("Show task");
    terminal.wait_for("round 1: 1 test passed");
    // Output that came after the page was opened.
    scratch.write("test.sh", "echo watched live");
    terminal.wait_for(": watched live");
    editor.pick("Stop task");
    terminal.wait_for("`sh watch.sh`) was stopped");
    editor.command("qa!");
    terminal.wait_for_exit();

    let editor = Editor::start(scratch, "price.sh");
    editor.open_chat();
    editor.add_line("/resume");
    editor.pick("Send");
    editor.terminal().wait_for("That is all from me.");
    // The transcript's hint has this word too, but followed by a backtick.
    editor.terminal().wait_until_gone("/resume\n");
    model.script([Reply::say("I remember.")]);
    editor.add_line("Still there?");
    editor.pick("Send");
    editor.terminal().wait_for("Done. I remember.");
    assert_eq!(model.last().contents("user")[0], story::PROMPT);
    assert_has!(model.last().told(), "was stopped. `task` can give its output.");
    assert!(model.last().told().ends_with("</pillion>\n\nStill there?"), "{}", model.last().told());
}

/// One question, a test that fails and then passes, and one review.
pub fn a_fix_that_is_tested_before_it_is_accepted<'a, Editor: StockEditor<'a>>(scratch: &'a Scratch) {
    let _cleanup = Cleanup(scratch);
    let price = scratch.read("price.sh");
    scratch.model.script(story::test_first(Duration::ZERO));
    let editor = Editor::start(scratch, "price.sh");
    let terminal = editor.terminal();
    editor.prompt(story::PROMPT);
    terminal.wait_for("try it or first review test_empty.sh");
    editor.pick("Always try");
    terminal.wait_for("Done. 3 hunks to review. On this text,");
    assert_has!(scratch.model.requests()[2].result(), "no items cost 250");
    assert_has!(scratch.model.last().result(), "1 test passed");
    assert_eq!((scratch.read("price.sh"), scratch.path("test_empty.sh").exists()), (price, false));

    editor.add_line("mine=1");
    editor.pick("Show pending");
    terminal.wait_for("The text has changed since `sh test_empty.sh && sh test.sh` passed.");
    editor.pick("Accept all");
    terminal.wait_for("Nothing waits");
    editor.command("wa");
    terminal.wait_for_file("price.sh", |text| text.ends_with("$1 * $2))\n}\nmine=1\n"));
    terminal.wait_for_file("test_empty.sh", |text| text.contains("total 0 250"));
}

/// Each piece of the agent's work is released together with a few keystrokes.
pub fn typing_in_the_file_that_the_agent_edits<'a, Editor: StockEditor<'a>>(scratch: &'a Scratch) {
    let _cleanup = Cleanup(scratch);
    let lines =
        |verb: &str, count| (0..count).map(|line| format!("echo 😀 {verb}{line}.\n")).collect::<String>();
    scratch.write("a.sh", lines("old", 12));
    scratch.configure("mode = \"auto-edit\"");
    let gates: Vec<Gate> = (0..12).map(|_| Gate::default()).collect();
    let edits = gates.iter().enumerate().map(|(line, gate)| {
        let edit = json!({ "path": "a.sh", "old_string": format!("old{line}."), "new_string": format!("new{line}.") });
        Reply::default().hold(gate).call("edit", edit)
    });
    scratch.model.script(
        [Reply::tool("read", json!({ "path": "a.sh" }))]
            .into_iter()
            .chain(edits)
            .chain([Reply::say("Finished.")]),
    );
    let editor = Editor::start(scratch, "a.sh");
    let terminal = editor.terminal();
    editor.prompt("go");
    editor.insert_at_end();
    let mut typed = String::new();
    for (round, gate) in gates.iter().enumerate() {
        terminal.wait_until(|| scratch.model.requests().len() >= round + 2);
        terminal.keys("a");
        gate.open();
        ["é", "b", "c"].into_iter().for_each(|key| terminal.keys(key));
        typed += "aébc";
    }
    terminal.wait_until(|| scratch.model.requests().len() == 14);
    terminal.wait_for(&typed);
    editor.leave_insert();
    editor.command("wq");
    terminal.wait_for_exit();
    assert_eq!(scratch.read("a.sh"), format!("{}{typed}\n", lines("new", 12)));
}

pub fn typing_in_the_chat_while_it_streams<'a, Editor: StockEditor<'a>>(scratch: &'a Scratch) {
    let _cleanup = Cleanup(scratch);
    let gates: Vec<Gate> = (0..15).map(|_| Gate::default()).collect();
    let words: Vec<String> = (0..15).map(|word| format!("w{word} ")).collect();
    let reply = gates
        .iter()
        .zip(&words)
        .fold(Reply::say("Start "), |reply, (gate, word)| reply.hold(gate).text(word));
    scratch.model.script([reply.text("end."), Reply::say("Second answer.")]);
    let editor = Editor::start(scratch, "price.sh");
    let terminal = editor.terminal();
    editor.open_chat();
    editor.prompt("go");
    terminal.wait_for("Start");
    editor.insert_at_end();
    for (gate, word) in gates.iter().zip(&words) {
        terminal.keys("x");
        gate.open();
        terminal.keys("y");
        terminal.wait_for(word.trim());
    }
    assert_lacks!(terminal.wait_for(&format!("Start {}end.", words.concat())), "Press ENTER");
    editor.leave_insert();
    editor.pick("Send");
    terminal.wait_for("Second answer.");
    assert_eq!(scratch.model.last().contents("user"), ["go".to_owned(), "xy".repeat(15)]);
}

/// A selection, a further instruction, an `ai:` comment, and then all of it taken back.
pub fn inline_edits_and_a_rewind<'a, Editor: StockEditor<'a>>(scratch: &'a Scratch) {
    let _cleanup = Cleanup(scratch);
    let before = "a=1\nb=1\n\n# ai: double it\nc=2\n\nend=1\n";
    scratch.write("a.sh", before);
    scratch.model.script(["a=10\nb=1", "a=100\nb=1", "c=4"].map(Reply::say));
    let editor = Editor::start(scratch, "a.sh");
    let terminal = editor.terminal();
    editor.edit_two_lines("add a zero");
    terminal.wait_for("Done. 1 hunk to review.");
    assert_has!(scratch.model.last().told(), "<selection>\na=1\nb=1\n</selection>");
    editor.command("1");
    editor.prompt("/edit another");
    terminal.wait_for("Proposed: a=100");
    editor.pick("Accept hunk");
    terminal.wait_until_gone("Proposed");
    editor.command("4");
    editor.pick("Do this:");
    terminal.wait_for("Proposed: c=4");
    editor.pick("Accept hunk");
    terminal.wait_until_gone("# ai:");
    editor.add_line("mine=1");
    editor.command("write");
    terminal.wait_for_file("a.sh", |text| text == "a=100\nb=1\n\nc=4\n\nend=1\nmine=1\n");

    editor.prompt("/rewind 3");
    terminal.wait_for("+# ai: double it");
    editor.pick("Confirm rewind");
    terminal.wait_for("Nothing waits");
    editor.command("edit a.sh");
    terminal.wait_for("end=1");
    editor.command("write");
    terminal.wait_for_file("a.sh", |text| text == format!("{before}mine=1\n"));
}

/// After `commands`, the agent changes `old` to `new` in a file that held `before`. Returns what is then saved.
pub fn edit_and_save<'a, Editor: StockEditor<'a>>(
    scratch: &'a Scratch,
    before: &[u8],
    commands: &[&str],
    [old, new]: [&str; 2],
) -> Vec<u8> {
    let _cleanup = Cleanup(scratch);
    scratch.write("a.sh", before);
    scratch.configure("mode = \"auto-edit\"");
    let edit = json!({ "path": "a.sh", "old_string": old, "new_string": new });
    scratch
        .model
        .script([Reply::tool("read", json!({ "path": "a.sh" })).call("edit", edit), Reply::say("Finished.")]);
    let editor = Editor::start(scratch, "a.sh");
    commands.iter().for_each(|command| editor.command(command));
    editor.prompt("go");
    assert_lacks!(editor.terminal().wait_for("Done. 1 file changed. Finished."), "Conflicts");
    assert_eq!(scratch.model.last().result().lines().next(), Some("Changed a.sh."));
    editor.command("wq");
    editor.terminal().wait_for_exit();
    std::fs::read(scratch.path("a.sh")).unwrap()
}

/// Trusting the project, typing into a task in a terminal, and a command of the user's own.
pub fn trust_and_a_task_that_takes_input<'a, Editor: StockEditor<'a>>(scratch: &'a Scratch) {
    let _cleanup = Cleanup(scratch);
    scratch.write(".pillion/config.toml", "permissions.allow = [\"shell(sh ask.sh)\"]");
    scratch.write("ask.sh", "printf 'Name? '; read -r name; echo \"Hello, $name.\"; sleep 300");
    let start = Reply::tool("shell", json!({ "command": "sh ask.sh", "tty": true, "background": true }));
    scratch.model.script([start, Reply::say("It waits.")]);
    let editor = Editor::start(scratch, "price.sh");
    let terminal = editor.terminal();
    editor.prompt("go");
    terminal.wait_for("Trust?");
    editor.pick("Trust");
    terminal.wait_for("It waits.");
    editor.pick("Show task");
    terminal.wait_for("Name?");
    editor.prompt("/type you");
    terminal.wait_for("Hello, you.");
    editor.pick("Stop task");
    terminal.wait_for("was stopped");
    editor.open_chat();
    editor.prompt("!expr 40 + 2");
    terminal.wait_for("> 42");
}
