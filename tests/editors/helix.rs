//! Helix, with what `pillion setup helix` prints.

use std::io::Write;
use std::path::PathBuf;

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{Run, Scratch, assert_has, assert_lacks, eventually, hosts};
use serde_json::json;

use crate::story::{self, StockEditor};
use crate::subagents::Subagents;
use crate::terminal::{Cleanup, Terminal};

struct Helix<'a>(Terminal<'a>);

fn config_file(scratch: &Scratch, name: &str) -> PathBuf {
    let folder = scratch.top.join(".config/helix");
    std::fs::create_dir_all(&folder).unwrap();
    folder.join(name)
}

/// As docs/helix.md says. Returns what was appended to the languages.
fn set_up(scratch: &Scratch) -> String {
    let keys = scratch.run(&["setup", "helix", "--keys"]).exits(0).stdout;
    std::fs::write(config_file(scratch, "config.toml"), keys).unwrap();
    let added = scratch.run(&["setup", "helix"]).exits(0).stdout;
    let languages =
        std::fs::File::options().create(true).append(true).open(config_file(scratch, "languages.toml"));
    languages.unwrap().write_all(added.as_bytes()).unwrap();
    added
}

impl Helix<'_> {
    /// In the chat, and in insert mode.
    fn send(&self, text: &str) {
        self.0.keys(text);
        self.0.wait_for(text);
        self.0.press("M-Enter");
        // The draft is all that stands under the heading.
        self.0.wait_until(|| {
            self.0
                .screen()
                .split_once("action Send)")
                .is_some_and(|(_, draft)| !draft.contains(&format!("  {text}")))
        });
    }

    /// Waits for a line that has both.
    #[track_caller]
    fn wait_for_line(&self, start: &str, end: &str) {
        self.0.wait_until(|| self.0.screen().lines().any(|line| line.contains(start) && line.contains(end)));
    }

    fn message(&self) -> String {
        self.0.screen().lines().last().unwrap_or_default().to_owned()
    }
}

impl<'a> StockEditor<'a> for Helix<'a> {
    fn start(scratch: &'a Scratch, file: &str) -> Self {
        set_up(scratch);
        // Helix gives no sign that a server is ready, but Pillion's log does.
        let log = scratch.home.join("pillion.log");
        let opened =
            || std::fs::read_to_string(&log).unwrap_or_default().matches("textDocument/didOpen").count();
        let before = opened();
        let terminal = Terminal::start(scratch, &["env", "PILLION_LOG=pillion=debug", "hx", file]);
        terminal.wait_until(|| opened() > before);
        terminal.wait_for(" NOR ");
        Self(terminal)
    }

    fn terminal(&self) -> &Terminal<'a> {
        &self.0
    }

    fn prompt(&self, text: &str) {
        self.0.keys(" i");
        self.0.wait_for("pillion.prompt");
        self.0.keys(text);
        self.0.press("Enter");
    }

    fn edit_two_lines(&self, instruction: &str) {
        self.0.keys("xx A");
        self.0.wait_for("selection_line_end");
        self.0.keys(instruction);
        self.0.press("Enter");
        self.0.keys(";");
    }

    fn open_chat(&self) {
        self.0.keys(" I");
        self.0.wait_for("## You (type below");
    }

    fn pick(&self, title: &str) {
        let first = ["Accept hunk", "Send", "Show pending", "Do this:"].map(|title| format!(" {title} "));
        let before = self.0.screen();
        self.0.keys(" a");
        // The first item is preselected, and the menu has one a line.
        let steps = eventually(|| {
            let screen = self.0.screen();
            let is_drawn =
                |line: &str, title: &str| format!("{line} ").contains(title) && !before.contains(line);
            // A line above the menu may have the same words, as the chat's last heading does.
            let mut menu = screen.lines().skip_while(|line| !first.iter().any(|title| is_drawn(line, title)));
            menu.position(|line| is_drawn(line, &format!(" {title}")))
                .ok_or(format!("no {title:?} in\n{screen}"))
        });
        (0..steps).for_each(|_| self.0.press("Down"));
        self.0.press("Enter");
    }

    fn insert_at_end(&self) {
        self.0.keys("geo");
        self.0.wait_for(" INS ");
    }

    fn leave_insert(&self) {
        self.0.press("Escape");
        self.0.wait_for(" NOR ");
    }
}

#[test]
fn the_main_job() {
    story::the_main_job::<Helix>(&Scratch::sample());
}

