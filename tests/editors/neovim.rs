//! Neovim with `--clean` and `examples/neovim.lua`.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{Scratch, assert_has};
use serde_json::json;

use crate::REPOSITORY;
use crate::story::{self, StockEditor};
use crate::terminal::{Cleanup, Terminal};

pub struct Neovim<'a>(pub Terminal<'a>);

impl<'a> StockEditor<'a> for Neovim<'a> {
    fn start(scratch: &'a Scratch, file: &str) -> Self {
        let config = format!("lua dofile([[{REPOSITORY}/examples/neovim.lua]])");
        let signal = "autocmd LspAttach * ++once echo 'Attached.'";
        let terminal =
            Terminal::start(scratch, &["nvim", "--clean", "-n", "--cmd", &config, "--cmd", signal, file]);
        terminal.wait_for("Attached.");
        Self(terminal)
    }

    fn terminal(&self) -> &Terminal<'a> {
        &self.0
    }

    fn prompt(&self, text: &str) {
        self.command(&format!("Pillion {text}"));
    }

    fn edit_two_lines(&self, instruction: &str) {
        self.0.keys("Vj");
        self.prompt(instruction);
    }

    fn open_chat(&self) {
        self.command("Pillion");
        self.0.wait_for("## You (type below");
    }

    fn pick(&self, title: &str) {
        self.0.keys("gra");
        let menu = self.0.wait_for("Type number and <Enter>");
        let mut items = menu.lines().filter_map(|line| line.split_once(": "));
        let (number, _) = items
            .rfind(|(_, item)| item.starts_with(title))
            .unwrap_or_else(|| panic!("no {title:?} in\n{menu}"));
        self.0.keys(number);
        self.0.press("Enter");
        self.0.wait_until_gone("Type number and <Enter>");
    }

    fn insert_at_end(&self) {
        self.0.keys("Go");
        self.0.wait_for("-- INSERT --");
    }

    fn leave_insert(&self) {
        self.0.keys("\x1b");
        self.0.wait_until_gone("-- INSERT --");
    }
}

#[test]
fn the_main_job() {
    story::the_main_job::<Neovim>(&Scratch::sample());
}

#[test]
fn a_fix_that_is_tested_before_it_is_accepted() {
    story::a_fix_that_is_tested_before_it_is_accepted::<Neovim>(&Scratch::sample());
}

#[test]
fn typing_in_the_file_that_the_agent_edits() {
    story::typing_in_the_file_that_the_agent_edits::<Neovim>(&Scratch::sample());
}

#[test]
fn typing_in_the_chat_while_it_streams() {
    story::typing_in_the_chat_while_it_streams::<Neovim>(&Scratch::sample());
}

#[test]
fn inline_edits_and_a_rewind() {
    story::inline_edits_and_a_rewind::<Neovim>(&Scratch::with(&[]));
}

/// Neovim describes the end of a file in its own way.
#[test]
fn edits_at_the_ends_of_a_file() {
    for (before, wanted, saved) in [
        ("a\n", "a\nb\n", "a\nb\n"),
        ("a\nb\n", "a\n", "a\n"),
        ("a\r\nb\r\n", "z\na\nb\nc\n", "z\r\na\r\nb\r\nc\r\n"),
        ("a\nb", "a\nB", "a\nB\n"),
        ("a", "a\nb\n", "a\nb\n"),
        ("a\n", "a\nb", "a\nb\n"),
        ("", "a\n", "a\n"),
    ] {
        let scratch = Scratch::with(&[("a.sh", before)]);
        let _cleanup = Cleanup(&scratch);
        scratch.configure("mode = \"auto-edit\"");
        let read = || Reply::tool("read", json!({ "path": "a.sh" }));
        let write = Reply::tool("write", json!({ "path": "a.sh", "content": wanted }));
        scratch.model.script([read(), write, read(), Reply::say("Finished.")]);
        let editor = Neovim::start(&scratch, "a.sh");
        editor.prompt("go");
        editor.0.wait_for("Done. 1 file changed. Finished.");
        editor.command("wq");
        editor.0.wait_for_exit();
        assert_eq!(scratch.read("a.sh"), saved, "{before:?}");
        let (request, numbered) = (
            scratch.model.last(),
            saved.lines().zip(1..).map(|(line, number)| format!("{number}\t{line}\n")),
        );
        assert_eq!(
            request.contents("tool")[1..],
            ["Changed a.sh.".to_owned(), numbered.collect()],
            "{before:?}"
        );
    }
}

