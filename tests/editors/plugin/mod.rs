//! The Neovim plugin, in a Neovim that has no other config.

mod annotations;
mod chat;
mod commands;
mod formatters;
mod history;
mod install;
mod moves;
mod restarts;
mod review;
mod several_chats;
mod sign_in;
mod symbols;
mod systems;
mod tasks;
mod trials;
mod two_editors;
mod typing;

use std::ops::Deref;

use pillion_scripted_model::Reply;
use pillion_testkit::{Run, Scratch, assert_lacks, eventually};
use serde_json::json;

use crate::REPOSITORY;
use crate::terminal::{Cleanup, Terminal};

/// Where the chat starts, on a screen of 110 columns.
const CHAT_COLUMN: usize = 66;

struct Plugin<'a> {
    terminal: Terminal<'a>,
    scratch: &'a Scratch,
    _cleanup: Cleanup<'a>,
}

impl<'a> Deref for Plugin<'a> {
    type Target = Terminal<'a>;

    fn deref(&self) -> &Self::Target {
        &self.terminal
    }
}

impl<'a> Plugin<'a> {
    fn start(scratch: &'a Scratch, file: &str) -> Self {
        Self::configured(scratch, "", file)
    }

    /// With the chat out of the way, so that news comes to the command line.
    fn without_chat(scratch: &'a Scratch, file: &str) -> Self {
        Self::configured(scratch, "vim.g.pillion = { reveal = false }", file)
    }

    fn configured(scratch: &'a Scratch, lua: &str, file: &str) -> Self {
        let plugin = std::env::var("PILLION_PLUGIN").unwrap_or(format!("{REPOSITORY}/neovim"));
        Self::with_init(scratch, &format!("vim.opt.rtp:append([[{plugin}]])\n{lua}"), file)
    }

    fn with_init(scratch: &'a Scratch, lua: &str, file: &str) -> Self {
        let init = scratch.top.join("init.lua");
        // The two versions differ in their default status lines.
        let looks = "vim.o.termguicolors, vim.o.background, vim.o.statusline = false, 'dark', '%t%m'";
        std::fs::write(&init, format!("{looks}\n{lua}")).unwrap();
        let command = ["nvim", "-n", "-i", "NONE", "-u", init.to_str().unwrap(), file];
        let plugin =
            Self { terminal: Terminal::start(scratch, &command), scratch, _cleanup: Cleanup(scratch) };
        plugin.wait_for(file);
        plugin
    }

    /// A Neovim beside the one that runs, with the same config.
    fn second(scratch: &'a Scratch, file: &str) -> Self {
        let init = scratch.top.join("init.lua");
        let command = ["nvim", "-n", "-i", "NONE", "-u", init.to_str().unwrap(), file];
        let plugin =
            Self { terminal: Terminal::start_second(scratch, &command), scratch, _cleanup: Cleanup(scratch) };
        plugin.wait_for(file);
        plugin
    }

    /// The draft's text, with `|` between its lines. Needs Normal mode.
    fn draft(&self) -> String {
        self.value("(require('pillion.chat.draft').text():gsub('\\n', '|'))")
    }

    #[track_caller]
    fn wait_for_draft(&self, wanted: &str) {
        eventually(|| match self.draft() {
            draft if draft == wanted => Ok(()),
            draft => Err(format!("the draft is {draft:?}, and not {wanted:?}, on\n{}", self.screen())),
        });
    }

    fn command(&self, line: &str) {
        self.keys(&format!(":{line}\r"));
    }

    fn leave_insert(&self) {
        self.wait_for("-- INSERT --");
        self.press("Escape");
        self.wait_until_gone("-- INSERT --");
    }

    /// Leaves the cursor in the draft, in Insert mode.
    fn open_chat(&self) {
        self.command("Pillion chat");
        self.wait_for("^S sends");
        self.keys("A");
    }

    /// From the draft.
    fn send(&self, message: &str) {
        self.keys(&format!("{message}\x13"));
    }

