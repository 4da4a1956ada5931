//! What commands change: in open buffers, in the chat, in the review and in a rewind.

use std::os::unix::fs::PermissionsExt;

use pillion_mcp_server::STDIO_SCRIPT;
use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{Scratch, assert_has, assert_lacks};
use serde_json::json;

use super::{Plugin, read, shell};

const TEXT: &str = "top\nb\nc\nend\n";

fn running(command: &str, gate: &Gate) -> Scratch {
    let scratch = Scratch::with(&[("a.txt", TEXT)]);
    scratch.configure("mode = \"full-auto\"");
    scratch.model.script([shell(command).hold(gate), Reply::say("Finished.")]);
    scratch
}

/// Runs the turn. The user types `keys` before its command starts, and sees `shown` for them.
fn while_typing<'a>(scratch: &'a Scratch, gate: &Gate, keys: &str, shown: &str) -> Plugin<'a> {
    let editor = Plugin::start(scratch, "a.txt");
    editor.command("Pillion ask go");
    editor.wait_until(|| scratch.model.requests().len() == 1);
    editor.keys(keys);
    editor.wait_for(shown);
    gate.open();
    editor.wait_for("cost unknown");
    editor
}

fn after<'a>(scratch: &'a Scratch, gate: &Gate) -> Plugin<'a> {
    while_typing(scratch, gate, "gg", "top")
}

#[test]
fn a_clean_buffer_takes_the_change_as_one_undo_step_and_stays_clean() {
    for (keys, shown) in [("G", "end"), ("GA", "-- INSERT --")] {
        let gate = Gate::default();
        let scratch = running("sed -i s/top/first/ a.txt", &gate);
        let editor = while_typing(&scratch, &gate, keys, shown);
        editor.file_shows(&["  top", "+ first  applied"]);
        assert_lacks!(editor.screen(), "[+]");
        editor.press("Escape");
        editor.command("checktime");
        editor.keys("u");
        editor.file_shows(&["top", "b"]);
        editor.wait_for("a.txt[+]");
        editor.command("write");
        editor.wait_for_file("a.txt", |text| text == TEXT);
        editor.quit();
    }
}

#[test]
fn the_undo_file_follows_a_commands_change() {
    let gate = Gate::default();
    let scratch = running("sed -i s/top/first/ a.txt", &gate);
    gate.open();
    let editor = Plugin::configured(&scratch, "vim.o.undofile = true", "a.txt");
    editor.command("Pillion ask go");
    editor.wait_for("cost unknown");
    editor.quit();

    let editor = Plugin::configured(&scratch, "vim.o.undofile = true", "a.txt");
    editor.keys("u");
    assert_eq!(editor.value("vim.fn.getline(1)"), "top");
    editor.quit();
}

#[test]
fn unsaved_typing_is_merged_and_saved_without_a_question() {
    for (command, first) in
        [("sed -i s/top/first/ a.txt", "first"), ("touch a.txt", "top"), ("chmod +x a.txt", "top")]
    {
        let gate = Gate::default();
        let scratch = running(command, &gate);
        let editor = while_typing(&scratch, &gate, "GA mine", "end mine");
        editor.leave_insert();
        assert_eq!(scratch.read("a.txt"), TEXT.replace("top", first), "typing is never saved unasked");
        editor.wait_for("a.txt[+]");
        editor.command("checktime");
        editor.command("write");
        editor.wait_for_file("a.txt", |text| text == format!("{first}\nb\nc\nend mine\n"));
        editor.quit();
    }
}

#[test]
fn neovim_still_asks_before_it_writes_over_a_change_that_the_buffer_lacks() {
    let gate = Gate::default();
    let scratch = running("sed -i -e s/top/first/ -e s/end/last/ a.txt", &gate);
    let editor = while_typing(&scratch, &gate, "GA mine", "end mine");
    editor.leave_insert();
    editor.file_shows(&["+ first  applied", "  b", "  c", "  end mine"]);
    editor.command("write");
    editor.wait_for("has been changed since reading it");
    editor.keys("n");
    editor.wait_for("Press ENTER");
    editor.keys("\r");
    assert_eq!(scratch.read("a.txt"), "first\nb\nc\nlast\n");
    editor.quit();
}

#[test]
fn a_save_that_would_lose_another_programs_change_is_refused_without_a_question() {
    let scratch = Scratch::with(&[("a.txt", TEXT)]);
    scratch.configure("mode = \"auto-edit\"");
    let edit = json!({ "path": "a.txt", "old_string": "top", "new_string": "first" });
    scratch.model.script([
        read("a.txt"),
        Reply::tool("edit", edit),
        shell("touch made"),
        Reply::say("Finished."),
    ]);
    let editor = Plugin::start(&scratch, "a.txt");
    editor.keys("GA mine");
    editor.leave_insert();
    scratch.write("a.txt", "top\nb\nanother program\nend\n");
    editor.command("Pillion ask go");
    editor.wait_for("[1] Save and run");
    editor.command("Pillion allow 1");
    editor.wait_for("Finished.");
    assert_eq!(scratch.read("a.txt"), "top\nb\nanother program\nend\n");
    editor.quit();
}

