//! No keystroke and no byte is lost, whatever the agent or the server does meanwhile.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{Scratch, assert_has};
use serde_json::json;

use super::{Plugin, read, rewrite, shell};

fn auto_editing(text: impl AsRef<[u8]>) -> Scratch {
    let scratch = Scratch::with(&[]);
    scratch.write("a.txt", text);
    scratch.configure("mode = \"auto-edit\"");
    scratch
}

fn edit(old: &str, new: &str) -> Reply {
    Reply::tool("edit", json!({ "path": "a.txt", "old_string": old, "new_string": new }))
}

#[test]
fn an_edit_in_the_middle_of_an_insert_is_an_undo_step_of_its_own() {
    let (scratch, gate) = (auto_editing("top\nb\nc\n"), Gate::default());
    scratch.model.script([read("a.txt"), edit("top", "one\ntwo").hold(&gate), Reply::say("Finished.")]);
    let editor = Plugin::without_chat(&scratch, "a.txt");
    editor.keys(":Pillion ask go\rGobefore");
    editor.wait_for("before");
    gate.open();
    editor.wait_for("one  applied");
    editor.keys(" after");
    editor.file_shows(&["  top", "+ one  applied", "+ two", "  b", "  c", "  before after"]);
    editor.leave_insert();
    editor.keys("u");
    editor.file_shows(&["+ two", "  b", "  c", "  before"]);
    editor.keys("u");
    editor.file_shows(&["top", "b", "c", "before"]);
    assert_eq!(scratch.read("a.txt"), "top\nb\nc\n");
    editor.quit();
}

/// Each of these keeps state that a change of the text would upset.
#[test]
fn an_edit_lands_during_a_completion_a_selection_and_the_command_line_window() {
    for (keys, shown, more, wanted) in [
        ("Gocar\x0e", "match 1 of 2", "\x7fx\x1b", "carts\ncarry\ncartx\n"),
        ("2GVj", "-- VISUAL LINE --", "U", "CARTS\nCARRY\n"),
        ("q:", "[Command Line]", "i$d\r", "carts\n"),
    ] {
        let (scratch, gate) = (auto_editing("top\ncarts\ncarry\n"), Gate::default());
        scratch.model.script([read("a.txt"), edit("top", "one\ntwo").hold(&gate), Reply::say("Finished.")]);
        let editor = Plugin::start(&scratch, "a.txt");
        editor.command("Pillion ask go");
        editor.wait_for("Read a.txt");
        editor.keys(keys);
        editor.wait_for(shown);
        gate.open();
        editor.wait_for("Finished.");
        editor.keys(more);
        editor.command("write");
        editor.wait_for_file("a.txt", |text| text == format!("one\ntwo\n{wanted}"));
        editor.quit();
    }
}

/// Each of these remembers the number of its line, and would finish on another.
#[test]
fn an_edit_waits_for_a_command_that_is_half_typed() {
    for (begun, mode, rest, wanted) in [
        ("d", "no", "w", "1\nb 2\n"),
        ("d/1", "c", "\r", "1\nb 2\n"),
        (":", "c", "s/ /_/\r", "a_1\nb 2\n"),
        (":.,$s/ /_/c\r", "[cr]", "yy", "a_1\nb_2\n"),
        ("gh", "s", "Z\x1b", "Z 1\nb 2\n"),
        ("\x16jIX", "i", "Y\x1b", "XYa 1\nXYb 2\n"),
        ("\x16jcX", "i", "Y\x1b", "XY 1\nXY 2\n"),
    ] {
        let (scratch, gate) = (auto_editing("top\nkeep\nkeep\na 1\nb 2\n"), Gate::default());
        scratch.model.script([read("a.txt"), edit("top", "one\ntwo").hold(&gate), Reply::say("Finished.")]);
        let spy = format!(
            "require('pillion.command')
            local answers = require('pillion.server').answers
            local apply = answers['workspace/applyEdit']
            answers['workspace/applyEdit'] = function(params)
              vim.fn.writefile({{}}, '../asked')
              return apply(params)
            end
            vim.fn.timer_start(10, function()
              if Begun and vim.api.nvim_get_mode().mode:find('^{mode}') then vim.fn.writefile({{}}, '../begun') end
            end, {{ ['repeat'] = -1 }})
            vim.keymap.set('n', 'Q', function() Begun = true end)"
        );
        let editor = Plugin::configured(&scratch, &spy, "a.txt");
        editor.command("Pillion ask go");
        editor.wait_for("Read a.txt");
        editor.keys(&format!("4GQ{begun}"));
        editor.wait_for_file("../begun", |_| true);
        gate.open();
        editor.wait_for_file("../asked", |_| true);
        editor.keys(rest);
        editor.wait_for("Finished.");
        editor.command("write");
        editor.wait_for_file("a.txt", |text| text == format!("one\ntwo\nkeep\nkeep\n{wanted}"));
        editor.quit();
    }
}

