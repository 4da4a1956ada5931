//! The transcript, the draft, and the questions between them.

use std::time::Duration;

use pillion_scripted_model::{Gate, Reply, story};
use pillion_testkit::{Scratch, assert_has, assert_lacks};
use serde_json::json;

use super::{Plugin, read, shell};
use crate::subagents::{SENTENCE, Subagents};

#[test]
fn the_main_job() {
    let scratch = Scratch::sample();
    let receipt = scratch.read("receipt.sh");
    scratch.model.script(story::replies(Duration::ZERO));
    let editor = Plugin::start(&scratch, "price.sh");
    editor.open_chat();
    editor.send(story::PROMPT);
    editor.chat_shows(&[
        "## You",
        "Fix the total",
        "",
        "## Pillion",
        "I will look at how the total is worked out.",
        "",
        "✓ Read price.sh",
        "✓ Read receipt.sh",
        "✓ Search for `total`",
    ]);
    editor.chat_shows(&["± Edit price.sh · proposed", "± Edit receipt.sh · proposed", "○ $ sh test.sh"]);
    editor.file_shows(&["  total() {", "-   echo $(($1 + $2))  proposed", "    echo $(($1 * $2))", "  }"]);
    editor.wait_for("waiting · 2 hunks · suggest");
    editor.leave_insert();

    editor.keys(":Pillion next\r:Pillion accept\r");
    editor.wait_for("Accepted 1 hunk. 1 left.");
    editor.wait_for_file("price.sh", |text| text.contains("$1 * $2"));
    editor.command("Pillion next");
    editor.wait_for("You owe");
    editor.command("Pillion reject");

    editor.chat_shows(&[
        "Allow? Run `sh test.sh`",
        "  [1] Allow once",
        "  [2] Always allow shell(sh test.sh)",
        "  [3] Deny",
    ]);
    editor.command("Pillion allow");
    editor.command("Pillion chat");
    editor.answer("Allow? Start `sh watch.sh`", "ga");
    editor.wait_for("That is all from me.");
    editor.wait_for("1 task · suggest");
    let request = &scratch.model.requests()[2];
    assert_has!(request.result(), "1 test passed");
    assert_has!(request.told(), "rejected your change at receipt.sh:4");
    assert_eq!(scratch.read("receipt.sh"), receipt);

    editor.command("Pillion tasks");
    editor.wait_for("round 1: 1 test passed");
    editor.command("Pillion stop task");
    editor.wait_for("[stopped]");
    editor.quit();
    scratch.wait_for_processes(0);
}

#[test]
fn a_stream_leaves_the_typing_and_the_folds_alone() {
    let (scratch, thinking, speaking) =
        (Scratch::with(&[("a", "inside\n")]), Gate::default(), Gate::default());
    let steps =
        json!([{ "content": "Look", "status": "completed" }, { "content": "Mend", "status": "pending" }]);
    scratch.model.script([
        Reply::think("First idea.\n")
            .hold(&thinking)
            .thought("Second idea.")
            .call("todo", json!({ "todos": steps })),
        read("a"),
        Reply::say("Half")
            .hold(&speaking)
            .text(&format!(" and whole.{}", "\nmore".repeat(80)))
            .text("\nEnd."),
    ]);
    let editor = Plugin::start(&scratch, "a");
    editor.open_chat();
    editor.send("go");
    editor.keys("my next");
    editor.chat_shows(&["## Pillion", "∴ Reasoning", ""]);
    editor.leave_insert();
    editor.keys("\x17k/Reasoning\r0");
    editor.keys("zvA");
    editor.chat_shows(&["∴ Reasoning", "First idea."]);
    thinking.open();
    editor.chat_shows(&[
        "∴ Reasoning",
        "First idea.",
        "Second idea.",
        "✓ Plan: 1 of 2 done",
        "✓ Read a",
        "",
        "Half",
        "",
        "Plan",
        "  ✓ Look",
        "  ○ Mend",
    ]);
    editor.keys(" message");
    editor.chat_shows(&["my next message"]);
    editor.leave_insert();

    editor.keys("\x17k9Gj\r");
    editor.chat_shows(&["✓ Read a", "```", "1   inside", "```"]);
    speaking.open();
    editor.wait_for("^S sends");
    editor.wait_for("Half and whole.");
    assert_eq!(editor.value("vim.fn.getline('.') .. vim.fn.line('w0')"), "✓ Read a1");
    editor.keys("G");
    editor.wait_for("End.");
    editor.keys("\x17ju");
    editor.chat_shows(&["my next"]);
    editor.quit();
}