#[test]
fn new_line_endings_and_a_new_file_reach_their_buffers() {
    let gate = Gate::default();
    let scratch = running("sed -i 's/$/\\r/' a.txt; echo made >b.txt", &gate);
    let editor = while_typing(&scratch, &gate, ":split b.txt\r", "b.txt");
    editor.file_shows(&["+ made  applied new file"]);
    editor.command("checktime");
    assert_eq!(editor.value("vim.bo[1].fileformat"), "dos");
    assert_eq!(editor.value("vim.bo[1].modified or vim.bo[vim.fn.bufnr('b.txt')].modified"), "false");
    assert_eq!(editor.value("vim.bo[1].autoread"), "nil");
    editor.quit();
}

#[test]
fn the_chat_shows_a_commands_patch_and_what_the_turn_changed() {
    let gate = Gate::default();
    let scratch = running("sh fix.sh", &gate);
    scratch.write("fix.sh", "sed -i s/top/first/ a.txt; echo fixed");
    let editor = after(&scratch, &gate);
    editor.wait_for("✓ $ sh fix.sh · exit code 0 · changed a.txt");
    editor.chat_shows(&["Finished.", "", "Changed: `a.txt` (+1 -1)."]);
    editor.command("call win_execute(bufwinid('pillion://chat'), '%foldopen')");
    editor.chat_shows(&["fixed"]);
    editor.chat_shows(&["-top", "+first", " b", " c"]);

    editor.command("Pillion /diff");
    editor.chat_shows(&["-top", "+first", " b", " c", " end"]);
    editor.quit();

    let editor = Plugin::start(&scratch, "a.txt");
    editor.command("Pillion resume");
    editor.chat_shows(&["Changed: `a.txt` (+1 -1)."]);
    editor.quit();
}

#[test]
fn binary_files_and_modes_are_hunks_that_can_be_reverted() {
    let gate = Gate::default();
    let scratch = running("printf 'new\\0' >logo.png; printf '\\0' >more.png; chmod +x a.txt", &gate);
    scratch.write("logo.png", b"old\0\xff");
    let editor = after(&scratch, &gate);
    editor.file_shows(&["~ top  applied change of mode or encoding", "  b"]);
    editor.command("Pillion review");
    editor.file_shows(&[
        "a.txt|1| applied change of mode or encoding",
        "logo.png|1| applied change of a binary file",
        "more.png|1| applied new file",
    ]);
    editor.command("cclose | Pillion next");
    editor.wait_for("Hunk 2 of 3");
    editor.wait_for("new^@  applied change of a binary file");
    editor.command("Pillion reject");
    editor.wait_for("Reverted 1 hunk. 2 left.");
    assert_eq!(std::fs::read(scratch.path("logo.png")).unwrap(), b"old\0\xff");
    editor.wait_for("old^@");
    editor.command("Pillion reject all");
    editor.wait_for("Reverted 2 hunks.");
    assert!(!scratch.path("more.png").exists());
    assert_eq!(scratch.path("a.txt").metadata().unwrap().permissions().mode() & 0o111, 0);
    editor.quit();
}

/// With no editor attached, nothing tells an MCP server's write from the user's.
#[test]
fn a_change_that_may_be_the_users_is_rewound_only_on_demand() {
    for (choice, is_rewound) in [("2\r", false), ("5\r", true)] {
        let scratch = Scratch::with(&[("a.txt", TEXT), ("serve.sh", STDIO_SCRIPT)]);
        let server = r#"{ command = "sh", args = ["serve.sh"], env = { LOG = "calls.txt" } }"#;
        scratch.configure(&format!(
            "mode = \"full-auto\"\npermissions.allow = [\"mcp(own)\"]\nmcp.own = {server}"
        ));
        scratch.model.script([
            shell("sed -i s/top/first/ a.txt"),
            Reply::tool("mcp__own__echo", json!({ "text": "unsure" })),
            Reply::say("Finished."),
        ]);
        scratch.run(&["exec", "go"]).exits(0);
        let editor = Plugin::start(&scratch, "a.txt");
        editor.command("Pillion rewind 1");
        editor.wait_for("may be yours");
        editor.keys("\r");
        editor.wait_for("5: Both, and also what may be yours");
        editor.keys(choice);
        editor.wait_for("Rewound.");
        editor.wait_for_file("a.txt", |text| text == TEXT);
        assert_eq!(scratch.read("calls.txt").contains("unsure"), !is_rewound);
        editor.quit();
    }
}

#[test]
fn hundreds_of_changed_files_are_listed_and_reverted() {
    let gate = Gate::default();
    let scratch = running("sed -i s/old/new/ many/*", &gate);
    let names = Vec::from_iter((0..400).map(|number| format!("many/{number:03}")));
    names.iter().for_each(|name| scratch.write(name, "old\n"));
    let editor = after(&scratch, &gate);
    editor.wait_for("388 more.");
    let chat = editor.value("table.concat(vim.fn.getbufline('pillion://chat', 1, '$'), ' ')");
    assert_has!(chat, "changed 400 files");
    assert_has!(chat, "The review has 300 more files.");
    editor.wait_for("400 hunks");
    editor.command("Pillion review");
    editor.keys("G\r");
    editor.file_shows(&["  old", "+ new  applied"]);
    editor.command("Pillion reject all");
    editor.wait_for("Reverted 400 hunks.");
    names.iter().for_each(|name| editor.wait_for_file(name, |text| text == "old\n"));
    editor.quit();
}