#[test]
fn an_edit_waits_while_a_mapping_locks_the_text() {
    let (scratch, gate) = (auto_editing("x\n"), Gate::default());
    scratch.model.script([
        read("a.txt"),
        edit("x", "y").text("Editing.").hold(&gate),
        Reply::say("Finished."),
    ]);
    let motion = "vim.keymap.set('n', 's', function()
          vim.fn.writefile({ 'locked' }, 'state')
          require('pillion.events').on('session/update', function(params)
            if params.update.status == 'in_progress' then vim.fn.writefile({ 'editing' }, 'state') end
          end)
          return vim.fn.getcharstr()
        end, { expr = true })";
    let editor = Plugin::configured(&scratch, motion, "a.txt");
    editor.command("Pillion ask go");
    editor.wait_for("Editing.");
    editor.keys("s");
    editor.wait_for_file("state", |state| state == "locked\n");
    gate.open();
    editor.wait_for_file("state", |state| state == "editing\n");
    editor.keys("0");
    editor.wait_for("Finished.");
    assert_eq!(scratch.read("a.txt"), "y\n");
    editor.quit();
}

#[test]
fn an_edit_that_typing_overtakes_is_refused_and_comes_again() {
    let scratch = auto_editing("a😀\nb\nc😀 x\n");
    scratch.model.script([read("a.txt"), edit("x", "y"), Reply::say("Finished.")]);
    let race = "vim.g.pillion = { reveal = false }
        require('pillion.command')
        local answers, keys = require('pillion.server').answers, { 'ggO𝄞', '3Gdd' }
        local apply = answers['workspace/applyEdit']
        Verdicts = ''
        answers['workspace/applyEdit'] = function(params)
          if keys[1] then vim.cmd.normal(table.remove(keys, 1)) end
          local answer = apply(params)
          Verdicts = Verdicts .. tostring(answer.applied) .. ','
          return answer
        end";
    let editor = Plugin::configured(&scratch, race, "a.txt");
    editor.command("Pillion ask go");
    editor.wait_for("Finished.");
    assert_eq!(editor.value("Verdicts"), "false,false,true,");
    editor.command("write");
    editor.wait_for_file("a.txt", |text| text == "𝄞\na😀\nc😀 y\n");
    editor.quit();
}

#[test]
fn typing_through_a_run_of_edits_loses_nothing() {
    const EDITS: usize = 25;
    let lines = |word: &str| String::from_iter((0..EDITS).map(|number| format!("{word} {number}.\n")));
    let scratch = auto_editing(lines("old") + "\n\n");
    let edits = (0..EDITS).map(|number| edit(&format!("old {number}."), &format!("new {number}.")));
    scratch.model.script([read("a.txt")].into_iter().chain(edits).chain([Reply::say("Finished.")]));
    let editor = Plugin::start(&scratch, "a.txt");
    editor.keys(":Pillion ask go\rGi");
    let mut typed = String::new();
    editor.wait_for("-- INSERT --");
    pillion_testkit::eventually(|| {
        let word = format!("é{}", typed.len()) + if typed.len().is_multiple_of(3) { "\n" } else { " " };
        editor.keys(&word.replace('\n', "\r"));
        typed += &word;
        let screen = editor.screen();
        screen.contains("Finished.").then_some(()).ok_or(screen)
    });
    editor.leave_insert();
    editor.command("write");
    editor.wait_for_file("a.txt", |text| text == format!("{}\n{typed}\n", lines("new")));
    editor.quit();
}

