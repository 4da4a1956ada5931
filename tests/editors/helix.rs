//! Helix with `examples/helix-languages.toml`.

use pillion_scripted_model::Reply;
use pillion_testkit::{Scratch, assert_has, eventually};

use crate::REPOSITORY;
use crate::story::{self, StockEditor};
use crate::terminal::{Cleanup, Terminal};

struct Helix<'a>(Terminal<'a>);

impl<'a> StockEditor<'a> for Helix<'a> {
    fn start(scratch: &'a Scratch, file: &str) -> Self {
        let config = scratch.top.join(".config/helix");
        std::fs::create_dir_all(&config).unwrap();
        for name in ["languages", "config"] {
            std::fs::copy(
                format!("{REPOSITORY}/examples/helix-{name}.toml"),
                config.join(format!("{name}.toml")),
            )
            .unwrap();
        }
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
    editor.pick("Send");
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