#[test]
fn quitting_ends_the_tasks_after_the_grace_period() {
    let scratch = Scratch::sample();
    let _cleanup = Cleanup(&scratch);
    scratch.configure("mode = \"full-auto\"\nhost.grace_ms = 200");
    scratch.model.script([Reply::tool("shell", json!({ "command": "echo $$ > pid; sleep 300" }))]);
    let editor = Neovim::start(&scratch, "price.sh");
    editor.prompt("go");
    let pid = scratch.pid("pid");
    editor.command("q");
    scratch.wait_for_exit(pid);
    assert_has!(scratch.wait_for_history("✗"), "Interrupted");
}

#[test]
fn odd_files_and_odd_saves_keep_their_bytes() {
    let check = |before: &[u8], commands: &[&str], edit, after: &[u8]| {
        let saved = story::edit_and_save::<Neovim>(&Scratch::with(&[]), before, commands, edit);
        assert_eq!(saved.escape_ascii().to_string(), after.escape_ascii().to_string());
    };
    check(b"s='a\rb'\nx=1\nkeep\n", &[], ["x=1", "x=22"], b"s='a\rb'\nx=22\nkeep\n");
    check(b"a=1\r\nb=2\r\nc=3\n", &[], ["a=1\nb=2", "a=10\nb=20"], b"a=10\r\nb=20\r\nc=3\n");
    check(
        b"# \x93quoted\x94 5\x80\nx=1\n",
        &["$put ='mine'", "silent w"],
        ["x=1", "x=2"],
        b"# \x93quoted\x94 5\x80\nx=2\nmine\n",
    );
    check(b"x=1\n", &["$put ='mine'", "silent w backup"], ["x=1", "x=2"], b"x=2\nmine\n");
}

#[test]
fn a_turn_that_fails_does_not_stop_the_typing() {
    let (scratch, gate) = (Scratch::with(&[("a.sh", "x\n")]), Gate::default());
    let _cleanup = Cleanup(&scratch);
    scratch.model.script([
        Reply::tool("read", json!({ "path": "a.sh" })).hold(&gate),
        Reply::error(404, &"long ".repeat(60)),
    ]);
    let editor = Neovim::start(&scratch, "a.sh");
    editor.prompt("go");
    editor.0.wait_until(|| !scratch.model.requests().is_empty());
    editor.add_line("one");
    // Any request makes Neovim send the changes that it is holding back.
    editor.prompt("/mode");
    editor.0.wait_for("Mode: suggest");
    editor.0.keys("A");
    editor.0.wait_for("-- INSERT --");
    gate.open();
    scratch.wait_for_history("long long");
    editor.0.keys(" two");
    editor.0.wait_for("one two");
}

#[test]
fn an_explanation_opens_the_chat_ready_for_a_reply_and_quitting_asks_nothing() {
    let scratch = Scratch::sample();
    let _cleanup = Cleanup(&scratch);
    scratch.model.script([Reply::say("It adds."), Reply::say("Second answer.")]);
    let editor = Neovim::start(&scratch, "price.sh");
    editor.0.keys("Vj");
    editor.pick("Explain");
    editor.0.wait_for("It adds.");
    editor.0.keys("\x1b");
    editor.0.wait_until_gone("-- VISUAL");
    editor.0.keys("iWhy?");
    editor.0.wait_for("Why?");
    editor.leave_insert();
    editor.pick("Send");
    editor.0.wait_for("Second answer.");
    assert_eq!(scratch.model.last().contents("user")[1], "Why?");
    editor.command("q");
    editor.0.wait_for_exit();
}

#[test]
fn trust_and_a_task_that_takes_input() {
    story::trust_and_a_task_that_takes_input::<Neovim>(&Scratch::sample());
}
