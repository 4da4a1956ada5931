//! Work that outlives Neovim, and a Neovim that outlives its host.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{Scratch, assert_has, assert_lacks, hosts};
use serde_json::{Value, json};

use super::{Plugin, rewrite, shell};
use crate::terminal::Terminal;

fn statuses(scratch: &Scratch) -> Vec<Value> {
    scratch.entries("end").iter().map(|end| end["status"].clone()).collect()
}

#[test]
fn a_turn_goes_on_with_its_stream_its_question_and_its_queue() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    let gate = Gate::default();
    scratch.model.script([
        Reply::say("First half,")
            .hold(&gate)
            .text(" second half.")
            .call("shell", json!({ "command": "touch made" })),
        Reply::say("Finished."),
        Reply::say("Did that too."),
    ]);
    let editor = Plugin::start(&scratch, "a.txt");
    editor.command("Pillion ask go");
    editor.wait_for("First half,");
    editor.command("Pillion queue afterwards");
    editor.wait_for("Queued: afterwards");
    editor.command("qa");
    editor.wait_for_exit();
    drop(editor);

    let editor = Plugin::start(&scratch, "a.txt");
    editor.chat_shows(&["## You", "go", "", "## Pillion", "First half,", "", "Queued: afterwards"]);
    editor.wait_for("Still running: “go”.");
    editor.wait_for("working · suggest");
    assert_eq!(editor.value("vim.fn.bufname()"), "a.txt");
    assert_eq!(editor.draft(), "");
    gate.open();
    editor.wait_for("Allow? Run `touch made`");
    let process = editor.value("vim.uv.os_getpid()");
    editor.hang_up();
    scratch.wait_for_exit(process.parse().unwrap());
    drop(editor);

    let editor = Plugin::start(&scratch, "a.txt");
    editor.chat_shows(&["Allow? Run `touch made`", "  [1] Allow once"]);
    editor.command("Pillion allow");
    editor.wait_for("Did that too.");
    let screen = editor.wait_for("^S sends");
    for part in ["First half, second half.", "First half", "afterwards", "Finished."] {
        assert_eq!(screen.matches(part).count(), 1, "{screen}");
    }
    assert!(scratch.path("made").exists());
    assert_eq!(scratch.model.requests().len(), 3);
    editor.quit();
    assert_eq!(statuses(&scratch), ["done", "done"]);

    let editor = Plugin::start(&scratch, "a.txt");
    assert_eq!(editor.value("package.loaded['pillion.server']"), "nil");
    editor.quit();
}

#[test]
fn hunks_tasks_and_a_command_of_the_users_own_come_back() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    scratch.configure("mode = \"auto-edit\"");
    let serve = Reply::tool("shell", json!({ "command": "echo serving; sleep 600", "background": true }));
    scratch.model.script([serve].into_iter().chain(rewrite("a.txt", "y\n")));
    let editor = Plugin::start(&scratch, "a.txt");
    editor.command("Pillion mode full-auto");
    editor.command("Pillion ask go");
    editor.wait_for("Finished.");
    editor.command("Pillion !sleep 601");
    editor.wait_for("$ sleep 601");
    editor.quit();

    let editor = Plugin::start(&scratch, "a.txt");
    editor.wait_for("Still running: “go”.");
    editor.file_shows(&["  x", "+ y  applied"]);
    assert_eq!(editor.draft(), "");
    editor.command("Pillion tasks");
    let screen = editor.wait_for(": echo serving; sleep 600 (running)");
    editor.keys(if screen.contains("1: echo serving") { "1\r" } else { "2\r" });
    editor.file_shows(&["serving"]);
    editor.quit();
}

#[test]
fn a_quit_leaves_nothing_running_and_the_next_start_offers_to_continue() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    scratch.configure("mode = \"full-auto\"\nhost.grace_ms = 200");
    scratch.model.script([shell("echo $$ > pid; sleep 600"), Reply::say("Finished.")]);
    let editor = Plugin::start(&scratch, "a.txt");
    editor.command("Pillion ask go");
    scratch.pid("pid");
    for text in ["one", "two", "three"] {
        editor.command(&format!("Pillion queue {text}"));
    }
    editor.wait_for("Queued: three");
    editor.quit();
    scratch.wait_for_processes(0);
    assert_eq!(statuses(&scratch), ["interrupted"]);

    let editor = Plugin::start(&scratch, "a.txt");
    editor.chat_shows(&["The last turn was interrupted.", ":Pillion continue goes on with it."]);
    editor.wait_for_draft("one||two||three");
    editor.quit();

    let editor = Plugin::start(&scratch, "a.txt");
    editor.command("Pillion");
    editor.wait_for("“go” was interrupted. :Pillion continue goes on with it.");
    editor.command("Pillion continue");
    editor.wait_for("Finished.");
    assert_lacks!(editor.wait_for("^S sends"), "The last turn was interrupted.");
    assert_eq!(editor.draft(), "one||two||three");
    assert_lacks!(scratch.model.last().told(), "three");
    editor.command("Pillion continue");
    editor.wait_for("The last turn was not interrupted.");
    editor.quit();
}