#[test]
fn a_save_for_the_agent_keeps_every_other_byte() {
    for (before, after) in [
        (&b"a\r\nx\r\n"[..], &b"a\r\ny\r\nz\r\n"[..]),
        (b"a\nx", b"a\ny\nz"),
        (b"\xef\xbb\xbfx\n\n\n", b"\xef\xbb\xbfy\nz\n\n\n"),
        (b"# gr\xfcn\nx\n", b"# gr\xfcn\ny\nz\n"),
        (b"a\r\nb\nx\n", b"a\r\nb\ny\nz\n"),
    ] {
        let scratch = auto_editing(before);
        scratch.model.script([read("a.txt"), edit("x", "y\nz"), Reply::say("Finished.")]);
        let editor = Plugin::without_chat(&scratch, "a.txt");
        editor.command("Pillion ask go");
        editor.wait_for("1 hunk to review. Finished.");
        let saved = || std::fs::read(scratch.path("a.txt")).unwrap().escape_ascii().to_string();
        assert_eq!(saved(), after.escape_ascii().to_string());
        editor.command("Pillion reject all");
        editor.wait_until(|| saved() == before.escape_ascii().to_string());
        editor.quit();
    }
}

#[test]
fn an_empty_file_and_a_lone_newline_come_back_as_they_were() {
    for before in ["", "\n"] {
        let scratch = auto_editing(before);
        scratch.model.script(rewrite("a.txt", "one\n"));
        let editor = Plugin::without_chat(&scratch, "a.txt");
        editor.command("Pillion ask go");
        editor.wait_for("1 hunk to review. Finished.");
        assert_eq!(scratch.read("a.txt"), "one\n");
        editor.command("Pillion reject all");
        editor.wait_for("Reverted 1 hunk.");
        assert_eq!(scratch.read("a.txt"), before);
        editor.wait_until_gone("----");
        editor.quit();
    }
}

#[test]
fn the_final_newline_that_the_users_save_added_stays() {
    let scratch = auto_editing("a\nx");
    scratch.model.script([read("a.txt"), edit("x", "y"), Reply::say("Finished.")]);
    let editor = Plugin::without_chat(&scratch, "a.txt");
    editor.command("Pillion mode auto-edit");
    editor.wait_for("Mode: auto-edit");
    editor.command("write");
    editor.command("Pillion ask go");
    editor.wait_for("Finished.");
    assert_eq!(scratch.read("a.txt"), "a\ny\n");
    editor.quit();
}

#[test]
fn a_command_waits_for_a_save_and_its_changes_reach_the_buffer() {
    let scratch = auto_editing("x\n\n\n");
    scratch.model.script([
        read("a.txt"),
        edit("x", "y"),
        shell("sed -i s/mine/ours/ a.txt"),
        Reply::say("Finished."),
    ]);
    let editor = Plugin::start(&scratch, "a.txt");
    editor.keys("Gimine");
    editor.leave_insert();
    editor.command("Pillion ask go");
    editor.chat_shows(&["  [1] Save and run", "  [2] Run as is"]);
    assert_eq!(scratch.read("a.txt"), "x\n\n\n");
    editor.command("Pillion allow 1");
    editor.wait_for("Finished.");
    editor.file_shows(&["+ y  applied", "", "  mine", "+ ours  applied"]);
    editor.quit();
}