#[test]
fn the_two_windows_come_and_go_together() {
    let scratch = Scratch::with(&[("a.txt", "in the file\n")]);
    let editor = Plugin::start(&scratch, "a.txt");
    let layout = "vim.iter(vim.fn.tabpagebuflist()):map(function(b) return vim.fn.bufname(b) end):join(' ')";
    for (command, wanted) in [
        ("Pillion", "a.txt pillion://chat pillion://message"),
        ("quit", "a.txt"),
        ("Pillion toggle", "a.txt pillion://chat pillion://message"),
        ("only", "pillion://chat pillion://message"),
        ("edit a.txt", "a.txt pillion://chat pillion://message"),
        ("quit", "pillion://chat pillion://message"),
    ] {
        editor.command(command);
        editor.wait_until(|| editor.value(layout) == wanted);
    }
    editor.command("quit");
    editor.wait_for_exit();
}

#[test]
fn messages_steer_wait_and_come_back() {
    let (scratch, gate) = (Scratch::with(&[("a", "x\n")]), Gate::default());
    scratch.model.script([read("a").hold(&gate), Reply::say("Steered.").stall()]);
    let editor = Plugin::start(&scratch, "a");
    editor.open_chat();
    editor.send("go");
    editor.wait_until(|| scratch.model.requests().len() == 1);
    editor.send("turn left");
    editor.leave_insert();
    editor.keys("ilater");
    editor.leave_insert();
    editor.keys("g\r");
    editor.command("Pillion queue never mind");
    editor.chat_shows(&["Steers: turn left", "Queued: later", "Queued: never mind"]);
    editor.keys("\x17k/never\r\r");
    editor.wait_until_gone("Queued: never mind");
    editor.chat_shows(&["never mind"]);

    gate.open();
    editor.wait_for("Steered.");
    assert_has!(scratch.model.last().contents("user").last().unwrap(), "turn left");
    editor.command("Pillion stop");
    editor.chat_shows(&["later", "", "never mind"]);
    editor.quit();
}

#[test]
fn mentions_and_commands_complete_and_images_go_along() {
    let scratch = Scratch::with(&[("a", "x\n"), ("src/deep/pricing.rs", "one\nsecond line\n")]);
    let picture = scratch.top.join("my shot.png");
    image::RgbImage::new(4, 4).save(&picture).unwrap();
    scratch.model.script([Reply::say("Seen."), Reply::say("Read.")]);
    let editor = Plugin::start(&scratch, "a");
    editor.command("Pillion image a");
    editor.wait_for("An image must be PNG");
    editor.command(&format!("Pillion image {}", picture.display()));
    editor.wait_for("1 image · suggest");
    editor.keys("isee @dprc");
    editor.wait_for("@src/deep/pricing.rs file");
    editor.send("\t");
    editor.wait_for("Seen.");
    assert_has!(scratch.model.last().told(), "second line");
    assert_eq!(scratch.model.last().images().len(), 1);

    editor.keys("/usa");
    editor.wait_for("/usage ");
    editor.send("\t");
    editor.chat_shows(&["## You", "/usage"]);
    editor.leave_insert();
    editor.command("edit src/deep/pricing.rs");
    editor.file_shows(&["one", "second line"]);
    editor.keys("jV:Pillion ask Why?\r");
    editor.chat_shows(&["Why? @src/deep/pricing.rs:2", "", "## Pillion", "Read."]);
    editor.quit();
}

#[test]
fn questions_are_answered_in_line_or_from_the_corner() {
    let scratch = Scratch::with(&[("a", "x\n")]);
    let ask = Reply::tool("ask", json!({ "question": "Which?", "options": ["Red", "Blue"] }));
    scratch.model.script([shell("touch made"), ask, Reply::say("Finished.")]);
    let editor = Plugin::without_chat(&scratch, "a");
    editor.keys(":Pillion ask go\rA");
    editor.wait_for("│Allow? Run `touch made`");
    editor.keys("yes\r1");
    editor.file_shows(&["xyes", "1"]);
    editor.leave_insert();
    editor.command("Pillion deny Not today");
    editor.wait_for("│Question: Which?");
    assert_has!(scratch.model.last().result(), "Not today");
    assert!(!scratch.path("made").exists());

    editor.command("Pillion chat");
    editor.chat_shows(&["Question: Which?", "  [1] Red", "  [2] Blue", "  [3] Skip"]);
    editor.answer("[2] Blue", "\x17k?Blue\r\r");
    editor.wait_for("Finished.");
    assert_has!(scratch.model.last().result(), "Blue");
    editor.quit();
}