#[test]
fn detached_work_runs_to_its_end() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    scratch.configure("host.grace_ms = 0");
    let gate = Gate::default();
    scratch.model.script([Reply::say("Begun,").hold(&gate).text(" and finished.")]);
    let editor = Plugin::start(&scratch, "a.txt");
    editor.command("Pillion ask go");
    editor.wait_for("Begun,");
    editor.command("Pillion detach");
    editor.wait_for("Detached.");
    editor.quit();
    gate.open();
    scratch.wait_for_processes(0);

    let editor = Plugin::start(&scratch, "a.txt");
    editor.wait_for("“go” has ended. :Pillion chat shows it.");
    editor.command("Pillion chat");
    editor.wait_for("Begun, and finished.");
    editor.quit();
}

#[test]
fn a_quit_warns_of_running_work_in_the_terminal() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    scratch.model.script([Reply::say("Begun").stall()]);
    let first = Plugin::start(&scratch, "a.txt");
    let twice =
        "for run in 1 2; do nvim -n -i NONE -u ../init.lua a.txt; echo ended $run; read -r line; done";
    let shell = Terminal::start_second(&scratch, &["sh", "-c", twice]);
    shell.wait_for("a.txt");
    shell.keys(":Pillion\r");
    shell.wait_for("suggest");
    shell.keys(":qa\r");
    assert_lacks!(shell.wait_for("ended 1"), "Pillion");
    shell.keys("\r");
    shell.wait_for("a.txt");
    shell.keys(":Pillion ask go\r");
    shell.wait_for("Begun");
    shell.keys(":qa\r");
    let screen = shell.wait_for("ended 2");
    assert_has!(screen, "ended 1\n\nPillion is still working on “go”.\n");
    assert_has!(screen, "a minute by default.\nended 2");
    first.quit();
}

#[test]
fn a_killed_host_is_replaced_and_raises_no_mode() {
    the_host_is_replaced_after(|scratch| hosts::kill(scratch.host()));
}

#[test]
fn a_stopped_host_is_replaced() {
    the_host_is_replaced_after(|scratch| drop(scratch.run(&["host", "stop"]).exits(0)));
}

fn the_host_is_replaced_after(end_host: impl Fn(&Scratch)) {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    scratch
        .model
        .script(rewrite("a.txt", "y\n").into_iter().chain([Reply::say("Cut").stall(), Reply::say("Back.")]));
    let editor = Plugin::start(&scratch, "a.txt");
    editor.command("Pillion ask first");
    editor.wait_for("Finished.");
    editor.command("Pillion mode full-auto");
    editor.command("Pillion ask second");
    editor.wait_for("Cut");
    editor.command("Pillion queue one");
    editor.command("Pillion queue two");
    editor.wait_for("Queued: two");
    // The list comes from the history, after the writes before it.
    editor.command("Pillion overview");
    editor.wait_for("running        first");
    editor.keys("q");
    end_host(&scratch);

    editor.chat_shows(&["The last turn was interrupted.", ":Pillion continue goes on with it."]);
    editor.wait_for_draft("one||two");
    editor.file_shows(&["- x  proposed", "  y"]);
    editor.command("Pillion continue");
    editor.wait_for("Back.");
    assert_eq!(editor.wait_for("1 hunk · suggest").matches("second").count(), 1);
    assert_eq!(editor.draft(), "one||two");
    editor.quit();
}

#[test]
fn a_restart_of_the_server_leaves_the_turn_and_its_queue_alone() {
    let scratch = Scratch::with(&[("a.txt", "x\n"), ("sub/keep", "")]);
    let gate = Gate::default();
    scratch
        .model
        .script([Reply::say("Begun,").hold(&gate).text(" and finished."), Reply::say("Did that too.")]);
    let editor = Plugin::start(&scratch, "a.txt");
    editor.command("Pillion ask go");
    editor.wait_for("Begun,");
    editor.command("Pillion queue afterwards");
    editor.wait_for("Queued: afterwards");
    let client = "(vim.lsp.get_clients()[1] or { id = 0 }).id";
    editor.command("cd sub | Pillion restart");
    editor.wait_until(|| editor.value(client) == "2");
    editor.wait_for("Queued: afterwards");
    gate.open();
    let screen = editor.wait_for("Did that too.");
    assert_eq!([screen.matches("Begun,").count(), screen.matches("afterwards").count()], [1, 1], "{screen}");
    editor.quit();
}