#[test]
fn a_crash_of_the_server_loses_neither_the_chat_nor_the_review_nor_the_mode() {
    let scratch = Scratch::with(&[("a.txt", "x\nb\nc\n")]);
    scratch.model.script(
        rewrite("a.txt", "y\nb\nc\n").into_iter().chain([Reply::say("Cut").stall(), Reply::say("Back.")]),
    );
    let noted = "vim.g.pillion = { cmd = { 'sh', '-c', 'echo $$ > ../pid; exec pillion lsp' } }";
    let editor = Plugin::configured(&scratch, noted, "a.txt");
    editor.command("Pillion ask first");
    editor.wait_for("Finished.");
    editor.command("Pillion mode plan");
    editor.command("Pillion ask second");
    editor.wait_for("Cut");
    editor.keys("GA");
    let killed = scratch.command("kill").args(["-9", &scratch.pid("../pid").to_string()]).status();
    assert!(killed.unwrap().success());
    editor.keys(" typed");
    editor.wait_for("It was started");
    editor.keys(" on");
    editor.file_shows(&["- x  proposed", "  y", "  b", "  c typed on"]);
    editor.leave_insert();
    editor.wait_for(" working · ");
    editor.command("Pillion stop");
    editor.wait_for("Cancelled");
    editor.command("Pillion ask third");
    editor.wait_for("Back.");
    editor.chat_shows(&["## You", "first"]);
    editor.wait_for("1 hunk · plan");
    assert_has!(scratch.model.last().told(), "second");
    editor.command("Pillion accept all");
    editor.file_shows(&["y", "b", "c typed on"]);
    editor.quit();
}

#[test]
fn a_server_that_keeps_dying_is_given_up_on() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    let dying = "vim.api.nvim_create_autocmd('LspAttach', { callback = function()
          vim.uv.kill(tonumber(vim.fn.readfile('pid')[1]), 'sigkill')
        end })
        vim.g.pillion = { cmd = { 'sh', '-c', 'echo $$ > pid; echo >> starts; exec pillion lsp' } }";
    let editor = Plugin::configured(&scratch, dying, "a.txt");
    editor.command("Pillion start");
    editor.wait_for("Pillion stopped (signal 9). It keeps doing that");
    assert_eq!(scratch.read("starts").len(), 4);
    editor.quit();
}

#[test]
fn a_formatter_can_tell_the_agents_save_from_the_users() {
    let scratch = auto_editing("x\n");
    scratch.model.script(rewrite("a.txt", "y\n"));
    let formatter = "vim.cmd([[autocmd BufWritePre * if !exists('b:pillion_saving') | %s/y/Y/ | endif]])";
    let editor = Plugin::configured(&scratch, formatter, "a.txt");
    editor.command("Pillion ask go");
    editor.wait_for("Finished.");
    assert_eq!(scratch.read("a.txt"), "y\n");
    editor.command("write");
    editor.wait_for_file("a.txt", |text| text == "Y\n");
    editor.quit();
}

#[test]
fn a_message_outlives_a_missing_program_a_deleted_buffer_and_neovim() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    let editor = Plugin::configured(&scratch, "vim.g.pillion = { cmd = { 'absent' } }", "a.txt");
    editor.command("Pillion ask Dear to me");
    editor.wait_for("`absent` is not on PATH.");
    editor.chat_shows(&["Dear to me"]);
    editor.keys(":Pillion chat\ro");
    editor.keys("and more");
    editor.leave_insert();
    editor.command("bwipeout");
    editor.wait_until_gone("New session");
    editor.command("Pillion");
    editor.chat_shows(&["Dear to me", "and more"]);
    editor.quit();

    scratch.model.script([Reply::say("Got it.")]);
    let editor = Plugin::start(&scratch, "a.txt");
    editor.open_chat();
    editor.send("");
    editor.wait_for("Got it.");
    assert_has!(scratch.model.last().told(), "Dear to me\nand more");
    editor.leave_insert();
    editor.quit();
    assert_eq!(scratch.top.join(".local/state/nvim/pillion-drafts").read_dir().unwrap().count(), 0);
}

#[test]
fn a_failed_turn_stops_no_typing() {
    let (scratch, gate) = (Scratch::with(&[("a.txt", "x\n")]), Gate::default());
    scratch.model.script([read("a.txt").hold(&gate), Reply::error(404, &"long ".repeat(60))]);
    let editor = Plugin::without_chat(&scratch, "a.txt");
    editor.keys(":Pillion ask go\rA one");
    editor.wait_for("x one");
    gate.open();
    editor.wait_for("long long");
    editor.keys("\rtwo");
    editor.file_shows(&["x one", "two"]);
    editor.leave_insert();
    editor.quit();
}