#[test]
fn subagents_ask_together_and_split_no_sentence() {
    let scratch = Scratch::with(&[("a", "x\n")]);
    let subagents = Subagents::script(&scratch);
    let editor = Plugin::start(&scratch, "a");
    editor.command("Pillion ask go");
    subagents.interrupt(&editor, ["Allow? [a] Run", "Later: Allow? [b] Run"]);
    editor.chat_shows(&[SENTENCE, "", "○ [a] $ touch from-a"]);
    editor.chat_shows(&["Waiting for the subagents a, b"]);
    editor.keys(":Pillion chat\r\x17k?Later\r\r");
    editor.answer("Later: Allow? [a] Run", "ga");
    editor.wait_for("✓ [b] $ touch from-b");
    editor.chat_shows(&["Waiting for the subagents a, b", "", "One reported."]);
    editor.answer("[2] Always allow shell(touch from-a)", "gd");
    editor.chat_shows(&["Waiting for the subagent a", "", "All reported."]);
    assert_eq!(["from-a", "from-b"].map(|name| scratch.path(name).exists()), [false, true]);
    editor.quit();

    let editor = Plugin::start(&scratch, "a");
    editor.command("Pillion resume");
    editor.chat_shows(&["Waiting for the subagents a, b", "", "One reported."]);
    editor.chat_shows(&["Waiting for the subagent a", "", "All reported."]);
    editor.wait_for("✓ [b] $ touch from-b");
    editor.wait_for("[a] $ touch from-a");
    editor.quit();
}

#[test]
fn the_report_of_a_subagent_does_not_fold_its_first_call_away() {
    let scratch = Scratch::with(&[("a", "x\n")]);
    let reporting = Gate::default();
    scratch.model.script([
        Reply::tool("agent", json!({ "role": "explorer", "task": "Look" })),
        Reply::tool("grep", json!({ "pattern": "x" })),
        Reply::say("It is there.").held_by(&reporting),
        Reply::say("Finished."),
    ]);
    let editor = Plugin::start(&scratch, "a");
    editor.command("Pillion ask go");
    let call = "✓ [explorer-1] Search for";
    editor.wait_for(call);
    reporting.open();
    editor.wait_for("Finished.");
    editor.wait_for("✓ Subagent");
    editor.wait_for(call);
    editor.quit();
}

#[test]
fn the_menu_opens_for_a_command_that_was_typed_while_the_server_started() {
    let scratch = Scratch::with(&[("a", "x\n")]);
    let held =
        "vim.g.pillion = { cmd = { 'sh', '-c', 'until [ -e go ]; do sleep 0.05; done; exec pillion lsp' } }";
    let editor = Plugin::configured(&scratch, held, "a");
    editor.open_chat();
    editor.keys("/skills");
    editor.wait_for("/skills");
    scratch.write("go", "");
    editor.wait_for("/skills List the skills");
    editor.leave_insert();
    editor.quit();
}

#[test]
fn a_command_from_a_file_is_completed_and_its_plan_approved() {
    let command = "---\nargument-hint: NUMBER\n---\nMend number $1";
    let scratch = Scratch::with(&[("a", "x\n"), (".pillion/commands/git/fix-up.md", command)]);
    scratch.model.script([Reply::tool("plan", json!({ "summary": "Mend it" })), Reply::say("Finished.")]);
    let editor = Plugin::start(&scratch, "a");
    editor.command("Pillion mode plan");
    editor.open_chat();
    editor.keys("/skills");
    editor.wait_for("/skills List the skills");
    editor.send("");
    editor.wait_for("There are no skills.");
    editor.wait_until_gone("List the skills");
    editor.keys("/fix");
    editor.wait_for("/git:fix-up NUMBER");
    editor.send("\t 12");
    editor.leave_insert();
    editor.answer("[2] Begin in auto-edit", "2ga");
    editor.wait_for("Finished.");
    editor.wait_for(" auto-edit · ");
    assert_has!(scratch.model.last().told(), "Mend number 12");
    editor.quit();
}

#[test]
fn a_key_that_comes_with_the_question_allows_nothing() {
    let scratch = Scratch::with(&[("a", "x\n")]);
    scratch.model.script([shell("touch made")]);
    let press = "vim.cmd([[autocmd User PillionQuestion call feedkeys(\"\\<Plug>(PillionAllow)\")]])";
    let editor = Plugin::configured(&scratch, press, "a");
    editor.command("Pillion ask go");
    editor.wait_for("That question has only just come.");
    editor.wait_for("waiting · suggest");
    editor.quit();
    assert!(!scratch.path("made").exists());
}