#[test]
fn a_fix_that_is_tested_before_it_is_accepted() {
    story::a_fix_that_is_tested_before_it_is_accepted::<Helix>(&Scratch::sample());
}

#[test]
fn typing_in_the_file_that_the_agent_edits() {
    story::typing_in_the_file_that_the_agent_edits::<Helix>(&Scratch::sample());
}

#[test]
fn typing_in_the_chat_while_it_streams() {
    story::typing_in_the_chat_while_it_streams::<Helix>(&Scratch::sample());
}

#[test]
fn inline_edits_and_a_rewind() {
    story::inline_edits_and_a_rewind::<Helix>(&Scratch::with(&[]));
}

#[test]
fn a_mention_is_completed_in_the_chat() {
    let scratch = Scratch::sample();
    let _cleanup = Cleanup(&scratch);
    scratch.model.script([Reply::say("Finished.")]);
    let editor = Helix::start(&scratch, "price.sh");
    editor.open_chat();
    editor.insert_at_end();
    editor.0.keys("See @rcpt");
    editor.0.wait_for("@receipt.sh");
    editor.0.press("Tab");
    editor.0.wait_for("See @receipt.sh");
    editor.0.keys(" now");
    editor.leave_insert();
    editor.0.keys(" ");
    editor.0.press("Enter");
    editor.0.wait_for("Done. Finished.");
    assert_has!(scratch.model.last().told(), "<file path=\"receipt.sh\">");
}

#[test]
fn hunks_follow_a_file_that_is_moved() {
    let scratch = Scratch::with(&[("a.sh", "x=1\n"), ("deep/keep", "")]);
    let _cleanup = Cleanup(&scratch);
    scratch.model.script([Reply::say("x=2")]);
    let editor = Helix::start(&scratch, "a.sh");
    editor.prompt("/edit a.sh:1 more");
    editor.0.wait_for("Proposed: x=2");
    editor.command("move deep/b.sh");
    editor.0.wait_until(|| editor.0.screen().contains("deep/b.sh") && !scratch.path("a.sh").exists());
    editor.0.wait_for("Proposed: x=2");
    editor.pick("Accept hunk");
    editor.0.wait_until_gone("x=1");
    editor.command("wq");
    editor.0.wait_for_exit();
    assert_eq!((&*scratch.read("deep/b.sh"), scratch.path("a.sh").exists()), ("x=2\n", false));
}

#[test]
fn the_workspace_is_the_repository_and_not_a_languages_folder() {
    let scratch = Scratch::with(&[(".git/HEAD", ""), ("docs/.marksman.toml", ""), ("docs/a.md", "text\n")]);
    let _cleanup = Cleanup(&scratch);
    scratch.model.script([Reply::say("Finished.")]);
    let editor = Helix::start(&scratch, "docs/a.md");
    editor.prompt("go");
    editor.0.wait_for("Done.");
    assert_has!(
        scratch.model.last().contents("system")[0],
        &format!("Workspace: {}\n", scratch.project.display())
    );
}

#[test]
fn a_lone_carriage_return_ends_no_line() {
    let saved =
        story::edit_and_save::<Helix>(&Scratch::with(&[]), b"s='a\rb'\nx=1\nkeep\n", &[], ["x=1", "x=22"]);
    assert_eq!(saved, b"s='a\rb'\nx=22\nkeep\n");
}

#[test]
fn trust_and_a_task_that_takes_input() {
    story::trust_and_a_task_that_takes_input::<Helix>(&Scratch::sample());
}