    /// What a Lua expression comes to. Needs Normal mode.
    fn value(&self, expression: &str) -> String {
        let file = self.scratch.top.join("value");
        self.command(&format!(
            "lua vim.fn.writefile({{ tostring({expression}) }}, vim.env.HOME .. '/value')"
        ));
        let value = eventually(|| {
            std::fs::read_to_string(&file)
                .ok()
                .filter(|value| value.ends_with('\n'))
                .ok_or_else(|| self.screen())
        });
        std::fs::remove_file(file).unwrap();
        value.trim_end().to_owned()
    }

    /// Presses a key that answers a question, which counts only once there has been time to read that.
    fn answer(&self, question: &str, keys: &str) {
        self.wait_for(question);
        let asked = "require('pillion.questions').waiting[1].asked_at";
        self.wait_until(|| self.value(&format!("vim.uv.now() - {asked} > 500")) == "true");
        self.keys(keys);
    }

    /// Each hunk's file and label, as the server lists them now. Needs Normal mode.
    fn hunks(&self) -> String {
        let list = self.scratch.top.join("hunks.lua");
        let lua = "local hunks, labels = require('pillion.review.hunks'), {}
            assert(vim.wait(60000, require('pillion.async').run(hunks.list)))
            for _, file in ipairs(hunks.files) do
              for _, hunk in ipairs(file.hunks) do
                table.insert(labels, vim.fs.basename(file.path) .. ' ' .. hunks.label(hunk))
              end
            end
            return table.concat(labels, ', ')";
        std::fs::write(list, lua).unwrap();
        self.value("dofile('../hunks.lua')")
    }

    /// Takes back the files and the conversation of the last turn.
    fn rewind(&self) {
        self.command("Pillion rewind 1");
        self.wait_for("Rewind preview");
        self.keys("\r");
        self.wait_for("2: The files and the conversation");
        self.keys("2\r");
        self.wait_for("Rewound.");
    }

    /// Waits until these columns of the screen have exactly these rows, one after the other.
    #[track_caller]
    fn wait_for_rows(&self, columns: std::ops::Range<usize>, rows: &[&str]) {
        eventually(|| {
            let screen = self.screen();
            let cut = |row: &str| String::from_iter(row.chars().take(columns.end).skip(columns.start));
            let shown = Vec::from_iter(screen.lines().map(|row| cut(row).trim_end().to_owned()));
            let is_there = shown.windows(rows.len()).any(|part| part == rows);
            is_there.then_some(()).ok_or_else(|| format!("no\n{}\non\n{screen}", rows.join("\n")))
        });
    }

    #[track_caller]
    fn chat_shows(&self, rows: &[&str]) {
        self.wait_for_rows(CHAT_COLUMN..usize::MAX, rows);
    }

    #[track_caller]
    fn file_shows(&self, rows: &[&str]) {
        self.wait_for_rows(0..CHAT_COLUMN - 1, rows);
    }

    /// The pieces of the screen whose background has this number among the 256 colours.
    fn on_colour(&self, colour: u8) -> Vec<String> {
        let mut tmux = self.scratch.command("tmux");
        tmux.args(["-u", "-S"]).arg(self.scratch.top.join("tmux")).args(["capture-pane", "-p", "-e"]);
        let screen = Run::of(tmux.spawn().unwrap()).exits(0).stdout;
        let start = format!("\x1b[48;5;{colour}m");
        screen.split(&start).skip(1).map(|rest| rest.split('\x1b').next().unwrap().to_owned()).collect()
    }

    /// No test may end with an error of Lua's or Neovim's among the messages.
    fn quit(self) {
        let messages = self.value("vim.fn.execute('messages'):gsub('\\n', ' ')");
        ["Please report", "stack traceback", "Error"].iter().for_each(|fault| assert_lacks!(messages, fault));
        self.command("qa!");
        self.wait_for_exit();
    }
}

fn read(path: &str) -> Reply {
    Reply::tool("read", json!({ "path": path }))
}

/// Reads the file, writes it anew, and ends the turn.
fn rewrite(path: &str, content: &str) -> [Reply; 2] {
    [read(path).call("write", json!({ "path": path, "content": content })), Reply::say("Finished.")]
}

fn shell(command: &str) -> Reply {
    Reply::tool("shell", json!({ "command": command }))
}