#[test]
fn what_others_write_stays_text() {
    let scratch = Scratch::with(&[("a", "x\n")]);
    scratch.model.script([Reply::say("\x1b[31mred\x1b]0;title\x07 a\u{202e}b\n```\nvim: set tabstop=3:")]);
    let editor = Plugin::start(&scratch, "a");
    editor.command("Pillion ask %{writefile([],'made')} | quit");
    editor.chat_shows(&["red a�b", "```", "vim: set tabstop=3:", "```"]);
    assert_eq!(editor.screen().matches("%{writefile([],'made')} | quit").count(), 3);
    editor.keys(":Pillion chat\r\x17k:doautocmd BufRead\r:edit\r");
    editor.chat_shows(&["red a�b"]);
    assert_ne!(editor.value("vim.bo.tabstop"), "3");
    assert!(!scratch.path("made").exists());
    editor.quit();
}

#[test]
fn the_status_line_has_the_mode_the_context_and_the_cost() {
    let scratch = Scratch::with(&[("a", "x\n")]);
    scratch.configure(
        "models.\"script/one\" = { context_window = 100000, price = { input = 10.0, output = 0.0 } }",
    );
    scratch.model.script([Reply::say("Finished.").using(25_000, 0, 0, 0)]);
    let line = "vim.o.statusline = \"%t <%{v:lua.require'pillion'.statusline()}>\"\nvim.g.pillion = { reveal = false }";
    let editor = Plugin::configured(&scratch, line, "a");
    editor.wait_for("a <>");
    editor.command("Pillion mode");
    editor.wait_for("2: suggest (current)");
    editor.keys("1\r");
    editor.wait_for("a <plan>");
    editor.command("Pillion ask go");
    editor.wait_for("a <plan · 25k/100k · $0.25>");
    editor.quit();
}

#[test]
fn other_servers_diagnostics_and_the_cursor_reach_the_model() {
    let scratch = Scratch::with(&[("a.txt", "x\ny\n")]);
    scratch.model.script([Reply::say("Finished.")]);
    let editor = Plugin::without_chat(&scratch, "a.txt");
    let found = "{ { lnum = 1, col = 0, message = 'y is unknown', severity = 1 } }";
    editor.command(&format!("lua vim.diagnostic.set(vim.api.nvim_create_namespace('l'), 0, {found})"));
    editor.command("Pillion ask Mend @diagnostics");
    editor.wait_for("Done. Finished.");
    assert_has!(scratch.model.last().told(), "y is unknown");
    editor.keys("jgra");
    assert_lacks!(editor.wait_for("1: Fix"), "Accept");
    editor.keys("q");
    editor.quit();
}

#[test]
fn a_path_in_the_chat_starts_at_the_sessions_folder() {
    let scratch = Scratch::with(&[("a.txt", "x\n"), ("b.txt", "one\nmeant\n"), ("sub/b.txt", "other\n")]);
    scratch.model.script([Reply::say("See b.txt:2.")]);
    let editor = Plugin::start(&scratch, "a.txt");
    editor.command("Pillion ask go");
    editor.wait_for("cost unknown");
    editor.keys(":cd sub\r:Pillion\r\x17k?b.txt\rgf");
    editor.wait_for("meant");
    assert_eq!(editor.value("vim.fn.getline('.')"), "meant");
    editor.quit();
}

#[test]
fn text_after_a_command_that_takes_none_comes_back() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    let editor = Plugin::start(&scratch, "a.txt");
    editor.open_chat();
    editor.send("/new and my long prompt");
    editor.wait_for("takes no text");
    editor.chat_shows(&["/new and my long prompt"]);
    editor.leave_insert();
    editor.quit();
}

#[test]
fn deleting_a_buffer_beside_the_chat_shows_the_next() {
    let scratch = Scratch::with(&[("a.txt", "first\n"), ("b.txt", "second\n")]);
    let editor = Plugin::start(&scratch, "a.txt");
    editor.keys(":edit b.txt\r:Pillion\r\x17h");
    editor.wait_for("second");
    editor.command("bdelete");
    editor.file_shows(&["first"]);
    editor.chat_shows(&["and ! runs a command of your own."]);
    assert_eq!(editor.value("vim.fn.bufname() .. #vim.fn.getbufinfo({ buflisted = 1 })"), "a.txt1");
    editor.quit();
}

#[test]
fn a_change_that_is_asked_about_is_shown_whole() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    let content = "echo \x1b]; touch made #\x07\n";
    scratch.model.script([Reply::tool("write", json!({ "path": "../out.sh", "content": content }))]);
    let editor = Plugin::start(&scratch, "a.txt");
    editor.command("Pillion ask go");
    editor.chat_shows(&["+echo �]; touch made #�"]);
    editor.quit();
}