#[test]
fn setup_keeps_the_users_servers_filters_and_file_types() {
    let scratch = Scratch::with(&[("a.h", "int a;\n"), ("notes.txt", "text\n")]);
    let _cleanup = Cleanup(&scratch);
    // By default `h` is C++. The file has no final newline.
    let own = r#"language-server.mine.command = "true"
[[language]]
name = "python"
language-servers = [
    { name = "ruff", only-features = ["format"] }, # fast
    "mine", # no comma needed
]
[[language]]
name = "go"
[[language.language-servers]]
name = "gopls"
except-features = ["hover"]
[[language]]
name = "c"
file-types = ["c", "h"]
language-servers = ["pillion"]
[[language]]
name = "rust"
auto-format = false"#;
    std::fs::write(config_file(&scratch, "languages.toml"), own).unwrap();
    let added = set_up(&scratch);
    assert_has!(added, r#"[{ name = "ruff", only-features = ["format"] }, "mine", "pillion"]"#);
    assert_has!(added, r#"[{ name = "gopls", except-features = ["hover"] }, "pillion"]"#);
    // Helix's own filter, which `--health` does not show.
    assert_has!(
        added.split("name = \"pkgbuild\"").nth(1).unwrap().split("[[").next().unwrap(),
        "except-features"
    );
    for (language, servers) in [
        ("python", &["ruff", "mine", "pillion"][..]),
        ("rust", &["rust-analyzer", "pillion"]),
        ("c", &["pillion"]),
        ("git-commit", &[]),
    ] {
        let health = Run::of(scratch.command("hx").args(["--health", language]).spawn().unwrap()).stdout;
        let listed = health.lines().skip(1).take_while(|line| line.starts_with(' '));
        let names: Vec<_> =
            listed.map(|line| line.split_whitespace().nth(1).unwrap().trim_end_matches(':')).collect();
        assert_eq!(names, servers, "{health}");
    }
    assert_eq!(set_up(&scratch), "");
    assert_has!(scratch.run(&["setup", "helix"]).stderr, "has Pillion for every language");

    scratch.model.script([Reply::say("Finished.")]);
    let editor = Helix::start(&scratch, "notes.txt");
    editor.prompt("go");
    editor.0.wait_for("Done. Finished.");
    editor.command("open a.h");
    editor.0.wait_for("int a;");
    editor.command(r#"echo "is-%{language}-here""#);
    editor.0.wait_for("is-c-here");
}

#[test]
fn setup_adds_nothing_to_a_file_that_cannot_take_it() {
    let scratch = Scratch::with(&[]);
    for (own, said) in [
        ("[[language]\n", "line 1"),
        ("[[language]]\nname = \"rust\"\nservers = []\n", "unknown field `servers`"),
        ("language = [{ name = \"rust\" }]\n", "Write them as [[language]]"),
    ] {
        std::fs::write(config_file(&scratch, "languages.toml"), own).unwrap();
        let run = scratch.run(&["setup", "helix"]).exits(1);
        assert_eq!(run.stdout, "");
        assert_has!(run.stderr, "helix/languages.toml");
        assert_has!(run.stderr, said);
    }
}

#[test]
fn a_commands_change_joins_unsaved_typing_as_a_hunk_and_is_rewound() {
    let scratch = Scratch::with(&[("a.sh", "x=1\n\ny=1\n")]);
    let _cleanup = Cleanup(&scratch);
    scratch.configure("mode = \"full-auto\"");
    let command = Reply::tool("shell", json!({ "command": "sed -i s/x=1/x=2/ a.sh" }));
    scratch.model.script([command, Reply::say("Finished.")]);
    let editor = Helix::start(&scratch, "a.sh");
    editor.add_line("mine=1");
    editor.prompt("go");
    editor.0.wait_for("Done. 1 file changed. Finished.");
    editor.command("1");
    editor.wait_for_line("x=2", "Changed from: x=1");
    editor.command("write!");
    editor.0.wait_for_file("a.sh", |text| text == "x=2\n\ny=1\nmine=1\n");

    editor.prompt("/rewind");
    editor.0.wait_for("+x=1");
    editor.pick("Confirm rewind");
    editor.0.wait_for("Nothing waits");
    editor.command("open a.sh");
    editor.0.wait_for("mine=1");
    editor.command("write");
    editor.0.wait_for_file("a.sh", |text| text == "x=1\n\ny=1\nmine=1\n");
}

#[test]
fn a_waiting_approval_stays_in_view() {
    let scratch = Scratch::with(&[("a.sh", &"x=1\n".repeat(200)), ("b.sh", "y=1\n")]);
    let _cleanup = Cleanup(&scratch);
    let gate = Gate::default();
    scratch.model.script([
        Reply::tool("shell", json!({ "command": "sh b.sh" })).held_by(&gate),
        Reply::say("Finished."),
    ]);
    let (editor, asked) = (Helix::start(&scratch, "a.sh"), "Allow? Run `sh b.sh` (Space a)");
    editor.prompt("go");
    editor.insert_at_end();
    editor.0.keys("first=1");
    editor.0.wait_for("first=1");
    gate.open();
    editor.wait_for_line("first=1", asked);
    editor.0.press("Enter");
    editor.0.keys("second=2");
    editor.wait_for_line("second=2", asked);
    editor.leave_insert();

    // Only reading, far from the note.
    editor.0.keys("gg");
    editor.0.wait_until_gone("second=2");
    editor.wait_for_line(" NOR ", "● 1");
    editor.0.wait_until(|| editor.message().contains(asked));

    editor.command("open b.sh");
    editor.0.wait_for(&format!("─{asked}"));
    editor.0.keys(" a");
    assert_lacks!(editor.0.wait_for("Deny: "), "Fix:");
    editor.0.press("Escape");
    editor.0.wait_until_gone("Deny: ");
    editor.pick("Allow once");
    assert_lacks!(editor.0.wait_for("Done. Finished."), "●");
    editor.command("open a.sh");
    assert_lacks!(editor.0.wait_for("x=1"), "●");
}

#[test]
fn a_plan_and_questions() {
    let scratch = Scratch::sample();
    let _cleanup = Cleanup(&scratch);
    let gate = Gate::default();
    let step = |content, status| json!({ "content": content, "status": status });
    let plan = json!({ "todos": [step("Look", "completed"), step("Decide", "in_progress")] });
    let ask = |question| Reply::tool("ask", json!({ "question": question, "options": ["Euro", "Dollar"] }));
    scratch.model.script([
        Reply::tool("todo", plan),
        ask("Which?").held_by(&gate),
        ask("Sure?"),
        Reply::say("Yen, then."),
    ]);
    let editor = Helix::start(&scratch, "price.sh");
    editor.prompt("go");
    editor.0.wait_for("2/2 Decide: Thinking");
    gate.open();
    editor.0.wait_for("─Question: Which? [Euro | Dollar]");
    editor.pick("Answer: Dollar");
    editor.0.wait_for("─Question: Sure?");
    editor.open_chat();
    let screen = editor.0.wait_for("… Question: Sure? [Euro | Dollar]");
    ["- [x] Look", "- [>] Decide", "✓ Which? Dollar"].iter().for_each(|line| assert_has!(screen, line));
    editor.insert_at_end();
    editor.send("No, yen");
    editor.0.wait_for("Done. Yen, then.");
    assert_has!(scratch.model.last().told(), "No, yen");
}

#[test]
fn subagents_ask_together_and_split_no_sentence() {
    let scratch = Scratch::sample();
    let _cleanup = Cleanup(&scratch);
    let subagents = Subagents::script(&scratch);
    let editor = Helix::start(&scratch, "price.sh");
    editor.open_chat();
    editor.prompt("go");
    subagents.interrupt(&editor.0, ["Allow? [a] Run", "1 of 2: Allow? [a] Run"]);
    editor.0.wait_for("- … Waiting for the subagents a, b");
    editor.pick("Allow once: [b]");
    editor.0.wait_for("✓ [b] Run `touch from-b`");
    editor.0.wait_for("One reported.");
    editor.pick("Deny: [a]");
    editor.0.wait_for("Done. 1 file changed. All reported.");
    assert_eq!(["from-a", "from-b"].map(|name| scratch.path(name).exists()), [false, true]);
}

#[test]
fn a_command_from_a_file_is_completed_and_its_plan_approved() {
    let scratch = Scratch::with(&[("a.sh", "x=1\n"), (".pillion/commands/git/fix-up.md", "Mend number $1")]);
    let _cleanup = Cleanup(&scratch);
    scratch.model.script([Reply::tool("plan", json!({ "summary": "Mend it" })), Reply::say("Finished.")]);
    let editor = Helix::start(&scratch, "a.sh");
    editor.open_chat();
    editor.prompt("/mode plan");
    editor.0.wait_for("> Mode: plan.");
    editor.insert_at_end();
    editor.0.keys("/");
    editor.0.wait_for("/sessions");
    editor.0.keys("f");
    editor.0.wait_for("/git:fix-up");
    editor.0.keys("ix");
    editor.0.wait_until_gone("/fork");
    editor.0.press("Tab");
    editor.send(" 12");
    editor.0.wait_for("Begin the work? Mend it (Space a)");
    assert_has!(scratch.model.last().told(), "Mend number 12");
    editor.leave_insert();
    editor.pick("Answer: Begin in auto-edit");
    editor.0.wait_for("Done. Finished.");
    assert_has!(scratch.model.last().result(), "auto-edit");
}

#[test]
fn messages_that_wait_are_shown_and_outlive_the_editor() {
    let scratch = Scratch::sample();
    let _cleanup = Cleanup(&scratch);
    scratch.configure("host.grace_ms = 0");
    let gate = Gate::default();
    scratch.model.script([
        Reply::say("Reading").hold(&gate).call("read", json!({ "path": "price.sh" })),
        Reply::say("Steered").stall(),
    ]);
    let editor = Helix::start(&scratch, "price.sh");
    editor.open_chat();
    editor.insert_at_end();
    editor.send("begin");
    editor.0.wait_for("Reading");
    editor.send("oops");
    editor.0.wait_for("At the next step: oops");
    editor.send("/withdraw");
    editor.0.wait_until_gone("At the next step");
    editor.send("/queue afterwards");
    editor.send("turn left");
    editor.0.wait_for("At the next step: turn left | After the turn: afterwards");
    gate.open();
    editor.0.wait_for("Steered");
    assert_eq!(scratch.model.last().told(), "begin\nturn left");
    editor.0.keys("unsent");
    editor.leave_insert();
    editor.command("wqa");
    editor.0.wait_for_exit();
    scratch.wait_for_processes(1);

    let editor = Helix::start(&scratch, "price.sh");
    editor.0.wait_for("Interrupted: begin.");
    editor.open_chat();
    editor.0.wait_for("unsent");
    // A message that waited belongs to its session, and comes back with that.
    editor.prompt("/resume");
    let screen = editor.0.wait_for("afterwards");
    assert_has!(screen, "unsent");
    assert_eq!(screen.split_once("action Send)").unwrap().1.matches("afterwards").count(), 1, "{screen}");
}

#[test]
fn a_conversation_is_forked_found_and_stopped() {
    let scratch = Scratch::sample();
    let _cleanup = Cleanup(&scratch);
    scratch.model.script([Reply::say("Use a walrus."), Reply::say("Going on").stall()]);
    let editor = Helix::start(&scratch, "price.sh");
    editor.prompt("go");
    editor.0.wait_for("Done. Use a walrus.");
    let first = scratch.session_id();
    editor.prompt("/fork");
    assert_has!(editor.0.wait_for("This is a copy."), "total() {");
    // A list does not fit on Helix's one line.
    editor.prompt("/sessions WALRUS");
    editor.0.wait_for(&format!("> - {first}"));
    editor.prompt("more");
    editor.0.wait_for("Going on");
    editor.0.keys(" Q");
    editor.0.wait_for("> Cancelled.");
    assert_lacks!(scratch.run(&["sessions", "show", &first]).exits(0).stdout, "more");
}

#[test]
fn a_turn_goes_on_across_a_restart() {
    let scratch = Scratch::sample();
    let _cleanup = Cleanup(&scratch);
    let gate = Gate::default();
    let touch = json!({ "command": "touch made" });
    scratch.model.script([
        Reply::say("First half,").hold(&gate).text(" second half.").call("shell", touch),
        Reply::say("Finished."),
    ]);
    let editor = Helix::start(&scratch, "price.sh");
    editor.prompt("the long job");
    editor.open_chat();
    editor.0.wait_for("First half,");
    editor.command("qa!");
    editor.0.wait_for_exit();

    let editor = Helix::start(&scratch, "price.sh");
    editor.open_chat();
    editor.0.wait_for("First half,");
    gate.open();
    editor.0.wait_for("First half, second half.");
    editor.0.wait_for("Allow? Run `touch made`");
    editor.pick("Allow once");
    assert_eq!(editor.0.wait_for("Done.").matches("First half").count(), 1);
    assert!(scratch.path("made").exists());
    assert_eq!(scratch.model.requests().len(), 2);
}

#[test]
fn the_editor_is_served_again_after_its_host_is_killed() {
    let scratch = Scratch::with(&[("a.sh", "x=1\n")]);
    let _cleanup = Cleanup(&scratch);
    scratch.model.script([
        Reply::say("Cut").stall(),
        Reply::tool("read", json!({ "path": "a.sh" })),
        Reply::say("Finished."),
    ]);
    let editor = Helix::start(&scratch, "a.sh");
    editor.add_line("unsaved=1");
    editor.prompt("the long job");
    editor.0.wait_until(|| scratch.model.requests().len() == 1);
    scratch.wait_for_history("the long job");
    hosts::kill(scratch.host());
    editor.0.wait_for("Interrupted: the long job. /continue goes on with it.");
    editor.prompt("/continue");
    editor.0.wait_for("Done. Finished.");
    assert_has!(scratch.model.last().result(), "unsaved=1");
}
