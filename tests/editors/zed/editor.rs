//! Zed with the settings that `pillion setup zed` prints, and with all that would reach out turned off.

use std::os::unix::fs::PermissionsExt;

use pillion_testkit::Scratch;
use serde_json::{Value, json};

use super::display::Display;

pub struct Zed<'a> {
    pub display: Display<'a>,
    scratch: &'a Scratch,
}

impl<'a> Zed<'a> {
    /// With `file` open, which shows `word`, and a new thread that has the focus.
    pub fn start(scratch: &'a Scratch, file: &str, word: &str) -> Self {
        Self::configured(scratch, json!({}), file, word)
    }

    pub fn configured(scratch: &'a Scratch, settings: Value, file: &str, word: &str) -> Self {
        configure(scratch, settings);
        let mut display = Display::start(scratch);
        let mut command =
            display.command(&std::env::var("PILLION_ZED").expect("run this through `tests/run zed`"));
        // Software Vulkan draws a black window. Without it, Zed falls back on OpenGL.
        command.envs([
            ("VK_ICD_FILENAMES", "/nonexistent"),
            ("ZED_ALLOW_EMULATED_GPU", "1"),
            ("ZED_ALLOW_ROOT", "true"),
        ]);
        display.run(command.args([".", file]));
        let zed = Self { display, scratch };
        zed.display.wait_for(word);
        zed.new_thread();
        zed
    }

    pub fn new_thread(&self) {
        self.sends("session/new", || self.display.press("F6"));
        self.display.wait_for("to include context");
    }

    pub fn prompt(&self, text: &str) {
        self.display.click("to include context");
        self.display.keys(text);
        self.sends("session/prompt", || self.display.press("Return"));
    }

    /// Changes one of the pickers under the message box.
    pub fn pick(&self, current: &str, wanted: &str) {
        self.display.click(current);
        self.sends("session/set_config_option", || self.display.click(wanted));
    }

    /// Does something, and waits until Zed has called `method` for it.
    #[track_caller]
    pub fn sends(&self, method: &str, act: impl FnOnce()) {
        let count = || self.noted("sent", method).len();
        let before = count();
        act();
        self.display.wait_until(|| count() > before);
    }

    /// The params of each message with this method that Pillion has sent to Zed.
    pub fn received(&self, method: &str) -> Vec<Value> {
        self.noted("received", method)
    }

    fn noted(&self, log: &str, method: &str) -> Vec<Value> {
        let lines = std::fs::read_to_string(self.scratch.top.join(log)).unwrap_or_default();
        let messages = lines.lines().flat_map(serde_json::from_str::<Value>);
        messages
            .filter(|message| message["method"] == method)
            .map(|message| message["params"].clone())
            .collect()
    }

    /// Types a line at the end of the file that shows `word`, and leaves it unsaved.
    pub fn type_at_end(&self, word: &str, line: &str) {
        self.display.click(word);
        self.display.press("ctrl+End");
        self.display.keys(line);
        // The cursor would hide the last letter from the OCR.
        self.display.press("Return");
        self.display.wait_for(line);
    }

    /// Takes back the last turn's changes of files.
    pub fn rewind(&self) {
        self.prompt("/rewind ");
        self.display.wait_for("does it");
        self.prompt("/rewind confirm");
        self.display.wait_for("undoes it");
    }
}

fn configure(scratch: &Scratch, own: Value) {
    // The `pillion` that the command finds on PATH is one that also notes what Zed sends and receives.
    let wrapper = scratch.top.join("pillion");
    let binary = std::env::var("CARGO_BIN_EXE_pillion").expect("run this through `tests/run zed`");
    let [sent, received] = ["sent", "received"].map(|name| scratch.top.join(name));
    let script = format!("#!/bin/sh\ntee -a {sent:?} | {binary:?} \"$@\" | tee -a {received:?}\n");
    std::fs::write(&wrapper, script).unwrap();
    std::fs::set_permissions(&wrapper, std::fs::Permissions::from_mode(0o755)).unwrap();
    let setup = scratch.command(binary).args(["setup", "zed"]).env("PATH", &scratch.top).spawn().unwrap();
    let mut settings = pillion_testkit::Run::of(setup).exits(0).json();
    let more = json!({
        "telemetry": { "diagnostics": false, "metrics": false },
        "auto_update": false,
        "auto_install_extensions": { "html": false },
        "enable_language_server": false,
        "prettier": { "allowed": false },
        "edit_predictions": { "provider": "none" },
        "session": { "trust_all_worktrees": true },
        // For the OCR.
        "theme": "One Light",
        "cursor_blink": false,
    });
    for added in [more, own] {
        settings.as_object_mut().unwrap().extend(added.as_object().unwrap().clone());
    }
    let keys = json!([{ "bindings": {
        "f6": ["agent::NewExternalAgentThread", { "agent": { "custom": { "name": "Pillion" } } }],
    } }]);
    let folder = scratch.top.join(".config/zed");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("settings.json"), settings.to_string()).unwrap();
    std::fs::write(folder.join("keymap.json"), keys.to_string()).unwrap();
}