#[test]
fn a_buffer_takes_edits_under_its_new_name() {
    let scratch = auto_editing("x\n");
    scratch.model.script(rewrite("b.txt", "y\n"));
    let editor = Plugin::without_chat(&scratch, "a.txt");
    editor.command("Pillion mode auto-edit");
    editor.wait_for("Mode: auto-edit");
    editor.command("saveas b.txt");
    editor.command("Pillion ask go");
    editor.file_shows(&["  x", "+ y  applied"]);
    editor.wait_for("Finished.");
    assert_eq!([scratch.read("a.txt"), scratch.read("b.txt")], ["x\n", "y\n"]);
    editor.quit();
}

#[test]
fn bytes_that_are_no_utf8_stay_in_the_file_and_stop_no_message() {
    let scratch = auto_editing(b"x\n\xff\n");
    scratch.model.script([read("a.txt"), edit("x", "y"), Reply::say("Finished.")]);
    let editor = Plugin::configured(&scratch, "vim.o.fileencodings = 'utf-8'", "a.txt");
    editor.command("edit ++bad=keep");
    editor.command("Pillion");
    editor.wait_for("a.txt is not all UTF-8");
    editor.command(r#"call setline(1, "é😀 \xed\xa0\x80 \xe2\x82")"#);
    editor.keys("\r");
    editor.wait_for("Finished.");
    assert_has!(scratch.model.last().told(), "é😀 ��� ��");
    assert_eq!(std::fs::read(scratch.path("a.txt")).unwrap(), b"y\n\xff\n");
    editor.quit();
}

/// Neovim would ask whether to write over a file that is newer than its buffer.
#[test]
fn an_edit_after_a_command_is_saved_without_a_question_in_any_encoding() {
    for rest in [&b"gr\xfcn\n"[..], b"a\r\nb\n", b"last"] {
        let scratch = auto_editing([b"top\nx\n", rest].concat());
        scratch.configure("mode = \"full-auto\"");
        let command = shell("sed -i s/top/TOP/ a.txt");
        scratch.model.script([command, read("a.txt"), edit("x", "y"), Reply::say("Finished.")]);
        let editor = Plugin::start(&scratch, "a.txt");
        editor.command("Pillion ask go");
        editor.wait_for("Finished.");
        assert_eq!(std::fs::read(scratch.path("a.txt")).unwrap(), [b"TOP\ny\n", rest].concat());
        editor.quit();
    }
}

#[test]
fn an_ignored_file_that_a_command_changed_during_an_insert_is_loaded_after_it() {
    let scratch = Scratch::with(&[("a.txt", "old\n"), (".gitignore", "a.txt\n")]).in_git();
    let gate = Gate::default();
    scratch.configure("mode = \"full-auto\"");
    scratch.model.script([shell("echo newer > a.txt").hold(&gate), Reply::say("Finished.")]);
    let editor = Plugin::start(&scratch, "a.txt");
    editor.keys(":Pillion ask go\rA");
    editor.wait_for("-- INSERT --");
    gate.open();
    editor.wait_for("cost unknown");
    editor.leave_insert();
    editor.file_shows(&["newer"]);
    editor.quit();
}

#[test]
fn what_is_too_large_for_the_server_is_not_sent() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    scratch.write("a.png", vec![0; 19 << 20]);
    scratch.model.script([Reply::say("Finished.")]);
    let huge = "vim.fn.bufload(vim.fn.bufadd('huge'))
        vim.fn.setbufline('huge', 1, vim.fn['repeat']({ ('x'):rep(2 ^ 20) }, 65))";
    let editor = Plugin::configured(&scratch, huge, "a.txt");
    (0..3).for_each(|_| editor.command("Pillion image a.png"));
    editor.wait_for("3 images · suggest");
    editor.send("ilook");
    editor.wait_for("up to 45 MiB");
    editor.leave_insert();
    editor.keys(":Pillion image\r\r");
    editor.wait_for("Finished.");
    editor.quit();
}
